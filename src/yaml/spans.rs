//! Where each field of a document stands in its text.

use std::borrow::Cow;
use std::ops::Range;

use crate::json::{Path, Step};

#[derive(Clone, Default)]
pub struct Spans<'a> {
    /// A scalar with its key, or the key alone of anything larger.
    pub(super) range: Range<usize>,
    pub(super) items: Vec<Spans<'a>>,
    /// Sorted by key.
    pub(super) fields: Vec<(Cow<'a, str>, Spans<'a>)>,
}

impl<'a> Spans<'a> {
    pub fn start(&self) -> usize {
        self.range.start
    }

    /// The spans of the items of the list under `key`, and then this one's own place without end.
    pub fn into_items(self, key: &str) -> impl Iterator<Item = Self> {
        let items = self.fields.into_iter().find(|(name, _)| name == key).map(|(_, list)| list.items);
        items.into_iter().flatten().chain(std::iter::repeat(Self { range: self.range, ..Self::default() }))
    }

    /// The field at `path` or, if it is not written, its nearest ancestor.
    pub fn find(&self, path: &Path) -> Range<usize> {
        let mut found = self;
        for step in &path.0 {
            let child = match step {
                Step::Index(index) => found.items.get(*index),
                Step::Key(key) => {
                    let position = found.fields.binary_search_by(|(name, _)| name.as_ref().cmp(key));
                    position.ok().map(|position| &found.fields[position].1)
                }
            };
            let Some(child) = child else { break };
            found = child;
        }
        found.range.clone()
    }
}
