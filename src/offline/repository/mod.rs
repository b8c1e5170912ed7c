//! From paths to batches: walks folders, and renders the charts and kustomizations in them.

mod chart;
mod failure;
mod kustomization;
mod project;
mod render;
mod walk;

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use chart::charts_below;
use indicatif::ProgressBar;
pub use project::Project;
use rayon::prelude::*;
pub use render::RenderOptions;
use walk::File;
pub use walk::{Exclusions, git_root};

use super::Outcome;
use super::batch::{Batch, BatchId, Member};
use super::groups::Groups;
use super::input::Input;
use super::source::{Source, Unreadable};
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
        let (mut gathered, groups) = (Gathered::default(), Arc::new(Groups::new(self.config)));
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

        let member = |file: &File| match file.is_named {
            true => Input::named(&file.path).map(Member::from),
            false => Ok(Member::Found(file.path.clone(), groups.clone())),
        };
        let mut by_cluster: BTreeMap<BatchId, Vec<Member>> = BTreeMap::new();
        for (file, member) in files.iter().zip(files.par_iter().map(member).collect::<Vec<_>>()) {
            match member {
                Ok(member) => by_cluster.entry(self.project.cluster_of(&file.absolute)).or_default().push(member),
                Err(unreadable) => gathered.unreadable.push(unreadable),
            }
        }
        gathered.batches.extend(by_cluster.into_iter().map(|(id, members)| Batch { id, members, namespace: None }));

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
