//! Promise 2 under forced timing: each order of events that could store a duplicate.

use std::thread::{self, JoinHandle};
use std::time::Instant;

use xtask::client::Client;

use crate::support::gate::Gate;
use crate::support::latch::Latch;
use crate::support::proxy::{Proxy, SPDS};
use crate::support::*;

/// Replicas, each behind its own proxy, and a second webhook. Calls go to the first replica.
struct Rig<const N: usize> {
    replicas: [Replica; N],
    proxies: [Proxy; N],
    gate: Gate,
    cluster: Cluster,
}

/// A write that is stalled somewhere.
struct InFlight(Latch, JoinHandle<Reply>);

impl InFlight {
    fn finish(self) -> Reply {
        drop(self.0);
        self.1.join().unwrap()
    }
}

fn create(name: &'static str, target: &'static str) -> impl FnOnce(&Client) -> Reply {
    move |api| api.create(&spd("default", name, target))
}

fn move_to(name: &'static str, target: &'static str) -> impl FnOnce(&Client) -> Reply {
    move |api| api.merge(&spd("default", name, ""), retarget(target))
}

impl<const N: usize> Rig<N> {
    fn new() -> Self {
        let cluster = installed_cluster();
        let proxies = [(); N].map(|()| Proxy::start(&cluster));
        let replicas = proxies.each_ref().map(|proxy| cluster.spawn(&proxy.options())).map(Replica::ready);
        cluster.route([&replicas[0]]);
        Self { gate: Gate::register(&cluster), replicas, proxies, cluster }
    }

    fn run(&self, write: impl FnOnce(&Client) -> Reply) -> Reply {
        write(&self.cluster.api)
    }

    fn delete(&self, name: &str) {
        self.cluster.api.delete(&spd("default", name, "")).ok();
    }

    fn switch_to(&self, replica: usize) {
        self.cluster.route([&self.replicas[replica]]);
    }

    fn stall(&self, latch: Latch, write: impl FnOnce(&Client) -> Reply + Send + 'static) -> InFlight {
        let api = self.cluster.api.clone();
        let thread = thread::spawn(move || write(&api));
        latch.wait_until_reached();
        InFlight(latch, thread)
    }

    /// Returns once admitd has allowed the write, which the second webhook then keeps from being stored.
    fn admit(&self, name: &str, write: impl FnOnce(&Client) -> Reply + Send + 'static) -> InFlight {
        let answered = || {
            let metrics = self.cluster.api.get("/metrics").ok();
            let series = text(&metrics).lines().filter(|line| {
                line.starts_with("apiserver_admission_webhook_request_total") && line.contains("rules.admitd")
            });
            series.map(|line| line.rsplit(' ').next().unwrap().parse::<u64>().unwrap()).sum::<u64>()
        };
        let (before, in_flight) = (answered(), self.stall(self.gate.hold(name), write));
        wait_until("admitd's answer", || answered() > before);
        in_flight
    }

    fn lease(&self, target: &str) -> Option<Value> {
        let leases = self.cluster.api.list(LEASES).into_iter();
        let mut of_target =
            leases.filter(|lease| annotation(lease, "admitd/target").ends_with(&format!("\"{target}\"]")));
        of_target
            .next()
            .map(|lease| with(with(lease, "/apiVersion", "coordination.k8s.io/v1".into()), "/kind", "Lease".into()))
    }

    #[track_caller]
    fn assert_only(&self, name: &str, target: &str) {
        assert_taken(&self.cluster.api.create(&spd("default", "latecomer", target)), name);
        assert_eq!(holders(&self.cluster, "default", target), [name]);
    }
}

#[test]
fn the_holder_commits_just_after_a_rivals_live_read() {
    let rig = Rig::<2>::new();
    let holder = rig.admit("a", create("a", "web"));
    rig.switch_to(1);
    let rival = rig.stall(rig.proxies[1].hold_response("GET", "/serviceprofiledescriptors/a"), create("b", "web"));
    holder.finish().ok();
    wait_until_indexed(&rig.replicas[1], 1.0);
    let reply = rival.finish();
    assert!(matches!(reply.code, 403 | 429), "{reply:?}");
    rig.assert_only("a", "web");
}

