//! Promise 4: nothing that breaks its consumer is stored, and nothing that works is denied.
//! Promise 7: a kind with no hook passes in silence.

use admitd::findings::Level;

use crate::support::*;

fn level(id: &str) -> Level {
    admitd::kinds::rules().iter().find(|rule| rule.id == id).unwrap().level
}

#[test]
fn every_rule_has_its_own_id_and_documentation() {
    let documentation = include_str!("../docs/rules.md");
    let rules = admitd::kinds::rules();
    for rule in &rules {
        assert_eq!(rules.iter().filter(|other| other.id == rule.id).count(), 1, "{} is not unique", rule.id);
        assert!(
            documentation.contains(&format!("| `{}` | {} | {}", rule.id, rule.level.name(), rule.summary)),
            "{} is not in docs/rules.md",
            rule.id
        );
    }
}

#[test]
fn each_fixture_sets_off_its_rule_alike_in_a_dry_run_and_for_real() {
    let (cluster, namespace) = shared();
    assert_each_fixture_sets_off_its_rule(&cluster, &namespace);
}

pub fn assert_each_fixture_sets_off_its_rule(cluster: &Cluster, namespace: &str) {
    for object in fixtures::surroundings(namespace) {
        cluster.api.create(&object).ok();
    }
    for fixture in fixtures::all() {
        let (object, expected) = (fixture.object(namespace), [(fixture.rule.as_str(), fixture.field.as_str())]);
        let is_as_expected = |reply: &Reply| match level(&fixture.rule) {
            Level::Deny => !reply.is_ok() && denials(reply) == expected && reply.warnings.is_empty(),
            Level::Warn => reply.is_ok() && warnings(reply) == expected,
            Level::Off => reply.is_ok() && reply.warnings.is_empty(),
        };
        for reply in [cluster.api.dry_run(&object), cluster.api.create(&object)] {
            assert!(is_as_expected(&reply), "{expected:?}: {reply:?}");
        }
        assert_eq!(cluster.api.delete(&object).is_ok(), level(&fixture.rule) != Level::Deny, "{expected:?}");
    }
}

#[test]
fn what_works_is_admitted_in_silence() {
    let (cluster, namespace) = shared();
    let channel = format!("{SERVICES}/0/serviceChannels/0");
    let changes = [
        ("/spec/appFailureTolerance".into(), json!("")),
        ("/spec/appFailureTolerance".into(), json!("12.5%")),
        (format!("{channel}/channelName"), json!("")),
        (format!("{channel}/otherService"), json!({"appName": "another", "serviceName": "far-away", "port": 1})),
        (format!("{channel}/advancedChannelSettings/maxDelay"), json!("10s")),
        (format!("{SERVICES}/0/podspec/schedulerName"), json!("qos-scheduler")),
    ];
    cluster.api.create(&deployment(&namespace, "web")).ok();
    let equal_as_f32 = with(
        spd(&namespace, "web", "web"),
        "/spec/businessIndicator",
        json!([bounds("latency", 16_777_217.0, 16_777_216.0)]),
    );
    for object in changes
        .map(|(pointer, value)| with(app(&namespace, "shop", 60), &pointer, value))
        .into_iter()
        .chain([equal_as_f32])
    {
        let reply = cluster.api.dry_run(&object);
        assert!(reply.is_ok() && reply.warnings.is_empty(), "{reply:?}");
    }
}

