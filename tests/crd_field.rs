//! Promise 1 on a CRD that lacks `avgServiceFailure`, as ACM's does.

use crate::support::*;

#[test]
fn the_field_and_its_values_survive_acm_being_applied_again_or_replaced() {
    for mode in ["--server-side=false", "--server-side=true"] {
        let (cluster, acms) = (empty_cluster(), crd("codeco"));
        cluster.kubectl(&["apply", mode, "-f", "-"], &acms).ok();
        let before = cluster.api.read(&acms)["spec"].take();
        cluster.install();
        let _replica = serve(&cluster);
        cluster.wait_for_crd_field();
        let with_field = with(json!({"spec": before}), CRD_FIELD, json!({"type": "string"}));
        let stored = store_measured(&cluster, "shop");

        let upgraded = with(acms.clone(), "/spec/names/shortNames", json!(["capp"]));
        cluster.kubectl(&["apply", mode, "-f", "-"], &upgraded).ok();
        wait_until("the API server's own update", || {
            cluster.api.read(&acms)["status"]["acceptedNames"]["shortNames"][0] == "capp"
        });
        cluster.kubectl(&["replace", "-f", "-"], &acms).ok();
        assert_eq!(cluster.api.read(&acms)["spec"], with_field["spec"]);
        assert_eq!(failures(&cluster.api.set_status(&stored, app_status(2)).ok()), ["0", "0.75"]);
    }
}

#[test]
fn a_field_lost_with_the_hooks_failing_open_returns_with_its_values() {
    let cluster = installed_cluster();
    let replica = serve(&cluster);
    cluster.wait_for_crd_field();
    let stored = store_measured(&cluster, "shop");
    drop(replica);
    // A hash to mend: a repair that wrote too early would erase the hidden values.
    cluster.api.merge(&stored, json!({"metadata": {"annotations": {APP_HASH: "stale"}}})).ok();
    cluster.edit_hooks(|hook| hook["failurePolicy"] = "Ignore".into());
    wait_until("the hooks to fail open", || cluster.kubectl(&["replace", "-f", "-"], crd("codeco")).code == Some(0));
    wait_until("the values to be hidden", || failures(&cluster.api.read(&stored)) == ["absent", "absent"]);

    // As when the Service does not route to the replica yet, the first touches pass unchanged.
    let paths = |path: &str| {
        let set =
            |hook| json!({"op": "add", "path": format!("/webhooks/{hook}/clientConfig/service/path"), "value": path});
        json!([3, 4].map(set))
    };
    cluster.api.json_patch(MUTATING, paths("/nowhere")).ok();
    let _replica = serve(&cluster);
    let_repair_catch_up(&cluster, &cluster.api.create(&spd("default", "witness", "witness")).ok());
    cluster.api.json_patch(MUTATING, paths(&cluster.hook_path("/mutate"))).ok();
    let mended = wait_for("the hash", || {
        Some(cluster.api.read(&stored)).filter(|stored| annotation(stored, APP_HASH) == app_hash(stored))
    });
    assert_eq!(failures(&mended), ["0", "0.75"]);
}

#[test]
fn with_the_hook_off_a_missing_field_is_reported_and_the_kustomize_patch_adds_it() {
    let cluster = installed_cluster();
    cluster.configure(json!({"codecoApp": {"crdHook": false}}));
    let replica = serve(&cluster);
    let stored = cluster.api.create(&app("default", "shop", 1)).ok();
    for pods in 1..=3 {
        let reply = cluster.api.set_status(&stored, app_status(pods));
        assert_eq!(
            warnings(&reply),
            [("codeco-crd-lacks-field", "status.appMetrics.serviceMetrics.avgServiceFailure")]
        );
    }
    assert_eq!((replica.metric("admitd_crd_lacks_field", &[]), replica.logged("avgServiceFailure").len()), (1.0, 1));

    let (overlay, component) = (cluster.folder().join("acm"), cluster.folder().join("acm/crd-field"));
    std::fs::create_dir(&overlay).unwrap();
    std::os::unix::fs::symlink(repository("deploy/crd-field"), component).unwrap();
    std::fs::write(overlay.join("crd.json"), crd("codeco").to_string()).unwrap();
    std::fs::write(overlay.join("kustomization.yaml"), "resources: [crd.json]\ncomponents: [crd-field]\n").unwrap();
    cluster.kubectl(&["apply", "-k", overlay.to_str().unwrap()], "").ok();
    wait_until("the repair", || failures(&cluster.api.read(&stored)) == ["0"; 3]);
    assert_eq!(replica.metric("admitd_crd_lacks_field", &[]), 0.0);
}
