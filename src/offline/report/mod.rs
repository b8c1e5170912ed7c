//! The output formats, and the exit code.

mod by_rule;
mod github;
mod json;
mod junit;
mod sarif;
mod terminal;

use std::io::{self, Write};

use super::{Diagnostic, Outcome};
use crate::findings::Level;
use crate::text::counted;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
    Sarif,
    Junit,
    Github,
}

/// What the text format shows before its last line.
#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    Findings,
    FindingsAndByRule,
    /// And the findings that are about no object.
    ByRule,
}

pub struct Report<'a> {
    pub outcomes: &'a [Outcome],
    /// Whether warnings fail too.
    pub is_strict: bool,
    pub layout: Layout,
}

impl Report<'_> {
    pub fn write(&self, format: Format, has_colour: bool, out: &mut impl Write) -> io::Result<()> {
        match format {
            Format::Text => terminal::write(self, has_colour, out),
            Format::Json => json::write(self, out),
            Format::Sarif => sarif::write(self, out),
            Format::Junit => junit::write(self, out),
            Format::Github => github::write(self, out),
        }
    }

    pub fn exit_code(&self) -> u8 {
        match self.outcomes.iter().any(Outcome::is_unreadable) {
            true => 2,
            false => self.diagnostics().any(|(_, diagnostic)| self.fails(diagnostic)).into(),
        }
    }

    fn fails(&self, diagnostic: &Diagnostic) -> bool {
        self.is_strict || diagnostic.finding.level == Level::Deny
    }

    fn diagnostics(&self) -> impl Iterator<Item = (&Outcome, &Diagnostic)> {
        self.outcomes.iter().flat_map(|outcome| outcome.diagnostics.iter().map(move |diagnostic| (outcome, diagnostic)))
    }

    fn object_count(&self) -> usize {
        self.outcomes.iter().filter(|outcome| outcome.subject.is_some()).count()
    }

    fn count(&self, level: Level) -> usize {
        self.outcomes.iter().map(|outcome| outcome.count(level)).sum()
    }

    fn summary(&self) -> String {
        let (errors, warnings) =
            (counted(self.count(Level::Deny), "error"), counted(self.count(Level::Warn), "warning"));
        let mut summary = format!("{} checked: {errors}, {warnings}", counted(self.object_count(), "object"));
        if let unlisted @ 1.. = self.outcomes.iter().map(|outcome| outcome.unlisted).sum::<usize>() {
            summary += &format!(", and {unlisted} more findings not listed");
        }
        let healths = || self.outcomes.iter().filter_map(|outcome| outcome.health.as_ref());
        if healths().next().is_some() {
            let counts = ["healthy", "unhealthy", "unknown"]
                .map(|name| format!("{} {name}", healths().filter(|health| health.name() == name).count()));
            summary += &format!("; {}", counts.join(", "));
        }
        summary
    }
}

fn severity(diagnostic: &Diagnostic) -> &'static str {
    if diagnostic.finding.level == Level::Deny { "error" } else { "warning" }
}

/// A finding in one line, for formats that have no fields for its parts.
fn sentence(outcome: &Outcome, diagnostic: &Diagnostic) -> String {
    let subject = outcome.subject.as_ref().map_or_default(|subject| format!("{subject}: "));
    format!("{subject}{}; {}", diagnostic.headline(), diagnostic.finding.remedy)
}

/// Writes a JSON array item by item, so that a long report is never whole in memory.
fn write_array(out: &mut impl Write, items: impl Iterator<Item = serde_json::Value>) -> io::Result<()> {
    out.write_all(b"[")?;
    for (position, item) in items.enumerate() {
        out.write_all(if position == 0 { b"\n" } else { b",\n" })?;
        serde_json::to_writer(&mut *out, &item)?;
    }
    out.write_all(b"]")
}
