//! The flags that `check` and `mutate` share, and the run that they describe.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::config::{self, ConfigFlag};
use super::output::Progress;
use crate::config::Config;
use crate::findings::{Text, general};
use crate::kinds;
use crate::offline::base::Base;
use crate::offline::check::Checker;
use crate::offline::live::Live;
use crate::offline::repository::{self, Exclusions, Project, RenderOptions, Repository};
use crate::offline::{Crds, Outcome, Validation};

#[derive(clap::Args)]
pub struct InputFlags {
    /// Files, folders (searched for manifests, charts and kustomizations), or - for standard input
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// The namespace of objects that name none [default: default, or with --live the context's]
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
    /// Take the objects in this file or folder as stored; repeatable
    #[arg(long, value_name = "PATH", group = "stored")]
    base: Vec<PathBuf>,
    /// Take the paths as they were in this Git revision as stored
    #[arg(long, value_name = "REVISION", group = "stored")]
    base_ref: Option<String>,
    /// Read what is stored, the CRDs and admitd's configuration from a cluster
    #[arg(long, group = "stored")]
    live: bool,
    /// The kubeconfig file for --live [default: as kubectl finds it]
    #[arg(long, value_name = "FILE", requires = "live")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig context for --live
    #[arg(long, requires = "live")]
    context: Option<String>,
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

pub fn namespace(name: &str) -> Result<String, &'static str> {
    crate::names::is_dns_label(name)
        .then(|| name.into())
        .ok_or("a namespace is at most 63 lowercase letters, digits and '-'")
}

pub struct Run {
    pub outcomes: Vec<Outcome>,
    /// The kinds among them whose hash cannot be known.
    pub unhashed: Vec<&'static str>,
}

impl InputFlags {
    pub fn run(&self, prints_objects: bool) -> Result<Run> {
        let progress = &Progress::start().0;
        let project = &Project::find(&self.paths[0])?;
        let live = self.live.then(|| Live::connect(self.kubeconfig.as_deref(), self.context.as_deref())).transpose()?;
        let (live, mut outcomes) = (live.as_ref(), Vec::new());
        let config = &self.load_config(project, live, &mut outcomes)?;
        outcomes.extend(Outcome::of_lapsed_overrides(config));
        let crds = &self.load_crds(project, live, config, &mut outcomes)?;
        // Going on with the built-in schemas would give a verdict that was not asked for.
        if outcomes.iter().any(Outcome::is_unreadable) {
            return Ok(Run { outcomes, unhashed: Vec::new() });
        }

        let namespace = self.namespace.as_deref().or(live.map(|live| live.namespace.as_str()));
        let checker = &Checker { config, crds, live, namespace, validation: self.validate, prints_objects, progress };
        let rendering = &RenderOptions {
            allows_remote: self.allow_remote,
            allows_plugins: self.allow_plugins,
            time_limit: self.render_timeout,
            namespace: namespace.map(String::from),
        };
        let exclusions = &Exclusions::new(&self.exclude, &std::env::current_dir()?).context("--exclude")?;
        let repository = Repository { project, exclusions, rendering, config, progress };
        let input = repository.gather(&self.paths, &self.base);
        let mut base = match (live, &self.base_ref) {
            (Some(live), _) => Base::from_cluster(live, &input.batches, checker)?,
            (None, Some(revision)) => Base::from_revision(revision, &self.paths, repository, checker)?,
            (None, None) => Base::from_paths(&self.base, &self.paths, repository, checker)?,
        };
        outcomes.append(&mut base.problems);
        outcomes.extend(input.unreadable.into_iter().map(Outcome::from).chain(input.unrendered));

        progress.set_message("checking");
        let checked: Vec<_> =
            input.batches.into_par_iter().map(|batch| checker.run(&batch, &base.of(&batch))).collect();
        checked.into_iter().for_each(|mut batch| outcomes.append(&mut batch));
        outcomes.extend(checker.nothing_to_check(&outcomes));
        outcomes.extend(live.map(|live| live.finish(config)).transpose().context("cannot read the cluster")?.flatten());
        let is_present = |kind: &str| {
            outcomes.iter().any(|outcome| outcome.subject.as_ref().is_some_and(|subject| subject.kind == kind))
        };
        let unhashed = kinds::custom(config)
            .filter(|kind| kind.hash_annotation.is_some() && is_present(kind.kind) && !crds.of(kind, config).is_given);
        Ok(Run { unhashed: unhashed.map(|kind| kind.kind).collect(), outcomes })
    }

    /// The flag's, else the cluster's, else the project's.
    fn load_config(&self, project: &Project, live: Option<&Live>, outcomes: &mut Vec<Outcome>) -> Result<Config> {
        let live = live.filter(|_| self.config.config.is_none());
        let installed = live.map(Live::config).transpose();
        if let Some(Some(source)) = installed.context("cannot read admitd's configuration, which --config can give")? {
            return config::parse(&source);
        }
        let path = self.config.config.as_ref().or(project.config.as_ref());
        let config = path.map(|path| config::read(path)).transpose()?.unwrap_or_default();
        outcomes.extend(live.map(|_| {
            let words =
                Text::new("the cluster has no admitd to take the configuration from", "pass --config".to_owned());
            Outcome::general(&general::UNCHECKED, &config, None, words)
        }));
        Ok(config)
    }

    /// In the same order.
    fn load_crds(
        &self,
        project: &Project,
        live: Option<&Live>,
        config: &Config,
        outcomes: &mut Vec<Outcome>,
    ) -> Result<Crds> {
        let (mut crds, mut problems) = match live.filter(|_| self.crd.is_empty()) {
            Some(live) => {
                let installed: Result<Vec<_>, _> = kinds::custom(config).map(|kind| live.crd(kind)).collect();
                let installed = installed.context("cannot read the CRDs, which --crd can give")?;
                Crds::load(installed.into_iter().flatten().map(Ok), config)
            }
            None => {
                let paths = if self.crd.is_empty() { &project.crds } else { &self.crd };
                Crds::load(paths.iter().flat_map(|path| repository::read_plain(path)), config)
            }
        };
        if let Some(live) = live {
            crds.served = live.served_kinds().context("cannot read the cluster")?;
        }
        outcomes.append(&mut problems);
        Ok(crds)
    }
}
