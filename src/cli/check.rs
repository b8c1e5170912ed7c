//! `admitd check` and `admitd mutate`.

use std::io::{self, Write};

use anstream::{AutoStream, ColorChoice};

use super::input::{InputFlags, Run};
use super::output::{ReportFlags, to_stdout};
use crate::findings::Level;
use crate::offline::report::{Format, Report};

#[derive(clap::Args)]
pub struct CheckFlags {
    #[command(flatten)]
    input: InputFlags,
    #[command(flatten)]
    report: ReportFlags,
}

pub fn check(flags: CheckFlags) -> anyhow::Result<u8> {
    flags.report.print(&flags.input.run(false)?.outcomes)
}

pub fn mutate(flags: InputFlags) -> anyhow::Result<u8> {
    let Run { outcomes, unhashed } = flags.run(true)?;
    to_stdout(|out| {
        let objects = outcomes
            .iter()
            .filter(|outcome| outcome.count(Level::Deny) == 0)
            .filter_map(|outcome| outcome.yaml.as_deref());
        objects
            .enumerate()
            .try_for_each(|(position, yaml)| write!(out, "{}{yaml}", if position == 0 { "" } else { "---\n" }))
    })?;
    let (report, mut errors) = (Report { outcomes: &outcomes, is_strict: false }, io::BufWriter::new(io::stderr()));
    if outcomes.iter().any(|outcome| !outcome.diagnostics.is_empty()) {
        report.write(Format::Text, AutoStream::choice(&io::stderr()) != ColorChoice::Never, &mut errors).ok();
    }
    for kind in unhashed {
        writeln!(
            errors,
            "note: the hash of each {kind} is left out, since it depends on the installed CRD; pass that with --crd"
        )
        .ok();
    }
    Ok(report.exit_code())
}
