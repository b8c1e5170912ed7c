//! Start-up, memory, repair and audit, from an empty cluster to 100,000 SPDs.

use std::process::Command;

use serde_json::Value;
use xtask::client::Reply;
use xtask::cluster::Cluster;
use xtask::objects::*;
use xtask::replica::{Options, Replica};
use xtask::{wait_for, wait_until};

use super::{Bench, command, in_parallel, median, milliseconds, peers, table, timed, writes};

fn stored_spd(index: usize) -> Value {
    spd("admitd", &format!("storefront-profile-{index}"), &format!("storefront-{index}"))
}

fn audit(bench: &Bench, cluster: &Cluster) -> String {
    let mut audit = Command::new(&bench.admitd);
    audit.args(["audit", "-n", "admitd", "--kubeconfig"]).arg(&cluster.kubeconfig);
    command::measure([&mut audit], 3)[0].to_string()
}

/// Each SPD is created through admitd, and so has its hash and its Lease.
pub fn run(bench: &Bench) {
    let mut cluster = bench.cluster();
    let (first_start, mut replica) = timed(|| cluster.serve(&Options::default()));
    let mut rows = vec![format!("Start to ready, first install | {:.2} s", first_start.as_secs_f64())];
    cluster.api.create(&namespace("admitd")).ok();

    let mut created = 0;
    for count in [2_000, 20_000, 100_000] {
        in_parallel(created..count, |index| drop(cluster.api.create(&stored_spd(index)).ok()));
        created = count;
        rows.push(format!(
            "{count} SPDs: peak memory while they are created | {:.0} MiB",
            replica.process.memory("VmHWM")
        ));
        rows.push(format!("{count} SPDs: `audit` | {}", audit(bench, &cluster)));
        drop(replica);
        let restart;
        (restart, replica) = timed(|| cluster.serve(&Options::default()));
        rows.push(format!("{count} SPDs: start to ready | {:.1} s", restart.as_secs_f64()));
        wait_for_lists(&cluster, &replica, count);
        // It makes the replica list everything again.
        cluster.restart_server();
        wait_for_lists(&cluster, &replica, count + 1);
        let peak = replica.process.memory("VmHWM");
        rows.push(format!("{count} SPDs: peak memory through that start and a relist | {peak:.0} MiB"));
    }
    rows.extend(repairs(&cluster, &replica));
    table(&["Work", "Result"]);
    rows.iter().for_each(|row| println!("| {row} |"));

    let floor = peers::floor(bench, &cluster);
    writes::register_arms(&cluster, &replica, &floor);
    // The new selectors set off another list.
    wait_for_lists(&cluster, &replica, 0);
    writes::header();
    writes::spd_creates(&cluster, &replica, "100,000 stored");
}

/// Returns once the replica watches SPDs and Leases, which it shows by mending the one and deleting the other.
fn wait_for_lists(cluster: &Cluster, replica: &Replica, number: usize) {
    let name = format!("witness-{number}");
    let witness =
        wait_for("the witness", || Some(cluster.api.create(&spd("admitd", &name, &name))).filter(Reply::is_ok)).ok();
    let before = replica.metric("admitd_repairs_total", &["mended"]);
    cluster.api.set_status(&witness, spd_status(1, "1m")).ok();
    wait_until("its repair", || replica.metric("admitd_repairs_total", &["mended"]) > before);
    let before = lease_deletions(cluster);
    cluster.api.delete(&witness).ok();
    wait_until("its Lease to go", || lease_deletions(cluster) != before);
}

/// The API server's own count, as a line of its metrics.
fn lease_deletions(cluster: &Cluster) -> Option<String> {
    let metrics = cluster.api.get("/metrics").ok();
    let is_count =
        |line: &&str| ["apiserver_request_total{", "\"leases\"", "\"DELETE\""].iter().all(|part| line.contains(part));
    metrics.as_str().unwrap().lines().find(is_count).map(String::from)
}

fn repairs(cluster: &Cluster, replica: &Replica) -> Vec<String> {
    let write_status = |index| cluster.api.set_status(&stored_spd(index), spd_status(5, "1m")).ok();
    let hash = |object: Value| object["metadata"]["annotations"][SPD_HASH].clone();
    let one = |index| {
        let stale = hash(write_status(index));
        milliseconds(|| wait_until("the repair", || hash(cluster.api.read(&stored_spd(index))) != stale))
    };
    let delay = median((0..15).map(one).collect()) / 1e3;
    let mut rows = vec![format!("From a status write to its hash, median of 15 | {delay:.2} s")];
    for burst in [100..200, 1_000..2_000] {
        let (count, before) = (burst.len(), replica.metric("admitd_repairs_total", &["mended"]));
        let took = milliseconds(|| {
            in_parallel(burst, |index| drop(write_status(index)));
            wait_until("the repairs", || replica.metric("admitd_repairs_total", &["mended"]) >= before + count as f64);
        });
        rows.push(format!("A burst of {count} status writes, until all are repaired | {:.1} s", took / 1e3));
    }
    rows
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
        "| Start to ready, 100,000 SPDs that all wait for repair | {:.1} s, of which {cpu:.1} s are admitd's CPU; {memory:.0} MiB |",
        took.as_secs_f64()
    );
}
