//! Promise 2: one SPD per workload, across replicas and concurrent writes.

use std::path::Path;

use crate::support::proxy::Proxy;
use crate::support::*;

#[test]
fn the_key_is_namespace_kind_and_name() {
    let (cluster, namespace) = shared();
    cluster
        .api
        .create(&with(spd(&namespace, "first", "web"), "/metadata/finalizers", json!(["example.com/hold"])))
        .ok();
    let second =
        |pointer, value: &str| cluster.api.dry_run(&with(spd(&namespace, "second", "web"), pointer, value.into()));
    assert_taken(&second("/spec/targetRef/apiVersion", "apps.kruise.io/v1beta1"), "first");
    assert!(
        second("/spec/targetRef/kind", "StatefulSet").is_ok()
            && second("/metadata/namespace", &new_namespace(&cluster)).is_ok()
    );

    cluster.api.delete(&spd(&namespace, "first", "")).ok();
    let reply = cluster.api.create(&spd(&namespace, "second", "web"));
    assert_taken(&reply, "first");
    assert!(reply.message().contains(&format!("kubectl -n {namespace} delete spd first")));
}

#[test]
fn a_create_costs_one_write_and_an_update_that_keeps_its_target_no_call() {
    let cluster = installed_cluster();
    let proxy = Proxy::start(&cluster);
    let _replica = cluster.serve(&proxy.options());
    cluster.wait_for_crd_field();
    let calls = || {
        Vec::from_iter(
            proxy.take_calls().into_iter().filter(|call| call.contains("/namespaces/") && !call.contains("/secrets")),
        )
    };
    calls();

    let stored = cluster.api.create(&spd("default", "web", "web")).ok();
    let is_look_up = |call: &String| call.starts_with("GET /apis/apps/v1/namespaces/default/deployments/web");
    assert_eq!(Vec::from_iter(calls().into_iter().filter(|call| !is_look_up(call))), [format!("POST {LEASES}")]);
    cluster.api.merge(&stored, json!({"spec": {"baselinePercent": 10}})).ok();
    cluster.api.merge(&stored, label("touched")).ok();
    assert_eq!(calls(), [""; 0]);

    // A dry run gives the real verdict, and writes nothing.
    assert_taken(&cluster.api.dry_run(&spd("default", "second", "web")), "web");
    cluster.kubectl(&["apply", "--dry-run=server", "-f", "-"], spd("default", "tried", "api")).ok();
    assert!(calls().iter().all(|call| call.starts_with("GET ")));
    cluster.api.create(&spd("default", "real", "api")).ok();
}

/// Two each of create, `generateName`, server-side apply and retarget.
fn contend(cluster: &Cluster, race: usize, contender: usize) -> Reply {
    let (namespace, target) = (format!("race-{}", race / 25), format!("web-{race}"));
    let object = spd(&namespace, &format!("{target}-{contender}"), &target);
    match contender / 2 {
        0 => cluster.api.create(&object),
        1 => cluster.api.create(&with(
            object,
            "/metadata",
            json!({"namespace": namespace, "generateName": format!("{target}-")}),
        )),
        2 => cluster.api.apply(&object, "racer"),
        _ => cluster.api.merge(&object, retarget(&target)),
    }
}

fn run_race(cluster: &Cluster, race: usize) -> Vec<Reply> {
    cluster.api.create(&namespace(&format!("race-{}", race / 25)));
    for contender in [6, 7] {
        let name = format!("web-{race}-{contender}");
        // One that was not stored loses its race with a 404.
        cluster.api.create(&spd(&format!("race-{}", race / 25), &name, &name));
    }
    at_once(8, |contender| contend(cluster, race, contender))
}

fn race_holders(cluster: &Cluster, race: usize) -> Vec<String> {
    holders(cluster, &format!("race-{}", race / 25), &format!("web-{race}"))
}

#[test]
fn two_hundred_eight_way_races_over_three_replicas_have_one_winner_each() {
    let cluster = installed_cluster();
    let replicas = [(); 3].map(|()| cluster.spawn(&Options::default())).map(Replica::ready);
    cluster.route(&replicas);
    for race in 0..200 {
        let (winners, losers): (Vec<_>, Vec<_>) = run_race(&cluster, race).into_iter().partition(Reply::is_ok);
        assert_eq!(winners.len(), 1, "{winners:?} {losers:?}");
        let winner = text(&winners[0].body["metadata"]["name"]);
        losers.iter().filter(|loser| loser.code != 429).for_each(|loser| assert_taken(loser, winner));
        assert_eq!(race_holders(&cluster, race), [winner]);
    }
    assert!(replicas.iter().all(|replica| replica.metric("admitd_findings_total", &["spd-duplicate-target"]) > 0.0));
}

