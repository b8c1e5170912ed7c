//! What the input is an update of: other files, a Git revision, or a live cluster.

mod revision;
mod stored;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use compact_str::CompactString;
use rayon::prelude::*;
pub use stored::Stored;
use stored::Unread;

use super::batch::{Batch, BatchId};
use super::check::Checker;
use super::live::Live;
use super::manifest::{self, Identity};
use super::origin::Document;
use super::repository::{Exclusions, Gathered, Project, Repository, git_root};
use super::{Outcome, source};
use crate::findings::{Text, general};
use crate::kinds::Kind;
use crate::names;

#[derive(Default)]
pub struct Base {
    /// Each with the batch of the input that it is the counterpart of, or for all.
    stored: Vec<(Option<BatchId>, Stored)>,
    /// What kept some of it from being read.
    pub problems: Vec<Outcome>,
}

impl Base {
    /// Where two hold an object of one name, the later counts.
    pub fn of(&self, batch: &Batch) -> Vec<&Stored> {
        let applies = |(id, _): &&(Option<BatchId>, Stored)| id.as_ref().is_none_or(|id| *id == batch.id);
        self.stored.iter().filter(applies).map(|(_, stored)| stored).collect()
    }

    /// Each of `bases` is an earlier version of the input path in its position, or else of the first.
    pub fn from_paths(
        bases: &[PathBuf],
        inputs: &[PathBuf],
        repository: Repository<'_>,
        checker: &Checker<'_>,
    ) -> Result<Self> {
        let mut base = Self::default();
        for (position, path) in bases.iter().enumerate() {
            let input = inputs.get(position).unwrap_or(&inputs[0]);
            let [from, to] = [path, input].map(|path| path.canonicalize().unwrap_or_default());
            let exclusions = &repository.exclusions.moved(&to, &from);
            let project = &Project::find(path)?;
            let gathered = Repository { project, exclusions, ..repository }.gather(std::slice::from_ref(path), &[]);
            let unrendered = gathered.unrendered.len();
            let counterpart = |id: &BatchId, batches| (batches + unrendered > 1).then(|| id.moved(&from, &to));
            let Unread { files, documents } = base.add(gathered, checker, counterpart);
            base.problems.extend(files.into_iter().map(Outcome::from));
            // In a folder, a file that kubectl cannot read was never applied, and the input may be mending it.
            base.problems.extend(documents.into_iter().filter(|_| !path.is_dir()));
        }
        Ok(base)
    }

    /// Reads each input folder as it was, and for a file, the folder that it is in.
    pub fn from_revision(
        revision: &str,
        inputs: &[PathBuf],
        repository: Repository<'_>,
        checker: &Checker<'_>,
    ) -> Result<Self> {
        let mut folders = BTreeSet::new();
        for input in inputs {
            let input = if source::is_standard_input(input) { Path::new(".") } else { input };
            folders.extend(
                input.canonicalize().ok().and_then(|path| path.ancestors().find(|at| at.is_dir()).map(Path::to_owned)),
            );
        }
        let top = folders
            .first()
            .and_then(|folder| git_root(folder))
            .context("--base-ref needs paths in a Git repository")?;
        let export = revision::export(top, revision)?;
        let copy = &export.path().canonicalize()?;
        let is_outermost = |folder: &&PathBuf| folder.ancestors().skip(1).all(|outer| !folders.contains(outer));
        let earlier =
            folders.iter().filter(is_outermost).filter_map(|folder| Some(copy.join(folder.strip_prefix(top).ok()?)));
        let earlier = Vec::from_iter(earlier.filter(|folder| folder.is_dir()));

        // The change may be the one that adds or mends the project file.
        let own = earlier.first().and_then(|folder| Project::find(folder).ok()).filter(Project::has_file);
        let project = &own.unwrap_or_else(|| repository.project.moved(top, copy));
        let exclusions: &Exclusions = &repository.exclusions.moved(top, copy);
        let mut gathered = Repository { project, exclusions, ..repository }.gather(&earlier, &[]);
        for outcome in &mut gathered.unrendered {
            let within = outcome.file.as_deref().and_then(|file| Path::new(file).strip_prefix(copy).ok());
            outcome.file = within.map(|file| source::shown(&top.join(file)));
        }
        let mut base = Self::default();
        base.add(gathered, checker, |id, _| Some(id.moved(copy, top)));
        Ok(base)
    }

    /// Lists each kind in the namespaces where the input has one of it.
    pub fn from_cluster(live: &Live, batches: &[Batch], checker: &Checker<'_>) -> Result<Self> {
        let mut wanted = BTreeMap::new();
        for batch in batches {
            let checker = checker.for_batch(batch);
            // The check itself reports what cannot be read.
            let (found, _) = batch.map_inputs(|_, input| {
                input.documents().flat_map_iter(|document| kinds_in(&document, &checker)).collect::<Vec<_>>()
            });
            wanted.extend(found.into_iter().flatten().map(|(kind, namespace)| ((kind.kind, namespace), kind)));
        }
        let mut stored = Stored::default();
        for ((_, namespace), kind) in wanted {
            checker.progress.set_message(format!("listing {} in {namespace}", kind.plural));
            live.each_object(kind, &namespace, |object| stored.add(kind, object.name(), object.json()))
                .with_context(|| format!("cannot read {}", live.address))?;
        }
        Ok(Self { stored: vec![(None, stored)], problems: Vec::new() })
    }

    /// `counterpart` also gets the number of batches that hold anything.
    fn add(
        &mut self,
        gathered: Gathered,
        checker: &Checker<'_>,
        counterpart: impl Fn(&BatchId, usize) -> Option<BatchId>,
    ) -> Unread {
        for unrendered in gathered.unrendered.into_iter().filter(Outcome::is_unreadable) {
            let problem = "the base's version of this cannot be rendered, so its objects count as new";
            let words = Text::new(problem, "check the base itself to see why".to_owned());
            self.problems.push(Outcome::general(&general::UNCHECKED, checker.config, unrendered.file, words));
        }
        let all: Vec<_> = gathered.batches.par_iter().map(|batch| Stored::after(batch, checker)).collect();
        let count = all.iter().filter(|(stored, _)| stored.is_some()).count();
        let mut unread = Unread { files: gathered.unreadable, documents: Vec::new() };
        for (batch, (stored, Unread { files, documents })) in gathered.batches.iter().zip(all) {
            self.stored.extend(stored.map(|stored| (counterpart(&batch.id, count), stored)));
            unread.files.extend(files);
            unread.documents.extend(documents);
        }
        unread
    }
}

/// The kind and the namespace of each of admitd's objects that can be stored.
fn kinds_in(document: &Document<'_>, checker: &Checker<'_>) -> Vec<(&'static Kind, CompactString)> {
    let mut found = Vec::new();
    let read = manifest::each_object(document.text(), &document.section, |object| {
        if let Identity::Known(kind) = manifest::identify(&object.value, checker.config, &[]) {
            found.push((kind, manifest::name_of(&object.value, checker.namespace).namespace));
        }
    });
    read.ok();
    found.retain(|(_, namespace)| names::is_dns_label(namespace));
    found
}
