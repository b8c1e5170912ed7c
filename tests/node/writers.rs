//! What must hold of the writes on the node while something happens to admitd.

use std::time::{Duration, Instant};

use serde_json::json;
use xtask::client::Reply;
use xtask::objects::*;
use xtask::writers::{self, Written};

use crate::installation::API;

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

    let paced = |reply: Reply| {
        std::thread::sleep(PAUSE);
        (!reply.is_ok()).then_some(reply)
    };
    let Written { count, failures } =
        writers::during(&[&|round| paced(write_status(round)), &|round| paced(write_spd(round))], action);
    println!("{what}: {} of {count} writes failed", failures.len());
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
