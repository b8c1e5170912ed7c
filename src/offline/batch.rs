//! The input of a check, in the parts that each go to a cluster of their own.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use super::origin::{Document, Origin};
use super::source::{self, Source};
use crate::yaml;

/// What one `kubectl apply` would take.
#[derive(Default)]
pub struct Batch {
    pub id: BatchId,
    pub inputs: Vec<Input>,
    /// For objects that name none, where the project sets one.
    pub namespace: Option<String>,
}

/// What a batch is recognised by in another version of the repository. The folders are absolute.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum BatchId {
    #[default]
    LooseFiles,
    /// One that the project file lists under `clusters`.
    Folder(PathBuf),
    /// With the number of its set of values.
    Chart(PathBuf, usize),
    Kustomization(PathBuf),
}

impl BatchId {
    /// In a copy of the folder `from` that lies at `to`.
    pub fn moved(&self, from: &Path, to: &Path) -> Self {
        let mut id = self.clone();
        if let Self::Folder(folder) | Self::Chart(folder, _) | Self::Kustomization(folder) = &mut id {
            *folder = source::moved(folder, from, to);
        }
        id
    }
}

pub struct Input {
    pub source: Arc<Source>,
    pub origin: Origin,
}

impl Batch {
    pub fn documents(&self) -> Vec<Document<'_>> {
        let documents = self.inputs.par_iter().flat_map_iter(|input| {
            yaml::split(&input.source.text).into_iter().map(move |section| Document { input, section })
        });
        documents.collect()
    }

    /// Of files that were named.
    pub fn of(sources: impl IntoIterator<Item = Source>) -> Self {
        let inputs = sources.into_iter().map(|source| Input { source: source.into(), origin: Origin::File });
        Self { inputs: inputs.collect(), ..Self::default() }
    }
}
