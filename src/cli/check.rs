//! `admitd check` and `admitd mutate`.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use anstream::{AutoStream, ColorChoice};

use super::input::{InputFlags, Run};
use super::output::{ReportFlags, to_stdout};
use crate::findings::Level;
use crate::offline::report::{Format, Layout, Report};
use crate::offline::{fix, source};
use crate::text::counted;

#[derive(clap::Args)]
pub struct CheckFlags {
    #[command(flatten)]
    input: InputFlags,
    #[command(flatten)]
    report: ReportFlags,
    /// Make each exact replacement in its file, and report what is left
    #[arg(long)]
    fix: bool,
}

/// A fault of the schema hides those of the rules, and a misspelt key all that is below it.
const MAX_FIX_ROUNDS: usize = 10;

pub fn check(flags: CheckFlags) -> anyhow::Result<u8> {
    let can_fix = !flags.input.paths.iter().any(|path| source::is_standard_input(path));
    anyhow::ensure!(can_fix || !flags.fix, "--fix cannot change standard input; name the files");
    let mut outcomes = flags.input.run(false)?.outcomes;
    let (mut findings, mut files, mut failures) = (0, BTreeSet::new(), BTreeMap::new());
    for _ in 0..if flags.fix { MAX_FIX_ROUNDS } else { 0 } {
        let before = findings;
        for (file, result) in fix::apply(&outcomes) {
            match result {
                Ok(count) => {
                    findings += count;
                    files.insert(file);
                }
                Err(error) => drop(failures.insert(file, format!("{error:#}"))),
            }
        }
        if findings == before {
            break;
        }
        outcomes = flags.input.run(false)?.outcomes;
    }
    if flags.fix {
        writeln!(io::stderr(), "fixed {} in {}", counted(findings, "finding"), counted(files.len(), "file")).ok();
    }
    let code = flags.report.print(&outcomes, Layout::Findings)?;
    anyhow::ensure!(failures.is_empty(), Vec::from_iter(failures.into_values()).join("\n"));
    Ok(code)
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
    let (report, mut errors) =
        (Report { outcomes: &outcomes, is_strict: false, layout: Layout::Findings }, io::BufWriter::new(io::stderr()));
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
