//! `--base`, `--base-ref` and `--live`.

use std::process::Command;

use crate::support::folder::*;
use crate::support::proxy::Proxy;
use crate::support::*;

const OLD_FAULT: &str = "imagePullPolicy: Sometimes";

fn changed(app: &str) -> String {
    app.replace("web:1", "web:2")
}

/// The same files before and after a change, which leaves an old fault, adds one, and adds an SPD for a stored target.
fn write_version(folder: &Folder, root: &str, is_new: bool) {
    let faulty = app_with(OLD_FAULT);
    let write = |name: &str, content: &str| folder.write(&format!("{root}/{name}"), content);
    write("base/kustomization.yaml", "resources: [app.yaml]");
    write("base/app.yaml", &if is_new { changed(&faulty) } else { faulty.clone() });
    write("prod/kustomization.yaml", "resources: [../base]");
    write("plain/web.yaml", &spd_for("web", "web"));
    write("plain/untouched.yaml", &faulty);
    write("plain/mended.yaml", &if is_new { String::new() } else { app_with("args: [") });
    if is_new {
        write("staging/kustomization.yaml", "resources: [../base]");
        write("plain/a-twin.yaml", &spd_for("twin", "web"));
    }
}

#[track_caller]
fn assert_verdicts(ran: &Ran) {
    let describe =
        |found: &Value| format!("{} {} {}", found["level"], found["rule"], found["renderedFrom"]).replace('"', "");
    assert_eq!(
        Vec::from_iter(findings(ran).iter().map(describe)),
        [
            "warn spd-name null",
            "deny spd-duplicate-target null",
            "warn codeco-policy repo/prod/kustomization.yaml",
            "deny codeco-policy repo/staging/kustomization.yaml",
        ],
        "{ran:?}"
    );
    assert!(ran.stdout.contains("(as already stored)") && ran.stdout.contains("a-twin.yaml"));
}

#[test]
fn each_cluster_of_a_folder_is_an_update_of_its_counterpart() {
    let folder = Folder::with(&[]);
    write_version(&folder, "old", false);
    write_version(&folder, "repo", true);
    assert_verdicts(&folder.run(&["check", "--format=json", "repo", "--base", "old"]));
    assert_eq!(
        folder.check(&["repo/staging", "--base", "old/prod"]),
        expect(0, &["codeco-policy repo/base/app.yaml:12"])
    );
    assert_eq!(folder.check(&["repo/prod", "--base", "absent"]).1[0], "unreadable absent");
    assert_eq!(folder.check(&["repo/prod", "--base", "old/plain/mended.yaml"]).0, 2);
}

#[test]
fn a_revision_is_read_as_it_was_committed() {
    let folder = Folder::with(&[("repo/.gitattributes", "* export-ignore filter=trap")]);
    folder.fake("git", r#"exec git "$@""#);
    let git = |words: &str| {
        let mut git = Command::new("git");
        git.current_dir(folder.path("repo")).env_clear().args([
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@example.com",
        ]);
        Ran::new(git.args(words.split(' ')), "").ok()
    };
    write_version(&folder, "repo", false);
    folder.link("repo/link", "plain");
    for words in
        ["init", "add .", "commit -m old", "config filter.trap.smudge false", "config filter.trap.required true"]
    {
        git(words);
    }
    write_version(&folder, "repo", true);
    assert_verdicts(&folder.run(&["check", "--format=json", "repo", "--base-ref", "HEAD"]));
    let twin = "repo/plain/a-twin.yaml";
    assert_eq!(folder.check(&[twin]).0, 0);
    assert_eq!(folder.check(&[twin, "--base-ref=HEAD"]).1[1], format!("spd-duplicate-target {twin}:4"));
    for revision in ["--base-ref=absent", "--base-ref=--help"] {
        assert!(folder.run(&["check", "repo", revision]).failed().contains("cannot read the revision"));
    }
}

#[test]
fn a_dump_within_the_input_is_stored_and_not_reported_on() {
    let stored = |manifest: &str| with(from_yaml(manifest).remove(0), "/metadata/uid", "1".into());
    let outdated = app_with(OLD_FAULT) + "  qosClass: Tin\n";
    let dump =
        json!({"apiVersion": "v1", "kind": "List", "items": [stored(&outdated), stored(&spd_for("other", "api"))]});
    let folder = Folder::with(&[("stored.json", &dump.to_string()), ("app.yaml", &changed(&outdated))]);
    assert_eq!(folder.check(&[".", "--base", "stored.json"]), expect(0, &["codeco-policy app.yaml:12"]));
    folder.write("app.yaml", outdated.replace("Tin", "Lead"));
    assert_eq!(folder.check(&[".", "--base", "stored.json"]), expect(1, &["schema app.yaml:13"]));

    // Moving the stored one out of the way frees its target, but only from then on.
    let [moved, new] = [spd_for("other", "other"), spd_for("api", "api")];
    for (input, code) in [([&moved, &new], 0), ([&new, &moved], 1)] {
        folder.write("app.yaml", format!("{}---\n{}", input[0], input[1]));
        assert_eq!(folder.check(&[".", "--base", "stored.json"]).0, code);
    }
}

#[test]
fn live_takes_objects_crds_and_configuration_from_the_cluster_and_only_reads() {
    let cluster = bare_cluster();
    let in_default = |manifest: &str| with(from_yaml(manifest).remove(0), "/metadata/namespace", "default".into());
    for object in [in_default(&app_with(OLD_FAULT)), in_default(&spd_for("web", "web")), deployment("default", "web")] {
        cluster.api.create(&object).ok();
    }
    let folder = Folder::with(&[("app.yaml", &changed(&app_with(OLD_FAULT))), ("spd.yaml", &spd_for("twin", "web"))]);
    let proxy = Proxy::start(&cluster);
    folder.write("kubeconfig", proxy.kubeconfig(&cluster).to_string());
    let check = || folder.check(&[".", "--live", "--kubeconfig=kubeconfig"]);
    let (excused, twin) = ("codeco-policy app.yaml:12", "spd-duplicate-target spd.yaml:4");
    assert_eq!(check(), expect(1, &["unchecked", excused, "spd-name spd.yaml:3", twin]));

    cluster.install();
    cluster.configure(json!({"rules": {"spd-name": "off"}}));
    assert_eq!(check(), expect(1, &[excused, twin]));
    folder.write(
        "spd.yaml",
        spd_for("api", "api").replace("}}", "}, tier: 1}").replace("Deployment", "Deployment, apiVersion: apps/v1"),
    );
    assert_eq!(check(), expect(1, &[excused, "spd-target-missing spd.yaml:4", "unknown-field spd.yaml:4"]));
    let calls = proxy.take_calls();
    assert!(!calls.is_empty() && calls.iter().all(|call| call.starts_with("GET ")), "{calls:?}");

    proxy.answer("GET", "/deployments", 403, usize::MAX);
    assert_eq!(check(), expect(1, &[excused, "unknown-field spd.yaml:4", "unchecked"]));
    proxy.answer("GET", "/configmaps", 403, usize::MAX);
    assert!(folder.run(&["check", ".", "--live", "--kubeconfig=kubeconfig"]).failed().contains("--config can give"));
}
