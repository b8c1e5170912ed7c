//! `check` and `mutate` on many manifests, beside kubeconform and kubectl's dry run.

use std::fs;
use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::{Value, json};
use xtask::objects::*;
use xtask::process::{Ran, memory_of};
use xtask::replica::Options;
use xtask::tools;

use super::{Bench, median, milliseconds, table};

const SAMPLE: usize = 200;

/// The median time of a command that must succeed, and its peak memory in one further run.
pub fn measure(bench: &Bench, command: &mut Command) -> String {
    command.stdout(Stdio::null()).stderr(Stdio::null());
    let times = (0..bench.flags.rounds.min(5))
        .map(|_| milliseconds(|| assert!(command.status().unwrap().success(), "{command:?}")));
    let (time, mut child, mut peak) = (median(times.collect()), command.spawn().unwrap(), 0.0);
    while let Some(memory) = memory_of(child.id(), "VmHWM") {
        peak = memory;
        std::thread::sleep(Duration::from_micros(200));
    }
    child.wait().unwrap();
    format!("{:.3} s, {peak:.0} MiB", time / 1e3)
}

/// Apps of two to four services, and SPDs.
fn manifest(index: usize) -> Value {
    let name = format!("workload-{index}");
    match index % 2 {
        0 => app("default", &name, 2 + index % 3),
        _ => with(spd("default", &name, &name), "/spec/businessIndicator", json!([bounds("latency", 1.5, 120.0)])),
    }
}

fn yaml(object: &Value) -> String {
    serde_saphyr::to_string(object).unwrap()
}

fn stream(objects: impl Iterator<Item = Value>) -> String {
    objects.map(|object| format!("---\n{}", yaml(&object))).collect()
}

pub fn run(bench: &Bench) {
    let folder = tempfile::tempdir().unwrap();
    let admitd = |arguments: &str| {
        let mut command = Command::new(&bench.admitd);
        command.current_dir(&folder).args(arguments.split(' '));
        command
    };
    for kind in ["codecoapp", "serviceprofiledescriptor"] {
        fs::write(
            folder.path().join(format!("{kind}.json")),
            Ran::new(&mut admitd(&format!("schema {kind}")), "").ok(),
        )
        .unwrap();
    }
    let run = |arguments: &str| measure(bench, &mut admitd(arguments));
    let kubeconform = |path: &str| {
        let mut command = Command::new(tools::kubeconform());
        measure(bench, command.current_dir(&folder).args(["-schema-location={{.ResourceKind}}.json", path]))
    };
    let columns = [1, 1_000, 10_000].map(|count| {
        let write = |name: &str, content: String| fs::write(folder.path().join(name), content).unwrap();
        fs::create_dir_all(folder.path().join("files")).unwrap();
        (0..count).for_each(|index| write(&format!("files/{index}.yaml"), yaml(&manifest(index))));
        write("stream.yaml", stream((0..count).map(manifest)));
        let list = json!({"apiVersion": "v1", "kind": "List", "items": Vec::from_iter((0..count).map(manifest))});
        write("list.yaml", yaml(&list));
        write("list.json", list.to_string());
        write("changed.yaml", stream((0..count).map(manifest)).replace("latency", "delay").replace("TCP", "UDP"));
        let to_fix = stream((0..count).map(manifest)).replace("TCP", "tcp").replace("UpperBound", "upperbound");
        let fix = |_| {
            write("faulty.yaml", to_fix.clone());
            milliseconds(|| drop(Ran::new(&mut admitd("check --fix --strict faulty.yaml"), "").ok()))
        };
        write("warnings.yaml", stream((0..count).map(|index| with(manifest(index), "/spec/tier", "Gold".into()))));
        [
            ("`check`, a file each", run("check files")),
            ("kubeconform, the same", kubeconform("files")),
            ("`check`, one stream", run("check stream.yaml")),
            ("kubeconform, the same", kubeconform("stream.yaml")),
            ("`check`, one `List`", run("check list.yaml")),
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
        fs::write(folder.path().join("live.yaml"), stream((0..count).map(manifest)).replace("TCP", "UDP")).unwrap();
        let live = run(&format!("check live.yaml --live --kubeconfig {}", cluster.kubeconfig.display()));
        println!("Once {count} are stored, `check --live` took {live}.");
    }
}
