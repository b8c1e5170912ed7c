//! One text of a batch: a file, a pipe or a renderer's output.

use std::hash::BuildHasher;
use std::path::Path;
use std::sync::Arc;

use foldhash::quality::FixedState;
use rayon::prelude::*;

use super::groups::Groups;
use super::origin::{Document, Origin, Templates};
use super::source::{self, Source, Unreadable};
use crate::yaml;

pub struct Input {
    pub source: Arc<Source>,
    pub origin: Origin,
}

impl Input {
    pub fn new(source: Source, origin: Origin) -> Self {
        Self { source: source.into(), origin }
    }

    /// On the command line.
    pub fn named(path: &Path) -> Result<Self, Unreadable> {
        let origin = if source::is_standard_input(path) { Origin::Pipe(Templates::default()) } else { Origin::File };
        Ok(Self::new(Source::read(path)?, origin))
    }

    /// By a walk. `None` for a file that can hold no object.
    pub fn found(path: &Path, groups: &Groups) -> Result<Option<Self>, Unreadable> {
        let source = match Source::read(path) {
            Err(_) if groups.are_in_file(path).is_ok_and(|are_in| !are_in) => return Ok(None),
            read => read?,
        };
        let origin = match () {
            () if groups.are_in(&source.text) => Origin::File,
            // It may hold a workload that an SPD targets, or an object with a misspelt group.
            () if source.text.contains("apiVersion") => Origin::Bystander,
            () => return Ok(None),
        };
        Ok(Some(Self::new(source, origin)))
    }

    pub fn documents(&self) -> impl IndexedParallelIterator<Item = Document<'_>> {
        yaml::split(&self.source.text).into_par_iter().map(|section| Document { input: self, section })
    }

    /// Tells whether a file that is read again has changed.
    pub fn fingerprint(&self) -> u64 {
        FixedState::default().hash_one(&self.source.text)
    }
}
