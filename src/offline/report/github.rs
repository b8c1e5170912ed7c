//! GitHub Actions workflow commands, which become annotations on a pull request.

use std::io::{self, Write};

use super::{Report, sentence, severity};

/// Line breaks, with which text could start a command of its own, are escaped in every finding already.
fn data(text: &str) -> String {
    text.replace('%', "%25")
}

pub fn write(report: &Report<'_>, out: &mut impl Write) -> io::Result<()> {
    for (outcome, diagnostic) in report.diagnostics() {
        write!(out, "::{} ", severity(diagnostic))?;
        if let Some(file) = &diagnostic.file {
            write!(out, "file={},", data(file).replace(':', "%3A").replace(',', "%2C"))?;
        }
        if let Some(at) = &diagnostic.location {
            write!(out, "line={},col={},endColumn={},", at.start.line, at.start.column, at.end_column)?;
        }
        writeln!(out, "title={}::{}", diagnostic.finding.rule.id, data(&sentence(outcome, diagnostic)))?;
    }
    writeln!(out, "{}", report.summary())
}
