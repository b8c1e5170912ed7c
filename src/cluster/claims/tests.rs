use serde_json::{Value, json};
use tokio::time::{Instant, advance};

use super::awaited::Full;
use super::lease::Claim;
use super::*;
use crate::cluster::fake::{self, Server, spd};
use crate::cluster::index::Entry;
use crate::cluster::tracked::Phase;
use crate::cluster::watch::Event;
use crate::kinds::{ObjectName, Placeholder};
use crate::pipeline::Uniqueness;

const SECOND: Duration = Duration::from_secs(1);

fn start() -> (Claims, Server) {
    let ((client, server), tracked) = (fake::start(), Tracked::new(&crate::kinds::spd::KIND));
    tracked.phase.send_replace(Phase::Synced);
    (Claims::new(&client, tracked.into(), "admitd-system", &Config::default()).unwrap(), server)
}

fn target(name: &str) -> Target {
    Target::new("shop", "Deployment", name)
}

/// The creation of the object `name`, whose uid is its name.
fn attempt(name: &str) -> Attempt {
    Attempt { review: name.into(), uid: name.into(), generation: 1 }
}

fn claim_by(holder: &str) -> Claim {
    Claim {
        holder: holder.into(),
        attempts: [attempt(holder)].into(),
        uid: "lease".into(),
        resource_version: "5".into(),
    }
}

fn lease(holder: &str, deployment: &str) -> Lease {
    claim_by(holder).to_lease("spd", &target(deployment))
}

fn show(claims: &Claims, event: Event<Lease>) {
    claims.with_ledger(|ledger, index| ledger.apply(event, "spd", index));
}

fn store(claims: &Claims, name: &str, deployment: &str) {
    let entry = Entry {
        uid: name.into(),
        generation: 1,
        target: Some(target(deployment).into()),
        is_undecodable: false,
        faults: Default::default(),
        conflict_level: crate::findings::Level::Deny,
    };
    claims.tracked.index.lock().insert(ObjectName::new("shop", name), entry);
}

fn is_unfinished(claims: &Claims, holder: &str) -> bool {
    !claims.with_ledger(|ledger, index| ledger.unfinished(index, &target("web"), &claim_by(holder))).is_empty()
}

/// The object `mine` asks for `web`.
fn request() -> ClaimRequest {
    let (target, attempt) = (target("web"), attempt("mine"));
    ClaimRequest {
        target,
        name: "mine".into(),
        needs_free_name: true,
        attempt,
        is_read_only: false,
        uniqueness: Uniqueness::Enforced,
    }
}

/// That request, while the API server does as scripted.
async fn claim_while(claims: &Claims, script: impl Future<Output = ()>) -> Availability {
    tokio::join!(async { claims.claim(&request(), Instant::now() + 4 * SECOND).await }, script).0
}

/// Steps 1 and 2 where the Lease exists. Returns the read of its holder.
async fn find_lease_of(server: &mut Server, holder: &str) -> fake::Call {
    server.expect("POST", "/leases").await.fail(409);
    server.expect("GET", "/leases/spd-").await.answer(json!(lease(holder, "web")));
    server.expect("GET", &format!("descriptors/{holder}")).await
}

fn accept(call: fake::Call) -> Value {
    let written = call.body.clone();
    call.answer(written.clone());
    written
}

#[tokio::test(start_paused = true)]
async fn an_attempt_is_finished_when_its_object_is_seen_or_its_window_has_passed() {
    let (claims, _) = start();
    assert_eq!(["stored", "lost"].map(|holder| is_unfinished(&claims, holder)), [true, true]);
    store(&claims, "stored", "web");
    advance(WINDOW).await;
    assert_eq!(["stored", "lost"].map(|holder| is_unfinished(&claims, holder)), [false, true]);
    advance(SECOND).await;
    assert!(!is_unfinished(&claims, "lost"));
}

#[tokio::test(start_paused = true)]
async fn the_index_remembers_for_a_while_what_was_deleted_or_missing_from_a_list() {
    let (claims, _) = start();
    let names = ["deleted", "missing"].map(|name| ObjectName::new("shop", name));
    names.iter().for_each(|name| store(&claims, &name.name, "web"));
    let index = &claims.tracked.index;
    index.lock().delete(&names[0], "deleted");
    index.lock().start_list();
    assert_eq!(index.lock().end_list(), [Arc::new(names[1].clone())]);
    let has_seen = |generation| names.each_ref().map(|name| index.lock().has_seen(name, &name.name, generation));
    for (age, expected) in [(WINDOW, [[true, true], [true, false]]), (WINDOW, [[false; 2]; 2])] {
        advance(age).await;
        index.lock().forget_departures(2 * WINDOW);
        assert_eq!([has_seen(1), has_seen(2)], expected);
    }
    assert_eq!(index.lock().targeting(&target("web")).count(), 0);
}

