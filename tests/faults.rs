//! When the API server misbehaves, admitd admits no duplicate, keeps no ghost, stays calm and recovers.

use std::time::Instant;

use crate::support::proxy::{Proxy, SPDS};
use crate::support::*;

fn wait_until_healthy(replica: &Replica) {
    wait_until("healthy watches", || {
        !replica
            .ops("/metrics")
            .text()
            .lines()
            .any(|line| line.starts_with("admitd_watch_healthy") && line.ends_with(" 0"))
    });
}

#[test]
fn crds_may_be_missing_at_start_and_come_and_go() {
    let cluster = empty_cluster();
    cluster.install();
    let proxy = Proxy::start(&cluster);
    let replica = cluster.serve(&proxy.options());
    for _ in 0..2 {
        assert_eq!((proxy.count("", SPDS), replica.metric("admitd_crd_installed", &[])), (0, 0.0));
        cluster.api.create(&crd("spd")).ok();
        let first = wait_for("the CRD", || {
            Some(cluster.api.create(&spd("default", &format!("first-{}", proxy.count("POST", "")), "web")))
                .filter(Reply::is_ok)
        })
        .ok();
        assert_eq!(annotation(&first, SPD_HASH), "6155c23a3041");
        assert_taken(&cluster.api.create(&spd("default", "second", "web")), text(&first["metadata"]["name"]));

        cluster.api.delete(&crd("spd")).ok();
        wait_until("the CRD to go", || {
            replica.metric("admitd_crd_installed", &[]) == 0.0 && cluster.api.list(LEASES).is_empty()
        });
        wait_until_indexed(&replica, 0.0);
        proxy.take_calls();
    }
    cluster.add_crds(&[crd("codeco")]);
    assert_eq!(
        failures(&cluster.api.set_status(&cluster.api.create(&app("default", "shop", 1)).ok(), app_status(1)).ok()),
        ["0"]
    );
    assert_eq!(replica.logged("WARN"), [""; 0]);
}

#[test]
fn it_outlives_a_restart_of_the_api_server() {
    let mut cluster = installed_cluster();
    let replica = serve(&cluster);
    let first = cluster.api.create(&spd("default", "first", "web")).ok();
    cluster.restart_server();
    assert!(replica.is_ready());
    assert_taken(
        &wait_for("the CRD", || {
            Some(cluster.api.create(&spd("default", "second", "web"))).filter(|reply| reply.code != 404)
        }),
        "first",
    );
    cluster.api.set_status(&first, spd_status(1, "1m")).ok();
    wait_for_fresh_hash(&cluster, &first);
    wait_until_healthy(&replica);
    assert!(replica.logged("").len() < 40, "{}", replica.process.log());
}

#[test]
fn an_expired_throttled_or_frozen_watch_leaves_no_ghost() {
    let cluster = installed_cluster();
    let proxy = Proxy::start(&cluster);
    let replica = cluster.serve(&proxy.options());
    let lose_a_deletion = |name: &str| {
        let ghost = cluster.api.create(&spd("default", name, name)).ok();
        wait_until_indexed(&replica, 1.0);
        proxy.freeze(SPDS);
        cluster.api.delete(&ghost).ok();
    };
    lose_a_deletion("expired");
    proxy.answer("WATCH", SPDS, 410, 1);
    proxy.cut_watches();
    wait_until_indexed(&replica, 0.0);

    proxy.heal();
    proxy.answer("WATCH", SPDS, 429, usize::MAX);
    proxy.take_calls();
    let started = Instant::now();
    proxy.cut_watches();
    wait_until("the retries", || proxy.count("WATCH", SPDS) >= 7);
    assert!(started.elapsed().as_secs() >= 3, "seven tries with no back-off");
    assert_eq!(replica.metric("admitd_watch_healthy", &["\"serviceprofiledescriptors"]), 0.0);
    proxy.heal();
    wait_until_healthy(&replica);

    // Nothing tells admitd of this one: it has to give the connection up by itself.
    lose_a_deletion("frozen");
    let watches = proxy.count("WATCH", SPDS);
    wait_until("a new watch", || proxy.count("WATCH", SPDS) > watches);
    proxy.heal();
    proxy.cut_watches();
    wait_until_indexed(&replica, 0.0);
    assert!(replica.logged("watch serviceprofiledescriptors").len() <= 6, "{}", replica.process.log());
}

