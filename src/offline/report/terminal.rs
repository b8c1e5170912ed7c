//! Findings for people, in the manner of rustc.

use std::io::{self, Write};

use annotate_snippets::{AnnotationKind, Group, Level as Severity, Origin, Renderer, Snippet};
use rayon::prelude::*;

use super::{Layout, Report, by_rule};
use crate::findings::Level;
use crate::offline::location::{Excerpt, Location};
use crate::offline::{Diagnostic, Outcome};

pub fn write(report: &Report<'_>, has_colour: bool, out: &mut impl Write) -> io::Result<()> {
    let renderer = if has_colour { Renderer::styled() } else { Renderer::plain() }.term_width(300);
    let diagnostics: Vec<_> = report
        .diagnostics()
        .filter(|(outcome, _)| report.layout != Layout::ByRule || outcome.subject.is_none())
        .collect();
    for batch in diagnostics.chunks(1024) {
        let rendered: Vec<_> =
            batch.par_iter().map(|(outcome, diagnostic)| render(outcome, diagnostic, &renderer)).collect();
        rendered.iter().try_for_each(|text| writeln!(out, "{text}\n"))?;
    }
    if report.layout != Layout::Findings {
        by_rule::write(report, out)?;
    }
    writeln!(out, "{}", report.summary())
}

fn render(outcome: &Outcome, diagnostic: &Diagnostic, renderer: &Renderer) -> String {
    let finding = &diagnostic.finding;
    let severity = if finding.level == Level::Deny { Severity::ERROR } else { Severity::WARNING };
    let mut group = Group::with_title(severity.primary_title(diagnostic.headline()).id(finding.rule.id));
    let mut subject = outcome.subject.as_ref().map(ToString::to_string);
    let line;
    group = match (diagnostic.file.as_deref(), diagnostic.location.as_deref()) {
        (Some(file), Some(Location { start, excerpt: Some(Excerpt { indentation, field }), .. })) => {
            line = format!("{indentation}{field}");
            let label = subject.take().map(|subject| format!("in {subject}"));
            let mark = AnnotationKind::Primary.span(indentation.len()..line.len()).label(label);
            let snippet = Snippet::source(&line).line_start(start.line).annotation(mark);
            // An excerpt from far into a line would give its own column.
            match indentation.len() + 1 == start.column {
                true => group.element(snippet.path(file)),
                false => group.element(Origin::path(file).line(start.line).char_column(start.column)).element(snippet),
            }
        }
        (Some(file), Some(Location { start, .. })) => {
            group.element(Origin::path(file).line(start.line).char_column(start.column))
        }
        (Some(file), None) => group.element(Origin::path(file)),
        (None, _) => group.elements(subject.take().map(Origin::path)),
    };
    let build = outcome.build.iter().map(|build| format!("rendered from {build}"));
    let fixable = diagnostic.correction.iter().map(|_| "check --fix corrects this".to_owned());
    let notes = subject.map(|subject| format!("in {subject}")).into_iter().chain(build).chain(fixable);
    group = group.elements(notes.map(|note| Severity::NOTE.message(note)));
    renderer.render(&[group.element(Severity::HELP.message(finding.remedy.as_ref()))])
}