#[test]
fn the_holder_returns_between_the_sweepers_read_and_its_delete() {
    let rig = Rig::<1>::new();
    for (name, target, commits_first) in [("a", "web", true), ("c", "api", false)] {
        rig.run(create(name, target)).ok();
        let read = rig.proxies[0].hold_response("GET", &format!("/serviceprofiledescriptors/{name}"));
        rig.delete(name);
        read.wait_until_reached();
        let mut returning = Some(rig.admit(name, create(name, target)));
        returning.take_if(|_| commits_first).map(|write| write.finish().ok());

        let delete = rig.proxies[0].hold_response("DELETE", "/leases/");
        drop(read);
        delete.wait_until_reached();
        assert_eq!(rig.lease(target).unwrap()["spec"]["holderIdentity"], name);
        if let Some(returning) = returning {
            assert_told_to_retry(&rig.run(create("b", target)));
            returning.finish().ok();
        }
        rig.assert_only(name, target);
    }
}

#[test]
fn a_retarget_is_in_flight_while_the_rivals_cache_is_older_or_empty() {
    let rig = Rig::<2>::new();
    rig.run(create("seen", "old-1")).ok();
    wait_until_indexed(&rig.replicas[1], 1.0);
    rig.proxies[1].freeze(SPDS);
    rig.run(create("unseen", "old-2")).ok();
    for (name, target) in [("seen", "web"), ("unseen", "api")] {
        rig.switch_to(0);
        let moving = rig.admit(name, move_to(name, target));
        rig.switch_to(1);
        assert_told_to_retry(&rig.run(create("b", target)));
        moving.finish().ok();
        rig.assert_only(name, target);
    }
}

#[test]
fn of_two_attempts_under_one_name_one_finishes_and_one_commits_late() {
    let rig = Rig::<1>::new();
    let late = rig.admit("a", create("a", "web"));
    rig.run(create("a", "web")).ok();
    wait_until_indexed(&rig.replicas[0], 1.0);
    rig.delete("a");
    wait_until_indexed(&rig.replicas[0], 0.0);
    assert_told_to_retry(&rig.run(create("b", "web")));
    late.finish().ok();
    rig.assert_only("a", "web");
}

#[test]
fn the_lease_is_deleted_and_created_again_before_a_takeover_writes() {
    let rig = Rig::<1>::new();
    rig.proxies[0].answer("DELETE", "/leases/", 500, usize::MAX);
    rig.run(create("a", "web")).ok();
    rig.delete("a");
    let takeover = rig.stall(rig.proxies[0].hold_request("PUT", "/leases/"), create("b", "web"));
    rig.cluster.api.delete(&rig.lease("web").unwrap()).ok();
    rig.run(create("c", "web")).ok();
    let reply = takeover.finish();
    assert!(matches!(reply.code, 403 | 429), "{reply:?}");
    rig.assert_only("c", "web");
}

#[test]
fn a_target_is_free_the_moment_its_holder_leaves_even_after_a_repeated_create() {
    let rig = Rig::<2>::new();
    rig.run(create("a", "web")).ok();
    let repeated = rig.run(create("a", "web"));
    assert_eq!((repeated.code, text(&repeated.body["reason"])), (409, "AlreadyExists"));
    rig.delete("a");
    rig.switch_to(1);
    rig.run(create("b", "web")).ok();
    rig.run(move_to("b", "api")).ok();
    rig.switch_to(0);
    rig.run(create("c", "web")).ok();
    rig.assert_only("c", "web");
    rig.assert_only("b", "api");

    rig.delete("c");
    wait_until("the unused claim to be swept", || rig.lease("web").is_none());
    assert!(rig.lease("api").is_some());
}

