//! `check` beside kubeconform, which has the schemas of `admitd schema`.

use serde_json::json;
use xtask::objects::*;
use xtask::process::Ran;
use xtask::tools;

use super::manifests::{Folder, list, manifest, stream, yaml};
use super::{Bench, command, table};

/// Writes `count` of admitd's objects as `input.yaml`, which may be a folder.
type Layout = fn(&Folder, usize);

const LAYOUTS: [(&str, Layout); 4] = [
    ("a file each", |folder, count| {
        (0..count).for_each(|index| folder.write(&format!("input.yaml/{index}.yaml"), yaml(&manifest(index))))
    }),
    ("one stream", |folder, count| folder.write("input.yaml", stream((0..count).map(manifest)))),
    ("one `List`", |folder, count| folder.write("input.yaml", yaml(&list(count)))),
    ("teams' folders", write_teams),
];

/// Full podspecs in namespaces that enforce Pod Security, and each SPD in a file with its Deployment.
fn write_teams(folder: &Folder, count: usize) {
    for index in 0..count {
        let (team, name) = (format!("team-{}", index / 50), format!("workload-{index}"));
        let mut objects = match index % 2 {
            0 => vec![furnished_app(&team, &name, 1 + index % 5)],
            _ => vec![deployment(&team, &name), spd(&team, &name, &name)],
        };
        let labels = json!({"pod-security.kubernetes.io/enforce": "baseline"});
        objects.extend((index % 50 == 0).then(|| with(namespace(&team), "/metadata/labels", labels)));
        folder.write(&format!("input.yaml/{team}/{name}/app.yaml"), stream(objects.into_iter()));
    }
}

pub fn run(bench: &Bench) {
    table(&["Manifests", "`check`", "kubeconform", "kubeconform ÷ `check`, time", "The same, CPU"]);
    for (count, (name, write)) in [1, 1_000, 10_000].into_iter().flat_map(|count| LAYOUTS.map(|layout| (count, layout)))
    {
        let folder = Folder::new();
        for kind in ["codecoapp", "serviceprofiledescriptor"] {
            let schema = Ran::new(&mut folder.command(&bench.admitd, &format!("schema {kind}")), "").ok();
            folder.write(&format!("{kind}.json"), schema);
        }
        write(&folder, count);
        let mut ours = folder.command(&bench.admitd, "check --strict input.yaml");
        let flags = "-summary -skip=Deployment,Namespace -schema-location={{.ResourceKind}}.json input.yaml";
        let mut theirs = folder.command(&tools::kubeconform(), flags);
        assert!(Ran::new(&mut ours, "").ok().starts_with(&format!("{count} object")));
        assert!(Ran::new(&mut theirs, "").ok().contains(&format!("Valid: {count}, Invalid: 0, Errors: 0")));
        let [ours, theirs] = command::measure([&mut ours, &mut theirs], bench.flags.rounds);
        let (time, cpu) = (theirs.seconds / ours.seconds, theirs.cpu_seconds / ours.cpu_seconds);
        println!("| {count}, {name} | {ours} | {theirs} | {time:.1} | {cpu:.1} |");
    }
}
