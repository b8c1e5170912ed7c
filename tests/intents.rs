//! IDO's rules that need the cluster, and what they may reveal. Each rule's own fixture is in `rules.rs`.

use crate::support::*;

#[test]
fn a_warning_reveals_nothing_of_another_namespace() {
    let (cluster, ours) = shared();
    let theirs = new_namespace(&cluster);
    let probe = intent(&ours, "probe", &format!("{theirs}/web"), &format!("{theirs}/latency"));
    let before = cluster.api.dry_run(&probe);
    assert_eq!(warnings(&before), [("intent-cross-namespace", "spec.targetRef.name")]);
    cluster.api.create(&deployment(&theirs, "web")).ok();
    cluster.api.create(&kpi_profile(&theirs, "latency")).ok();
    assert_eq!(cluster.api.dry_run(&probe).warnings, before.warnings);

    let rival = cluster
        .api
        .create(&intent(&theirs, "secret-plan", &format!("{theirs}/web"), &format!("{theirs}/latency")))
        .ok();
    let shared_target = |probe: &Value| {
        cluster.api.dry_run(probe).warnings.into_iter().find(|warning| warning.contains("intent-shared-target"))
    };
    assert!(!wait_for("the rival to be known", || shared_target(&probe)).contains("secret-plan"));
    assert!(shared_target(&with(probe.clone(), "/metadata/namespace", theirs.into())).unwrap().contains("secret-plan"));
    assert_eq!(shared_target(&with(probe.clone(), "/spec/active", false.into())), None);
    cluster.api.merge(&rival, json!({"spec": {"active": false}})).ok();
    wait_until("an inactive rival not to count", || shared_target(&probe).is_none());
}

#[test]
fn only_a_profile_that_the_planner_has_failed_to_resolve_is_reported() {
    let (cluster, namespace) = shared();
    cluster.api.create(&deployment(&namespace, "web")).ok();
    let (profile, intent) =
        (cluster.api.create(&kpi_profile(&namespace, "latency")).ok(), fixtures::valid("intent", &namespace, "goal"));
    assert_eq!(cluster.api.create(&intent).warnings, [""; 0]);
    cluster.api.set_status(&profile, json!({"resolved": false})).ok();
    assert_eq!(cluster.api.merge(&intent, label("touched")).warnings, [""; 0]);
    assert_eq!(
        warnings(&cluster.api.merge(&intent, json!({"spec": {"priority": 1}}))),
        [("intent-profile-unusable", "spec.objectives[0].measuredBy")]
    );
}
