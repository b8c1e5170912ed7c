//! Overrides on a real API server, and the same in `check` and `audit`.

use crate::support::folder::{Folder, expect};
use crate::support::*;

const FIELD: &str = "spec.codecoapp-msspec[0].serviceName";

fn misnamed(namespace: &str, name: &str) -> Value {
    with(app(namespace, name, 1), &format!("{SERVICES}/0/serviceName"), "Old_Name".into())
}

fn cluster_with(overrides: Value, namespaces: &[&str]) -> (Cluster, Replica) {
    let cluster = installed_cluster();
    namespaces.iter().for_each(|name| drop(cluster.api.create(&namespace(name)).ok()));
    cluster.configure(json!({"overrides": overrides}));
    let replica = serve(&cluster);
    cluster.wait_for_crd_field();
    (cluster, replica)
}

#[test]
fn a_waiver_keeps_defaults_and_hash_and_admission_check_and_audit_agree() {
    let overrides = json!([
        {"namespaces": ["legacy-*"], "level": "warn", "reason": "moving in"},
        {"rules": ["codeco-service-*"], "namespaces": ["legacy-a"], "names": ["quiet"], "level": "off", "reason": "known"},
        {"rules": ["codeco-energy-limit"], "namespaces": ["default"], "level": "deny", "reason": "billing"},
        {"names": ["late"], "level": "off", "reason": "over", "until": "2020-01-01"},
        {"groups": ["system:masters"], "names": ["by-admin"], "level": "warn", "reason": "on call"},
    ]);
    let (cluster, replica) = cluster_with(overrides.clone(), &["legacy-a"]);
    let (waived, quiet) = (misnamed("legacy-a", "shop"), misnamed("legacy-a", "quiet"));
    let raised = with(app("default", "shop", 1), "/spec/appEnergyLimit", "lots".into());
    let (late, by_admin) = (misnamed("default", "late"), misnamed("default", "by-admin"));

    let reply = cluster.api.create(&waived);
    assert_eq!(warnings(&reply), [("codeco-service-name", FIELD)]);
    assert!(reply.warnings[0].contains("(waived: moving in)"), "{reply:?}");
    cluster.api.set_status(&waived, app_status(1)).ok();
    let stored = cluster.api.read(&waived);
    assert_eq!((failures(&stored), annotation(&stored, APP_HASH)), (vec!["0"], app_hash(&stored).as_str()));
    assert_eq!(stored["spec"]["qosClass"], "BestEffort");
    let reply = cluster.api.create(&quiet);
    assert!(reply.is_ok() && reply.warnings.is_empty(), "{reply:?}");
    let reply = cluster.api.create(&raised);
    assert_denied(&reply, "codeco-energy-limit", "spec.appEnergyLimit");
    assert!(reply.message().contains("(raised: billing)"));
    assert_denied(&cluster.api.create(&late), "codeco-service-name", FIELD);
    cluster.api.create(&by_admin).ok();
    // An old fault would not have been denied either.
    cluster.api.merge(&waived, json!({"spec": {"qosClass": "Gold"}})).ok();

    let lines = replica.logged("would be denied");
    assert_eq!(
        Vec::from_iter(lines.iter().map(|line| ["name", "rules", "cause"].map(|key| text(&line[key])))),
        ["shop", "quiet", "by-admin"].map(|name| [name, "codeco-service-name", "override"])
    );
    assert_eq!(replica.metric("admitd_reviews_total", &["would_deny"]), 3.0);
    assert_eq!((replica.logged("has lapsed").len(), replica.metric("admitd_overrides_lapsed", &[])), (1, 1.0));

    let folder = Folder::with(&[("config", &json!({"overrides": overrides}).to_string())]);
    let check = |object: &Value| {
        folder.write("app.json", object.to_string());
        folder.check(&["app.json", "--config=config"])
    };
    let found = |code, rule: &str| expect(code, &["lapsed-override", &format!("{rule} app.json:1")]);
    assert_eq!(check(&waived), found(0, "codeco-service-name"));
    assert_eq!(check(&quiet), expect(0, &["lapsed-override"]));
    assert_eq!(check(&raised), found(1, "codeco-energy-limit"));
    // Offline there is no user.
    assert_eq!([check(&late), check(&by_admin)], [(); 2].map(|()| found(1, "codeco-service-name")));

    let audited = findings(&audit(&cluster.kubeconfig, &["-A", "--format=json"]));
    let levels = audited.into_iter().filter(|finding| finding["rule"] == "codeco-service-name");
    assert_eq!(
        Vec::from_iter(levels.map(|finding| format!(
            "{} {}",
            text(&finding["object"]["name"]),
            text(&finding["level"])
        ))),
        ["by-admin deny", "shop warn"]
    );
}

