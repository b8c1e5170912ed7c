//! How often each rule is broken.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use super::Report;
use crate::findings::Level;

#[derive(serde::Serialize)]
pub struct Row {
    rule: &'static str,
    level: Level,
    findings: usize,
    objects: usize,
    namespaces: usize,
}

/// Denials first, and then the most frequent.
pub fn count(report: &Report<'_>) -> Vec<Row> {
    let mut found: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (outcome, diagnostic) in report.diagnostics() {
        let subject = outcome.subject.as_ref().map(|subject| (&subject.namespace, subject.kind, &subject.name));
        found.entry((diagnostic.finding.level, diagnostic.finding.rule.id)).or_default().push(subject);
    }
    let mut rows = Vec::from_iter(found.into_iter().map(|((level, rule), subjects)| {
        let objects = BTreeSet::from_iter(subjects.iter().flatten());
        let namespaces =
            BTreeSet::from_iter(objects.iter().map(|(namespace, ..)| namespace).filter(|name| !name.is_empty()));
        Row { rule, level, findings: subjects.len(), objects: objects.len(), namespaces: namespaces.len() }
    }));
    rows.sort_by_key(|row| (row.level, std::cmp::Reverse(row.findings)));
    rows
}

pub fn write(report: &Report<'_>, out: &mut impl Write) -> io::Result<()> {
    let rows = count(report);
    let Some(width) = rows.iter().map(|row| row.rule.len()).max() else { return Ok(()) };
    writeln!(out, "{:width$}  LEVEL  FINDINGS  OBJECTS  NAMESPACES", "RULE")?;
    for Row { rule, level, findings, objects, namespaces } in rows {
        writeln!(out, "{rule:width$}  {:5}  {findings:8}  {objects:7}  {namespaces:10}", level.name())?;
    }
    writeln!(out)
}
