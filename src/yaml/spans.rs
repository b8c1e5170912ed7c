//! Where each field of a document stands in its text.

use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::LazyLock;

use foldhash::quality::RandomState;

use crate::json::{Path, Step};

/// Most documents have no finding, so only a map with more keys is sorted for its look-ups.
const UNSORTED_KEYS: usize = 16;

static HASHES: LazyLock<RandomState> = LazyLock::new(RandomState::default);

#[derive(Clone, Default)]
pub struct Spans {
    /// The field's key. A list or map that has none stands at its first key, or else at its bracket.
    pub(super) head: Range<usize>,
    /// Empty for a list or map.
    pub(super) scalar: Range<usize>,
    /// It has an anchor, so its text may stand for other fields too.
    pub(super) is_shared: bool,
    /// Each under its position or the hash of its key. Of two equal keys, the later counts.
    pub(super) children: Vec<(u64, Spans)>,
}

/// The place of one field or, if that is not written, of its nearest ancestor.
#[derive(Clone)]
pub struct FieldSpan {
    /// Empty for a scalar in a list.
    pub head: Range<usize>,
    /// Only of the field itself.
    pub scalar: Option<Range<usize>>,
    /// How many steps of the path are written.
    pub depth: usize,
    /// It lies within an anchor.
    pub is_shared: bool,
    /// Renaming it would bring another value of that key to light.
    pub hides_another: bool,
}

pub(super) fn hash(key: &str) -> u64 {
    HASHES.hash_one(key)
}

impl Spans {
    /// Appends a child, and lends it to be filled in.
    pub(super) fn push(&mut self, key: u64) -> &mut Self {
        &mut self.children.push_mut((key, Self::default())).1
    }

    /// Once a map has all its keys.
    pub(super) fn finish_map(&mut self) {
        if self.children.len() > UNSORTED_KEYS {
            self.children.sort_by_key(|(key, _)| *key);
        }
    }

    /// The child that counts, and whether it hides another.
    fn child(&self, wanted: u64) -> Option<(&Self, bool)> {
        let mut near = &self.children[..];
        if near.len() > UNSORTED_KEYS {
            let end = near.partition_point(|(key, _)| *key <= wanted);
            near = &near[end.saturating_sub(2)..end];
        }
        let mut equal = near.iter().rev().filter(|(key, _)| *key == wanted);
        Some((&equal.next()?.1, equal.next().is_some()))
    }

    /// The spans of the items of the list under `key`.
    pub fn into_items(self, key: &str) -> impl Iterator<Item = Self> {
        let list = self.children.into_iter().rfind(|(known, _)| *known == hash(key));
        list.into_iter().flat_map(move |(_, list)| {
            let is_shared = self.is_shared || list.is_shared;
            list.children.into_iter().map(move |(_, item)| Self { is_shared: is_shared || item.is_shared, ..item })
        })
    }

    pub fn find(&self, path: &Path) -> FieldSpan {
        let (mut found, mut depth, mut is_shared, mut hides_another) = (self, 0, self.is_shared, false);
        for step in &path.0 {
            let wanted = match step {
                Step::Index(index) => *index as u64,
                Step::Key(key) => hash(key),
            };
            let Some(child) = found.child(wanted) else { break };
            (found, hides_another) = child;
            depth += 1;
            is_shared |= found.is_shared;
        }
        let scalar = Some(found.scalar.clone()).filter(|scalar| depth == path.0.len() && !scalar.is_empty());
        FieldSpan { head: found.head.clone(), scalar, depth, is_shared, hides_another }
    }
}
