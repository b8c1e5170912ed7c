//! `admitd check .` on repositories as people keep them.

use std::process::Command;

use crate::support::folder::*;
use crate::support::*;

const CHART: &str = "apiVersion: v2\nname: shop\nversion: 1.0.0\n";
const SOUND: &str = "imagePullPolicy: Always";
const FAULTY: &str = "imagePullPolicy: Sometimes";
const POLICY: &str = "codeco-policy";
const NO_NAME_RULE: [(&str, &str); 2] =
    [("rules.yaml", "rules: {spd-name: off}"), (".admitd.yaml", "config: rules.yaml")];

#[test]
fn files_that_hold_nothing_of_admitds_pass_in_silence_unless_they_are_named() {
    let folder = Folder::with(&[
        ("app.yaml", &app_with(SOUND)),
        ("play.yml", "- hosts: all\n  vars: {a: {{ b }} c}\n  apiVersion: [\n"),
        ("tsconfig.json", "{\n  // comment\n  \"items\": [1,],\n}"),
        ("patch.yaml", "metadata:\n  labels: {tier: edge}\n"),
        ("menu.yaml", "items: [soup, {kind: fish}]\n"),
        ("values.yaml", "rbac: {groups: [codeco.he-codeco.eu]}\n---\n- ido.intel.com\n"),
    ]);
    folder.write("dump.json", vec![b' '; (64 << 20) + 1]);
    folder.link("gone.yaml", "nowhere");
    folder.link("endless.yaml", "/dev/zero");
    Ran::new(Command::new("mkfifo").arg(folder.path("a.yaml")), "").ok();
    assert_eq!(folder.check(&["."]), expect(0, &[]));
    assert_eq!(folder.check(&["app.yaml", "patch.yaml", "values.yaml"]), expect(0, &[]));
    assert_eq!(folder.check(&["play.yml"]), expect(2, &["unreadable play.yml:2"]));
    folder.write("broken.yaml", app_with("args: ["));
    assert_eq!(folder.check(&["."]), expect(2, &["unreadable broken.yaml:13"]));
}

#[test]
fn git_the_project_and_the_flag_each_leave_files_out() {
    let faulty = app_with(FAULTY);
    let folder = Folder::with(&[
        (".gitignore", "build/\n*.gen.yaml\n"),
        (".admitd.yaml", "exclude: [deploy/drafts]"),
        (".git/HEAD", ""),
        ("build/app.yaml", &faulty),
        ("deploy/app.gen.yaml", &faulty),
        ("deploy/drafts/app.yaml", &faulty),
        ("deploy/old/app.yaml", &faulty),
        ("deploy/app.yaml", &app_with(SOUND)),
    ]);
    for path in [".", "deploy"] {
        assert_eq!(folder.check(&[path]), expect(1, &[&format!("{POLICY} deploy/old/app.yaml:12")]));
        for pattern in ["old", "deploy/old/", "./deploy/old", "**/old/*.yaml"] {
            assert_eq!(folder.check(&[path, "--exclude", pattern]), expect(0, &[]), "{pattern}");
        }
    }
    for named in ["build", "deploy/drafts", "deploy/app.gen.yaml"] {
        assert_eq!(folder.check(&[named]).0, 1, "{named}");
    }
}

