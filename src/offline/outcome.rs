//! What the offline commands found, in the form that every output format reads.

use std::fmt;
use std::sync::Arc;

use compact_str::CompactString;

use super::fix::Correction;
use super::location::Location;
use super::source::{Source, Unreadable};
use crate::config::Config;
use crate::findings::{Finding, Findings, Level, Rule, Text, general};
use crate::json::Path;
use crate::kinds::{Health, ObjectName};
use crate::text;
use crate::yaml::{FieldSpan, SyntaxError};

pub struct Subject {
    pub kind: &'static str,
    /// Both fit to be printed.
    pub namespace: CompactString,
    pub name: CompactString,
}

impl Subject {
    pub fn new(kind: &'static str, name: &ObjectName) -> Self {
        let [namespace, name] =
            [&name.namespace, &name.name].map(|part| text::plain(&text::shortened(part, 253)).as_str().into());
        Self { kind, namespace, name }
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { kind, namespace, name } = self;
        write!(out, "{kind} {namespace}{}{name}", if namespace.is_empty() { "" } else { "/" })
    }
}

pub struct Diagnostic {
    pub finding: Finding,
    /// Where its author would mend it, which for a rendered object may be one of several.
    pub file: Option<Arc<str>>,
    pub location: Option<Box<Location>>,
    pub correction: Option<Box<Correction>>,
}

impl Diagnostic {
    pub fn new(finding: Finding, file: Option<Arc<str>>, location: Option<Location>) -> Self {
        Self { finding, file, location: location.map(Box::new), correction: None }
    }

    pub fn unplaced(finding: Finding) -> Self {
        Self::new(finding, None, None)
    }

    pub fn at_field(finding: Finding, source: &Arc<Source>, span: &FieldSpan) -> Self {
        let location = Location::of_field(source, span, &finding);
        let correction = Correction::new(&finding, source, span).map(Box::new);
        Self { correction, ..Self::new(finding, Some(source.name.clone()), Some(location)) }
    }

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
    /// The chart or kustomization that it was rendered from.
    pub build: Option<Arc<str>>,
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
        Self::of(Diagnostic::new(finding, file, location))
    }

    pub fn unparsable(source: &Source, error: SyntaxError) -> Self {
        Self::unreadable(Some(source.name.clone()), Some(Location::point(source, error.offset)), error.message)
    }

    pub fn general(rule: &'static Rule, config: &Config, file: Option<Arc<str>>, words: impl Into<Text>) -> Self {
        Self::of(Diagnostic::new(Finding::new(rule, config.level(rule), Path::default(), words), file, None))
    }

    pub fn of_lapsed_overrides(config: &Config) -> impl Iterator<Item = Self> {
        config.lapsed_overrides().map(|(position, entry)| {
            let problem = format!("overrides[{position}] held until {}: {}", entry.until, entry.reason);
            Self::general(&general::LAPSED_OVERRIDE, config, None, problem)
        })
    }

    /// For a finding about no object.
    pub fn of(diagnostic: Diagnostic) -> Self {
        let file = diagnostic.file.clone();
        let diagnostics = Vec::from_iter((diagnostic.finding.level != Level::Off).then_some(diagnostic));
        Self { file, diagnostics, ..Self::default() }
    }

    pub fn add(&mut self, findings: Findings, place: impl Fn(Finding) -> Diagnostic) {
        self.unlisted += findings.unlisted_denials + findings.unlisted_warnings;
        // An audit keeps these for every object of a cluster.
        self.diagnostics.reserve_exact(findings.listed.len());
        self.diagnostics.extend(findings.listed.into_iter().map(place));
        self.diagnostics.sort_by_key(|diagnostic| diagnostic.location.as_ref().map(|location| location.start));
    }

    pub fn count(&self, level: Level) -> usize {
        self.diagnostics.iter().filter(|diagnostic| diagnostic.finding.level == level).count()
    }

    pub fn is_unreadable(&self) -> bool {
        self.diagnostics.iter().any(|diagnostic| diagnostic.finding.rule.id == general::UNREADABLE.id)
    }
}

impl From<Unreadable> for Outcome {
    fn from(Unreadable { name, problem }: Unreadable) -> Self {
        Self::unreadable(Some(name), None, problem)
    }
}
