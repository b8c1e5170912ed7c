//! SARIF 2.1.0, for code scanning.

use std::io::{self, Write};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{Report, sentence, severity, write_array};
use crate::kinds;
use crate::offline::fix::Correction;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'_').remove(b'.');

fn artifact(file: &str) -> Value {
    let scheme = if file.starts_with('/') { "file://" } else { "" };
    json!({"uri": format!("{scheme}{}", utf8_percent_encode(file, ESCAPED))})
}

fn fix(Correction { source, edits }: &Correction, remedy: &str) -> Value {
    let replacements = Value::from_iter(edits.iter().map(|edit| {
        let [start, end] = [edit.start, edit.end].map(|offset| source.position(offset));
        let region = json!({"startLine": start.line, "startColumn": start.column, "endColumn": end.column});
        json!({"deletedRegion": region, "insertedContent": {"text": edit.text}})
    }));
    let change = json!({"artifactLocation": artifact(&source.name), "replacements": replacements});
    json!({"description": {"text": remedy}, "artifactChanges": [change]})
}

pub fn write(report: &Report<'_>, out: &mut impl Write) -> io::Result<()> {
    let rules = kinds::rules().into_iter().map(|rule| {
        json!({"id": rule.id, "shortDescription": {"text": rule.summary}, "fullDescription": {"text": rule.why}, "help": {"text": rule.remedy}})
    });
    let tool =
        json!({"driver": {"name": "admitd", "version": env!("CARGO_PKG_VERSION"), "rules": Vec::from_iter(rules)}});
    let results = report.diagnostics().map(|(outcome, diagnostic)| {
        // GitHub refuses a whole upload in which one result has no file.
        let of_subject = || outcome.subject.as_ref().map(|subject| subject.to_string().replace(' ', "/"));
        let file = diagnostic.file.as_deref().map(String::from).or_else(of_subject).unwrap_or(".".into());
        let mut place = json!({"physicalLocation": {"artifactLocation": artifact(&file), "region": {"startLine": 1}}});
        if let Some(at) = &diagnostic.location {
            place["physicalLocation"]["region"] = json!({"startLine": at.start.line, "startColumn": at.start.column, "endColumn": at.end_column});
        }
        if let Some(subject) = &outcome.subject {
            place["logicalLocations"] = json!([{"fullyQualifiedName": subject.to_string(), "kind": "resource"}]);
        }
        let fixes = Vec::from_iter(diagnostic.correction.iter().map(|correction| fix(correction, &diagnostic.finding.remedy)));
        json!({"ruleId": diagnostic.finding.rule.id, "level": severity(diagnostic), "message": {"text": sentence(outcome, diagnostic)}, "locations": [place], "fixes": fixes})
    });
    let schema = "https://json.schemastore.org/sarif-2.1.0.json";
    write!(
        out,
        r#"{{"$schema":"{schema}","version":"2.1.0","runs":[{{"tool":{tool},"columnKind":"unicodeCodePoints","results":"#
    )?;
    write_array(out, results)?;
    writeln!(out, "}}]}}")
}
