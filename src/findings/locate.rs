//! Finds the paths of reported fields afterwards, so that rules track no path while all is well.

use std::hash::{DefaultHasher, Hash, Hasher};

use foldhash::HashMap;

use crate::json::{Json, Path, Shape, Step};

/// The keys that name an item of a list.
const ITEM_NAMES: [&str; 4] = ["serviceName", "channelName", "name", "aggregator"];

#[derive(Clone, Default)]
pub struct Place {
    pub path: Path,
    /// Covers the path, with items named instead of numbered, and the value.
    pub identity: u64,
}

enum Turn<'a> {
    Key(&'a str),
    Item(usize, Json<'a>),
}

struct Search<'a> {
    wanted: HashMap<usize, Vec<(usize, Json<'a>)>>,
    trail: Vec<Turn<'a>>,
    places: Vec<Place>,
}

/// One walk over `object`, however many fields there are.
pub fn locate<'a>(object: Json<'a>, fields: impl ExactSizeIterator<Item = Json<'a>>) -> Vec<Place> {
    let mut search =
        Search { wanted: HashMap::default(), trail: Vec::new(), places: vec![Place::default(); fields.len()] };
    for (position, field) in fields.enumerate() {
        search.wanted.entry(field.address()).or_default().push((position, field));
    }
    search.visit(object);
    search.places
}

impl<'a> Search<'a> {
    fn visit(&mut self, node: Json<'a>) {
        if self.wanted.is_empty() {
            return;
        }
        for (position, field) in self.wanted.remove(&node.address()).unwrap_or_default() {
            self.places[position] = self.place(field);
        }
        let keys = node.entries().map(|(key, value)| (Turn::Key(key), value));
        for (turn, child) in keys.chain(node.items().enumerate().map(|(index, item)| (Turn::Item(index, item), item))) {
            self.trail.push(turn);
            self.visit(child);
            self.trail.pop();
        }
    }

    fn place(&self, field: Json<'a>) -> Place {
        let mut identity = DefaultHasher::new();
        let mut steps = Vec::with_capacity(self.trail.len() + 1);
        for turn in self.trail.iter().chain(field.missing_key().map(Turn::Key).as_ref()) {
            match *turn {
                Turn::Key(key) => {
                    key.hash(&mut identity);
                    steps.push(Step::Key(crate::text::shortened(key, 512).into()));
                }
                Turn::Item(index, item) => {
                    let name = ITEM_NAMES.iter().find_map(|key| item.get(key).as_str()).unwrap_or_default();
                    name.as_bytes()[..name.len().min(512)].hash(&mut identity);
                    steps.push(Step::Index(index));
                }
            }
        }
        match field.shape() {
            Shape::String(text) => text.hash(&mut identity),
            Shape::Number(number) => number.with_text(|text| text.hash(&mut identity)),
            Shape::Bool(flag) => flag.hash(&mut identity),
            Shape::Null | Shape::List | Shape::Map => {}
        }
        Place { path: Path(steps), identity: identity.finish() }
    }
}