#[test]
fn after_a_denial_elsewhere_or_a_crash_the_same_name_passes_at_once_and_others_after_the_window() {
    let mut rig = Rig::<2>::new();
    let started = Instant::now();
    rig.gate.deny(&["denied-1", "denied-2"]);
    for (name, target) in [("denied-1", "web-1"), ("denied-2", "web-2")] {
        assert!(rig.run(create(name, target)).message().contains("second.example.com"));
    }
    rig.gate.deny(&[]);
    let crashing = [("crashed-3", "web-3"), ("crashed-4", "web-4")]
        .map(|(name, target)| rig.stall(rig.proxies[0].hold_response("POST", "/leases"), create(name, target)));
    rig.replicas[0].process.kill();
    assert!(crashing.into_iter().all(|write| write.finish().code == 500));
    rig.switch_to(1);

    rig.run(create("denied-1", "web-1")).ok();
    rig.run(create("crashed-3", "web-3")).ok();
    let others = [("other-2", "web-2"), ("other-4", "web-4")];
    others.iter().for_each(|(name, target)| assert_told_to_retry(&rig.run(create(name, target))));
    for (name, target) in others {
        wait_until("the claim to run out", || rig.run(create(name, target)).is_ok());
        assert!(started.elapsed().as_secs() > 34, "the API server could still have stored the first write");
        rig.assert_only(name, target);
    }
}

#[test]
fn concurrent_applies_of_one_name_both_succeed() {
    let rig = Rig::<2>::new();
    let first = rig.admit("a", |api| api.apply(&spd("default", "a", "web"), "first"));
    rig.switch_to(1);
    rig.cluster.api.apply(&spd("default", "a", "web"), "second").ok();
    first.finish().ok();
    rig.assert_only("a", "web");
}

#[test]
fn a_status_write_does_not_finish_a_retarget_and_a_generated_name_that_collides_claims_nothing() {
    let rig = Rig::<1>::new();
    let stored = rig.run(create("a", "old")).ok();
    let moving = rig.admit("a", move_to("a", "web"));
    rig.cluster.api.set_status(&stored, spd_status(1, "1m")).ok();
    assert_told_to_retry(&rig.run(create("b", "web")));
    moving.finish().ok();
    rig.assert_only("a", "web");

    // The API server draws the suffix, so the collision is sent as it would send it.
    let colliding = with(
        review(&with(spd("default", "a", "api"), "/metadata/generateName", "a".into()), None, ""),
        "/request/name",
        json!(null),
    );
    assert_eq!(
        rig.cluster.peer(&rig.replicas[0]).post(&rig.cluster.hook_path("/validate"), colliding).json()["response"]["status"]
            ["reason"],
        "AlreadyExists"
    );
    assert!(rig.lease("api").is_none());
}

#[test]
fn a_frozen_watch_a_skewed_clock_and_a_lost_lease_admit_no_duplicate() {
    let rig = Rig::<2>::new();
    rig.run(create("ghost", "freed")).ok();
    wait_until_indexed(&rig.replicas[1], 1.0);
    rig.proxies[1].freeze(SPDS);
    rig.switch_to(1);
    rig.run(create("a", "web")).ok();
    rig.assert_only("a", "web");
    rig.delete("ghost");
    rig.run(create("successor", "freed")).ok();

    let slow = rig.admit("slow", create("slow", "api"));
    let long_ago = "2001-01-01T00:00:00.000000Z";
    rig.cluster
        .api
        .merge(
            &rig.lease("api").unwrap(),
            json!({"spec": {"acquireTime": long_ago, "renewTime": long_ago, "leaseDurationSeconds": 1}}),
        )
        .ok();
    assert_told_to_retry(&rig.run(create("b", "api")));
    slow.finish().ok();

    rig.switch_to(0);
    rig.cluster.api.delete(&rig.lease("web").unwrap()).ok();
    rig.assert_only("a", "web");
}
