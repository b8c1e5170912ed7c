//! Promise 8: a stranger gets no verdict, with no change to the API server's flags.

use std::collections::BTreeSet;
use std::net::TcpStream;

use xtask::wire;

use crate::support::proxy::Proxy;
use crate::support::*;

fn secret_of(path: &str) -> &str {
    path.rsplit('/').next().unwrap()
}

#[test]
fn a_stranger_gets_401_before_its_body_is_read_and_causes_no_call() {
    let cluster = installed_cluster();
    let proxy = Proxy::start(&cluster);
    let replica = cluster.serve(&proxy.options());
    cluster.wait_for_crd_field();
    let (peer, forged) = (cluster.peer(&replica), review(&spd("default", "forged", "web"), None, ""));
    let (own, other) = (cluster.hook_path("/validate"), cluster.hook_path("/mutate"));
    let guesses = [
        "/validate".into(),
        "/mutate".into(),
        format!("/validate/admitd-{}", "0".repeat(32)),
        format!("/validate/{}", secret_of(&other)),
        own[..own.len() - 1].into(),
        format!("{own}/"),
    ];
    proxy.take_calls();
    for path in &guesses {
        assert_eq!(peer.post(path, &forged).code(), 401, "{path}");
        assert_eq!(peer.connect().unwrap().exchange(wire::post_head(path, 1_000).as_bytes()).unwrap().code(), 401);
    }
    assert_eq!(peer.post("/validate", " ".repeat(2 << 20)).code(), 401);
    assert_eq!(peer.post("/interpret", interpretation(&app("default", "shop", 1), "InterpretHealth")).code(), 200);
    let about_spds =
        ["leases", "deployments", "serviceprofile"].map(|part| proxy.count("GET", part) + proxy.count("POST", part));
    assert_eq!((about_spds, replica.metric("admitd_refused_requests_total", &["unauthenticated"])), ([0; 3], 13.0));

    cluster.api.create(&spd("default", "web", "web")).ok();
    assert_eq!(
        (holders(&cluster, "default", "web"), replica.metric("admitd_open_to_strangers", &[])),
        (vec!["web".into()], 0.0)
    );
}

#[test]
fn the_secret_changes_under_load_with_no_failed_write_and_no_drift() {
    let cluster = installed_cluster();
    cluster.set_flag("--secret-lifetime", Some("6s"));
    let replicas = at_once(2, |_| cluster.spawn(&Options::default()).ready());
    cluster.route(&replicas);
    let mut paths = BTreeSet::new();
    under_load(&cluster, || {
        wait_until("three secrets for each route", || {
            paths.extend(["/mutate", "/validate"].map(|route| cluster.hook_path(route)));
            paths.len() >= 6
        });
    });
    cluster.set_flag("--secret-lifetime", Some("10m"));
    drop(replicas);
    assert_eq!(cluster.kubectl(&["diff", "-f", "deploy/install.yaml"], "").ok(), "");
}

#[test]
fn a_failed_call_to_admitd_is_logged_without_the_secret() {
    let cluster = bare_cluster();
    cluster.api.create(&app("default", "old", 1)).ok();
    cluster.api.set_status(&app("default", "old", 1), app_status(1)).ok();
    let with_field = with(crd("codeco"), CRD_FIELD, json!({"type": "string"}));
    cluster.kubectl(&["replace", "-f", "-"], with_field).ok();
    cluster.install();
    // The Service routes nowhere, so repair's own write fails in admitd's hook.
    let replica = cluster.spawn(&Options::default()).ready();
    let logged = wait_for("a failed repair", || replica.logged("failed calling webhook").pop());
    assert!(text(&logged["error"]).contains("/mutate/SECRET"), "{logged}");
    let everything = replica.process.log() + &replica.ops("/metrics").text();
    assert!(["/mutate", "/validate"].iter().all(|route| !everything.contains(secret_of(&cluster.hook_path(route)))));
}

#[test]
fn a_hand_written_registration_is_served_as_it_is_and_reported() {
    let cluster = installed_cluster();
    cluster.edit_hooks(|hook| {
        let route = if hook["reinvocationPolicy"].is_string() { "/mutate" } else { "/validate" };
        hook["clientConfig"]["service"]["path"] = route.into();
    });
    let replica = serve(&cluster);
    assert_eq!(cluster.api.create(&app("default", "shop", 1)).ok()["spec"]["qosClass"], "BestEffort");
    assert_eq!(["/mutate", "/validate"].map(|route| cluster.hook_path(route)), ["/mutate", "/validate"]);
    assert_eq!(cluster.api.get(MUTATING).ok()["metadata"]["annotations"]["admitd/next-secret"], json!(null));
    assert_eq!(
        (replica.metric("admitd_open_to_strangers", &[]), replica.logged("anyone can call admitd").len()),
        (1.0, 1)
    );
    assert!(include_str!("../deploy/chart/alerts.yaml").contains("max(admitd_open_to_strangers) > 0"));

    cluster.edit_hooks(|hook| hook["clientConfig"]["service"]["path"] = json!(null));
    let stranger = || cluster.peer(&replica).post("/validate", review(&app("default", "shop", 1), None, "")).code();
    wait_until("strangers to be refused", || stranger() == 401);
    wait_until("writes to pass", || cluster.api.dry_run(&app("default", "next", 1)).is_ok());
    assert_eq!(replica.metric("admitd_open_to_strangers", &[]), 0.0);
}

#[test]
fn strangers_connections_keep_neither_the_api_server_nor_a_probe_out() {
    let cluster = installed_cluster();
    let replica = serve(&cluster);
    allow_many_files();
    let (peer, stop) = (cluster.peer(&replica), Stop::default());
    let stalled_post = [wire::post_head("/interpret", 8 << 20).as_bytes(), &[b' '; 20_000]].concat();
    // Each keeps its newest connections open: silent ones on both ports, and ones that stall in mid-body.
    let stranger = |manner: usize| {
        let mut held = std::collections::VecDeque::<Box<dyn std::any::Any>>::new();
        for _ in stop.rounds(4_000) {
            held.push_front(match manner {
                0 => Box::new(TcpStream::connect(replica.address)),
                1 => Box::new(TcpStream::connect(replica.ops_address)),
                _ => Box::new(peer.connect().and_then(|mut link| link.send(&stalled_post).map(|()| link))),
            });
            held.truncate(600);
        }
    };
    std::thread::scope(|scope| {
        let strangers = [0, 1, 2].map(|manner| scope.spawn(move || stranger(manner)));
        stop.after(|| {
            under_load(&cluster, || {
                wait_until("the silent connections to be made, and a stalled one to be refused", || {
                    // More at once than the API server has connections for.
                    at_once(30, |_| cluster.api.dry_run(&app("default", "burst", 1)).ok());
                    assert!(replica.is_ready());
                    strangers[..2].iter().all(|stranger| stranger.is_finished())
                        && replica.metric("admitd_refused_requests_total", &["overloaded"]) > 0.0
                });
            });
        });
    });
}
