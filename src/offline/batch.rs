//! The input of a check, in the parts that each go to a cluster of their own.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use super::groups::Groups;
use super::input::Input;
use super::origin::Origin;
use super::source::{self, Source, Unreadable};

/// What one `kubectl apply` would take.
#[derive(Default)]
pub struct Batch {
    pub id: BatchId,
    pub members: Vec<Member>,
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

pub enum Member {
    /// Such as a pipe, which can be read only once.
    Read(Arc<Input>),
    /// A file that a walk has found. It is read when it is needed, so that a repository is never in memory as a whole.
    Found(PathBuf, Arc<Groups>),
}

impl Member {
    /// `None` for a file that can hold no object.
    pub fn open(&self) -> Result<Option<Arc<Input>>, Unreadable> {
        match self {
            Self::Read(input) => Ok(Some(input.clone())),
            Self::Found(path, groups) => Ok(Input::found(path, groups)?.map(Arc::new)),
        }
    }
}

impl From<Input> for Member {
    fn from(input: Input) -> Self {
        Self::Read(input.into())
    }
}

impl Batch {
    /// What `visit` makes of each member that can hold an object, and the members that cannot be read. Both in order.
    pub fn map_inputs<'b, T: Send>(
        &'b self,
        visit: impl Fn(&'b Member, &Input) -> T + Sync,
    ) -> (Vec<T>, Vec<Unreadable>) {
        let visited = self.members.par_iter().map(|member| Ok(member.open()?.map(|input| visit(member, &input))));
        let mut unreadable = Vec::new();
        let results = visited.collect::<Vec<_>>().into_iter();
        let results = results.filter_map(|result| result.map_err(|error| unreadable.push(error)).ok()?).collect();
        (results, unreadable)
    }

    /// Of files that were named.
    pub fn of(sources: impl IntoIterator<Item = Source>) -> Self {
        let members = sources.into_iter().map(|source| Input::new(source, Origin::File).into());
        Self { members: members.collect(), ..Self::default() }
    }
}
