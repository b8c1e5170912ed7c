//! What many overrides add to a review.

use serde_json::{Value, json};
use xtask::objects::{app, review};
use xtask::replica::Options;

use super::load::{Contestant, cpu_per_review};
use super::{Bench, table};

pub fn run(bench: &Bench) {
    let cluster = bench.cluster();
    // Half name a namespace, and half have a pattern for names. One of each matches.
    let entry = |number: usize| match number % 2 {
        0 => json!({"namespaces": [format!("team-{number}")], "level": "warn", "reason": "moving in"}),
        _ => {
            json!({"rules": ["codeco-channel-*"], "names": [format!("app-{number}-*")], "level": "off", "reason": "old"})
        }
    };
    let replicas = [0, 100, 1_000].map(|count| {
        cluster.configure(json!({"overrides": Value::from_iter((0..count).map(entry))}));
        cluster.serve(&Options::default())
    });
    let (peers, path) = (replicas.each_ref().map(|replica| cluster.peer(replica)), cluster.hook_path("/validate"));
    let contestants = [0, 1, 2].map(|at| Contestant { process: &replicas[at].process, peer: &peers[at], path: &path });
    table(&["Overrides", "0", "100", "1,000"]);
    for services in [2, 200] {
        let review = review(&app("team-0", "app-1-shop", services), None, "");
        assert!(contestants.iter().all(|contestant| contestant.ask(&review).0["allowed"] == true));
        let cpu = cpu_per_review(&contestants, &review, bench.flags.rounds);
        println!("| A create of {services} services, µs | {:.1} | {:.1} | {:.1} |", cpu[0], cpu[1], cpu[2]);
    }
}
