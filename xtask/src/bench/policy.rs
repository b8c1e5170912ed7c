//! The time of a status write through the real API server, with admitd and with a MutatingAdmissionPolicy in its place.

use serde_json::Value;
use xtask::cluster::Cluster;
use xtask::objects::*;
use xtask::replica::Options;
use xtask::wait_until;

use super::{Bench, milliseconds, table, writes};

/// Each has a namespace of its name.
const ARMS: [&str; 3] = ["admitd", "policy", "no-admission"];

fn with_values(mut status: Value, value: impl Fn(&Value) -> Value) -> Value {
    for entry in status["appMetrics"]["serviceMetrics"].as_array_mut().unwrap() {
        entry["avgServiceFailure"] = value(entry);
    }
    status
}

pub fn run(bench: &Bench) {
    let beta =
        ["--feature-gates=MutatingAdmissionPolicy=true", "--runtime-config=admissionregistration.k8s.io/v1beta1"];
    let cluster = Cluster::empty(&bench.admitd, &beta);
    cluster.add_crds(&crds());
    cluster.install();
    let replica = cluster.serve(&Options::default());
    writes::call_directly(&cluster, &replica);
    cluster.kubectl(&["apply", "-f", "xtask/peers/policy.yaml"], "").ok();
    ARMS.iter().for_each(|arm| drop(cluster.api.create(&namespace(arm)).ok()));

    table(&["Pods in the status", "admitd ms", "Policy ms", "No admission ms", "admitd over the policy"]);
    for (pods, count) in [(3, 600), (50, 400), (500, 150)] {
        let object = |arm: &str| app(arm, &format!("shop-{pods}"), 3);
        let measured = with_values(app_status(pods), |entry| entry["avgServiceCpu"].clone());
        for arm in ARMS {
            cluster.api.create(&object(arm)).ok();
            let keeps =
                |sent: Value, expected: &Value| cluster.api.set_status(&object(arm), sent).ok()["status"] == *expected;
            if arm != "no-admission" {
                let filled = with_values(app_status(pods), |_| "0".into());
                wait_until("the default to be filled in", || keeps(app_status(pods), &filled));
                assert!(keeps(measured.clone(), &measured) && keeps(app_status(pods), &measured), "{arm}");
            }
        }
        let [admitd, policy, neither] = writes::in_turns(ARMS, count, |arm, index| {
            // A write that changes nothing would not be stored.
            let (object, status) = (object(arm), with(app_status(pods), "/errorMsg", index.to_string().into()));
            milliseconds(|| drop(cluster.api.set_status(&object, status).ok()))
        });
        println!("| {pods} | {admitd:.2} | {policy:.2} | {neither:.2} | {:+.0}% |", (admitd / policy - 1.0) * 100.0);
    }
}
