//! `check` and `mutate` read what kubectl reads, and refuse the rest with its place.

use crate::support::folder::{Folder, expect};
use crate::support::*;

const APP: &str = include_str!("../examples/app.yaml");
const DENIED: &str = include_str!("../examples/denied/app.yaml");

/// The exit code, and each finding as `rule line:column`.
fn check(flags: &[&str], input: impl AsRef<[u8]>) -> (i32, Vec<String>) {
    let ran = admitd(&[&["check", "--format=json", "-"], flags].concat(), input);
    (
        ran.code.unwrap(),
        findings(&ran)
            .iter()
            .map(|finding| format!("{} {}:{}", text(&finding["rule"]), finding["line"], finding["column"]))
            .collect(),
    )
}

#[test]
fn encodings_and_line_endings_change_nothing() {
    let expected =
        expect(1, &["codeco-service-name 7:7", "codeco-unknown-volume 15:18", "codeco-request-over-limit 17:26"]);
    let windows = format!("\u{feff}{}", DENIED.replace('\n', "\r\n"));
    let utf16 = |bytes: fn(u16) -> [u8; 2]| Vec::from_iter(windows.encode_utf16().flat_map(bytes));
    for input in [
        DENIED.into(),
        DENIED.trim_end().into(),
        DENIED.replace('\n', "  # checked\n").into(),
        windows.clone().into_bytes(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ] {
        assert_eq!(check(&[], input), expected);
    }
}

#[test]
fn streams_lists_and_empty_documents_give_the_same_objects() {
    let (one, two) = (
        app("default", "one", 1),
        with(app("default", "two", 1), "/metadata/annotations", json!({"a/b": "😀\t<", "long": "x".repeat(2_000)})),
    );
    let yaml = |object: &Value| admitd::yaml::write(object);
    let inputs = [
        format!("---\n# Source: empty.yaml\n---\n{}\n--- # next\n\n---\n{}...\n---\n", yaml(&one), yaml(&two)),
        format!("\u{feff}{}---\n{two}", yaml(&one)),
        format!("{one}{two}"),
        format!(
            "{one:#}\n{}\n",
            format!("{two:#}").replace("  ", "\t").replace('😀', r"\ud83d\ude00").replace("a/b", r"a\/b")
        ),
        yaml(
            &json!({"apiVersion": "v1", "kind": "List", "items": [one, {"apiVersion": "v1", "kind": "List", "items": [two]}]}),
        ),
    ];
    let printed = inputs.map(|input| admitd(&["mutate", "-"], input).ok());
    assert_eq!(from_yaml(&printed[0]).len(), 2);
    assert!(printed.iter().all(|other| *other == printed[0]), "{printed:#?}");
}

#[test]
fn a_json_list_may_hold_characters_that_yaml_forbids() {
    let object = with(app("default", "shop", 1), "/metadata/annotations/note", "a\u{7f}\u{9f}".into());
    let printed = admitd(&["mutate", "-"], json!({"kind": "List", "items": [object]}).to_string()).ok();
    assert_eq!(from_yaml(&printed)[0]["metadata"], object["metadata"]);
}

#[test]
fn kubectl_reads_a_printed_key_of_dashes_and_a_text_that_starts_with_a_tab() {
    let (cluster, namespace) = shared();
    let object = with(deployment(&namespace, "web"), "/---x", "\tmake\n\tmake install\n".into());
    let printed = admitd(&["mutate", "-"], object.to_string()).ok();
    let read = cluster.kubectl(&["create", "--dry-run=client", "--validate=false", "-o=json", "-f", "-"], printed).ok();
    assert_eq!(serde_json::from_str::<Value>(&read).unwrap(), object);
}

#[test]
fn yaml_means_what_it_means_to_kubectl() {
    let (cluster, namespace) = shared();
    let manifest = "apiVersion: workload.katalyst.kubewharf.io/v1alpha1\nkind: ServiceProfileDescriptor\nmetadata: {name: web}\nspec:\n  \
        targetRef: {kind: Deployment, name: web}\n  extendedIndicator:\n  - name: Custom\n    indicators:\n      \
        base: &base {a: 1, b: 2}\n      merged: {a: 0, <<: [*base, {b: 9, c: 3}], c: 4}\n      flags: [yes, No, on, OFF, y, n, 'yes', yEs, ~, !!str 1, !!int '7']\n      \
        numbers: [0644, 0o17, 0x1F, 0b11, 089, 1_000, 1e3, 50.0, .5, +1, -0, 1.2.3, 1:30, 2024-03-01, 9223372036854775808, 1e-7]\n      \
        on: key\n      7: key\n      text: ['1e3', '0644', 'n', '', ' x', 'a: b', '1_000', '0o17', '2024-03-01', \"a\\u2028b\\x85\\x7f\", \"end\\n\\n\", '=', '<<', '1:30']\n      \
        folded: >-\n        a\n        b\n      last: |\n        no newline";
    let crds = list_file(&[crd("spd")]);
    let printed = admitd(&["mutate", "-", "--crd", crds.path().to_str().unwrap()], manifest).ok();
    let stored = |manifest: &str| {
        serde_json::from_str::<Value>(
            &cluster
                .kubectl(
                    &["create", "-n", &namespace, "--dry-run=server", "--validate=false", "-o=json", "-f", "-"],
                    manifest,
                )
                .ok(),
        )
        .unwrap()
    };
    let (from_source, from_printed) = (stored(manifest), stored(&printed));
    assert_eq!(from_printed["spec"], from_source["spec"]);
    assert!(printed.contains(annotation(&from_source, SPD_HASH)), "{printed}");
}

#[test]
fn an_unknown_field_is_an_error_against_the_clusters_crd_or_as_a_slip() {
    let adding = |field: &str| APP.replace("  appName: shop\n", &format!("  appName: shop\n  {field}: Gold\n"));
    let (crds, unknown, misspelt) = (list_file(&crds()), adding("tier"), adding("qosclass"));
    let given = ["--crd", crds.path().to_str().unwrap()];
    let cases = [(&[][..], 0), (&["--strict"], 1), (&given, 1), (&[&given[..], &["--validate=warn"]].concat(), 0)];
    for (flags, code) in cases {
        assert_eq!(check(flags, &unknown), expect(code, &["unknown-field 7:3"]));
    }
    assert_eq!([&[][..], &["--validate=warn"]].map(|flags| check(flags, &misspelt).0), [1, 0]);
    assert!(admitd(&["check", "-"], &misspelt).stdout.contains(r#"did you mean "qosClass"?"#));
    assert_eq!(
        check(&[], APP.replace("  appName: shop\n", "  appName: old\n  appName: shop\n")),
        expect(0, &["unknown-field 7:3"])
    );
    assert_eq!(check(&[], APP.replace("name: shop", "name: Shop")), expect(1, &["schema 4:3"]));

    let with_cel = list_file(&[with(
        crd("codeco"),
        "/spec/versions/0/schema/openAPIV3Schema/x-kubernetes-validations",
        json!([{"rule": "true"}]),
    )]);
    assert_eq!(check(&["--crd", with_cel.path().to_str().unwrap()], APP), expect(0, &["unchecked null:null"]));
    assert_eq!(check(&["--crd", "examples/app.yaml"], APP), expect(2, &["unreadable null:null"]));
}

#[test]
fn other_kinds_are_silent_but_near_misses_and_emptiness_are_not() {
    let others = format!(
        "{}\n---\nreplicas: 2\n---\napiVersion: chat.example.com/v1\nkind: Intent\nmetadata: {{name: greet}}\n---\n",
        deployment("default", "web")
    );
    assert_eq!(check(&[], others.clone() + APP), expect(0, &[]));
    assert_eq!(check(&[], others), expect(0, &["nothing-to-check null:null"]));
    for (right, wrong, line) in [
        ("CodecoApp", "CodecoAPP", 2),
        ("CodecoApp", "CodecoApps", 2),
        ("he-codeco", "hecodeco", 1),
        ("v1alpha1", "v1", 1),
    ] {
        assert_eq!(
            check(&[], format!("{}---\n{APP}", APP.replace(right, wrong))),
            expect(0, &[&format!("unknown-kind {line}:1")])
        );
    }
    assert_eq!(check(&[], APP.replace("kind:", "Kind:")), expect(2, &["unreadable 1:1"]));
    for output_of_a_failed_command in ["", "Error: chart not found\n"] {
        assert_eq!(check(&[], output_of_a_failed_command), expect(2, &["unreadable null:null"]));
    }

    let sibling = APP.replace("CodecoApp", "Placement") + "---\n" + APP;
    let its_crd = list_file(&[with(crd("codeco"), "/spec/names/kind", "Placement".into())]);
    assert_eq!(check(&[], &sibling), expect(0, &["unknown-kind 2:1"]));
    assert_eq!(check(&["--crd", its_crd.path().to_str().unwrap()], &sibling), expect(0, &[]));
}

#[test]
fn rules_that_span_objects_see_the_whole_input_in_order() {
    let lines = |objects: &[Value]| objects.iter().map(|object| format!("{object}\n")).collect::<String>();
    let rules = |flags: &[&str], objects: &[Value]| {
        Vec::from_iter(
            check(flags, lines(objects))
                .1
                .iter()
                .filter(|finding| !finding.starts_with("spd-name"))
                .map(|finding| finding.split(':').next().unwrap().to_owned()),
        )
    };
    let (a, b) = (spd("default", "a", "web"), spd("default", "b", "web"));
    assert_eq!(rules(&[], &[a.clone(), a.clone(), b.clone()]), ["spd-duplicate-target 3"]);
    assert_eq!(rules(&[], &[a.clone(), spd("default", "a", "api"), b.clone()]), [""; 0]);
    let unplaced = [a, with(b, "/metadata/namespace", json!(null))];
    assert_eq!((rules(&[], &unplaced).len(), rules(&["-n", "other"], &unplaced).len()), (1, 0));
    let generated = with(spd("default", "", "web"), "/metadata", json!({"generateName": "web-"}));
    assert_eq!(rules(&[], &[generated.clone(), generated]), ["spd-duplicate-target 2"]);
    assert_eq!(
        admitd(
            &[
                "check",
                "examples/spd.yaml",
                "examples/spd.yaml",
                "examples/app.yaml",
                "examples/intent.yaml",
                "--strict"
            ],
            ""
        )
        .code,
        Some(0)
    );

    // Offline, an object that is not in the input may still be in the cluster.
    let only_live = ["spd-target-missing", "intent-target-missing", "intent-profile-unusable", "codeco-send-interval"];
    for fixture in fixtures::all() {
        let ran = admitd(
            &["check", "--format=json", "-"],
            lines(&[fixtures::surroundings("shop"), vec![fixture.object("shop")]].concat()),
        );
        let found = Vec::from_iter(
            findings(&ran)
                .iter()
                .filter(|finding| finding["object"]["name"] != "holder")
                .map(|finding| [text(&finding["rule"]), text(&finding["field"])].join(" ")),
        );
        assert_eq!(
            found,
            Vec::from_iter(
                (!only_live.contains(&fixture.rule.as_str())).then(|| format!("{} {}", fixture.rule, fixture.field))
            )
        );
    }
}

#[test]
fn a_broken_file_is_placed_and_the_others_are_still_checked() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir_all(folder.path().join("nested/.git")).unwrap();
    let files = [
        ("a.yaml", format!("key: [unclosed\nnext: 1\n---\n{DENIED}")),
        ("nested/b.YML", DENIED.into()),
        ("notes.txt", "[".into()),
        ("nested/.git/c.yaml", "[".into()),
    ];
    files.iter().for_each(|(name, content)| std::fs::write(folder.path().join(name), content).unwrap());
    let ran = admitd(&["check", "--format=json", folder.path().to_str().unwrap(), "absent.yaml"], "");
    let found = findings(&ran);
    let unreadable = Vec::from_iter(
        found
            .iter()
            .filter(|finding| finding["rule"] == "unreadable")
            .map(|finding| (text(&finding["file"]).rsplit('/').next().unwrap(), finding["line"].as_u64())),
    );
    assert_eq!((ran.code, found.len(), unreadable), (Some(2), 8, vec![("absent.yaml", None), ("a.yaml", Some(2))]));
}

#[test]
fn bombs_deep_nesting_and_oversized_input_are_refused_with_the_limit() {
    let bomb: String = (1..40).map(|level| format!("a{level}: &a{level} [*a{0}, *a{0}, *a{0}]\n", level - 1)).collect();
    let tower: String = (1..200).map(|level| format!("a{level}: &a{level} [*a{}]\n", level - 1)).collect();
    let cases = [
        (format!("a0: &a0 x\n{bomb}"), "aliases expand past the limit of 64 MiB"),
        (format!("a0: &a0 x\n{tower}"), "limit of 100 levels"),
        ("[".repeat(1 << 20), "limit of 100 levels"),
        ("- ".repeat(1 << 20), "limit of 100 levels"),
        (format!("{}1{}", r#"{"a":"#.repeat(100_000), "}".repeat(100_000)), "limit of 100 levels"),
        ("#".repeat((64 << 20) + 1), "limit of 64 MiB"),
    ];
    for (input, limit) in cases {
        let ran = admitd(&["check", "-"], input);
        assert!(ran.code == Some(2) && ran.stdout.contains(limit), "{ran:?}");
    }
}

#[test]
fn aliases_and_json_lists_take_bounded_memory() {
    let aliases: String =
        (1..7).map(|level| format!("  a{level}: &a{level} [{}]\n", format!("*a{},", level - 1).repeat(6))).collect();
    let bomb = format!("---\napiVersion: apps/v1\nkind: Deployment\nspec:\n  a0: &a0 {}\n{aliases}", "x".repeat(1_000));
    let apps = Vec::from_iter((0..10_000).map(|number| app("default", &format!("app-{number}"), 2)));
    let list = json!({"apiVersion": "v1", "kind": "List", "items": apps}).to_string();
    let folder = Folder::with(&[
        ("aliases.yaml", &bomb.repeat(20)),
        ("list.json", &list.replace("app-1\"", "app-1\",\"uid\":\"\u{9f}\"")),
    ]);
    for (file, code) in [("aliases.yaml", 2), ("list.json", 0)] {
        let mut command = folder.command(&["check", file]);
        let mut child = command.env("RAYON_NUM_THREADS", "2").stdout(std::process::Stdio::null()).spawn().unwrap();
        let peak = std::iter::from_fn(|| xtask::process::memory_of(child.id(), "VmHWM")).fold(0.0, f64::max);
        assert!(child.wait().unwrap().code() == Some(code) && (1.0..100.0).contains(&peak), "{file}: {peak} MiB");
    }
}

#[test]
fn a_comma_right_after_a_tag_is_an_error_and_no_crash() {
    let ran = admitd(&["check", "--format=json", "-", "examples/app.yaml"], "kind: List\nitems: [!!str, a]\n");
    let found = findings(&ran);
    assert_eq!((ran.code, ran.stderr.as_str(), found.len()), (Some(2), "", 1));
    assert!(found[0]["rule"] == "unreadable" && text(&found[0]["message"]).contains("comma right after a tag"));
}

#[test]
fn a_stale_hash_takes_only_the_room_of_the_right_one() {
    let with_annotations = |room: usize| {
        let filler = "x".repeat((256 << 10) - "full".len() - APP_HASH.len() - room);
        with(app("default", "shop", 1), "/metadata/annotations", json!({"full": filler, APP_HASH: "0".repeat(64)}))
    };
    let rules = |room| {
        Vec::from_iter(
            findings(&admitd(&["check", "--format=json", "-"], with_annotations(room).to_string()))
                .into_iter()
                .map(|found| json!([found["rule"], found["field"]])),
        )
    };
    assert_eq!([12, 11].map(rules), [vec![], vec![json!(["schema", "metadata.annotations"])]]);
}

#[test]
fn a_long_list_keeps_its_order_and_its_lines() {
    let item = |index: usize| {
        let (name, workload) = match index {
            69 | 139 => ("Capital".into(), format!("web-{index}")),
            199 => ("again".into(), "web-3".into()),
            _ => (format!("web-{index}"), format!("web-{index}")),
        };
        format!("- {}\n", spd("default", &name, &workload))
    };
    let list = format!("apiVersion: v1\nkind: List\nitems:\n{}", String::from_iter((0..200).map(item)));
    let found = findings(&admitd(&["check", "--format=json", "-"], list));
    let places = Value::from_iter(found.iter().map(|found| json!([found["rule"], found["line"]])));
    assert_eq!(places, json!([["schema", 73], ["schema", 143], ["spd-name", 203], ["spd-duplicate-target", 203]]));
}
