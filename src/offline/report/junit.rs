//! JUnit XML, with one test case for each object.

use std::io::{self, Write};

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use super::{Report, sentence};
use crate::offline::{Diagnostic, Outcome};

pub fn write(report: &Report<'_>, out: &mut impl Write) -> io::Result<()> {
    let cases =
        || report.outcomes.iter().filter(|outcome| outcome.subject.is_some() || !outcome.diagnostics.is_empty());
    let errors = cases().filter(|outcome| outcome.is_unreadable()).count();
    let failures =
        cases().filter(|outcome| outcome.diagnostics.iter().any(|diagnostic| report.fails(diagnostic))).count()
            - errors;
    let counts = [("tests", cases().count()), ("failures", failures), ("errors", errors)]
        .map(|(key, count)| (key, count.to_string()));
    let totals = || counts.iter().map(|(key, count)| (*key, count.as_str())).chain([("name", "admitd")]);

    let mut xml = Writer::new_with_indent(&mut *out, ' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    xml.create_element("testsuites").with_attributes(totals()).write_inner_content(|xml| {
        let suite = xml.create_element("testsuite").with_attributes(totals());
        suite.write_inner_content(|xml| cases().try_for_each(|outcome| write_case(report, outcome, xml))).map(drop)
    })?;
    writeln!(out)
}

fn write_case(report: &Report<'_>, outcome: &Outcome, xml: &mut Writer<impl Write>) -> io::Result<()> {
    let origin = outcome.file.as_deref().unwrap_or("admitd");
    let name = outcome.subject.as_ref().map_or_else(|| origin.into(), ToString::to_string);
    let case = xml.create_element("testcase").with_attributes([("classname", origin), ("name", &name)]);
    if outcome.diagnostics.is_empty() {
        return case.write_empty().map(drop);
    }
    let line = |diagnostic: &&Diagnostic| {
        let file = diagnostic.file.as_deref().unwrap_or(origin);
        let place = diagnostic.location.as_ref().map(|at| format!("{file}:{}:{}: ", at.start.line, at.start.column));
        format!("{}[{}] {}\n", place.unwrap_or_default(), diagnostic.finding.rule.id, sentence(outcome, diagnostic))
    };
    let (failing, passing): (Vec<_>, Vec<_>) =
        outcome.diagnostics.iter().partition(|diagnostic| report.fails(diagnostic));
    case.write_inner_content(|xml| {
        if let Some(first) = failing.first() {
            xml.create_element(if outcome.is_unreadable() { "error" } else { "failure" })
                .with_attributes([("type", first.finding.rule.id), ("message", &first.headline())])
                .write_text_content(BytesText::new(&failing.iter().map(line).collect::<String>()))?;
        }
        if !passing.is_empty() {
            xml.create_element("system-out")
                .write_text_content(BytesText::new(&passing.iter().map(line).collect::<String>()))?;
        }
        Ok(())
    })
    .map(drop)
}
