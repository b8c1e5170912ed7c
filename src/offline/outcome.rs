//! What the offline commands found, in the form that every output format reads.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use crate::findings::{Finding, Findings, Level, Text, general};
use crate::json::Path;
use crate::kinds::{Health, ObjectName};
use crate::text;
use crate::yaml::{Lines, Position};

/// Bytes of a long line that are shown on either side of a field's start.
const EXCERPT_REACH: usize = 120;

pub struct Subject {
    pub kind: &'static str,
    /// Both fit to be printed.
    pub namespace: String,
    pub name: String,
}

impl Subject {
    pub fn new(kind: &'static str, name: &ObjectName) -> Self {
        let [namespace, name] = [&name.namespace, &name.name].map(|part| text::plain(&text::shortened(part, 253)));
        Self { kind, namespace, name }
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { kind, namespace, name } = self;
        write!(out, "{kind} {namespace}{}{name}", if namespace.is_empty() { "" } else { "/" })
    }
}

pub struct Location {
    pub start: Position,
    pub end_column: usize,
    /// The source line or, of a long one, the part around the field.
    pub excerpt: String,
    /// The field's bytes in the excerpt.
    pub highlight: Range<usize>,
}

impl Location {
    pub fn new(source: &str, lines: &Lines<'_>, span: Range<usize>) -> Self {
        let start = lines.position(span.start);
        let line = lines.range(start.line);
        let from = source.floor_char_boundary(span.start.min(line.end));
        let [left, right] = [from.saturating_sub(EXCERPT_REACH).max(line.start), (from + EXCERPT_REACH).min(line.end)]
            .map(|at| source.floor_char_boundary(at));
        let to = source.floor_char_boundary(span.end.clamp(from, right));
        // One character for one, so that columns stay right.
        let shown =
            |part: &str| part.replace(|character| character != '\t' && text::is_disruptive(character), "\u{fffd}");
        let [before, field, after] = [&source[left..from], &source[from..to], &source[to..right]].map(shown);
        Self {
            start,
            end_column: start.column + field.chars().count().max(1),
            highlight: before.len()..before.len() + field.len(),
            excerpt: before + &field + &after,
        }
    }
}

pub struct Diagnostic {
    pub finding: Finding,
    pub location: Option<Location>,
}

impl Diagnostic {
    /// The field and what is wrong with it.
    pub fn headline(&self) -> String {
        let finding = &self.finding;
        if finding.path.0.is_empty() {
            finding.statement()
        } else {
            format!("{}: {}", finding.path, finding.statement())
        }
    }
}

/// The result for one object, or for input that holds none.
#[derive(Default)]
pub struct Outcome {
    pub file: Option<Arc<str>>,
    pub subject: Option<Subject>,
    pub diagnostics: Vec<Diagnostic>,
    /// Findings past the limit of what is listed.
    pub unlisted: usize,
    /// Only an audit sees a status.
    pub health: Option<Health>,
    /// Only `mutate` prints objects.
    pub yaml: Option<String>,
}

impl Outcome {
    pub fn unreadable(file: Option<Arc<str>>, location: Option<Location>, problem: impl Into<Text>) -> Self {
        let finding = Finding::new(&general::UNREADABLE, Level::Deny, Path::default(), problem);
        Self { file, diagnostics: vec![Diagnostic { finding, location }], ..Self::default() }
    }

    pub fn add(&mut self, findings: Findings, locate: impl Fn(&Path) -> Option<Location>) {
        self.unlisted += findings.unlisted_denials + findings.unlisted_warnings;
        self.diagnostics
            .extend(findings.listed.into_iter().map(|finding| Diagnostic { location: locate(&finding.path), finding }));
        self.diagnostics
            .sort_by_key(|diagnostic| diagnostic.location.as_ref().map(|at| (at.start.line, at.start.column)));
    }

    pub fn count(&self, level: Level) -> usize {
        self.diagnostics.iter().filter(|diagnostic| diagnostic.finding.level == level).count()
    }

    pub fn is_unreadable(&self) -> bool {
        self.diagnostics.iter().any(|diagnostic| diagnostic.finding.rule.id == general::UNREADABLE.id)
    }
}
