//! `check .` on charts and overlays, beside the renderers' own time.

use std::path::Path;
use std::process::Stdio;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use xtask::objects::app;
use xtask::{at_once, tools};

use super::manifests::{Folder, yaml};
use super::{Bench, median, milliseconds, table};

pub fn run(bench: &Bench) {
    let (helm, kustomize) = (tools::helm(), tools::extra("kustomize", "kustomize"));
    let path = std::env::join_paths([&helm, &kustomize].iter().filter_map(|program| program.parent())).unwrap();
    let threads = std::thread::available_parallelism().unwrap().get();
    table(&["Charts and overlays", "`check .` s", "The renderers alone s", "Over those"]);
    for count in [10, 100] {
        let (folder, manifest) = (Folder::new(), yaml(&app("default", "shop", 4)));
        folder.write("base/app.yaml", &manifest);
        folder.write("base/kustomization.yaml", "resources: [app.yaml]");
        for number in (0..count).step_by(2) {
            folder.write(&format!("{number}/Chart.yaml"), "{apiVersion: v2, name: shop, version: 1.0.0}");
            folder.write(
                &format!("{number}/templates/app.yaml"),
                manifest.replace("default", "{{ .Release.Namespace }}"),
            );
            folder.write(&format!("{}/kustomization.yaml", number + 1), "resources: [../base]\nnamespace: shop");
        }
        let succeed = |program: &Path, arguments: &str| {
            assert!(
                folder.command(program, arguments).env("PATH", &path).stdout(Stdio::null()).status().unwrap().success()
            );
        };
        let render = |number: usize| {
            let (program, verb) = if number.is_multiple_of(2) { (&helm, "template") } else { (&kustomize, "build") };
            succeed(program, &format!("{verb} ./{number}"));
        };
        let next = AtomicUsize::new(0);
        let rounds = (0..bench.flags.rounds.min(5)).map(|_| {
            next.store(0, Relaxed);
            let numbers = || std::iter::repeat_with(|| next.fetch_add(1, Relaxed)).take_while(|number| *number < count);
            (
                milliseconds(|| succeed(&bench.admitd, "check --strict .")),
                milliseconds(|| drop(at_once(threads, |_| numbers().for_each(render)))),
            )
        });
        let (ours, theirs): (Vec<_>, Vec<_>) = rounds.unzip();
        let [ours, theirs] = [ours, theirs].map(|times| median(times) / 1e3);
        println!("| {count} | {ours:.2} | {theirs:.2} | {:+.0}% |", (ours / theirs - 1.0) * 100.0);
    }
}
