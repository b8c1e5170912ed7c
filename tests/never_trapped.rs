//! Promise 6: admitd never traps an object, whether it is up or down.

use crate::support::*;

fn finalized(object: Value) -> Value {
    with(object, "/metadata/finalizers", json!(["example.com/hold"]))
}

fn broken_app(name: &str) -> Value {
    let service = |name: &str, container: Value| json!({"serviceName": name, "podspec": {"containers": [container]}});
    let services =
        [service("no-image", json!({"name": "main"})), service("bad-name", json!({"name": "Main", "image": "x"}))];
    finalized(with(app("default", name, 1), SERVICES, json!(services)))
}

fn delete_fully(cluster: &Cluster, object: &Value) {
    cluster.api.delete(object).ok();
    cluster.api.merge(object, json!({"metadata": {"finalizers": null}})).ok();
    assert_eq!(cluster.api.get(&path_of(object)).code, 404);
}

#[test]
fn invalid_duplicate_and_undecodable_objects_can_be_relabelled_fixed_and_deleted() {
    let cluster = bare_cluster();
    let (app, twin, other_twin) =
        (broken_app("broken"), finalized(spd("default", "twin-1", "web")), finalized(spd("default", "twin-2", "web")));
    let undecodable = finalized(with(
        spd("default", "undecodable", "api"),
        "/spec/businessIndicator",
        json!([bounds("latency", 1.0, 1e39)]),
    ));
    let all = [&app, &twin, &other_twin, &undecodable].map(|object| cluster.api.create(object).ok());
    cluster.api.set_status(&undecodable, spd_status(2, "1d")).ok();
    create_deep(&cluster, spd("default", "deep", "queue"), 600).ok();
    cluster.install();
    let replica = serve(&cluster);

    assert_eq!(
        (replica.metric("admitd_stored_duplicates", &[]), replica.metric("admitd_stored_undecodable", &[])),
        (1.0, 2.0)
    );
    assert_taken(&cluster.api.create(&spd("default", "new", "api")), "undecodable");
    assert_taken(&cluster.api.create(&spd("default", "new", "queue")), "deep");
    for object in all.iter().chain([&spd("default", "deep", "")]) {
        cluster.api.merge(object, label("touched")).ok();
    }
    for spd in &all[1..] {
        cluster.api.merge(spd, json!({"spec": {"baselinePercent": 1}})).ok();
    }
    cluster.api.set_status(&app, app_status(1)).ok();

    // The same faults at other indexes are old ones. One more of the same kind is not.
    let edit = |operations| cluster.api.json_patch(&path_of(&app), operations);
    let moved = edit(json!([{"op": "move", "from": format!("{SERVICES}/1"), "path": format!("{SERVICES}/0")}]));
    assert_eq!((moved.code, warnings(&moved).len()), (200, 2), "{moved:?}");
    let second_container =
        json!([{"op": "add", "path": format!("{SERVICES}/1/podspec/containers/-"), "value": {"name": "side"}}]);
    assert_denied(
        &edit(second_container.clone()),
        "codeco-image",
        "spec.codecoapp-msspec[1].podspec.containers[1].image",
    );
    edit(json!([{"op": "add", "path": format!("{SERVICES}/0/podspec/containers/0/name"), "value": "main"}])).ok();
    let one_fixed = with(spd_status(2, "1d"), "/aggMetrics/0/items/0/window", "24h".into());
    cluster.api.set_status(&undecodable, one_fixed).ok();
    assert_denied(
        &cluster.api.set_status(&undecodable, spd_status(1, "2d")),
        "spd-undecodable",
        "status.aggMetrics[0].items[0].window",
    );
    assert_eq!(replica.logged("cannot be decoded").len(), 2);

    cluster.api.delete(&app).ok();
    assert_denied(&edit(second_container), "codeco-image", "spec.codecoapp-msspec[1].podspec.containers[1].image");
    all.iter().for_each(|object| delete_fully(&cluster, object));
    cluster.api.call("DELETE", &collection_of(&twin), "application/json", "");
    wait_until("the index to empty", || replica.metric("admitd_stored_objects", &[]) == 0.0);
}

