//! `check --fix`, and the same fixes in SARIF.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::support::folder::*;
use crate::support::*;

/// A container's line, and what it is fixed to.
const FIXES: [(&str, &str); 12] = [
    ("imagePullPolicy: always # why", "imagePullPolicy: Always # why"),
    ("imagePullPolicy:   'IfNotPresnt'", "imagePullPolicy:   'IfNotPresent'"),
    (r#"ports: [{containerPort: "8080", protocol: tcp}]"#, "ports: [{containerPort: 8080, protocol: TCP}]"),
    (
        "env: [{name: A, value: 1.10}, {name: B, value: yes}]",
        r#"env: [{name: A, value: "1.10"}, {name: B, value: "yes"}]"#,
    ),
    ("args: [--port, 010]", r#"args: [--port, "010"]"#),
    ("readynessProbe: {tcpSocket: {port: '80'}}", "readinessProbe: {tcpSocket: {port: 80}}"),
    (r#""imagepullpolicy": Never"#, r#""imagePullPolicy": Never"#),
    ("resources: {limits: {cpu: 0.5, memory: 512 mib}}", r#"resources: {limits: {cpu: "0.5", memory: 512Mi}}"#),
    ("resources: {limits: {cpu: 2 cores}}", r#"resources: {limits: {cpu: "2"}}"#),
    ("securityContext: {privileged: 'false'}", "securityContext: {privileged: false}"),
    (
        "tty: true\n      - {name: b, image: ' example.com/b:1'}",
        "tty: true\n      - {name: b, image: 'example.com/b:1'}",
    ),
    (
        "tty: true\n      volumes: [{name: a, secret: {secretName: a, defaultMode: 644}}]",
        "tty: true\n      volumes: [{name: a, secret: {secretName: a, defaultMode: 0644}}]",
    ),
];

#[test]
fn each_exact_replacement_is_made_and_nothing_else() {
    let folder = Folder::with(&[]);
    FIXES.iter().enumerate().for_each(|(number, (line, _))| folder.write(&format!("{number}.yaml"), app_with(line)));
    folder.write("spd.yaml", spd_for("web", "web").replace("Deployment", "deployment"));
    let in_json = |mode| from_yaml(&app_with(&FIXES[11].0.replace("644", mode)))[0].to_string();
    folder.write("app.json", in_json("644"));
    let ran = folder.run(&["check", "--fix", "--strict", "."]);
    assert_eq!((ran.code, ran.stderr.as_str()), (Some(0), "fixed 18 findings in 14 files\n"), "{ran:?}");
    for (number, (_, fixed)) in FIXES.iter().enumerate() {
        assert_eq!(folder.read(&format!("{number}.yaml")), app_with(fixed));
    }
    assert_eq!([folder.read("spd.yaml"), folder.read("app.json")], [spd_for("web", "web"), in_json("420")]);
}

#[test]
fn a_guess_a_name_and_whatever_is_shared_are_left_alone() {
    let untouched = [
        app_with("resources: {limits: {memory: 1GB}}"),
        app_with("imagePullPolicy: Sometimes"),
        app_with("volumeMounts: [{name: tempaltes, mountPath: /a}]\n      volumes: [{name: templates}]"),
        app_with("tty: true").replace("serviceName: web", "serviceName: Web_Shop"),
        app_with("tty: true\n        tTy: false"),
        app_with("workingDri: /a\n        workingDri: /b"),
        app_with("<<: {workingDri: /a}\n        workingDri: /b"),
        app_with("imagePullPolicy: &policy always\n        workingDir: *policy"),
        app_with("<<: {imagePullPolicy: always}"),
        app_with("imagePullPolicy: >-\n          always"),
        app_with("ports: [{containerPort: '080'}]"),
    ];
    let folder = Folder::with(&[]);
    for manifest in untouched {
        folder.write("app.yaml", &manifest);
        let ran = folder.run(&["check", "--fix", "."]);
        assert_eq!((ran.code, folder.read("app.yaml")), (Some(1), manifest), "{ran:?}");
    }
}

#[test]
fn encoding_line_ends_mode_and_links_stay() {
    fn windows(line: &str) -> String {
        format!("\u{feff}# é😀\n{}", app_with(line)).replace('\n', "\r\n")
    }
    let encodings: [fn(&str) -> Vec<u8>; 4] = [
        |line| windows(line).into(),
        |line| windows(line).encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |line| windows(line).encode_utf16().flat_map(u16::to_be_bytes).collect(),
        |line| [b"# caf\xe9 \xf0\x9f \xef\xbf\xbd\n", app_with(line).trim_end().as_bytes()].concat(),
    ];
    let (folder, (faulty, fixed)) = (Folder::with(&[]), FIXES[2]);
    folder.link("link.yaml", "app");
    for encode in encodings {
        folder.write("app", encode(faulty));
        fs::set_permissions(folder.path("app"), fs::Permissions::from_mode(0o640)).unwrap();
        folder.run(&["check", "--fix", "."]).ok();
        assert_eq!(fs::read(folder.path("app")).unwrap(), encode(fixed));
        assert_eq!(fs::metadata(folder.path("app")).unwrap().permissions().mode() & 0o777, 0o640);
    }
    assert!(folder.path("link.yaml").is_symlink() && fs::read_dir(folder.path("")).unwrap().count() == 2);

    folder.write("app", app_with(faulty));
    fs::set_permissions(folder.path("app"), fs::Permissions::from_mode(0o440)).unwrap();
    let ran = folder.run(&["check", "--fix", "."]);
    assert!(
        ran.code == Some(2) && ran.stderr.contains("read-only") && folder.read("app") == app_with(faulty),
        "{ran:?}"
    );
    assert!(folder.run(&["check", "--fix", "-"]).failed().contains("standard input"));
}

#[test]
fn a_base_of_two_overlays_is_fixed_once() {
    let (faulty, fixed) = FIXES[3];
    let folder = Folder::with(&[
        ("base/kustomization.yaml", "resources: [app.yaml]"),
        ("base/app.yaml", &app_with(&faulty.replace("yes", "true"))),
        ("dev/kustomization.yaml", "resources: [../base]\nnamePrefix: dev-"),
        ("prod/kustomization.yaml", "resources: [../base]"),
    ]);
    folder.run(&["check", "--fix", "."]).ok();
    assert_eq!(folder.read("base/app.yaml"), app_with(&fixed.replace("yes", "true")));
}

#[test]
fn a_file_that_changes_during_the_check_is_not_overwritten() {
    let folder = Folder::with(&[("app.yaml", &app_with(FIXES[0].0)), ("other/kustomization.yaml", "resources: []")]);
    folder.fake("kustomize", "echo '# saved meanwhile' >> app.yaml");
    // A named file is read before the renderer runs.
    assert!(folder.run(&["check", "--fix", "app.yaml", "other"]).failed().contains("has changed since"));
    assert_eq!(folder.read("app.yaml"), app_with(FIXES[0].0) + "# saved meanwhile\n");
}

#[test]
fn a_fix_that_would_break_the_syntax_is_not_made() {
    let manifest = app_with("ports: [{containerPort: '80'\n\t}]");
    let folder = Folder::with(&[("app.yaml", &manifest)]);
    assert!(folder.run(&["check", "--fix", "."]).failed().contains("could no longer read it"));
    assert_eq!(folder.read("app.yaml"), manifest);
}

#[test]
fn sarif_carries_the_same_fixes_and_no_secret() {
    let folder = Folder::with(&[]);
    for (faulty, fixed) in [FIXES[0], FIXES[3], FIXES[6], FIXES[9]] {
        folder.write("app.yaml", app_with(faulty));
        let printed = folder.run(&["check", "--format=sarif", "."]).stdout;
        let (sarif, mut line): (Value, _) = (serde_json::from_str(&printed).unwrap(), faulty.to_owned());
        for result in sarif["runs"][0]["results"].as_array().unwrap().iter().rev() {
            let change = &result["fixes"][0]["artifactChanges"][0];
            assert_eq!(change["artifactLocation"]["uri"], "app.yaml");
            for replacement in change["replacements"].as_array().unwrap().iter().rev() {
                let region = &replacement["deletedRegion"];
                let [start, end] = ["startColumn", "endColumn"].map(|key| region[key].as_u64().unwrap() as usize - 9);
                assert_eq!(region["startLine"], 12);
                line.replace_range(start..end, text(&replacement["insertedContent"]["text"]));
            }
        }
        assert!(line == fixed && !printed.contains("1.10"), "{line}");
    }
}
