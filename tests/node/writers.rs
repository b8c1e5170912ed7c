//! Writes that go on while something happens to admitd.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use serde_json::json;
use xtask::client::Reply;
use xtask::objects::*;
use xtask::wait_until;

use crate::installation::API;

const MAX_ROUNDS: usize = 20_000;
/// Leaves the node's components their share of a small machine.
const PAUSE: Duration = Duration::from_millis(40);

/// Two writers, of SPDs and of an app's status, run from before `action` until after it. Returns what failed, and when.
fn failures_during(what: &str, action: impl FnOnce()) -> Vec<(Instant, Reply)> {
    let name = format!("load-{}", fastrand::u32(..));
    let measured = API.create(&app("default", &name, 1)).ok();
    API.set_status(&measured, with(app_status(1), "/appMetrics/serviceMetrics/0/avgServiceFailure", "0.75".into()))
        .ok();
    let write_status = |round: usize| API.set_status(&measured, app_status(1 + round % 2));
    let write_spd = |round: usize| {
        let name = format!("{name}-{round}");
        let created = API.create(&spd("default", &name, &name));
        if created.is_ok() { API.delete(&created.body) } else { created }
    };

    let (is_done, written) = (AtomicBool::new(false), AtomicUsize::new(0));
    let repeat = |write: &dyn Fn(usize) -> Reply| {
        let rounds = (0..MAX_ROUNDS).take_while(|_| !is_done.load(Relaxed)).map(|round| {
            std::thread::sleep(PAUSE);
            written.fetch_add(1, Relaxed);
            (Instant::now(), write(round))
        });
        Vec::from_iter(rounds.filter(|(_, reply)| !reply.is_ok()))
    };
    let wait_for_more = || {
        let goal = written.load(Relaxed) + 10;
        wait_until("more writes", || written.load(Relaxed) >= goal);
    };
    let failures = std::thread::scope(|scope| {
        let writers = [scope.spawn(|| repeat(&write_status)), scope.spawn(|| repeat(&write_spd))];
        let outcome = catch_unwind(AssertUnwindSafe(|| (wait_for_more(), action(), wait_for_more())));
        is_done.store(true, Relaxed);
        outcome.unwrap_or_else(|panic| resume_unwind(panic));
        Vec::from_iter(writers.into_iter().flat_map(|writer| writer.join().unwrap()))
    });
    println!("{what}: {} of {} writes failed", failures.len(), written.into_inner());
    assert_eq!(API.read(&measured).pointer(&format!("{ENTRIES}/0/avgServiceFailure")), Some(&json!("0.75")), "{what}");
    failures
}

#[track_caller]
pub fn no_write_fails(what: &str, action: impl FnOnce()) {
    let failures = failures_during(what, action);
    assert!(failures.is_empty(), "{what}: {:?}", failures[0].1);
}

/// The changelog names this moment, in which a hook has no path, or one that a replica has not seen yet.
#[track_caller]
pub fn writes_fail_only_while_the_paths_change(what: &str, action: impl FnOnce()) {
    let failures = failures_during(what, action);
    let Some(first) = failures.iter().map(|(time, _)| *time).min() else { return };
    for (time, reply) in failures {
        let is_about_path =
            ["could not find the requested", "provide credentials"].iter().any(|said| reply.message().contains(said));
        assert!(is_about_path && time - first < Duration::from_secs(5), "{what}: {reply:?}");
    }
}