#[test]
fn kubectl_lists_every_fault_at_once_with_suggestions() {
    let (cluster, namespace) = shared();
    let errors = cluster.kubectl(&["apply", "-n", &namespace, "-f", "examples/denied/app.yaml"], "").failed();
    let lines: Vec<_> = errors.lines().collect();
    assert_eq!((lines[0].trim_end(), lines.len()), (r#"The CodecoApp "billing" is invalid:"#, 4), "{errors}");
    assert!(lines[2].ends_with(r#"volumeMounts[0].name: [codeco-unknown-volume] "tempaltes" is no volume of this podspec; did you mean "templates"?"#));
}

#[test]
fn a_taken_target_is_listed_beside_other_faults() {
    let (cluster, namespace) = shared();
    cluster.api.create(&spd(&namespace, "first", "web")).ok();
    let reply = cluster.api.create(&with(
        spd(&namespace, "second", "web"),
        "/spec/systemIndicator",
        json!([bounds("cpi", 2.0, 1.0)]),
    ));
    let expected = [
        ("spd-inverted-bounds", "spec.systemIndicator[0].indicators[0].value"),
        ("spd-duplicate-target", "spec.targetRef"),
    ];
    assert_eq!((reply.code, &denials(&reply)[..]), (422, &expected[..]));
}

#[test]
fn a_status_that_go_cannot_decode_or_would_stall_on_is_not_stored() {
    let (cluster, namespace) = shared();
    let stored = cluster.api.create(&spd(&namespace, "web", "web")).ok();
    for (pointer, value) in
        [("window", "1d"), ("timestamp", "2026-03-01t12:00:00Z"), ("containers/0/usage/cpu", "1e-999999999")]
    {
        let reply = cluster
            .api
            .set_status(&stored, with(spd_status(1, "1m"), &format!("/aggMetrics/0/items/0/{pointer}"), value.into()));
        assert_denied(
            &reply,
            "spd-undecodable",
            &format!("status.aggMetrics[0].items[0].{}", pointer.replace("/0/", "[0].").replace('/', ".")),
        );
    }
    assert_eq!(cluster.api.read(&stored)["status"], json!(null));
}

#[test]
fn a_wrong_type_gets_the_schemas_message_and_a_deep_object_a_verdict() {
    let (cluster, namespace) = shared();
    for (object, field) in
        [(app(&namespace, "odd", 1), "codecoapp-msspec"), (spd(&namespace, "odd", "web"), "targetRef")]
    {
        let reply = cluster.api.create(&with(object, &format!("/spec/{field}"), 7.into()));
        assert!(reply.code == 422 && reply.message().contains("must be of type"), "{reply:?}");
    }
    let reply = create_deep(&cluster, spd(&namespace, "deep", "web"), 1_000);
    assert_denied(&reply, "spd-undecodable", "spec.extendedIndicator[0].indicators");
}

#[test]
fn a_kind_with_no_hook_passes_in_silence() {
    let cluster = installed_cluster();
    let replica = serve(&cluster);
    cluster.wait_for_crd_field();
    for configuration in [MUTATING, VALIDATING] {
        let hook = if configuration == MUTATING { 1 } else { 0 };
        let rule =
            json!({"operations": ["*"], "apiGroups": ["apps"], "apiVersions": ["v1"], "resources": ["deployments"]});
        cluster
            .api
            .json_patch(
                configuration,
                json!([{"op": "add", "path": format!("/webhooks/{hook}/rules/-"), "value": rule}]),
            )
            .ok();
    }
    let (log, unregistered) = (replica.process.log(), deployment("default", "web"));
    let is_called = |hook: &str| replica.metric("admitd_reviews_total", &[hook, "kind=\"other\"", "allowed"]) > 0.0;
    wait_until("the wider registration", || {
        cluster.api.dry_run(&unregistered).is_ok() && is_called("mutate") && is_called("validate")
    });

    assert_eq!(cluster.api.create(&unregistered).warnings, [""; 0]);
    assert_eq!(cluster.api.read(&unregistered)["metadata"]["annotations"], unregistered["metadata"]["annotations"]);
    let review = review(&unregistered, None, "");
    assert_eq!(
        cluster.peer(&replica).post(&cluster.hook_path("/mutate"), &review).json()["response"],
        json!({"uid": review["request"]["uid"], "allowed": true})
    );
    assert_eq!((replica.process.log(), cluster.api.list("/api/v1/namespaces/default/events").len()), (log, 0));
}
