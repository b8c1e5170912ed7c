//! Start-up, memory, repair and audit, from an empty cluster to 100,000 SPDs.

use std::ops::Range;
use std::process::Command;

use xtask::cluster::Cluster;
use xtask::objects::*;
use xtask::replica::Options;
use xtask::{at_once, wait_until};

use super::{Bench, median, milliseconds, offline, peers, table, timed, writes};

fn stored_spd(index: usize) -> serde_json::Value {
    spd("admitd", &format!("storefront-profile-{index}"), &format!("storefront-{index}"))
}

fn in_parallel(range: Range<usize>, write: impl Fn(usize) + Sync) {
    at_once(8, |lane| range.clone().skip(lane).step_by(8).for_each(&write));
}

fn audit(bench: &Bench, cluster: &Cluster) -> String {
    offline::measure(
        bench,
        Command::new(&bench.admitd).args(["audit", "-n", "admitd", "--kubeconfig"]).arg(&cluster.kubeconfig),
    )
}

pub fn run(bench: &Bench) {
    let mut cluster = bench.cluster();
    let start = || timed(|| cluster.spawn(&Options::default()).ready());
    let (first_start, replica) = start();
    let mut rows = vec![format!("Start to ready, first install | {:.2} s", first_start.as_secs_f64())];
    cluster.route([&replica]);
    let floor = peers::floor(bench, &cluster);
    writes::register_arms(&cluster, &replica, &floor);

    let hash = |index| cluster.api.read(&stored_spd(index))["metadata"]["annotations"][SPD_HASH].clone();
    let mut created = 0;
    for count in [2_000, 20_000] {
        in_parallel(created..count, |index| drop(cluster.api.create(&stored_spd(index)).ok()));
        created = count;
        rows.push(format!("`audit`, {count} SPDs | {}", audit(bench, &cluster)));
    }
    writes::header();
    writes::spd_creates(&cluster, &replica, "20,000 stored");

    let one = |index| {
        let stale = cluster.api.set_status(&stored_spd(index), spd_status(5, "1m")).ok()["metadata"]["annotations"]
            [SPD_HASH]
            .clone();
        milliseconds(|| wait_until("the repair", || hash(index) != stale))
    };
    rows.push(format!(
        "From a status write to its hash, median of 15 | {:.2} s",
        median((0..15).map(one).collect()) / 1e3
    ));
    for burst in [100..200, 1_000..2_000] {
        let (count, before) = (burst.len(), replica.metric("admitd_repairs_total", &["mended"]));
        let took = milliseconds(|| {
            in_parallel(burst, |index| drop(cluster.api.set_status(&stored_spd(index), spd_status(5, "1m")).ok()));
            wait_until("the repairs", || replica.metric("admitd_repairs_total", &["mended"]) >= before + count as f64);
        });
        rows.push(format!("A burst of {count} status writes, until all are repaired | {:.1} s", took / 1e3));
    }
    rows.push(format!("Peak memory while 20,000 SPDs are created | {:.1} MiB", replica.process.memory("VmHWM")));

    drop(replica);
    let (restart, replica) = start();
    rows.push(format!("Start to ready, 20,000 SPDs | {:.2} s", restart.as_secs_f64()));
    // A change of selectors makes it list every object again, and a restart of the API server the Leases too.
    cluster.restart_server();
    cluster.edit_hooks(|hook| hook["namespaceSelector"] = serde_json::json!({}));
    cluster.api.delete(&stored_spd(0)).ok();
    wait_until("the relist", || {
        replica.metric("admitd_stored_objects", &["ServiceProfile"]) == cluster_size(created) - 1.0
    });
    rows.push(format!(
        "Peak memory with 20,000 SPDs, through a restart and a relist | {:.1} MiB",
        replica.process.memory("VmHWM")
    ));
    table(&["Work", "Result"]);
    rows.iter().for_each(|row| println!("| {row} |"));
}

/// They are stored before admitd is installed, so they have no Leases and all wait for repair.
pub fn start_with_many(bench: &Bench) {
    let cluster = Cluster::empty(&bench.admitd, &[]);
    cluster.add_crds(&crds());
    in_parallel(0..100_000, |index| {
        drop(cluster.api.create(&with(stored_spd(index), "/metadata/namespace", "default".into())).ok())
    });
    cluster.install();
    let (took, replica) = timed(|| cluster.spawn(&Options::default()).ready());
    table(&["Work", "Result"]);
    let (cpu, memory) = (replica.process.cpu().as_secs_f64(), replica.process.memory("VmHWM"));
    println!(
        "| Start to ready, 100,000 SPDs | {:.1} s, of which {cpu:.1} s are admitd's CPU; {memory:.0} MiB |",
        took.as_secs_f64()
    );
}

/// With those that the timed creates have added.
fn cluster_size(created: usize) -> f64 {
    (created + writes::WRITES * 3) as f64
}
