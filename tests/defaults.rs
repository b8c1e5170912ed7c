//! Promise 5: defaults change no meaning and cause no drift.

use crate::support::*;

fn without_api_version(mut spd: Value) -> Value {
    spd["spec"]["targetRef"].as_object_mut().unwrap().remove("apiVersion");
    spd
}

#[test]
fn only_absent_fields_are_filled() {
    let (cluster, namespace) = shared();
    let written = with(app(&namespace, "shop", 2), "/spec/qosClass", "Gold".into());
    cluster.api.create(&written).ok();
    assert_eq!(cluster.api.read(&written)["spec"], with(written["spec"].clone(), "/securityClass", "None".into()));
}

#[test]
fn applying_again_changes_nothing_in_either_mode_or_as_a_second_manager() {
    let (cluster, _) = shared();
    for mode in ["--server-side=false", "--server-side=true"] {
        let namespace = new_namespace(&cluster);
        let kubectl = |verb| {
            cluster
                .kubectl(&[verb, mode, "-n", &namespace, "-f", "examples/app.yaml", "-f", "examples/spd.yaml"], "")
                .ok()
        };
        let versions = || {
            [app(&namespace, "shop", 1), spd(&namespace, "web", "")]
                .map(|object| version(&cluster.api.read(&object)).to_owned())
        };
        kubectl("apply");
        let first = versions();
        assert!(!kubectl("apply").contains("configured") && !kubectl("apply").contains("configured"));
        assert_eq!((kubectl("diff"), versions()), (String::new(), first));
    }
    let namespace = new_namespace(&cluster);
    for object in [app(&namespace, "shop", 2), spd(&namespace, "web", "web")] {
        assert_eq!(cluster.api.apply(&object, "first").ok()["spec"], cluster.api.apply(&object, "second").ok()["spec"]);
    }
}

#[test]
fn a_replaced_object_gets_its_defaults_back_without_a_new_generation() {
    let (cluster, namespace) = shared();
    for written in [app(&namespace, "shop", 1), without_api_version(spd(&namespace, "web", "web"))] {
        let stored = cluster.api.create(&written).ok();
        let replaced =
            cluster.api.replace(&with(written.clone(), "/metadata/resourceVersion", version(&stored).into())).ok();
        assert_ne!(stored["spec"], written["spec"]);
        assert_eq!((&replaced["spec"], &replaced["metadata"]["generation"]), (&stored["spec"], &json!(1)));
    }
}

#[test]
fn old_and_terminating_objects_get_no_new_meaning() {
    let cluster = bare_cluster();
    let old_app = cluster.api.create(&app("default", "old", 1)).ok();
    let old_spd = cluster.api.create(&without_api_version(spd("default", "old", "gone"))).ok();
    let terminating = cluster
        .api
        .create(&with(app("default", "leaving", 1), "/metadata/finalizers", json!(["example.com/hold"])))
        .ok();
    cluster.api.delete(&terminating).ok();
    cluster.install();
    let _replica = serve(&cluster);

    let edit = json!({"spec": {"complianceClass": "High"}});
    assert_eq!(cluster.api.merge(&old_app, label("touched")).ok()["spec"], old_app["spec"]);
    assert_eq!(cluster.api.merge(&old_app, edit.clone()).ok()["spec"]["qosClass"], "BestEffort");
    assert_eq!(cluster.api.merge(&terminating, edit).ok()["spec"]["qosClass"], json!(null));
    assert_eq!(
        cluster.api.merge(&old_spd, json!({"spec": {"baselinePercent": 5}})).ok()["spec"]["targetRef"],
        old_spd["spec"]["targetRef"]
    );
    assert_eq!(cluster.api.merge(&old_spd, retarget("web")).ok()["spec"]["targetRef"]["apiVersion"], "apps/v1");
}

#[test]
fn the_installed_crds_decide_what_is_defaulted_and_unknown_fields_survive() {
    let cluster = empty_cluster();
    let (mut app_crd, fields) = (crd("codeco"), "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties");
    app_crd.pointer_mut(fields).unwrap().as_object_mut().unwrap().remove("securityClass");
    cluster.add_crds(&[with(app_crd, &format!("{fields}/future"), json!({"type": "string"})), crd("spd")]);
    cluster.install();
    let _replica = serve(&cluster);

    let stored = cluster.api.create(&with(app("default", "shop", 1), "/spec/future", "kept".into())).ok();
    assert_eq!(
        [&stored["spec"]["future"], &stored["spec"]["qosClass"], &stored["spec"]["securityClass"]],
        [&json!("kept"), &json!("BestEffort"), &json!(null)]
    );
    assert_eq!(annotation(&stored, APP_HASH), app_hash(&stored));

    let defaulted = |kind: &str| {
        let spd = with(without_api_version(spd("default", "web", "web")), "/spec/targetRef/kind", kind.into());
        cluster.api.dry_run(&spd).ok()["spec"]["targetRef"]["apiVersion"] == "apps/v1"
    };
    assert!(defaulted("StatefulSet") && !defaulted("CloneSet"));
    let kruise = with(
        with(crd("intent"), "/metadata/name", "statefulsets.apps.kruise.io".into()),
        "/spec/group",
        "apps.kruise.io".into(),
    );
    cluster.add_crds(&[with(kruise, "/spec/names", json!({"kind": "StatefulSet", "plural": "statefulsets"}))]);
    wait_until("a kind that two groups serve to get no default", || !defaulted("StatefulSet"));
    assert!(defaulted("Deployment"));
}
