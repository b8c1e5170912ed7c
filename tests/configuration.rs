//! One file, with the same effect on the server and on `check`.

use crate::support::proxy::Proxy;
use crate::support::*;

fn without_image(app: Value) -> Value {
    with(app, &format!("{SERVICES}/0/podspec/containers/0/image"), "".into())
}

#[test]
fn levels_and_defaults_apply_to_the_server_and_to_check_alike() {
    let cluster = installed_cluster();
    let config = json!({
        "rules": {"codeco-image": "warn", "codeco-app-name": "off", "codeco-send-interval": "deny", "spd-duplicate-target": "warn"},
        "codecoApp": {
            "specDefaults": {"qosClass": "Silver", "securityClass": ""},
            "avgServiceFailure": "n/a",
            "statusDefaults": {"nodeMetrics": {"avgNodeFailure": "0", "undeclared": "x"}, "appMetrics": {"avgAppCpu": "1"}},
        },
    });
    cluster.configure(config.clone());
    let replica = serve(&cluster);
    cluster.wait_for_crd_field();

    let lenient = with(without_image(app("default", "shop", 2)), "/spec/appName", "shop".into());
    let reply = cluster.api.create(&lenient);
    assert_eq!(warnings(&reply), [("codeco-image", "spec.codecoapp-msspec[0].podspec.containers[0].image")]);
    assert_eq!(
        (&reply.body["spec"]["qosClass"], &reply.body["spec"]["securityClass"]),
        (&json!("Silver"), &json!(null))
    );
    assert_eq!(
        cluster.api.create(&with(app("default", "named", 1), "/spec/appName", "My Shop".into())).warnings,
        [""; 0]
    );
    let status = &cluster.api.set_status(&lenient, app_status(1)).ok();
    assert_eq!(
        [
            failures(status)[0],
            text(&status["status"]["nodeMetrics"][2]["avgNodeFailure"]),
            text(&status["status"]["appMetrics"]["avgAppCpu"])
        ],
        ["n/a", "0", "1"]
    );

    let slow = fixtures::all().iter().find(|fixture| fixture.rule == "codeco-send-interval").unwrap().object("default");
    assert_denied(
        &cluster.api.create(&slow),
        "codeco-send-interval",
        "spec.codecoapp-msspec[0].serviceChannels[0].advancedChannelSettings.sendInterval",
    );
    cluster.api.create(&spd("default", "first", "web")).ok();
    wait_until_indexed(&replica, 1.0);
    assert!(
        warnings(&cluster.api.create(&spd("default", "second", "web")))
            .contains(&("spd-duplicate-target", "spec.targetRef"))
    );

    let file = replica.root.join("etc/admitd/config/config.yaml");
    let checked = findings(&admitd(
        &["check", "--format=json", "--config", file.to_str().unwrap(), "-"],
        format!("{lenient}{slow}"),
    ));
    assert_eq!(
        Vec::from_iter(checked.iter().map(|finding| (text(&finding["rule"]), text(&finding["level"])))),
        [("codeco-image", "warn"), ("codeco-send-interval", "deny")]
    );
}

#[test]
fn warn_only_changes_nothing_in_the_cluster() {
    let cluster = bare_cluster();
    let old = cluster.api.create(&spd("default", "old", "web")).ok();
    cluster.install();
    cluster.configure(json!({"warnOnly": true}));
    let proxy = Proxy::start(&cluster);
    let replica = cluster.serve(&proxy.options());

    for (written, rule) in [
        (without_image(app("default", "shop", 1)), "codeco-image"),
        (spd("default", "twin", "web"), "spd-duplicate-target"),
    ] {
        let reply = cluster.api.create(&written);
        assert!(
            reply.warnings.iter().any(|warning| warning.contains(rule) && warning.contains("would be denied")),
            "{reply:?}"
        );
        assert_eq!((&reply.body["spec"], &reply.body["metadata"]["annotations"]), (&written["spec"], &json!(null)));
    }
    cluster.api.merge(&crd("codeco"), label("touched")).ok();
    assert_eq!(failures(&cluster.api.set_status(&app("default", "shop", 1), app_status(1)).ok()), ["absent"]);
    wait_until("the index", || replica.metric("admitd_stored_objects", &[]) == 3.0);
    assert_eq!((replica.metric("admitd_repair_queue", &[]), cluster.api.read(&old)), (0.0, old));
    let is_own_upkeep = |call: &String| {
        call.starts_with("GET ") || call.contains("/secrets/") || call.contains("webhookconfigurations/")
    };
    assert_eq!(Vec::from_iter(proxy.take_calls().into_iter().filter(|call| !is_own_upkeep(call))), [""; 0]);
}

#[test]
fn exempt_and_unselected_objects_are_left_alone_by_repair_too() {
    let cluster = bare_cluster();
    for name in ["exempt", "unselected"] {
        cluster.api.create(&namespace(name)).ok();
    }
    let opted_out = with(spd("default", "opted-out", "a"), "/metadata/labels", json!({"skip": "yes"}));
    let left_alone = [spd("exempt", "web", "web"), spd("unselected", "web", "web"), opted_out]
        .map(|object| cluster.api.create(&object).ok());
    cluster.api.merge(&namespace("unselected"), label("skip")).ok();
    cluster.install();
    let selector = json!({"matchExpressions": [{"key": "skip", "operator": "DoesNotExist"}]});
    cluster
        .edit_hooks(|hook| (hook["namespaceSelector"], hook["objectSelector"]) = (selector.clone(), selector.clone()));
    cluster.configure(json!({"exemptNamespaces": ["exempt"]}));
    let _replica = serve(&cluster);

    let_repair_catch_up(&cluster, &cluster.api.create(&spd("default", "witness", "witness")).ok());
    assert_eq!(left_alone.each_ref().map(|object| cluster.api.read(object)), left_alone);
    assert_eq!(
        cluster.api.create(&without_image(app("exempt", "shop", 1))).ok()["metadata"]["annotations"],
        json!(null)
    );

    cluster.api.merge(&namespace("unselected"), json!({"metadata": {"labels": {"skip": null}}})).ok();
    wait_for_fresh_hash(&cluster, &left_alone[1]);
    cluster.edit_hooks(|hook| hook["objectSelector"] = json!({}));
    wait_for_fresh_hash(&cluster, &left_alone[2]);
}

#[test]
fn a_wrong_key_or_value_stops_start_up_with_file_line_and_suggestion() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "codecoApp:\n  crdHok: false\n  specDefaults:\n    qosClass: gold\n").unwrap();
    let path = file.path().to_str().unwrap();
    let expected = format!(
        "error: {path}:2:3: codecoApp.crdHok: is not a known field; did you mean \"crdHook\"?\n\
         error: {path}:4:5: codecoApp.specDefaults.qosClass: \"gold\" is not one of \"Gold\", \"Silver\", \"BestEffort\", \"\"; did you mean \"Gold\"?\n"
    );
    for command in [&["serve"][..], &["check", "examples"], &["audit"]] {
        let ran = admitd(&[command, &["--config", path]].concat(), "");
        assert_eq!((ran.code, ran.stderr.as_str()), (Some(2), expected.as_str()));
    }
}

#[test]
fn the_manuals_example_is_the_defaults() {
    let example =
        include_str!("../docs/configuration.md").split("```yaml\n").nth(1).unwrap().split("```").next().unwrap();
    let parsed = admitd::config::parse(example, &admitd::kinds::rules()).unwrap();
    assert_eq!(format!("{parsed:?}"), format!("{:?}", admitd::config::Config::default()));
}
