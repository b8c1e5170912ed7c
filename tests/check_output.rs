//! What the offline commands print.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::process::{Command, Stdio};

use rustix::pty;

use crate::support::folder::{Folder, app_with};
use crate::support::*;

const DENIED: &str = "examples/denied/app.yaml";

#[test]
fn a_finding_shows_its_place_source_rule_and_remedy() {
    let shown = admitd(&["check", DENIED], "").stdout;
    let expected = r#"error[codeco-service-name]: spec.codecoapp-msspec[0].serviceName: "Invoice_Printer" is not a valid service name
 --> examples/denied/app.yaml:7:7
  |
7 |     - serviceName: Invoice_Printer
  |       ^^^^^^^^^^^^^^^^^^^^^^^^^^^^ in CodecoApp default/billing
  |
  = help: did you mean "invoice-printer"?
"#;
    assert!(shown.starts_with(expected) && shown.ends_with("\n1 object checked: 3 errors, 0 warnings\n"), "{shown}");
    assert!(include_str!("../docs/ci.md").contains(expected));
}

#[test]
fn the_machine_formats_carry_the_same_finding() {
    let print = |format: &str| admitd(&["check", DENIED, "examples/app.yaml", "--format", format], "").stdout;
    let sarif: Value = serde_json::from_str(&print("sarif")).unwrap();
    let result = &sarif["runs"][0]["results"][0];
    assert_eq!([&sarif["version"], &result["ruleId"], &result["level"]], ["2.1.0", "codeco-service-name", "error"]);
    assert_eq!(
        result["locations"][0]["physicalLocation"],
        json!({"artifactLocation": {"uri": DENIED}, "region": {"startLine": 7, "startColumn": 7, "endColumn": 35}})
    );
    assert!(print("github").starts_with("::error file=examples/denied/app.yaml,line=7,col=7,endColumn=35,title=codeco-service-name::CodecoApp default/billing: "));
    let junit = print("junit");
    assert!(
        junit.contains(r#"<testsuite tests="2" failures="1" errors="0""#)
            && junit.contains(r#"<failure type="codeco-service-name""#),
        "{junit}"
    );
}

#[test]
fn hostile_text_stays_text_in_every_format() {
    let hostile = "\u{1b}[2J\n::error::x\r]]><a>%0A\u{202e}\u{9b}\u{ffff}";
    let object =
        with(with(app("default", hostile, 1), "/spec/qosClass", hostile.into()), "/spec/\u{1b}key", hostile.into());
    for format in ["text", "json", "sarif", "junit", "github"] {
        let ran = admitd(&["check", "-", "--format", format], object.to_string());
        let is_raw = |character: char| ['\u{1b}', '\r', '\u{202e}', '\u{9b}', '\u{ffff}'].contains(&character);
        assert!(
            ran.code == Some(1) && !ran.stdout.contains(is_raw) && !ran.stdout.contains("\n::error::"),
            "{format}: {ran:?}"
        );
        assert!(!(format == "junit" && ran.stdout.contains("<a>") || format == "github" && ran.stdout.contains("%0A")));
    }
}

#[test]
fn nothing_but_the_field_at_fault_is_shown() {
    let one_line = with(app("default", "shop", 1), "/spec/qosClass", "Tin".into()).to_string();
    let folder = Folder::with(&[
        ("token", "hunter2"),
        ("secret.yaml", "apiVersion: v1\nkind: Secret\nstringData: {password: hunter2 ]\n"),
        ("kindless.yaml", "password: hunter2\napiVersion: v1\n"),
        ("line.json", &one_line.replace(r#""qosClass""#, r#""password":"hunter2","qosClass""#)),
        ("comment.yaml", &app_with("imagePullPolicy: Sometimes # hunter2")),
        ("header.yaml", &app_with("startupProbe: {httpGet: {port: 80, httpHeaders: [{value: hunter2}]}}")),
        ("syntax.yaml", &app_with("args: [hunter2, :80]")),
    ]);
    folder.link("link.yaml", "token");
    for format in ["text", "json", "sarif", "junit", "github"] {
        let ran = folder.run(&["check", "--format", format, ".", "link.yaml", "secret.yaml", "kindless.yaml"]);
        assert!(ran.code == Some(2) && ran.stdout.contains("Tin") && !ran.stdout.contains("hunter2"), "{ran:?}");
    }
    let in_brackets = folder.run(&["check", "header.yaml"]).stdout;
    assert!(
        in_brackets.contains("header.yaml:12:59\n   |\n12 | ") && in_brackets.contains("  value\n"),
        "{in_brackets}"
    );
    let as_config = folder.run(&["check", "--config", "token", "."]);
    assert!(as_config.code == Some(2) && !as_config.stderr.contains("hunter2"), "{as_config:?}");
}

#[test]
fn every_sarif_result_has_a_file() {
    let sarif: Value = serde_json::from_str(&Folder::with(&[]).run(&["check", "--format=sarif", "."]).ok()).unwrap();
    assert_eq!(
        sarif["runs"][0]["results"][0]["locations"],
        json!([{"physicalLocation": {"artifactLocation": {"uri": "."}, "region": {"startLine": 1}}}])
    );
}

/// The side that a person reads, and the side that a program writes to.
fn terminal() -> (File, File) {
    let controller = pty::openpt(pty::OpenptFlags::RDWR | pty::OpenptFlags::NOCTTY).unwrap();
    pty::grantpt(&controller).and_then(|()| pty::unlockpt(&controller)).unwrap();
    let name = pty::ptsname(&controller, []).unwrap();
    (controller.into(), File::options().write(true).open(name.to_str().unwrap()).unwrap())
}

#[test]
fn a_long_run_shows_its_progress_on_a_terminal() {
    let (folder, (controller, terminal)) = (Folder::with(&[("kustomization.yaml", "resources: []")]), terminal());
    folder.fake("kustomize", "until [ -e seen ]; do sleep 0.05; done");
    let child = folder.command(&["check", "."]).env("TERM", "xterm").stderr(terminal).stdout(Stdio::piped()).spawn();
    let mut shown = BufReader::new(controller).split(b';').map_while(Result::ok);
    assert!(shown.any(|part| part.ends_with(b"rendering 1 of 1")));
    folder.write("seen", "");
    assert!(child.unwrap().wait_with_output().unwrap().status.success());
}

#[test]
fn colour_follows_the_terminal_and_no_color() {
    let on_terminal = |no_color: &str| {
        let (mut controller, terminal) = terminal();
        let mut command = Command::new(BINARY);
        let mut child = command
            .arg("check")
            .arg(repository(DENIED))
            .env_clear()
            .envs([("TERM", "xterm"), ("NO_COLOR", no_color)])
            .stdout(terminal)
            .spawn()
            .unwrap();
        let mut first = [0];
        controller.read_exact(&mut first).unwrap();
        child.kill().and_then(|()| child.wait()).unwrap();
        first[0]
    };
    assert_eq!([on_terminal(""), on_terminal("1")], [0x1b, b'e']);
}

#[test]
fn a_closed_pipe_is_no_panic_and_keeps_the_verdict() {
    for (arguments, code) in [
        (&["check", DENIED][..], 1),
        (&["check", DENIED, "--format=sarif"], 1),
        (&["rules"], 0),
        (&["completions", "zsh"], 0),
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = Command::new(BINARY)
            .current_dir(repository(""))
            .args(arguments)
            .stdout(writer)
            .stderr(Stdio::piped())
            .output()
            .unwrap();
        assert_eq!((output.status.code(), output.stderr), (Some(code), Vec::new()));
    }
}

#[test]
fn mutate_leaves_out_denied_objects_and_without_a_crd_the_hash() {
    let ran = admitd(&["mutate", "-n", "shop", "examples/app.yaml", "examples/spd.yaml", DENIED], "");
    let [app, deployment, spd] = &from_yaml(&ran.stdout)[..] else { panic!("{ran:?}") };
    assert_eq!(
        (&app["metadata"], text(&app["spec"]["qosClass"])),
        (&json!({"name": "shop", "namespace": "shop"}), "BestEffort")
    );
    assert_eq!(
        (deployment, text(&spd["spec"]["targetRef"]["apiVersion"])),
        (&from_yaml(include_str!("../examples/spd.yaml"))[0], "apps/v1")
    );
    assert!(
        ran.code == Some(1)
            && ran.stderr.contains("[codeco-service-name]")
            && ran.stderr.matches("is left out").count() == 2,
        "{ran:?}"
    );
}

#[test]
fn rules_are_listed_and_explained() {
    assert_eq!(admitd(&["rules"], "").ok().lines().count(), admitd::kinds::rules().len());
    assert!(admitd(&["rules", "spd-undecodable"], "").ok().contains("freezes every Katalyst informer"));
    assert!(admitd(&["rules", "spd-undecodeable"], "").failed().contains(r#"did you mean "spd-undecodable"?"#));
    assert!(admitd(&["completions", "bash"], "").ok().contains("--all-namespaces"));
}