#[test]
fn a_hash_is_left_out_exactly_where_the_annotations_have_no_room_for_it() {
    let cluster = bare_cluster();
    let leaving = |room: usize, object: Value| {
        let filler = "x".repeat((256 << 10) - "full".len() - room);
        finalized(with(object, "/metadata/annotations/full", filler.into()))
    };
    let kinds = |name| [(app("default", name, 1), APP_HASH), (spd("default", name, name), SPD_HASH)];
    let old = kinds("old").map(|(object, _)| cluster.api.create(&leaving(9, object)).ok());
    cluster.install();
    let _replica = serve(&cluster);
    for object in &old {
        cluster.api.merge(object, label("touched")).ok();
        delete_fully(&cluster, object);
    }
    for (object, key) in kinds("new") {
        let hash_with = |room| annotation(&cluster.api.dry_run(&leaving(room, object.clone())).ok(), key).len();
        assert_eq!([hash_with(key.len() + 11), hash_with(key.len() + 12)], [0, 12]);
    }
}

#[test]
fn with_admitd_down_only_specs_and_app_statuses_are_refused() {
    let mut cluster = bare_cluster();
    let [app, spd] =
        [broken_app("shop"), finalized(spd("default", "web", "web"))].map(|object| cluster.api.create(&object).ok());
    cluster.install();
    cluster.restart_server();
    let is_refused = |reply: Reply| reply.code == 500 && reply.message().contains("admitd.internal");
    assert!(is_refused(cluster.api.create(&xtask::objects::app("default", "new", 1))));
    assert!(is_refused(cluster.api.merge(&spd, json!({"spec": {"baselinePercent": 1}}))));
    assert!(is_refused(cluster.api.set_status(&app, app_status(1))));

    cluster.api.set_status(&spd, spd_status(1, "1m")).ok();
    cluster.api.merge(&crd("codeco"), label("touched")).ok();
    cluster.api.create(&pod("default", json!({}), None)).ok();
    for (api_version, kind) in [("v1", "Secret"), ("coordination.k8s.io/v1", "Lease")] {
        cluster.api.create(&json!({"apiVersion": api_version, "kind": kind, "metadata": {"namespace": "default", "name": "needed-to-start"}})).ok();
    }
    for object in [&app, &spd] {
        cluster.api.merge(object, label("touched")).ok();
        cluster.api.call("DELETE", &collection_of(object), "application/json", "").ok();
        delete_fully(&cluster, object);
    }

    // The runbook's break-glass command, as the manual has it.
    let command = "delete mutatingwebhookconfiguration,validatingwebhookconfiguration admitd";
    assert!(include_str!("../docs/operations.md").contains(&format!("kubectl {command}")));
    cluster.kubectl(&Vec::from_iter(command.split(' ')), "").ok();
    wait_until("writes to pass", || cluster.api.create(&broken_app("restored")).is_ok());
    let audited = findings(&audit(&cluster.kubeconfig, &["-A", "--format=json"]));
    assert!(audited.iter().any(|finding| finding["rule"] == "codeco-image" && finding["object"]["name"] == "restored"));
}

#[test]
fn a_backup_is_admitted_in_any_order_here_and_in_another_namespace() {
    let (cluster, namespace) = shared();
    let objects = [fixtures::surroundings(&namespace), vec![app(&namespace, "shop", 2)]].concat();
    let mut backup = Vec::from_iter(objects.iter().map(|object| cluster.api.create(object).ok()));
    let lease = cluster
        .api
        .list(LEASES)
        .into_iter()
        .find(|lease| annotation(lease, "admitd/target").contains(&format!("\"{namespace}\"")))
        .unwrap();
    backup.push(with(with(lease, "/apiVersion", "coordination.k8s.io/v1".into()), "/kind", "Lease".into()));
    let mut rng = fastrand::Rng::with_seed(7);
    for into in [namespace.clone(), namespace.clone(), new_namespace(&cluster)] {
        backup.iter().for_each(|object| drop(cluster.api.delete(object)));
        rng.shuffle(&mut backup);
        for saved in &backup {
            let mut restored =
                with(with(saved.clone(), "/metadata/uid", json!(null)), "/metadata/resourceVersion", json!(null));
            if saved["kind"] == "Lease" {
                // Its SPD may have claimed the target again already.
                assert!(matches!(cluster.api.create(&restored).code, 201 | 409));
                continue;
            }
            restored["metadata"]["namespace"] = into.as_str().into();
            assert_eq!(cluster.api.create(&restored).ok()["metadata"]["annotations"], saved["metadata"]["annotations"]);
        }
    }
}
