//! `admitd check` and `admitd mutate`.

use std::io::{self, Write};
use std::path::PathBuf;

use anstream::{AutoStream, ColorChoice};

use super::config::ConfigFlag;
use super::output::{ReportFlags, to_stdout};
use crate::findings::Level;
use crate::kinds;
use crate::offline::check::Checker;
use crate::offline::report::{Format, Report};
use crate::offline::{Crds, Outcome, Validation, input};

#[derive(clap::Args)]
pub struct InputFlags {
    /// Files, folders (searched for .yaml, .yml and .json), or - for standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The namespace of objects that name none [default: default]
    #[arg(short, long, value_parser = namespace)]
    namespace: Option<String>,
    /// A file with the cluster's CRDs, in place of the built-in schemas; repeatable
    #[arg(long, value_name = "FILE")]
    crd: Vec<PathBuf>,
    /// What an unknown field is. Without --crd it is a warning at most
    #[arg(long, default_value = "strict", value_name = "MODE")]
    validate: Validation,
    #[command(flatten)]
    config: ConfigFlag,
}

#[derive(clap::Args)]
pub struct CheckFlags {
    #[command(flatten)]
    input: InputFlags,
    #[command(flatten)]
    report: ReportFlags,
}

pub fn namespace(name: &str) -> Result<String, &'static str> {
    crate::names::is_dns_label(name)
        .then(|| name.into())
        .ok_or("a namespace is at most 63 lowercase letters, digits and '-'")
}

impl InputFlags {
    /// The outcomes, and the kinds among them whose hash cannot be known.
    fn run(&self, prints_objects: bool) -> anyhow::Result<(Vec<Outcome>, Vec<&'static str>)> {
        let config = &self.config.load()?;
        let (crds, mut outcomes) = Crds::load(&input::read_all(&self.crd), config);
        // Going on with the built-in schemas would give a verdict that was not asked for.
        if !outcomes.iter().any(Outcome::is_unreadable) {
            let checker = Checker {
                config,
                crds: &crds,
                namespace: self.namespace.as_deref(),
                validation: self.validate,
                prints_objects,
            };
            outcomes.append(&mut checker.run(&input::read_all(&self.paths)));
        }
        let is_present = |kind: &str| {
            outcomes.iter().any(|outcome| outcome.subject.as_ref().is_some_and(|subject| subject.kind == kind))
        };
        let unhashed = kinds::custom(config)
            .filter(|kind| kind.hash_annotation.is_some() && is_present(kind.kind) && !crds.of(kind, config).is_given);
        let unhashed = unhashed.map(|kind| kind.kind).collect();
        Ok((outcomes, unhashed))
    }
}

pub fn check(flags: CheckFlags) -> anyhow::Result<u8> {
    flags.report.print(&flags.input.run(false)?.0)
}

pub fn mutate(flags: InputFlags) -> anyhow::Result<u8> {
    let (outcomes, unhashed) = flags.run(true)?;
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
