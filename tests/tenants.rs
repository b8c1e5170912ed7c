//! Promise 9: one namespace's trouble stays there.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use xtask::{shapes, wire};

use crate::support::gate::Gate;
use crate::support::*;

/// Admission allows it, and the storage then refuses it.
fn doomed(object: Value) -> Value {
    with(object, "/metadata/resourceVersion", "1".into())
}

#[test]
fn failed_creates_use_up_only_their_own_namespaces_claims() {
    let cluster = installed_cluster();
    let _replica = serve(&cluster);
    let other = new_namespace(&cluster);
    let create = |name: String| cluster.api.create(&doomed(spd("default", &name, &name)));
    let replies = at_once(10, |thread| Vec::from_iter((0..55).map(|index| create(format!("web-{thread}-{index}")))))
        .into_iter()
        .flatten();
    assert!(replies.into_iter().any(|reply| reply.code == 429 && reply.message().contains("in this namespace")));
    cluster.api.create(&spd(&other, "web", "web")).ok();
    assert_eq!(holders(&cluster, &other, "web"), ["web"]);
}

#[test]
fn an_spd_is_stored_after_any_number_of_its_own_failed_writes_and_no_rival_before() {
    let (cluster, namespace) = shared();
    let object = spd(&namespace, "web", "web");
    assert!((0..70).all(|_| cluster.api.create(&doomed(object.clone())).code == 500));
    assert_told_to_retry(&cluster.api.create(&spd(&namespace, "rival", "web")));
    cluster.api.create(&object).ok();
    assert_eq!(holders(&cluster, &namespace, "web"), ["web"]);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "reads /proc")]
fn large_reviews_that_wait_for_a_target_hold_no_memory_and_no_turn() {
    let cluster = installed_cluster();
    let (replica, gate, other) = (serve(&cluster), Gate::register(&cluster), new_namespace(&cluster));
    gate.deny(&["holder"]);
    assert!(!cluster.api.create(&spd("default", "holder", "web")).is_ok());
    let dense = |name: &str, zeros: usize| {
        let object = with(
            spd("default", name, "web"),
            "/spec/extendedIndicator",
            json!([{"name": "Custom", "indicators": {"a": "ZEROS"}}]),
        );
        serialize(&review(&object, None, "")).replace("\"ZEROS\"", &format!("[{}0]", "0,".repeat(zeros)))
    };
    let (peer, path) = (cluster.peer(&replica), cluster.hook_path("/validate"));
    let (stop, waited) = (Stop::default(), AtomicUsize::new(0));
    let rival = |index: usize| {
        let body = dense(&format!("rival-{index}"), if index < 12 { 550_000 } else { 30_000 });
        for _ in stop.rounds(20) {
            let answer = peer.post(&path, &body);
            waited.fetch_add(usize::from(answer.text().contains("still in flight")), Relaxed);
        }
    };
    std::thread::scope(|scope| {
        (0..60).for_each(|index| drop(scope.spawn(move || rival(index))));
        stop.after(|| {
            wait_until("the rivals to have waited", || {
                assert_ne!(annotation(&cluster.api.dry_run(&app(&other, "large", 2_300)).ok(), APP_HASH), "");
                assert_eq!(replica.ops("/healthz").code(), 200);
                waited.load(Relaxed) >= 60
            });
        });
    });
    assert_peak_below(&replica, 128.0);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "reads /proc")]
fn the_dearest_shapes_from_one_namespace_refuse_no_write_of_another() {
    let cluster = installed_cluster();
    let (replica, other) = (serve(&cluster), new_namespace(&cluster));
    let peer = cluster.peer(&replica);
    let shapes = Vec::from_iter(shapes::notorious().into_iter().chain(shapes::generate(13).take(18)));
    let requests =
        Vec::from_iter(shapes.iter().map(|shape| wire::post(&cluster.hook_path(shape.route), shape.body.as_bytes())));
    std::thread::scope(|scope| {
        let send =
            |request: &[u8]| peer.connect().and_then(|mut link| link.exchange(request)).map(|answer| answer.code());
        let senders = Vec::from_iter(requests.iter().map(|request| scope.spawn(move || send(request))));
        wait_until("all shapes to be answered", || {
            at_once(2, |writer| cluster.api.dry_run(&app(&other, "shop", [1, 1_500][writer])).ok());
            senders.iter().all(|sender| sender.is_finished())
        });
        let judged = senders.into_iter().filter_map(|sender| sender.join().unwrap().ok()).filter(|code| *code == 200);
        assert!(judged.count() >= 8);
    });
    assert_peak_below(&replica, 128.0);
}

#[test]
fn a_status_whose_carried_values_would_not_fit_is_refused_and_the_stored_one_stays() {
    let (cluster, namespace) = shared();
    let stored = cluster.api.create(&app(&namespace, "shop", 1)).ok();
    let (status, long) = (|entries: Value| json!({"appMetrics": {"serviceMetrics": entries}}), "9".repeat(100_000));
    cluster.api.set_status(&stored, status(json!([{"podName": "a", "avgServiceFailure": long}]))).ok();
    let reply = cluster.api.set_status(&stored, status(vec![json!({"podName": "a"}); 20_000].into()));
    assert!(reply.code == 413 && reply.message().contains("3 MiB"), "{}", reply.message());
    assert_eq!(failures(&cluster.api.read(&stored)), [long]);
}