#[test]
fn a_failed_or_hung_call_refuses_a_claim_in_time_and_only_silences_a_look_up() {
    let cluster = installed_cluster();
    let proxy = Proxy::start(&cluster);
    let _replica = cluster.serve(&proxy.options());
    let assert_refused =
        |reply: Reply| assert!(reply.code == 503 && reply.message().contains("please retry"), "{reply:?}");
    proxy.answer("POST", "/leases", 500, 1);
    assert_refused(cluster.api.create(&spd("default", "web", "web")));
    // admitd's own refusal, and not the API server's time-out, shows that it kept the deadline.
    let _hung = proxy.hold_request("POST", "/leases");
    assert_refused(cluster.api.create(&spd("default", "web", "web")));
    assert_eq!(holders(&cluster, "default", "web"), [""; 0]);

    let _hung = proxy.hold_request("GET", "/deployments/");
    let reply = cluster.api.create(&spd("default", "absent", "absent"));
    assert!(reply.is_ok() && reply.warnings.is_empty(), "{reply:?}");

    let without_api_version = with(spd("default", "queue", "queue"), "/spec/targetRef/apiVersion", json!(null));
    let assert_defaulted =
        || assert_eq!(cluster.api.dry_run(&without_api_version).ok()["spec"]["targetRef"]["apiVersion"], "apps/v1");
    assert_defaulted();
    proxy.answer("GET", "/apis ", 500, usize::MAX);
    wait_until("discovery to fail", || {
        proxy.take_calls();
        assert_defaulted();
        proxy.take_calls().iter().any(|call| call == "GET /apis")
    });
}

#[test]
fn a_burst_of_creates_succeeds_also_when_admitd_is_throttled() {
    let cluster = installed_cluster();
    let proxy = Proxy::start(&cluster);
    let _replica = cluster.serve(&proxy.options());
    proxy.answer("POST", "/leases", 429, 100);
    at_once(50, |thread| {
        for name in (0..10).map(|index| format!("web-{thread}-{index}")) {
            wait_for("a verdict", || {
                Some(cluster.api.create(&spd("default", &name, &name))).filter(|reply| reply.code != 429)
            })
            .ok();
        }
    });
    assert_eq!(cluster.api.list(LEASES).len(), 500);
}

#[test]
fn a_missing_permission_is_named_and_admitd_goes_on_once_it_is_granted() {
    let cluster = installed_cluster();
    let withhold = |role: &str, rule: usize, verbs: Value| {
        let path = format!("/apis/rbac.authorization.k8s.io/v1/{role}/admitd");
        cluster
            .api
            .json_patch(&path, json!([{"op": "replace", "path": format!("/rules/{rule}/verbs"), "value": verbs}]))
            .ok();
    };
    withhold("clusterroles", 1, json!(["get"]));
    let replica = cluster.spawn(&Options::default());
    let missing = r#"cannot list resource "serviceprofiledescriptors""#;
    wait_until("the reason", || replica.ops("/readyz").text().contains(missing));
    cluster.install();
    let replica = replica.ready();
    cluster.route([&replica]);
    assert_eq!(replica.logged("cannot watch").iter().filter(|line| text(&line["error"]).contains(missing)).count(), 1);

    withhold("namespaces/admitd-system/roles", 0, json!(["list", "watch"]));
    let mut names = (0..).map(|index| format!("web-{index}"));
    let refused = wait_for("the refusal", || {
        names.next().map(|name| cluster.api.create(&spd("default", &name, &name))).filter(|reply| !reply.is_ok())
    });
    assert!(refused.code == 503 && refused.message().contains(r#"cannot create resource "leases""#), "{refused:?}");
    cluster.install();
    wait_until("claims to work", || cluster.api.create(&spd("default", "api", "api")).is_ok());
}