#[tokio::test(start_paused = true)]
async fn the_ledger_forgets_an_attempt_once_it_is_stored_and_no_other() {
    let (claims, _) = start();
    store(&claims, "early", "elsewhere");
    ["early", "late", "lost"].iter().for_each(|name| show(&claims, Event::Changed(lease(name, name))));
    store(&claims, "late", "elsewhere");
    advance(WINDOW + SECOND).await;
    let kept = || {
        let claim_of = |name| claims.with_ledger(|ledger, index| ledger.abandoned(index, &target(name))).unwrap();
        ["early", "late", "lost"].map(|name| claim_of(name).attempts.len())
    };
    assert_eq!(kept(), [0, 1, 1]);
    claims.with_ledger(Ledger::tidy);
    assert_eq!(kept(), [0, 0, 1]);
}

#[tokio::test(start_paused = true)]
async fn readiness_waits_for_the_first_lease_and_not_for_the_last() {
    let ((claims, mut server), watches) = (start(), Watches::default());
    let script = async {
        let first = server.expect("GET", "/leases").await;
        assert!(!watches.health()["leases"].is_synced);
        first.answer(json!({"metadata": {"continue": "next"}, "items": [lease("web", "web")]}));
        let _second = server.expect("GET", "continue=next").await;
        assert!(watches.health()["leases"].is_synced);
    };
    tokio::select! {
        () = claims.follow(&watches) => unreachable!(),
        () = script => {}
    }
}

#[tokio::test(start_paused = true)]
async fn only_new_claims_count_towards_the_limit_of_awaited_ones() {
    let (claims, _) = start();
    let has_room = || claims.with_ledger(|ledger, index| ledger.reserve(index, &target("web"))).is_ok();
    let leases =
        |prefix: &'static str| (0..3_000).map(move |n| lease(&format!("{prefix}-{n}"), &format!("{prefix}-{n}")));
    leases("left").for_each(|lease| show(&claims, Event::Listed(lease)));
    assert!(claims.awaited_count() == 0 && has_room());
    advance(WINDOW).await;
    assert_eq!(claims.awaited_count(), 0);
    leases("forged").for_each(|lease| show(&claims, Event::Changed(lease)));
    assert!(!has_room());
}

#[tokio::test(start_paused = true)]
async fn awaited_claims_are_capped_in_each_namespace_and_in_all() {
    let (claims, _) = start();
    let fill = |namespace: &str| {
        let targets = (0..).map(|n| Target::new(namespace, "Deployment", &format!("web-{n}")));
        let mut results = targets.map(|target| claims.with_ledger(|ledger, index| ledger.reserve(index, &target)));
        (0..).find_map(|reserved| Some((reserved, results.next()?.err()?))).unwrap()
    };
    assert!((0..10).all(|n| fill(&format!("team-{n}")) == (500, Full::Namespace)));
    assert_eq!(fill("shop"), (0, Full::Cluster));
    advance(WINDOW).await;
    assert_eq!(fill("shop"), (500, Full::Namespace));
    store(&claims, "web-7", "web-7");
    assert_eq!(claims.with_ledger(|ledger, index| ledger.reserve(index, &target("other"))), Ok(()));
}

#[tokio::test(start_paused = true)]
async fn a_free_target_costs_one_call() {
    let (claims, mut server) = start();
    let script = async { assert_eq!(accept(server.expect("POST", "/leases").await)["spec"]["holderIdentity"], "mine") };
    assert!(matches!(claim_while(&claims, script).await, Availability::Free));
    server.assert_no_call();
}

#[tokio::test(start_paused = true)]
async fn a_rival_that_is_stored_between_the_two_reads_is_not_missed() {
    let (claims, mut server) = start();
    let script = async {
        let holder = find_lease_of(&mut server, "rival").await;
        store(&claims, "rival", "web");
        holder.fail(404);
        server.expect("GET", "descriptors/rival").await.answer(spd("rival", "web"));
    };
    assert!(matches!(claim_while(&claims, script).await, Availability::TakenBy(holder) if &*holder == "rival"));
}

