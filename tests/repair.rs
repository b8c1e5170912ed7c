//! What admission alone cannot keep right.

use crate::support::gate::Gate;
use crate::support::proxy::Proxy;
use crate::support::*;

#[test]
fn a_status_write_costs_about_one_repair_however_many_replicas_run() {
    let cluster = installed_cluster();
    let proxy = Proxy::start(&cluster);
    let replicas = [(); 3].map(|()| cluster.spawn(&proxy.options())).map(Replica::ready);
    cluster.route(&replicas);
    let spds = Vec::from_iter(
        (0..30).map(|index| cluster.api.create(&spd("default", &format!("web-{index}"), &format!("web-{index}"))).ok()),
    );
    for batch in spds.chunks(3) {
        batch.iter().for_each(|spd| drop(cluster.api.set_status(spd, spd_status(3, "90s")).ok()));
        batch.iter().for_each(|spd| assert_eq!(wait_for_fresh_hash(&cluster, spd)["metadata"]["generation"], 1));
    }
    let witness = cluster.api.create(&spd("default", "witness", "witness")).ok();
    let_repair_catch_up(&cluster, &witness);
    let writes = proxy.count("PATCH", "descriptors/web-");
    assert!((30..=45).contains(&writes), "{writes} writes for 30 changes");

    // With nothing to mend, nothing is read or written.
    proxy.take_calls();
    let_repair_catch_up(&cluster, &witness);
    assert_eq!(Vec::from_iter(proxy.take_calls().iter().filter(|call| !call.contains("/witness"))), [""; 0]);
}

#[test]
fn repair_yields_to_katalyst_and_to_a_concurrent_write() {
    let cluster = installed_cluster();
    let proxy = Proxy::start(&cluster);
    let _replica = cluster.serve(&proxy.options());
    let [stored, witness] = ["web", "witness"].map(|name| cluster.api.create(&spd("default", name, name)).ok());

    let read = proxy.hold_request("GET", "descriptors/web");
    let katalysts = spd_hash(&cluster.api.set_status(&stored, spd_status(1, "1m")).ok(), "v0.5.38");
    read.wait_until_reached();
    cluster.api.merge(&stored, json!({"metadata": {"annotations": {SPD_HASH: katalysts}}})).ok();
    drop(read);
    let_repair_catch_up(&cluster, &witness);
    assert_eq!(proxy.count("PATCH", "descriptors/web"), 0);

    let write = proxy.hold_request("PATCH", "descriptors/web");
    cluster.api.set_status(&stored, spd_status(2, "1m")).ok();
    write.wait_until_reached();
    let concurrent = cluster
        .api
        .merge(
            &stored,
            json!({"metadata": {"annotations": {"example.com/note": "kept"}}, "spec": {"baselinePercent": 3}}),
        )
        .ok();
    drop(write);
    let_repair_catch_up(&cluster, &witness);
    assert_eq!(cluster.api.read(&stored), concurrent);
}

#[test]
fn objects_older_than_admitd_get_their_hash_and_field_and_keep_their_spec() {
    let cluster = bare_cluster();
    let mut before = Vec::new();
    for index in 0..20 {
        let name = format!("old-{index}");
        before.push(cluster.api.set_status(&cluster.api.create(&app("default", &name, 1)).ok(), app_status(2)).ok());
        before.push(
            cluster.api.create(&with(spd("default", &name, &name), "/spec/targetRef/apiVersion", json!(null))).ok(),
        );
    }
    cluster.install();
    cluster.configure(json!({"repair": {"writesPerSecond": 10}}));
    let (started, replica) = (std::time::Instant::now(), serve(&cluster));
    for old in &before {
        let is_mended = |stored: &Value| match text(&stored["kind"]) {
            "CodecoApp" => annotation(stored, APP_HASH) == app_hash(stored) && failures(stored) == ["0", "0"],
            _ => annotation(stored, SPD_HASH) == spd_hash(stored, "v0.5.38"),
        };
        let stored = wait_for("the repair", || Some(cluster.api.read(old)).filter(is_mended));
        assert_eq!((&stored["spec"], &stored["metadata"]["generation"]), (&old["spec"], &json!(1)));
    }
    wait_until("the last repair to be counted", || replica.metric("admitd_repairs_total", &["mended"]) == 60.0);
    assert!(started.elapsed().as_secs() >= 5, "60 writes outran the limit of 10 a second");
}

#[test]
fn a_denied_repair_waits_for_a_change_and_a_failed_one_is_retried() {
    let cluster = installed_cluster();
    let proxy = Proxy::start(&cluster);
    let replica = cluster.serve(&proxy.options());
    let gate = Gate::register(&cluster);
    let [denied, flaky, witness] =
        ["denied", "flaky", "witness"].map(|name| cluster.api.create(&spd("default", name, name)).ok());
    gate.deny(&["denied"]);
    proxy.answer("PATCH", "/flaky", 500, 3);
    for stored in [&denied, &flaky] {
        cluster.api.set_status(stored, spd_status(1, "1m")).ok();
    }
    wait_for_fresh_hash(&cluster, &flaky);
    let_repair_catch_up(&cluster, &witness);
    assert_eq!(
        [proxy.count("PATCH", "/flaky"), proxy.count("PATCH", "/denied"), replica.logged("repair was denied").len()],
        [4, 1, 1]
    );

    gate.deny(&[]);
    cluster.api.set_status(&denied, spd_status(2, "1m")).ok();
    wait_for_fresh_hash(&cluster, &denied);
}

#[test]
fn a_namespace_whose_repairs_hang_or_fail_delays_no_other() {
    let cluster = bare_cluster();
    for namespace_name in ["failing", "hanging"] {
        cluster.api.create(&namespace(namespace_name)).ok();
        for name in (0..100).map(|index| format!("old-{index}")) {
            cluster.api.create(&spd(namespace_name, &name, &name)).ok();
        }
    }
    cluster.install();
    let proxy = Proxy::start(&cluster);
    proxy.answer("PATCH", "/namespaces/failing/", 500, usize::MAX);
    let hung = proxy.hold_request("PATCH", "/namespaces/hanging/");
    let _replica = cluster.serve(&proxy.options());
    hung.wait_until_reached();
    wait_until("failures", || proxy.count("PATCH", "/namespaces/failing/") >= 3);

    let_repair_catch_up(&cluster, &cluster.api.create(&spd("default", "witness", "witness")).ok());
    assert!(proxy.count("PATCH", "/namespaces/failing/") < 30, "the witness waited for that namespace's backlog");
}
