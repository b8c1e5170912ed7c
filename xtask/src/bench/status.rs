//! CPU for each status review, beside the peers.

use xtask::objects::*;
use xtask::replica::Options;

use super::load::{Contestant, cpu_per_review};
use super::reviews::{size, status_review};
use super::{Bench, peers, plot, table};

pub fn run(bench: &Bench) {
    let cluster = bench.cluster();
    let (replica, floor, opa) =
        (cluster.serve(&Options::default()), peers::floor(bench, &cluster), peers::opa(&cluster));
    let [go, typed] = ["tuned", "controller-runtime"].map(|name| peers::go(&cluster, name));
    cluster.wait_for_crd_field();
    let (peer, path) = (cluster.peer(&replica), cluster.hook_path("/mutate") + "?timeout=10s");
    let contestants = [
        (&replica.process, &peer, path.as_str()),
        (&go.process, &go.peer, "/"),
        (&opa.process, &opa.peer, "/"),
        (&typed.process, &typed.peer, "/"),
        (&floor.process, &floor.peer, "/"),
    ]
    .map(|(process, peer, path)| Contestant { process, peer, path });
    let memory =
        |field| contestants.each_ref().map(|contestant| format!("{:.1}", contestant.process.memory(field))).join(" | ");
    let idle = memory("VmRSS");

    table(&[
        "Status review",
        "admitd µs",
        "Tuned Go µs",
        "OPA µs",
        "controller-runtime µs",
        "Floor µs",
        "Tuned Go ÷ admitd",
    ]);
    let (mut rng, mut results) = (fastrand::Rng::with_seed(1), Vec::new());
    let between = [
        (rng.usize(5..20), rng.usize(5..40)),
        (rng.usize(2..6), rng.usize(150..350)),
        (rng.usize(60..100), rng.usize(5..20)),
    ];
    for (services, pods) in [(3, 3)].into_iter().chain(between).chain([(100, 500)]) {
        let review = status_review(services, pods, &mut rng);
        for (position, contestant) in contestants[..4].iter().enumerate() {
            let (_, patched) = contestant.ask(&review);
            for entry in patched.pointer(ENTRIES).unwrap().as_array().unwrap() {
                assert_eq!(
                    entry["avgServiceFailure"],
                    if position == 0 { entry["avgServiceCpu"].clone() } else { "0".into() }
                );
            }
        }
        let cpu @ [admitd, go, opa, typed, floor]: [f64; 5] =
            cpu_per_review(&contestants, &review, bench.flags.rounds).try_into().unwrap();
        println!(
            "| {}: {services} services, {pods} pods | {admitd:.1} | {go:.1} | {opa:.0} | {typed:.0} | {floor:.1} | {:.1} |",
            size(&review),
            go / admitd
        );
        results.push((size(&review), cpu));
    }
    table(&["Memory, MiB", "admitd", "Tuned Go", "OPA", "controller-runtime", "Floor"]);
    println!("| Idle | {idle} |\n| Peak, after those reviews | {} |", memory("VmHWM"));
    if bench.flags.plot {
        plot::draw([&results[0], &results[results.len() - 1]]);
    }
}