#[tokio::test(start_paused = true)]
async fn a_rival_in_flight_is_waited_for_and_then_taken_over_conditionally() {
    let (claims, mut server) = start();
    let script = async {
        for _ in 0..5 {
            find_lease_of(&mut server, "rival").await.fail(404);
        }
    };
    assert!(matches!(claim_while(&claims, script).await, Availability::Busy(_)));
    advance(WINDOW).await;
    let script = async {
        find_lease_of(&mut server, "rival").await.fail(404);
        let written = accept(server.expect("PUT", "/leases/spd-").await);
        assert_eq!([&written["metadata"]["resourceVersion"], &written["spec"]["holderIdentity"]], ["5", "mine"]);
    };
    assert!(matches!(claim_while(&claims, script).await, Availability::Free));
}

#[tokio::test(start_paused = true)]
async fn many_failed_writes_of_one_name_are_merged_and_still_waited_out() {
    let (claims, mut server) = start();
    let failed = Claim { attempts: (0..32).map(|n| attempt(&format!("failed-{n}"))).collect(), ..claim_by("mine") };
    let mut written = Value::Null;
    let script = async {
        server.expect("POST", "/leases").await.fail(409);
        server.expect("GET", "/leases/spd-").await.answer(json!(failed.to_lease("spd", &target("web"))));
        server.expect("GET", "descriptors/mine").await.fail(404);
        written = accept(server.expect("PUT", "/leases/spd-").await);
    };
    assert!(matches!(claim_while(&claims, script).await, Availability::Free));
    let merged = Claim::read(&serde_json::from_value(written).unwrap());
    store(&claims, "mine", "web");
    let unfinished = || claims.with_ledger(|ledger, index| ledger.unfinished(index, &target("web"), &merged)).len();
    assert_eq!((merged.attempts.len(), unfinished()), (2, 1));
    advance(WINDOW + SECOND).await;
    assert_eq!(unfinished(), 0);
}

#[tokio::test(start_paused = true)]
async fn the_sweep_passes_a_lease_that_fails_and_looks_up_no_impossible_holder() {
    let (claims, mut server) = start();
    for (holder, deployment) in [("x/y", "a"), ("x/z", "b")] {
        show(&claims, Event::Listed(lease(holder, deployment)));
    }
    let started = Instant::now();
    let script = async {
        server.expect("DELETE", "/leases/spd-").await.fail(403);
        let (failed, next) = (Instant::now(), server.expect("DELETE", "/leases/spd-").await);
        assert!(started.elapsed() > WINDOW && failed.elapsed() < SECOND);
        assert_eq!(next.body["preconditions"], json!({"uid": "lease", "resourceVersion": "5"}));
    };
    tokio::select! {
        () = claims.sweep() => unreachable!(),
        () = script => {}
    }
}

#[tokio::test(start_paused = true)]
async fn a_placeholder_is_held_until_it_is_overtaken_and_a_run_of_unknown_age_only_briefly() {
    let (claims, _) = start();
    let held_millis = async |is_workload_new| {
        let started = Instant::now();
        claims.give_way(&request(), Placeholder { delay: SECOND / 2, is_workload_new }, started + 4 * SECOND).await;
        started.elapsed().as_millis()
    };
    for expected in [500, 500, 500, 500, 0, 0] {
        assert_eq!(held_millis(false).await, expected);
    }
    assert_eq!(held_millis(true).await, 500);
    advance(SECOND).await;
    assert_eq!(held_millis(false).await, 500);

    let overtake = async {
        tokio::time::sleep(SECOND / 10).await;
        store(&claims, "mine", "web");
        claims.tracked.index_changes.send_replace(());
    };
    assert_eq!(tokio::join!(held_millis(true), overtake).0, 100);
}

#[tokio::test(start_paused = true)]
async fn beside_waived_writers_a_cache_that_is_behind_is_waited_for() {
    let ((claims, mut server), request) = (start(), ClaimRequest { uniqueness: Uniqueness::Mixed, ..request() });
    store(&claims, "gone", "web");
    let script = async {
        let read = server.expect("GET", "descriptors/gone").await;
        store(&claims, "waived", "web");
        claims.tracked.index.lock().delete(&ObjectName::new("shop", "gone"), "gone");
        read.fail(404);
        server.expect("GET", "descriptors/waived").await.answer(spd("waived", "web"));
    };
    let (availability, ()) = tokio::join!(claims.claim(&request, Instant::now() + 4 * SECOND), script);
    assert!(matches!(availability, Availability::TakenBy(holder) if &*holder == "waived"));
}
