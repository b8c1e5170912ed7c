//! The input of a check, in the parts that each go to a cluster of their own.

use std::path::PathBuf;
use std::sync::Arc;

use super::origin::Origin;
use super::source::Source;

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

pub struct Input {
    pub source: Arc<Source>,
    pub origin: Origin,
}

impl Batch {
    /// Of files that were named.
    pub fn of(sources: impl IntoIterator<Item = Source>) -> Self {
        let inputs = sources.into_iter().map(|source| Input { source: source.into(), origin: Origin::File });
        Self { inputs: inputs.collect(), ..Self::default() }
    }
}