#[test]
fn the_project_file_names_the_configuration_and_crds_but_nothing_outside() {
    let folder = Folder::with(&[
        ("repo/.admitd.yaml", "config: ops/admitd.yaml\ncrds: [ops/crds]\n"),
        ("repo/ops/admitd.yaml", &format!("rules: {{{POLICY}: warn}}")),
        ("repo/ops/crds/app.json", &crd("codeco").to_string()),
        ("repo/apps/a.yaml", &app_with(FAULTY)),
        ("repo/apps/b.yaml", &app_with("colour: red")),
        ("token", "hunter2"),
    ]);
    assert_eq!(folder.check(&["repo/apps/a.yaml"]), expect(0, &[&format!("{POLICY} repo/apps/a.yaml:12")]));
    assert_eq!(folder.check(&["repo/apps/b.yaml"]), expect(1, &["unknown-field repo/apps/b.yaml:12"]));
    folder.link("repo/link", "../token");
    for (settings, complaint) in [
        ("config: ../token", "lies outside"),
        ("crds: [link]", "lies outside"),
        ("cluster: [a]", r#".admitd.yaml:1:1: cluster: is not a known field; did you mean "clusters"?"#),
        ("allowRemote: true", "not a known field"),
        ("charts: [{path: apps}]", "has no Chart.yaml"),
    ] {
        folder.write("repo/.admitd.yaml", settings);
        let ran = folder.run(&["check", "repo"]);
        assert!(ran.code == Some(2) && ran.stderr.contains(complaint), "{ran:?}");
    }
}

#[test]
fn two_spds_for_one_target_name_both_files_until_they_are_two_clusters() {
    let folder = Folder::with(&NO_NAME_RULE);
    folder.write("clusters/eu/spd.yaml", spd_for("web-eu", "web"));
    folder.write("clusters/us/apps/spd.yaml", spd_for("web-us", "web"));
    assert_eq!(folder.check(&["."]), expect(1, &["spd-duplicate-target clusters/us/apps/spd.yaml:4"]));
    let shown = folder.run(&["check", "."]).stdout;
    assert!(shown.contains(r#""web-eu", in clusters/eu/spd.yaml"#) && shown.contains("under clusters"), "{shown}");
    assert!(!shown.contains("kubectl"));
    folder.write(".admitd.yaml", "config: rules.yaml\nclusters: [clusters/*]");
    assert_eq!(folder.check(&["."]), expect(0, &[]));
}

#[test]
fn the_pre_commit_hook_checks_the_whole_repository() {
    let hook = &from_yaml(include_str!("../.pre-commit-hooks.yaml"))[0][0];
    assert_eq!([&hook["pass_filenames"], &hook["always_run"]], [false, true]);
    let folder = Folder::with(&NO_NAME_RULE);
    folder.write("committed.yaml", spd_for("web", "web"));
    folder.write("staged.yaml", spd_for("twin", "web"));
    assert_eq!(folder.run(&Vec::from_iter(text(&hook["entry"]).split(' ').skip(1))).code, Some(1));
}

#[test]
#[ignore = "needs helm"]
fn the_sample_repositories_pass() {
    let folder = Folder::with_helm(&[]);
    for (name, objects, rules) in [
        ("helm-chart", 1, &[][..]),
        ("kustomize-patch", 1, &[]),
        ("two-overlays", 2, &["spd-name", "spd-name"]),
        ("name-prefix", 1, &["renamed-target"]),
    ] {
        let mut command = folder.command(&["check", "--format=json", "."]);
        let ran = Ran::new(command.current_dir(repository("tests/fixtures/check/repos").join(name)), "");
        assert_eq!(Vec::from_iter(findings(&ran).iter().map(|finding| text(&finding["rule"]))), rules, "{name}");
        assert!(ran.ok().contains(&format!(r#""objects":{objects},"#)), "{name}");
    }
}

#[test]
fn an_overlays_findings_point_at_the_resource_or_patch_with_the_fault() {
    let set_class = |value| format!("- op: add\n  path: /spec/qosClass\n  value: {value}\n");
    let patch =
        "apiVersion: codeco.he-codeco.eu/v1alpha1\nkind: CodecoApp\nmetadata: {name: demo}\nspec:\n  qosClass: Tin\n";
    let folder = Folder::with(&[
        ("base/kustomization.yaml", "resources: [app.yaml]"),
        ("base/app.yaml", &app_with(FAULTY)),
        ("dev/kustomization.yaml", "resources: [../base]\nnamePrefix: dev-\nnameSuffix: -a\n"),
        ("prod/kustomization.yaml", "resources: [../base]\ncomponents: [../tin]"),
        (
            "tin/kustomization.yaml",
            "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\npatches: [{path: tin.yaml}]",
        ),
        ("tin/tin.yaml", patch),
        ("test/kustomization.yaml", "resources: [../base]\npatches: [{path: ops.yaml, target: {kind: CodecoApp}}]"),
        ("test/ops.yaml", &set_class("Lead")),
    ]);
    let in_base = format!("{POLICY} base/app.yaml:12");
    assert_eq!(folder.check(&["."]), expect(1, &[&in_base, "schema tin/tin.yaml:5", "schema test/ops.yaml:3"]));
    assert_eq!(folder.check(&["base"]), expect(1, &[&in_base]));
    let shown = folder.run(&["check", "dev"]).stdout;
    assert!(shown.contains("default/dev-demo-a") && shown.contains("rendered from dev/kustomization.yaml"), "{shown}");
}

#[test]
fn neither_a_label_nor_an_unused_component_hides_a_kustomization() {
    let folder = Folder::with(&[
        (
            "kustomization.yaml",
            "resources: []\nlabels: [{pairs: {env: prod}}]\ncommonAnnotations: {path: 'https://example.com'}",
        ),
        (
            "part/kustomization.yaml",
            "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nresources: [../prod]",
        ),
        ("prod/kustomization.yaml", "resources: [app.yaml]"),
        ("prod/app.yaml", &app_with(FAULTY)),
    ]);
    assert_eq!(folder.check(&["."]), expect(1, &[&format!("{POLICY} prod/app.yaml:12")]));
}

#[test]
fn the_remedy_for_a_renamed_target_works() {
    let objects = format!("{}\n---\n{}", deployment("default", "web"), spd_for("web", "web"));
    let folder = Folder::with(&[("kustomization.yaml", "resources: [all.yaml]\nnamePrefix: prod-"), ("all.yaml", "")]);
    folder.write("all.yaml", format!("# both\n{objects}"));
    let found = findings(&folder.run(&["check", "--format=json", "."]));
    let renamed = found.iter().find(|finding| finding["rule"] == "renamed-target").unwrap();
    let remedy = text(&renamed["remedy"]);
    folder.write("names.yaml", &remedy[remedy.find("nameReference").unwrap()..=remedy.rfind(']').unwrap()]);
    folder.write("kustomization.yaml", "resources: [all.yaml]\nnamePrefix: prod-\nconfigurations: [names.yaml]");
    assert_eq!(folder.check(&["."]), expect(0, &[]));
}

#[test]
fn kustomize_is_not_started_on_anything_that_it_might_fetch() {
    let url = "http://127.0.0.1:9/a.yaml";
    let plugin = format!("apiVersion: builtin\nkind: PatchTransformer\nmetadata: {{name: p}}\npath: {url}\n");
    let folder = Folder::with(&[
        ("plugin.yaml", &plugin),
        ("inner/kustomization.yaml", &format!("resources: [{url}]")),
        ("listed/kustomization.yaml", "resources: [plugin.yaml]"),
        ("listed/plugin.yaml", &plugin),
        ("patched/kustomization.yaml", "resources: []\npatches: [{patch: x}]"),
    ]);
    folder.fake("kustomize", "touch started");
    for settings in [
        format!("resources: [{url}]"),
        format!("Reſources: ['HTTP://{}']", &url[7..]),
        "bases:\n- github.com/example/base?ref=v1".into(),
        "components: ['git@example.com:a/b']".into(),
        "resources: ['git::example.com/a/b']".into(),
        format!("patches: [{{path: {url}}}]"),
        format!("patchesStrategicMerge: [{url}]"),
        format!("openapi: {{path: {url}}}"),
        format!("configMapGenerator: [{{name: a, files: [key={url}]}}]"),
        "resources: [../inner]".into(),
        "transformers: [../plugin.yaml]".into(),
        "transformers: [../listed]".into(),
        "transformers: [../patched]".into(),
        format!("generators: [{plugin:?}]"),
    ] {
        folder.write("top/kustomization.yaml", &settings);
        assert_eq!(folder.check(&["top"]), expect(0, &["unrendered top/kustomization.yaml", "nothing-to-check"]));
        assert!(folder.run(&["check", "top"]).stdout.contains("--allow-remote"), "{settings}");
        assert!(!folder.path("started").exists(), "{settings}");
    }
    assert_eq!(folder.check(&["top", "--allow-remote"]), expect(0, &["nothing-to-check"]));
    assert!(folder.path("started").exists());
}

#[test]
fn a_plugin_runs_only_with_the_flag() {
    let function = "apiVersion: example.com/v1\nkind: Maker\nmetadata:\n  name: m\n  annotations:\n    \
                    config.kubernetes.io/function: 'exec: {path: ./make}'\n";
    let folder = Folder::with(&[("kustomization.yaml", "generators: [maker.yaml]"), ("maker.yaml", function)]);
    assert!(folder.run(&["check", "."]).stdout.contains("needs --allow-plugins"));
    folder.fake("kustomize", r#"echo "$@" > arguments"#);
    folder.run(&["check", "."]).ok();
    assert!(!folder.read("arguments").contains("--enable"));
    folder.run(&["check", ".", "--allow-plugins"]).ok();
    assert!(folder.read("arguments").starts_with("build --enable-exec --enable-alpha-plugins /"));
}

#[test]
fn what_cannot_be_rendered_is_an_error_only_where_it_mentions_admitds_groups() {
    let folder = Folder::with(&[
        ("chart/Chart.yaml", CHART),
        ("chart/templates/a.yaml", "{{ .Values.a }}"),
        ("one/kustomization.yaml", "resources: [../two]"),
        ("two/kustomization.yaml", "resources: [../one, app.yaml]"),
        ("two/app.yaml", &app_with(SOUND)),
        ("secret/kustomization.yaml", "secretGenerator: [{name: a, literals: [hunter2]}]"),
    ]);
    let found =
        ["unrendered chart/Chart.yaml", "unreadable one/kustomization.yaml", "unrendered secret/kustomization.yaml"];
    assert_eq!(folder.check(&["."]), expect(2, &found));
    let shown = folder.run(&["check", "."]).stdout;
    assert!(
        shown.contains("no helm on PATH") && shown.contains("refers to itself") && !shown.contains("hunter2"),
        "{shown}"
    );

    folder.write("chart/templates/b.yaml", app_with(SOUND));
    for (script, cause) in [("exec sleep 600", "it took over 200ms"), ("exec yes", "over the limit of 64 MiB")] {
        folder.fake("helm", script);
        let limit = if script.contains("sleep") { "200ms" } else { "60s" };
        let ran = folder.run(&["check", "chart", "--render-timeout", limit]);
        assert!(ran.code == Some(2) && ran.stdout.contains(cause), "{ran:?}");
    }
}

#[test]
#[ignore = "needs helm"]
fn a_chart_is_rendered_with_each_of_its_values_and_findings_point_at_its_templates() {
    let gated = r#"{{- if .Capabilities.APIVersions.Has "codeco.he-codeco.eu/v1alpha1/CodecoApp" }}"#;
    let folder = Folder::with_helm(&[
        ("charts/store/Chart.yaml", CHART),
        ("charts/store/values.yaml", "policy: Always"),
        ("charts/store/values.schema.json", r#"{"$ref": "http://127.0.0.1:9/schema.json"}"#),
        (
            "charts/store/templates/app.yaml",
            &format!("{gated}\n{}{{{{- end }}}}", app_with("imagePullPolicy: {{ .Values.policy }}")),
        ),
        ("charts/store/charts/inner/Chart.yaml", &CHART.replace("shop", "inner")),
        ("charts/store/charts/inner/templates/spd.yaml", &spd_for("web", "web")),
        ("charts/common/Chart.yaml", &format!("{CHART}type: library\n").replace("shop", "common")),
        ("a,\"b\".yaml", "policy: Sometimes"),
    ]);
    assert_eq!(folder.check(&["."]), expect(0, &[]));
    folder.write(
        ".admitd.yaml",
        "charts:\n- {path: charts/store}\n- {path: charts/store, values: ['a,\"b\".yaml'], namespace: prod}",
    );
    let in_template = format!("{POLICY} charts/store/templates/app.yaml:13");
    assert_eq!(folder.check(&["."]), expect(1, &[&in_template]));
    assert!(folder.run(&["check", "."]).stdout.contains("CodecoApp prod/demo"));

    let mut helm = Command::new(xtask::tools::helm());
    helm.args(["template", "--skip-schema-validation", "--set=policy=No", "-a=codeco.he-codeco.eu/v1alpha1/CodecoApp"]);
    let rendered = Ran::new(helm.arg(folder.path("charts/store")), "").ok();
    let piped = Ran::new(&mut folder.command(&["check", "--format=json", "-"]), rendered);
    assert_eq!(summary(&piped), expect(1, &["schema charts/store/templates/app.yaml:13"]));

    folder.link("charts/store/files", "/etc/passwd");
    let ran = folder.run(&["check", "."]);
    assert!(ran.code == Some(2) && ran.stdout.contains("charts/store/files leads out"), "{ran:?}");
}
