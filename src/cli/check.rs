//! `admitd check` and `admitd mutate`.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use anstream::{AutoStream, ColorChoice};

use super::input::{InputFlags, Run};
use super::output::{ReportFlags, to_stdout};
use crate::findings::Level;
use crate::offline::report::{Format, Layout, Report};
use crate::offline::{Outcome, fix, source};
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
    let (outcomes, failures) =
        if flags.fix { fix(&flags.input)? } else { (flags.input.run(false)?.outcomes, Vec::new()) };
    let code = flags.report.print(&outcomes, Layout::Findings)?;
    anyhow::ensure!(failures.is_empty(), failures.join("\n"));
    Ok(code)
}

/// Returns what is left, and for each file that could not be changed, why.
fn fix(input: &InputFlags) -> anyhow::Result<(Vec<Outcome>, Vec<String>)> {
    let has_pipe = input.paths.iter().any(|path| source::is_standard_input(path));
    anyhow::ensure!(!has_pipe, "--fix cannot change standard input; name the files");
    let mut outcomes = input.run(false)?.outcomes;
    let (mut findings, mut files, mut failures) = (0, BTreeSet::new(), BTreeMap::new());
    for _ in 0..MAX_FIX_ROUNDS {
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
        outcomes = input.run(false)?.outcomes;
    }
    writeln!(io::stderr(), "fixed {} in {}", counted(findings, "finding"), counted(files.len(), "file")).ok();
    Ok((outcomes, failures.into_values().collect()))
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
