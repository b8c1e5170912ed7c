//! `admitd check` and `admitd mutate`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use anstream::{AutoStream, ColorChoice};
use anyhow::Context;
use rayon::prelude::*;

use super::config::{self, ConfigFlag};
use super::output::{Progress, ReportFlags, to_stdout};
use crate::findings::Level;
use crate::kinds;
use crate::offline::check::Checker;
use crate::offline::report::{Format, Report};
use crate::offline::repository::{self, Exclusions, Project, RenderOptions, Repository};
use crate::offline::{Crds, Outcome, Validation};

#[derive(clap::Args)]
pub struct InputFlags {
    /// Files, folders (searched for manifests, charts and kustomizations), or - for standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The namespace of objects that name none [default: default]
    #[arg(short, long, value_parser = namespace)]
    namespace: Option<String>,
    /// A file with the cluster's CRDs, in place of the built-in schemas; repeatable
    #[arg(long, value_name = "FILE")]
    crd: Vec<PathBuf>,
    /// What an unknown field is. Without --crd, only a slip for a known field is an error
    #[arg(long, default_value = "strict", value_name = "MODE")]
    validate: Validation,
    #[command(flatten)]
    config: ConfigFlag,
    /// Leave out what matches this pattern, written as in .gitignore; repeatable
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
    /// Let helm and kustomize fetch what the repository refers to
    #[arg(long)]
    allow_remote: bool,
    /// Let helm and kustomize run plugins
    #[arg(long)]
    allow_plugins: bool,
    /// How long one chart or kustomization may take to render
    #[arg(long, default_value = "60s", value_name = "DURATION", value_parser = super::serve::duration)]
    render_timeout: Duration,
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
        let progress = &Progress::start().0;
        let project = &Project::find(&self.paths[0])?;
        let config = self.config.config.as_ref().or(project.config.as_ref()).map(|path| config::read(path));
        let config = &config.transpose()?.unwrap_or_default();
        let crd_paths = if self.crd.is_empty() { &project.crds } else { &self.crd };
        let (crds, mut outcomes) = Crds::load(crd_paths.iter().flat_map(|path| repository::read_plain(path)), config);
        // Going on with the built-in schemas would give a verdict that was not asked for.
        if !outcomes.iter().any(Outcome::is_unreadable) {
            let exclusions = &Exclusions::new(&self.exclude, &std::env::current_dir()?).context("--exclude")?;
            let rendering = &RenderOptions {
                allows_remote: self.allow_remote,
                allows_plugins: self.allow_plugins,
                time_limit: self.render_timeout,
                namespace: self.namespace.clone(),
            };
            let gathered = Repository { project, exclusions, rendering, config, progress }.gather(&self.paths);
            outcomes.extend(gathered.unreadable.into_iter().map(Outcome::from).chain(gathered.unrendered));
            let namespace = self.namespace.as_deref();
            let checker =
                Checker { config, crds: &crds, namespace, validation: self.validate, prints_objects, progress };
            progress.set_message("checking");
            outcomes.par_extend(gathered.batches.into_par_iter().flat_map_iter(|batch| checker.run(&batch)));
            outcomes.extend(checker.nothing_to_check(&outcomes));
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
