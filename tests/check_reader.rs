//! The manifest reader against kubectl's own.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use admitd::config::Config;
use admitd::offline::Crds;
use admitd::offline::batch::Batch;
use admitd::offline::check::Checker;
use admitd::offline::report::{Format, Layout, Report};
use admitd::offline::source::Source;
use fastrand::Rng;

use crate::support::folder::*;
use crate::support::*;

const HEAD: &str = "apiVersion: example.com/v1\nkind: Sample\nmetadata:\n  name: NAME\n";

/// What people type in a value's place, rightly and wrongly.
const VALUES: &[&str] = &[
    "a",
    "a b",
    "0644",
    "1e3",
    "1_0",
    ".5",
    "._1",
    "+1",
    "0x1F",
    "1:30",
    "yes",
    "n",
    "~",
    "",
    "2024-03-01",
    "-",
    "--x",
    ":80",
    "a:b",
    "a: b",
    "a#b",
    "a #b",
    "a?b",
    "?a",
    "http://a/b?c=d",
    "*",
    "@a",
    "`a`",
    "%a",
    "$(A)",
    "a,b",
    "=",
    "é😀",
    "a\u{a0}b",
    "'a''b'",
    r"'a\'",
    r#""a\'b""#,
    r#""a\\'""#,
    r#""a\/b""#,
    r#""\d""#,
    r#""\x41\u00e9\t\ ""#,
    r#"a\'b"#,
    "\"a\"#c",
    "\"a\nb\"",
    "'a\n\n  b'",
    "\"a",
    "!!str 1",
    "!!int '7'",
    "!!int a",
    "!!float 1",
    "!!binary aGk=",
    "!!binary a",
    "!Ref a",
    "&x 1",
    "*x",
    "{{ a }}",
    "${A}",
    "[]",
    "{}",
    "[a, b,]",
    "[a,, b]",
    "{a}",
    "{a:1}",
    "{\"a\":1}",
    "[a: 1]",
    "[a,\nb\n]",
    "|\n      a\n       b",
    ">-\n      a\n\n      b",
    "|+\n      a\n",
    "|2\n       a",
    "| # c\n      a\\'",
    "|\n      \ta",
    "a\n      b",
];
/// What editors and slips add between two characters.
const STRAYS: &[&str] = &[
    "\t",
    " ",
    "\n",
    "\r\n",
    "\n\t\n",
    "\n# c\n",
    " # c",
    "\n---\n",
    "\n--- # c\n",
    "\n...\n",
    "\n----\n",
    "\u{a0}",
    "-",
    ":",
    "\"",
    ",",
];

fn document(rng: &mut Rng) -> String {
    let mut body = String::from("data:\n");
    for key in ["a", "b", "on"].into_iter().take(rng.usize(1..=3)) {
        let [one, two] = [(); 2].map(|()| *rng.choice(VALUES).unwrap());
        body += &match rng.usize(..7) {
            0 => format!("  {key}: [{one}, {two}]\n"),
            1 => format!("  {key}: {{k: {one}}}\n"),
            2 => format!("  {key}:\n  - {one}\n  - k: {two}\n"),
            3 => format!("  {key}: &{key} {{k: 1}}\n  {key}2:\n    <<: *{key}\n    k: {one}\n"),
            _ => format!("  {key}: {one}\n"),
        };
    }
    if rng.bool() {
        body.insert_str(body.floor_char_boundary(rng.usize(5..=body.len())), rng.choice(STRAYS).unwrap());
    }
    let text = format!("{}{HEAD}{body}", rng.choice(["", "", "---\n", "# c\n---\n", "\u{feff}"]).unwrap());
    if rng.bool() { text.trim_end_matches('\n').into() } else { text }
}

fn document_count() -> usize {
    std::env::var("ADMITD_DOCUMENTS").map_or(3_000, |count| count.parse().unwrap())
}

fn has_comma_in_tag(text: &str) -> bool {
    text.split_whitespace().any(|word| word.split_once('!').is_some_and(|(_, tag)| tag.contains(',')))
}

/// Each file's `data`, or `None` where some of the file is refused.
fn read_by_kubectl(files: &BTreeMap<String, String>) -> BTreeMap<&str, Option<Value>> {
    let folder = Folder::with(&[]);
    files.iter().for_each(|(name, text)| folder.write(&format!("{name}.yaml"), text));
    let mut kubectl = Command::new(xtask::tools::control_plane("kubectl"));
    kubectl
        .args(["label", "--local", "--kubeconfig=/dev/null", "-o=json", "a=b", "-f", "."])
        .current_dir(folder.path(""));
    let ran = Ran::new(&mut kubectl, "");
    let objects = serde_json::Deserializer::from_str(&ran.stdout).into_iter::<Value>().map(Result::unwrap);
    let data = BTreeMap::from_iter(
        objects.map(|object| (text(&object["metadata"]["name"]).to_owned(), object["data"].clone())),
    );
    let words = BTreeSet::from_iter(ran.stderr.split([' ', '"', ':']));
    let is_refused = |name: &str| words.contains(format!("{name}.yaml").as_str());
    files.keys().map(|name| (name.as_str(), data.get(name).filter(|_| !is_refused(name)).cloned())).collect()
}

