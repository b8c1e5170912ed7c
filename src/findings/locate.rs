//! Finds the paths of reported fields afterwards, so that rules track no path while all is well.

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::LazyLock;

use foldhash::HashMap;
use foldhash::quality::RandomState;

use crate::go::Quantity;
use crate::json::{Json, Path, Shape, Step};

/// The keys that name an item of a list.
const ITEM_NAMES: [&str; 4] = ["serviceName", "channelName", "name", "aggregator"];
/// Of a key or name. Every finding below a longer one would pay for its length again.
const MAX_NAME_BYTES: usize = 512;

static HASHES: LazyLock<RandomState> = LazyLock::new(RandomState::default);

#[derive(Clone, Default)]
pub struct Place {
    pub path: Path,
    /// Covers the subject's path, with items named instead of numbered, and its value.
    pub identity: u64,
}

enum Turn<'a> {
    Key(&'a str),
    Item(usize, Json<'a>),
}

enum Wanted<'a> {
    Path(Json<'a>),
    Identity(Json<'a>),
}

struct Search<'a> {
    /// By address, each with the position of its place.
    wanted: HashMap<usize, Vec<(usize, Wanted<'a>)>>,
    trail: Vec<Turn<'a>>,
    places: Vec<Place>,
}

/// The place of each field and its subject, in one walk over `object`.
pub fn locate<'a>(object: Json<'a>, marks: impl ExactSizeIterator<Item = (Json<'a>, Json<'a>)>) -> Vec<Place> {
    let mut search =
        Search { wanted: HashMap::default(), trail: Vec::new(), places: vec![Place::default(); marks.len()] };
    for (position, (field, subject)) in marks.enumerate() {
        search.wanted.entry(field.address()).or_default().push((position, Wanted::Path(field)));
        search.wanted.entry(subject.address()).or_default().push((position, Wanted::Identity(subject)));
    }
    search.visit(object);
    search.places
}

fn clipped(name: &str) -> &str {
    &name[..name.floor_char_boundary(MAX_NAME_BYTES)]
}

impl<'a> Search<'a> {
    fn visit(&mut self, node: Json<'a>) {
        if self.wanted.is_empty() {
            return;
        }
        for (position, wanted) in self.wanted.remove(&node.address()).unwrap_or_default() {
            match wanted {
                Wanted::Path(field) => self.places[position].path = self.path(field),
                Wanted::Identity(subject) => self.places[position].identity = self.identity(subject),
            }
        }
        let mut descend = |turn, child| {
            self.trail.push(turn);
            self.visit(child);
            self.trail.pop();
        };
        node.entries().for_each(|(key, value)| descend(Turn::Key(key), value));
        node.items().enumerate().for_each(|(index, item)| descend(Turn::Item(index, item), item));
    }

    fn path(&self, field: Json<'a>) -> Path {
        let step = |turn: &Turn<'_>| match *turn {
            Turn::Key(key) => Step::Key(clipped(key).into()),
            Turn::Item(index, _) => Step::Index(index),
        };
        Path(self.trail.iter().chain(&field.missing_key().map(Turn::Key)).map(step).collect())
    }

    fn identity(&self, subject: Json<'a>) -> u64 {
        let mut identity = HASHES.build_hasher();
        for turn in self.trail.iter().chain(&subject.missing_key().map(Turn::Key)) {
            let name = match *turn {
                Turn::Key(key) => key,
                Turn::Item(_, item) => ITEM_NAMES.iter().find_map(|key| item.get(key).as_str()).unwrap_or_default(),
            };
            clipped(name).hash(&mut identity);
        }
        // A typed client writes an absent value back as a zero one, and a quantity in its canonical form.
        let mut hash_text =
            |text: &str| match Quantity::parse(text).map(|quantity| quantity.to_string()).as_deref().unwrap_or(text) {
                "" | "0" => {}
                value => value.hash(&mut identity),
            };
        match subject.shape() {
            Shape::String(text) => hash_text(text),
            Shape::Number(number) => number.with_text(hash_text),
            Shape::Bool(flag) => hash_text(if flag { "true" } else { "" }),
            Shape::Null | Shape::List | Shape::Map => {}
        }
        identity.finish()
    }
}
