//! What `cargo xtask dist` makes, and the GitHub action that downloads it.

use std::process::Command;

use crate::support::folder::Folder;
use crate::support::*;

const VERSION: &str = env!("CARGO_PKG_VERSION");

fn in_dist(line: &str) -> String {
    Ran::new(Command::new("sh").args(["-ec", line]).current_dir(repository("target/dist")), "").ok()
}

#[test]
#[ignore = "needs cargo xtask dist, helm and skopeo"]
fn the_files_are_whole_and_others_tools_read_them() {
    assert_eq!(in_dist("sha256sum --check SHA256SUMS").lines().count() + 1, in_dist("ls").lines().count());
    for architecture in ["amd64", "arm64"] {
        let inspect = format!("skopeo --override-arch={architecture} inspect --config oci-archive:admitd-image.tar");
        let config: Value = serde_json::from_str(&in_dist(&inspect)).unwrap();
        assert_eq!([&config["architecture"], &config["config"]["User"]], [architecture, "65532:65532"]);
        let layer = in_dist(&format!("gzip -dc admitd-linux-{architecture}.tar.gz | sha256sum | cut -c-64"));
        assert_eq!(config["rootfs"]["diff_ids"], json!([format!("sha256:{}", layer.trim())]));
    }
    let render = |chart: &str| in_dist(&format!("{} template admitd {chart}", xtask::tools::helm().display()));
    assert_eq!(render(&format!("admitd-{VERSION}.tgz")), render("../../deploy/chart"));

    let sbom: Value = serde_json::from_str(&in_dist("cat admitd.cdx.json")).unwrap();
    let lists = |name: &str| sbom["components"].as_array().unwrap().iter().any(|each| each["name"] == name);
    assert_eq!(["rustls", "aws-lc-sys", "glibc", "ureq", "serde_derive"].map(lists), [true, true, true, false, false]);
}

/// Runs the action's step as a runner would, with a folder in GitHub's place.
fn run_action(github: &Folder, args: &str, sha256: &str) -> Ran {
    let action = from_yaml(include_str!("../action.yml")).remove(0);
    let mut step = Command::new("bash");
    step.args(["-c", text(&action["runs"]["steps"][0]["run"])]).current_dir(repository(""));
    step.envs([("RUNNER_OS", "Linux"), ("RUNNER_ARCH", "X64"), ("ADMITD_REPOSITORY", "owner/admitd")]);
    step.envs([("ADMITD_ARGS", args), ("ADMITD_SHA256", sha256)]);
    step.envs([
        ("GITHUB_ACTION_PATH", repository("")),
        ("RUNNER_TEMP", github.path("")),
        ("GITHUB_PATH", github.path("path")),
    ]);
    Ran::new(step.env("GITHUB_SERVER_URL", format!("file://{}", github.path("").display())), "")
}

#[test]
#[ignore = "needs cargo xtask dist"]
fn the_action_annotates_and_runs_nothing_that_it_cannot_verify() {
    let (release, archive) = (format!("owner/admitd/releases/download/v{VERSION}"), "admitd-linux-amd64.tar.gz");
    let published = |checksums: &str| {
        let github = Folder::with(&[(&format!("{release}/SHA256SUMS"), checksums)]);
        github.link(&format!("{release}/{archive}"), repository("target/dist").join(archive));
        github
    };
    let (github, wrong) = (published(&in_dist("cat SHA256SUMS")), "0".repeat(64));
    run_action(&github, "--strict\nexamples/app.yaml", &in_dist(&format!("sha256sum {archive}"))[..64]).ok();
    let denied = run_action(&github, "examples/denied/app.yaml", "");
    let first = denied.stdout.lines().next().unwrap();
    assert!(
        first.starts_with("::error file=examples/denied/app.yaml,line=") && first.contains("title=codeco-"),
        "{denied:?}"
    );
    assert_eq!(denied.code, Some(1));

    let (altered, unlisted) = (published(&format!("{wrong}  {archive}\n")), published(""));
    for (github, pinned) in [(&github, wrong.as_str()), (&altered, ""), (&unlisted, "")] {
        let refused = run_action(github, "examples/app.yaml", pinned);
        assert!(refused.code == Some(2) && refused.stdout.ends_with("not the expected one\n"), "{refused:?}");
    }
}