#[test]
fn a_flood_of_waived_faults_hides_no_other() {
    let waiver = json!({"overrides": [{"rules": ["codeco-service-name"], "level": "off", "reason": "old"}]});
    let mut services = Vec::from_iter((0..21_000).map(|number| json!({"serviceName": format!("S_{number}")})));
    services.iter_mut().for_each(|service| service["podspec"] = json!({"containers": [{"name": "a", "image": "a"}]}));
    services[0]["podspec"]["containers"][0]["name"] = "A".into();
    let object = with(app("default", "shop", 1), SERVICES, services.into());
    let folder = Folder::with(&[("config", &waiver.to_string()), ("app.json", &object.to_string())]);
    assert_eq!(folder.check(&["app.json", "--config=config"]), expect(1, &["codeco-container-name app.json:1"]));
}

#[test]
fn a_waived_spd_still_claims_its_target_where_others_are_held_to_the_rule() {
    let rule = ["spd-duplicate-target"];
    let overrides = json!([
        {"rules": rule, "names": ["canary-*"], "level": "off", "reason": "trial"},
        {"rules": rule, "namespaces": ["lab"], "level": "warn", "reason": "anything goes"},
    ]);
    let (cluster, _replica) = cluster_with(overrides, &["lab"]);
    let leases = || cluster.api.list(LEASES).len();
    cluster.api.create(&spd("lab", "a", "web")).ok();
    wait_until("a warning of the duplicate", || {
        warnings(&cluster.api.dry_run(&spd("lab", "b", "web"))).contains(&(rule[0], "spec.targetRef"))
    });
    cluster.api.create(&spd("lab", "b", "web")).ok();
    assert_eq!(leases(), 0);

    cluster.api.create(&spd("default", "canary-1", "web")).ok();
    assert_eq!(leases(), 1);
    assert_taken(&cluster.api.create(&spd("default", "web", "web")), "canary-1");
    cluster.api.create(&spd("default", "canary-2", "web")).ok();
    cluster.api.delete(&spd("default", "canary-1", "web")).ok();
    assert_taken(&cluster.api.create(&spd("default", "web", "web")), "canary-2");
}

#[test]
#[ignore = "needs helm"]
fn uniqueness_can_be_enforced_in_one_namespace_alone() {
    let raise =
        json!({"rules": ["spd-duplicate-*"], "namespaces": ["default"], "level": "deny", "reason": "production"});
    let cluster = chart_cluster(json!({"config": {"rules": {"spd-duplicate-target": "off"}, "overrides": [raise]}}));
    cluster.api.create(&namespace("lab")).ok();
    let _replicas = [serve(&cluster), serve(&cluster)];
    for (namespace, stored) in [("default", 1), ("lab", 12)] {
        at_once(12, |number| cluster.api.create(&spd(namespace, &format!("rival-{number}"), "web")));
        assert_eq!(holders(&cluster, namespace, "web").len(), stored);
    }
}

#[test]
fn under_warn_only_what_would_be_denied_is_logged_and_counted_apart() {
    let cluster = installed_cluster();
    cluster.configure(json!({"warnOnly": true}));
    let replica = serve(&cluster);
    cluster.api.create(&misnamed("default", "shop")).ok();
    cluster.api.create(&with(app("default", "doubtful", 1), "/spec/appEnergyLimit", "lots".into())).ok();
    let [line] = &replica.logged("would be denied")[..] else { panic!("{}", replica.process.log()) };
    assert_eq!(
        ["user", "name", "rules", "cause"].map(|key| text(&line[key])),
        ["admin", "shop", "codeco-service-name", "warnOnly"]
    );
    assert_eq!(
        ["would_deny", "allowed"].map(|outcome| replica.metric("admitd_reviews_total", &["validate", outcome])),
        [1.0; 2]
    );
}
