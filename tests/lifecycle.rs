//! Replicas come and go without a failed write.

use std::time::{Duration, Instant};

use rustix::process::Signal;
use xtask::wire;

use crate::support::*;

#[test]
fn a_write_the_instant_it_is_ready_is_admitted() {
    let cluster = installed_cluster();
    for round in 0..20 {
        // A new CA each round, so that readiness has to wait for trust.
        cluster.api.call("DELETE", SECRET, "application/json", "");
        let _replica = serve(&cluster);
        let name = format!("web-{round}");
        assert_ne!(annotation(&cluster.api.create(&spd("default", &name, &name)).ok(), SPD_HASH), "");
    }
}

#[test]
fn replacing_every_replica_under_load_fails_no_write() {
    let cluster = installed_cluster();
    let mut replicas = [(); 2].map(|()| cluster.spawn(&flags(&["--shutdown-delay=15s"]))).map(Replica::ready);
    cluster.route(&replicas);
    under_load(&cluster, || {
        for position in 0..2 {
            let mut old = std::mem::replace(&mut replicas[position], cluster.spawn(&Options::default()).ready());
            cluster.service.set_endpoints([old.address, replicas[0].address, replicas[1].address]);
            old.process.signal(Signal::TERM);
            wait_until("it to go unready", || !old.is_ready());

            // The endpoints lag: it is still routed to, and still answers.
            let answer =
                cluster.peer(&old).post(&cluster.hook_path("/mutate"), review(&app("default", "shop", 1), None, ""));
            assert_eq!((answer.code(), answer.header("connection")), (200, Some("close")));
            let answered = old.metric("admitd_reviews_total", &[]);
            wait_until("late traffic", || {
                at_once(8, |_| cluster.api.dry_run(&app("default", "late", 1)).ok());
                old.metric("admitd_reviews_total", &[]) > answered
            });
            cluster.service.set_endpoints(replicas.iter().map(|replica| replica.address));
            assert_eq!(old.process.wait().code(), Some(0));
        }
    });
}

#[test]
#[ignore = "takes 100 s"]
fn an_idle_connection_outlives_the_api_servers_ninety_seconds() {
    let (cluster, namespace) = shared();
    let request = || {
        wire::post(
            &cluster.hook_path("/validate"),
            review(&app(&namespace, "shop", 1), None, "").to_string().as_bytes(),
        )
    };
    let mut link = cluster.peer(&cluster.replica).connect().unwrap();
    link.exchange(&request()).unwrap();

    // The read ends early if admitd closes the connection.
    let started = Instant::now();
    link.0.get_ref().sock.set_read_timeout(Some(Duration::from_secs(100))).unwrap();
    assert!(wire::Message::read(&mut link.0).is_err() && started.elapsed().as_secs() >= 99);
    assert_eq!(link.exchange(&request()).unwrap().json()["response"]["allowed"], true);
}

#[test]
fn a_hung_replica_does_not_hold_up_the_clusters_own_work() {
    let cluster = installed_cluster();
    let replica = serve(&cluster);
    cluster.wait_for_crd_field();
    replica.process.signal(Signal::STOP);
    let calls = || {
        text(&cluster.api.get("/metrics").ok())
            .lines()
            .filter(|line| line.starts_with("apiserver_admission_webhook_request_total"))
            .collect::<String>()
    };
    let before = calls();
    cluster.api.create(&json!({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": {"namespace": "kube-system", "name": "leader"}})).ok();
    cluster.api.create(&pod("default", json!({}), None)).ok();
    cluster.api.merge(&crd("spd"), label("touched")).ok();
    assert_eq!(calls(), before);
}
