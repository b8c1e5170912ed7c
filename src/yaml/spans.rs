//! Where each field of a document stands in its text.

use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use foldhash::HashMap;
use foldhash::quality::RandomState;

use crate::json::{Path, Step};

static HASHES: LazyLock<RandomState> = LazyLock::new(RandomState::default);

/// Of one value and all that is in it.
pub struct Spans {
    /// Each value is followed by its descendants.
    all: Vec<Span>,
    /// By the position of a list or map, and a key in it. Most documents have no finding, and need none.
    index: OnceLock<HashMap<(usize, u64), Child>>,
}

#[derive(Clone, Default)]
pub(super) struct Span {
    /// Its position in a list, or the hash of its key. Of two equal keys, the later counts.
    pub key: u64,
    /// The field's key. A list or map that has none stands at its first key, or else at its bracket.
    pub head: Range<usize>,
    /// Empty for a list or map.
    pub scalar: Range<usize>,
    /// It has an anchor, so its text may stand for other fields too.
    pub is_shared: bool,
    pub descendants: usize,
}

#[derive(Clone, Copy)]
struct Child {
    position: usize,
    hides_another: bool,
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

#[inline]
pub(super) fn hash(key: &str) -> u64 {
    HASHES.hash_one(key)
}

/// Of the value that `spans` start with: the range of each child with its descendants.
pub(super) fn children(spans: &[Span]) -> impl Iterator<Item = Range<usize>> {
    let starting_at =
        |start: usize| (start <= spans[0].descendants).then(|| start..start + 1 + spans[start].descendants);
    std::iter::successors(starting_at(1), move |child| starting_at(child.end))
}

impl From<Vec<Span>> for Spans {
    fn from(all: Vec<Span>) -> Self {
        Self { all, index: OnceLock::new() }
    }
}

impl Spans {
    /// The spans of the items of the list under `key`.
    pub fn items(&self, key: &str) -> impl Iterator<Item = Self> {
        let list = self.child(0, hash(key)).map(|list| &self.all[list.position..]);
        list.into_iter().flat_map(move |list| {
            children(list).map(move |item| {
                let mut item = list[item].to_vec();
                item[0].is_shared |= self.all[0].is_shared || list[0].is_shared;
                item.into()
            })
        })
    }

    fn child(&self, parent: usize, key: u64) -> Option<Child> {
        let index = self.index.get_or_init(|| {
            let mut index = HashMap::with_capacity_and_hasher(self.all.len(), Default::default());
            for parent in 0..self.all.len() {
                for position in children(&self.all[parent..]).map(|child| parent + child.start) {
                    let entry = index.entry((parent, self.all[position].key));
                    entry
                        .and_modify(|earlier| *earlier = Child { position, hides_another: true })
                        .or_insert(Child { position, hides_another: false });
                }
            }
            index
        });
        index.get(&(parent, key)).copied()
    }

    pub fn find(&self, path: &Path) -> FieldSpan {
        let mut found = Child { position: 0, hides_another: false };
        let (mut depth, mut is_shared) = (0, self.all[0].is_shared);
        for step in &path.0 {
            let key = match step {
                Step::Index(index) => *index as u64,
                Step::Key(key) => hash(key),
            };
            let Some(child) = self.child(found.position, key) else { break };
            found = child;
            depth += 1;
            is_shared |= self.all[child.position].is_shared;
        }
        let Span { head, scalar, .. } = self.all[found.position].clone();
        let scalar = Some(scalar).filter(|scalar| depth == path.0.len() && !scalar.is_empty());
        FieldSpan { head, scalar, depth, is_shared, hides_another: found.hides_another }
    }
}