fn read_by_admitd(text: &str) -> Option<Value> {
    let parse = |section| admitd::yaml::parse(text, section, None).ok().map(|document| document.value);
    let mut documents = admitd::yaml::split(text).iter().map(parse).collect::<Option<Vec<_>>>()?;
    documents.retain(|document| !document.is_null());
    // kubectl also refuses what is no object, which admitd lets pass.
    (documents.len() == 1).then(|| documents[0]["data"].clone())
}

#[test]
fn generated_documents_read_as_they_do_in_kubectl() {
    let count = document_count();
    let mut rng = Rng::with_seed(14);
    // No tag has a comma but by this generator's doing, and there the two do differ.
    let mut document = || std::iter::repeat_with(|| document(&mut rng)).find(|text| !has_comma_in_tag(text)).unwrap();
    let names = (0..count).map(|number| format!("case-{number}"));
    let files = BTreeMap::from_iter(names.map(|name| (name.clone(), document().replace("NAME", &name))));
    let theirs = read_by_kubectl(&files);
    let differences = Vec::from_iter(files.iter().filter_map(|(name, text)| {
        let (ours, theirs) = (read_by_admitd(text.trim_start_matches('\u{feff}')), &theirs[name.as_str()]);
        (ours != *theirs).then(|| format!("{:?}: {ours:?}, not {theirs:?}", &text[text.find("\ndata").unwrap()..]))
    }));
    assert!(differences.is_empty(), "{} differ:\n{}", differences.len(), differences.join("\n"));
    let refused = theirs.values().filter(|data| data.is_none()).count();
    assert!((count / 4..count * 3 / 4).contains(&refused), "{refused} are refused");
}

#[test]
fn each_sample_file_gets_the_verdict_that_its_first_line_gives() {
    let files = Vec::from_iter(std::fs::read_dir(repository("tests/fixtures/check/files")).unwrap());
    assert_eq!(files.len(), 15);
    for path in files.into_iter().map(|entry| entry.unwrap().path()) {
        let right = std::fs::read_to_string(&path).unwrap().lines().next().unwrap().to_owned();
        let ran = admitd(&["check", "--format=json", path.to_str().unwrap(), "examples/app.yaml"], "");
        let found = findings(&ran);
        let (code, rules) = match &right["# Right: ".len()..][..6] {
            "exit 0" | "passes" => (0, &[][..]),
            "exit 1" => (1, &["unknown-field"][..]),
            "exit 2" => (2, &["unreadable"][..]),
            _ => (0, &["unknown-kind"][..]),
        };
        assert_eq!(
            (ran.code, Vec::from_iter(found.iter().map(|found| text(&found["rule"])))),
            (Some(code), rules.to_vec()),
            "{path:?}"
        );
        if right.contains("no-break") {
            assert!(found[0]["line"] == 2 && text(&found[0]["message"]).contains("no-break space"), "{found:?}");
        }
    }
}

#[test]
fn what_kubectl_drops_after_a_document_gets_a_warning() {
    let hidden = format!("{}...\n{}", HEAD.replace("NAME", "a"), app_with("tty: true"));
    let ran = admitd(&["check", "--format=json", "-"], hidden);
    assert_eq!(summary(&ran), expect(0, &["unknown-field <stdin>:1", "nothing-to-check"]));
}

#[test]
fn a_mangled_manifest_is_reported_on_and_stays_readable_when_fixed() {
    let (config, progress, mut rng) = (&Config::default(), &indicatif::ProgressBar::hidden(), Rng::with_seed(15));
    let crds = &Crds::load([], config).0;
    let checker = Checker::new(config, crds, progress);
    let original = app_with(
        "imagePullPolicy: always\n        ports: [{containerPort: '80'}]\n        env:\n        - {name: é, value: 1}\n        Tty: true",
    );
    let mut fixes = 0;
    for _ in 0..document_count() {
        let mut text = original.clone();
        for _ in 0..rng.usize(1..4) {
            let words = *rng
                .choice(&[
                    STRAYS,
                    VALUES,
                    &["\r", "\u{85}", "\u{feff}", "\u{1}", "? ", "&a ", "*a", "!", "%", "\\", "<<: "],
                ])
                .unwrap();
            text.insert_str(text.floor_char_boundary(rng.usize(..=text.len())), rng.choice(words).unwrap());
        }
        let mut source = Source::new("input", text.clone());
        source.path = Some("input".into());
        let outcomes = checker.run(&Batch::of([source]), &[]);
        Report { outcomes: &outcomes, is_strict: false, layout: Layout::Findings }
            .write(Format::Text, false, &mut std::io::sink())
            .unwrap();
        let is_readable =
            |text: &str| admitd::yaml::split(text).iter().all(|part| admitd::yaml::parse(text, part, None).is_ok());
        for correction in outcomes.iter().flat_map(|outcome| &outcome.diagnostics).flat_map(|found| &found.correction) {
            let mut fixed = text.clone();
            correction.edits.iter().rev().for_each(|edit| fixed.replace_range(edit.start..edit.end, &edit.text));
            // With a tab, --fix itself may have to refuse.
            assert!(
                fixed != text && (is_readable(&fixed) || !is_readable(&text) || text.contains('\t')),
                "{text:?} became {fixed:?}"
            );
            fixes += 1;
        }
    }
    assert!(fixes > document_count() / 4, "{fixes}");
}
