//! CPU for each megabyte, for the reviews that cost most.

use xtask::cluster::Cluster;
use xtask::objects::{app, namespace};
use xtask::replica::{Options, Replica};
use xtask::shapes::{self, Shape};
use xtask::stop::Stop;
use xtask::wire;

use super::{Bench, median, milliseconds, table, timed};

const LISTED: usize = 8;

pub fn run(bench: &Bench) {
    let cluster = bench.cluster();
    let replica = cluster.serve(&Options::default());
    let mut link = cluster.peer(&replica).connect().unwrap();
    let mut cost = |shape: &Shape| {
        let (request, before) =
            (wire::post(&cluster.hook_path(shape.route), shape.body.as_bytes()), replica.process.cpu());
        assert_eq!(link.exchange(&request).unwrap().code(), 200, "{}", shape.name);
        replica.process.cpu().saturating_sub(before).as_secs_f64() * 1e9 / shape.body.len() as f64
    };
    let (mut costs, mut dearest) = (Vec::new(), Vec::new());
    for shape in shapes::generate(1).take(bench.flags.shapes).filter(|shape| shape.name.contains(&bench.flags.matching))
    {
        costs.push(cost(&shape));
        dearest.push((costs[costs.len() - 1], shape));
        dearest.sort_by(|a, b| b.0.total_cmp(&a.0));
        // More than are listed, since one measurement can be far off.
        dearest.truncate(5 * LISTED);
    }
    let mut measure = |shape: Shape| (median((0..bench.flags.rounds).map(|_| cost(&shape)).collect()), shape.name);
    let mut rows = Vec::from_iter(dearest.into_iter().map(|(_, shape)| measure(shape)));
    rows.sort_by(|a, b| b.0.total_cmp(&a.0));
    rows.truncate(LISTED);
    rows.extend(shapes::notorious().into_iter().map(measure));
    table(&["Review of 1 MB", "CPU ms for each MB"]);
    rows.iter().for_each(|(cost, name)| println!("| {name} | {cost:.1} |"));
    println!("| The median of {} generated shapes | {:.1} |", costs.len(), median(costs));
    delay_of_a_neighbour(&cluster, &replica);
    let (took, ()) =
        timed(|| xtask::wait_until("the memory to be returned", || replica.process.memory("VmRSS") < 32.0));
    println!("\nPeak memory: {:.0} MiB, and under 32 MiB {took:.0?} later", replica.process.memory("VmHWM"));
}

/// While one namespace sends the notorious shapes without pause.
fn delay_of_a_neighbour(cluster: &Cluster, replica: &Replica) {
    cluster.api.create(&namespace("neighbour")).ok();
    let requests =
        shapes::notorious().into_iter().map(|shape| wire::post(&cluster.hook_path(shape.route), shape.body.as_bytes()));
    let (requests, peer) = (Vec::from_iter(requests), cluster.peer(replica));
    table(&["A neighbour's write", "Longest of 30, alone, ms", "Beside 30 connections of those, ms"]);
    for services in [2, 2_000] {
        let object = app("neighbour", "shop", services);
        let longest = || (0..30).map(|_| milliseconds(|| drop(cluster.api.dry_run(&object).ok()))).fold(0.0, f64::max);
        let (alone, stop) = (longest(), Stop::default());
        let flood = |request: &[u8]| {
            let mut link = peer.connect().unwrap();
            stop.rounds(10_000).take_while(|_| link.exchange(request).is_ok()).count()
        };
        let beside = std::thread::scope(|scope| {
            requests.iter().cycle().take(30).for_each(|request| drop(scope.spawn(|| flood(request))));
            stop.after(longest)
        });
        println!("| {services} services | {alone:.0} | {beside:.0} |");
    }
}