#[test]
fn a_hundred_races_leave_one_spd_each_while_replicas_are_killed() {
    let cluster = installed_cluster();
    let mut replicas = [(); 3].map(|()| cluster.spawn(&Options::default())).map(Replica::ready);
    cluster.route(&replicas);
    let mut kills = 0;
    std::thread::scope(|scope| {
        let races = scope.spawn(|| (0..100).for_each(|race| drop(run_race(&cluster, race))));
        while !races.is_finished() {
            let successor = cluster.spawn(&Options::default()).ready();
            let mut victim = std::mem::replace(&mut replicas[kills % 3], successor);
            cluster.service.set_endpoints(replicas.iter().map(|replica| replica.address));
            victim.process.kill();
            kills += 1;
        }
    });
    assert!(kills >= 3, "{kills}");
    cluster.route(&replicas);
    for race in 0..100 {
        // Where the winner's replica died, the target is free again once its claim has run out.
        wait_until("a race to be settled", || {
            !race_holders(&cluster, race).is_empty()
                || at_once(8, |contender| contend(&cluster, race, contender)).iter().any(Reply::is_ok)
        });
        assert_eq!(race_holders(&cluster, race).len(), 1, "race {race}");
    }
}

#[test]
fn a_denied_duplicate_never_gets_through_by_retrying_across_restarts() {
    let cluster = bare_cluster();
    cluster.api.create(&spd("default", "older-than-admitd", "web")).ok();
    cluster.install();
    for _ in 0..5 {
        let _replica = serve(&cluster);
        at_once(10, |_| {
            (0..10)
                .for_each(|_| assert_taken(&cluster.api.create(&spd("default", "second", "web")), "older-than-admitd"))
        });
    }
}

#[test]
fn more_creates_than_the_api_server_has_seats_all_succeed() {
    let cluster =
        Cluster::empty(Path::new(BINARY), &["--max-requests-inflight=20", "--max-mutating-requests-inflight=10"]);
    cluster.add_crds(&[crd("spd")]);
    cluster.install();
    cluster.kubectl(&["create", "serviceaccount", "writer"], "").ok();
    cluster
        .kubectl(
            &[
                "create",
                "clusterrolebinding",
                "writer",
                "--clusterrole=cluster-admin",
                "--serviceaccount=default:writer",
            ],
            "",
        )
        .ok();
    let (_replica, writer) = (serve(&cluster), cluster.api.with_token(&cluster.token_of("default", "writer")));
    at_once(100, |index| {
        let object = spd("default", &format!("web-{index}"), &format!("web-{index}"));
        // The API server's own queue may turn a writer away. admitd must not.
        wait_for("a seat", || {
            Some(writer.create(&object)).filter(|reply| reply.code != 429 || reply.message().contains("webhook"))
        })
        .ok()
    });
    assert_eq!(cluster.api.list(LEASES).len(), 100);
}

#[test]
fn forged_reviews_leave_a_bounded_number_of_claims_which_are_then_swept() {
    let cluster = installed_cluster();
    let replica = serve(&cluster);
    let (peer, refusals) = (cluster.peer(&replica), parking_lot::Mutex::new(Vec::new()));
    let path = cluster.hook_path("/validate");
    at_once(8, |thread| {
        let mut link = peer.connect().unwrap();
        for index in 0..70 {
            let forged = review(&spd("default", "forged", &format!("web-{thread}-{index}")), None, "");
            let status = link
                .exchange(&xtask::wire::post(&path, forged.to_string().as_bytes()))
                .unwrap()
                .json()["response"]["status"]
                .take();
            refusals.lock().extend(status["message"].as_str().map(String::from));
        }
    });
    assert!(refusals.lock().iter().any(|message| message.contains("too many claimed targets")));
    assert!(cluster.api.list(LEASES).len() <= 500);
    wait_until("the abandoned claims to be swept", || replica.metric("admitd_claims_awaited", &[]) == 0.0);
    assert_eq!(cluster.api.list(LEASES).len(), 0);
    cluster.api.create(&spd("default", "honest", "web-0-0")).ok();
}
