//! Findings for programs.

use std::io::{self, Write};

use serde_json::{Value, json};

use super::{Report, by_rule, write_array};
use crate::findings::Level;
use crate::kinds::Health;
use crate::offline::{Outcome, Subject};

fn object(subject: &Subject) -> Value {
    json!({"kind": subject.kind, "namespace": subject.namespace, "name": subject.name})
}

pub fn write(report: &Report<'_>, out: &mut impl Write) -> io::Result<()> {
    let findings = report.diagnostics().map(|(outcome, diagnostic)| {
        let (finding, start) = (&diagnostic.finding, diagnostic.location.as_ref().map(|location| location.start));
        json!({
            "rule": finding.rule.id,
            "level": finding.level.name(),
            "field": finding.path.to_string(),
            "message": finding.statement(),
            "remedy": finding.remedy,
            "fixable": diagnostic.correction.is_some(),
            "file": diagnostic.file.as_deref(),
            "renderedFrom": outcome.build.as_deref(),
            "line": start.map(|start| start.line),
            "column": start.map(|start| start.column),
            "object": outcome.subject.as_ref().map(object),
        })
    });
    let objects = report.outcomes.iter().filter_map(|outcome: &Outcome| {
        let mut entry = object(outcome.subject.as_ref()?);
        entry["file"] = outcome.file.as_deref().into();
        entry["admitted"] = (outcome.count(Level::Deny) == 0).into();
        entry["health"] = outcome.health.as_ref().map(Health::name).into();
        Some(entry)
    });
    out.write_all(br#"{"findings":"#)?;
    write_array(out, findings)?;
    out.write_all(b",\n\"objects\":")?;
    write_array(out, objects)?;
    let summary = json!({"objects": report.object_count(), "errors": report.count(Level::Deny), "warnings": report.count(Level::Warn), "rules": by_rule::count(report)});
    writeln!(out, ",\n\"summary\":{summary}}}")
}
