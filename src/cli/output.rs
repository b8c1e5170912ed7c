//! Writing to a terminal or pipe whose reader may leave early.

use std::io::{self, BufWriter, ErrorKind, Write};

use anstream::{AutoStream, ColorChoice};
use anyhow::Context;

use crate::offline::Outcome;
use crate::offline::report::{Format, Report};

#[derive(clap::Args)]
pub struct ReportFlags {
    /// The output format
    #[arg(long, default_value = "text")]
    format: Format,
    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
}

impl ReportFlags {
    /// Returns the exit code.
    pub fn print(&self, outcomes: &[Outcome]) -> anyhow::Result<u8> {
        let report = Report { outcomes, is_strict: self.strict };
        let has_colour = AutoStream::choice(&io::stdout()) != ColorChoice::Never;
        to_stdout(|out| report.write(self.format, has_colour, out))?;
        Ok(report.exit_code())
    }
}

pub fn to_stdout(write: impl FnOnce(&mut BufWriter<io::StdoutLock<'static>>) -> io::Result<()>) -> anyhow::Result<()> {
    let mut out = BufWriter::with_capacity(64 << 10, io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write the output"),
    }
}
