//! CPU for each megabyte, for the reviews that cost most.

use xtask::replica::Options;
use xtask::shapes::{self, Shape};
use xtask::wire;

use super::{Bench, median, table};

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
    println!("\nPeak memory: {:.0} MiB", replica.process.memory("VmHWM"));
}
