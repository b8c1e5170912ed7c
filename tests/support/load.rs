//! Load on a replica, and the memory that it takes.

use xtask::writers::{self, Writer};

use super::*;

/// Runs `action` while four clients write without pause, and fails if any write does.
pub fn under_load(cluster: &Cluster, action: impl FnOnce()) {
    let write = |_| {
        let reply = cluster.api.dry_run(&app("default", "load", 1));
        (reply.body["spec"]["qosClass"] != "BestEffort").then_some(reply)
    };
    let failures = writers::during(&[&write as Writer<'_>; 4], action).failures;
    assert!(failures.is_empty(), "{} writes failed, first {:?}", failures.len(), failures[0].1);
}

pub fn allow_many_files() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    setrlimit(Resource::Nofile, Rlimit { current: Some(8_192), ..getrlimit(Resource::Nofile) }).unwrap();
}

/// In MiB, without the pages of the binary, which is far larger unoptimised.
pub fn peak_without_code(replica: &Replica) -> f64 {
    let peak = replica.process.memory("VmHWM") - replica.process.memory("RssFile");
    println!("peak without code: {peak:.0} MiB");
    peak
}

/// Leaves room for a release binary's pages.
#[track_caller]
pub fn assert_peak_below(replica: &Replica, mebibytes: f64) {
    assert!(peak_without_code(replica) < mebibytes - 16.0);
}
