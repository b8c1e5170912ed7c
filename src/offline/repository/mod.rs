//! From paths to batches: walks folders, and renders the charts and kustomizations in them.

mod chart;
mod failure;
mod groups;
mod kustomization;
mod project;
mod render;
mod walk;

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

pub use chart::charts_below;
use groups::Groups;
use indicatif::ProgressBar;
pub use project::Project;
use rayon::prelude::*;
pub use render::RenderOptions;
use walk::File;
pub use walk::{Exclusions, git_root};

use super::Outcome;
use super::batch::{Batch, BatchId, Input};
use super::origin::{Origin, Templates};
use super::source::{self, Source, Unreadable};
use crate::config::Config;

#[derive(Clone, Copy)]
pub struct Repository<'a> {
    pub project: &'a Project,
    pub exclusions: &'a Exclusions,
    pub rendering: &'a RenderOptions,
    pub config: &'a Config,
    pub progress: &'a ProgressBar,
}

#[derive(Default)]
pub struct Gathered {
    pub batches: Vec<Batch>,
    pub unreadable: Vec<Unreadable>,
    /// One for each chart or kustomization that could not be rendered.
    pub unrendered: Vec<Outcome>,
}

impl Repository<'_> {
    /// Any of `bases` that lies within one of the `paths` is left out.
    pub fn gather(&self, paths: &[PathBuf], bases: &[PathBuf]) -> Gathered {
        self.progress.set_message("reading files");
        let (mut gathered, groups) = (Gathered::default(), Groups::new(self.config));
        let mut files = Vec::new();
        for found in paths.iter().flat_map(|path| walk::files(path, self.project, self.exclusions)) {
            match found {
                Ok(file) => files.push(file),
                Err(unreadable) => gathered.unreadable.push(unreadable),
            }
        }
        for base in bases.iter().filter_map(|base| base.canonicalize().ok()) {
            if paths.iter().all(|path| !path.canonicalize().is_ok_and(|path| path.starts_with(&base))) {
                files.retain(|file| !file.absolute.starts_with(&base));
            }
        }
        let charts = chart::Charts::among(&files);
        files.retain(|file| !charts.renders(file));
        let kustomizations = kustomization::outermost_among(&files);
        let built: HashSet<&OsStr> =
            kustomizations.iter().flat_map(|found| &found.files).map(|file| file.as_os_str()).collect();
        files.retain(|file| {
            file.is_named || (file.has_manifest_extension() && !built.contains(file.absolute.as_os_str()))
        });

        let mut by_cluster: BTreeMap<BatchId, Vec<Input>> = BTreeMap::new();
        let inputs: Vec<_> = files.par_iter().map(|file| read(file, &groups)).collect();
        for (file, input) in files.iter().zip(inputs) {
            match input {
                Ok(None) => {}
                Ok(Some(input)) => by_cluster.entry(self.project.cluster_of(&file.absolute)).or_default().push(input),
                Err(unreadable) => gathered.unreadable.push(unreadable),
            }
        }
        gathered.batches.extend(by_cluster.into_iter().map(|(id, inputs)| Batch { id, inputs, namespace: None }));

        let mut jobs = charts.jobs(self);
        jobs.extend(kustomizations.into_iter().filter_map(|found| found.job(self.rendering)));
        for rendered in render::all(jobs, self.rendering, self.progress) {
            match rendered {
                Ok(batch) => gathered.batches.push(batch),
                Err(failure) => gathered.unrendered.push(failure.outcome(&groups, self.config)),
            }
        }
        gathered
    }
}

/// Reads the files that `path` is or holds, and renders nothing.
pub fn read_plain(path: &Path) -> impl Iterator<Item = Result<Source, Unreadable>> {
    let files = walk::files(path, &Project::default(), &Exclusions::default()).into_iter();
    let is_wanted = |file: &File| file.is_named || file.has_manifest_extension();
    files.filter(move |file| file.as_ref().map_or(true, is_wanted)).map(|file| Source::read(&file?.path))
}

/// `None` for a file that can hold no object.
fn read(file: &File, groups: &Groups) -> Result<Option<Input>, Unreadable> {
    let source = match Source::read(&file.path) {
        Err(_) if !file.is_named && groups.are_in_file(&file.path).is_ok_and(|are_in| !are_in) => return Ok(None),
        read => read?,
    };
    let origin = match () {
        () if source::is_standard_input(&file.path) => Origin::Pipe(Templates::default()),
        () if file.is_named || groups.are_in(&source.text) => Origin::File,
        // It may hold a workload that an SPD targets, or an object with a misspelt group.
        () if source.text.contains("apiVersion") => Origin::Bystander,
        () => return Ok(None),
    };
    Ok(Some(Input { source: source.into(), origin }))
}
