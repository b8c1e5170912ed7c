//! Findings for people, in the manner of rustc.

use std::io::{self, Write};

use annotate_snippets::{AnnotationKind, Group, Level as Severity, Origin, Renderer, Snippet};
use rayon::prelude::*;

use super::Report;
use crate::findings::Level;
use crate::offline::{Diagnostic, Outcome};

pub fn write(report: &Report<'_>, has_colour: bool, out: &mut impl Write) -> io::Result<()> {
    let renderer = if has_colour { Renderer::styled() } else { Renderer::plain() }.term_width(300);
    let diagnostics: Vec<_> = report.diagnostics().collect();
    for batch in diagnostics.chunks(1024) {
        let rendered: Vec<_> =
            batch.par_iter().map(|(outcome, diagnostic)| render(outcome, diagnostic, &renderer)).collect();
        rendered.iter().try_for_each(|text| writeln!(out, "{text}\n"))?;
    }
    writeln!(out, "{}", report.summary())
}

fn render(outcome: &Outcome, diagnostic: &Diagnostic, renderer: &Renderer) -> String {
    let (finding, file) = (&diagnostic.finding, outcome.file.as_deref());
    let severity = if finding.level == Level::Deny { Severity::ERROR } else { Severity::WARNING };
    let mut group = Group::with_title(severity.primary_title(diagnostic.headline()).id(finding.rule.id));
    let subject = outcome.subject.as_ref().map(ToString::to_string);
    group = match (&diagnostic.location, file) {
        (Some(location), Some(file)) if finding.is_concealed => {
            group.element(Origin::path(file).line(location.start.line).char_column(location.start.column))
        }
        (Some(location), Some(file)) => {
            let mark = AnnotationKind::Primary
                .span(location.highlight.clone())
                .label(subject.map(|subject| format!("in {subject}")));
            let snippet = Snippet::source(&location.excerpt).line_start(location.start.line).annotation(mark);
            // An excerpt from the middle of a long line would give its own column.
            match location.excerpt[..location.highlight.start].chars().count() + 1 == location.start.column {
                true => group.element(snippet.path(file)),
                false => group
                    .element(Origin::path(file).line(location.start.line).char_column(location.start.column))
                    .element(snippet),
            }
        }
        _ => group.elements(subject.or(file.map(String::from)).map(Origin::path)),
    };
    renderer.render(&[group.element(Severity::HELP.message(finding.remedy.as_ref()))])
}
