//! Writing to a terminal or pipe whose reader may leave early.

use std::io::{self, BufWriter, ErrorKind, IsTerminal, Write};
use std::time::Duration;

use anstream::{AutoStream, ColorChoice};
use anyhow::Context;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::offline::Outcome;
use crate::offline::report::{Format, Layout, Report};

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
    pub fn print(&self, outcomes: &[Outcome], layout: Layout) -> anyhow::Result<u8> {
        let report = Report { outcomes, is_strict: self.strict, layout };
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

/// A spinner on standard error, if that is a terminal and the run takes long. It is erased when dropped.
pub struct Progress(pub ProgressBar);

impl Progress {
    const QUIET: Duration = Duration::from_millis(500);

    pub fn start() -> Self {
        let style = ProgressStyle::with_template("{spinner} {msg}; {pos} objects so far").expect("a template");
        let spinner = ProgressBar::hidden().with_style(style);
        if io::stderr().is_terminal() {
            let spinner = spinner.clone();
            std::thread::spawn(move || {
                std::thread::sleep(Self::QUIET);
                spinner.set_draw_target(ProgressDrawTarget::stderr());
                spinner.enable_steady_tick(Duration::from_millis(100));
            });
        }
        Self(spinner)
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
