//! Whatever a typed Go client cannot decode is denied, and is reported where it is already stored.

use std::collections::BTreeSet;

use crate::support::*;

/// With a schema that takes any spec and status.
fn loose(crd: Value) -> Value {
    with(
        crd,
        "/spec/versions/0/schema/openAPIV3Schema",
        json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true}),
    )
}

#[test]
fn a_status_with_a_nearly_whole_number_is_not_stored() {
    let (cluster, namespace) = shared();
    let stored = cluster.api.create(&app(&namespace, "shop", 1)).ok();
    let reply = cluster.api.set_status(&stored, with(app_status(3), "/appMetrics/numPods", json!(3.000_000_000_1)));
    assert_denied(&reply, "codeco-undecodable", "status.appMetrics.numPods");
    assert_eq!(cluster.api.read(&stored)["status"], json!(null));
}

#[test]
fn all_four_kinds_are_covered_in_spec_and_status() {
    let cluster = empty_cluster();
    cluster.add_crds(&crds().map(loose));
    let specs = [
        (
            "codeco-undecodable",
            "/spec/codecoapp-msspec/0/podspec/priority",
            json!(1u64 << 31),
            "spec.codecoapp-msspec[0].podspec.priority",
        ),
        ("spd-undecodable", "/spec/baselinePercent", json!(1u64 << 31), "spec.baselinePercent"),
        ("intent-undecodable", "/spec/priority", json!("high"), "spec.priority"),
        ("kpi-undecodable", "/spec/minimize", json!("no"), "spec.minimize"),
    ];
    let statuses = [
        ("codeco", json!({"errorMsg": 7})),
        ("spd", json!({"businessStatus": 7})),
        ("kpi", json!({"resolved": "yes"})),
    ];
    let spoilt = |name: &str| {
        specs.clone().map(|(rule, pointer, value, _)| {
            with(fixtures::valid(rule.trim_end_matches("-undecodable"), "default", name), pointer, value)
        })
    };
    let stored = spoilt("in-spec").map(|object| cluster.api.create(&object).ok());
    for (kind, status) in &statuses {
        cluster
            .api
            .set_status(&cluster.api.create(&fixtures::valid(kind, "default", "in-status")).ok(), status.clone())
            .ok();
    }
    cluster.install();
    let replica = serve(&cluster);

    let counts = ["CodecoApp", "ServiceProfile", "Intent", "KPIProfile"]
        .map(|kind| replica.metric("admitd_stored_undecodable", &[kind]));
    assert_eq!(counts, [2.0, 2.0, 1.0, 2.0]);
    let audited = findings(&audit(&cluster.kubeconfig, &["--format=json"]));
    let undecodable = audited.iter().filter(|finding| text(&finding["rule"]).ends_with("-undecodable"));
    assert_eq!(
        BTreeSet::from_iter(undecodable.map(|finding| (text(&finding["rule"]), text(&finding["object"]["name"]))))
            .len(),
        7
    );
    for (object, (rule, _, _, field)) in spoilt("new").iter().zip(&specs) {
        let reply = cluster.api.create(object);
        assert!(denials(&reply).contains(&(rule, field)), "{reply:?}");
    }
    // What is stored stays editable.
    stored.iter().for_each(|object| drop(cluster.api.merge(object, json!({"spec": {"note": "edited"}})).ok()));
}
