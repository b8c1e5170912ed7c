//! The ways to run `check` and `mutate` that kubeconform lacks, and kubectl's dry run.

use xtask::objects::with;
use xtask::process::Ran;
use xtask::replica::Options;

use super::manifests::{Folder, list, manifest, stream};
use super::{Bench, command, median, milliseconds, table};

const SAMPLE: usize = 200;

pub fn run(bench: &Bench) {
    let folder = Folder::new();
    let admitd = |arguments: &str| folder.command(&bench.admitd, arguments);
    let run = |arguments: &str| command::measure([&mut admitd(arguments)], bench.flags.rounds)[0].to_string();
    let columns = [1, 1_000, 10_000].map(|count| {
        let plain = stream((0..count).map(manifest));
        folder.write("stream.yaml", &plain);
        folder.write("list.json", list(count).to_string());
        folder.write("changed.yaml", plain.replace("latency", "delay").replace("TCP", "UDP"));
        folder
            .write("warnings.yaml", stream((0..count).map(|index| with(manifest(index), "/spec/tier", "Gold".into()))));
        let fix = |_| {
            folder.write("faulty.yaml", plain.replace("TCP", "tcp").replace("UpperBound", "upperbound"));
            milliseconds(|| drop(Ran::new(&mut admitd("check --fix --strict faulty.yaml"), "").ok()))
        };
        [
            ("`check`, one JSON `List`", run("check list.json")),
            ("`check`, a warning in each", run("check warnings.yaml")),
            ("`check --base`, all changed", run("check changed.yaml --base stream.yaml")),
            ("`check --fix`, a fault in each", format!("{:.3} s", median((0..3).map(fix).collect()) / 1e3)),
            ("`mutate`, one stream", run("mutate stream.yaml")),
        ]
    });
    table(&["Manifests", "1", "1,000", "10,000"]);
    for (row, (name, _)) in columns[0].iter().enumerate() {
        println!("| {name} | {} |", columns.each_ref().map(|column| column[row].1.as_str()).join(" | "));
    }

    let (cluster, sample) = (bench.cluster(), stream((0..SAMPLE).map(manifest)));
    let _replica = cluster.serve(&Options::default());
    let took = milliseconds(|| drop(cluster.kubectl(&["apply", "--dry-run=server", "-f", "-"], &sample).ok()));
    println!("\n`kubectl apply --dry-run=server` took {:.1} s for {SAMPLE} of them.", took / 1e3);
    for (stored, count) in [(0, SAMPLE), (SAMPLE, 10 * SAMPLE)] {
        super::in_parallel(stored..count, |index| drop(cluster.api.create(&manifest(index)).ok()));
        folder.write("live.yaml", stream((0..count).map(manifest)).replace("TCP", "UDP"));
        let live = run(&format!("check live.yaml --live --kubeconfig {}", cluster.kubeconfig.display()));
        println!("Once {count} are stored, `check --live` took {live}.");
    }
}
