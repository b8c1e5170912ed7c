//! Finds reported fields in their object afterwards, so that rules track no path while all is well.

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::LazyLock;

use foldhash::quality::RandomState;
use foldhash::{HashMap, HashMapExt};
use smallvec::SmallVec;

use crate::go::Quantity;
use crate::json::{Json, Path, Shape, Step};

/// Of a key or name. Every finding below a longer one would pay for its length again.
const MAX_NAME_BYTES: usize = 512;

static HASHES: LazyLock<RandomState> = LazyLock::new(RandomState::default);

/// A step on the way to a field, with the key or the item's name.
type Trail<'a> = Vec<(Step<&'a str>, &'a str)>;

/// The path of each field.
pub fn paths<'a>(object: Json<'a>, fields: &[Json<'a>]) -> Vec<Path> {
    locate(object, fields, &[], |_, trail| trail.iter().map(|(step, _)| *step).collect())
}

/// What each field is recognised by in another version of the object: its path, with items named by the first of
/// `item_names` that they have instead of numbered, and its value.
pub fn identities<'a>(object: Json<'a>, fields: &[Json<'a>], item_names: &[&'a str]) -> Vec<u64> {
    locate(object, fields, item_names, |field, trail| {
        let mut identity = HASHES.build_hasher();
        trail.iter().for_each(|(_, name)| name.hash(&mut identity));
        hash_value(field, &mut identity);
        identity.finish()
    })
}

/// A typed client writes an absent value back as a zero one, and a quantity in its canonical form.
fn hash_value(field: Json<'_>, hasher: &mut impl Hasher) {
    let mut hash_text =
        |text: &str| match Quantity::parse(text).map(|quantity| quantity.to_string()).as_deref().unwrap_or(text) {
            "" | "0" => {}
            value => value.hash(hasher),
        };
    match field.shape() {
        Shape::String(text) => hash_text(text),
        Shape::Number(number) => number.with_text(hash_text),
        Shape::Bool(flag) => hash_text(if flag { "true" } else { "" }),
        Shape::Null | Shape::List | Shape::Map => {}
    }
}

fn clipped(name: &str) -> &str {
    &name[..name.floor_char_boundary(MAX_NAME_BYTES)]
}

fn key_step(key: &str) -> (Step<&str>, &str) {
    (Step::Key(clipped(key)), clipped(key))
}

/// Describes each of `fields`, in one walk over `object`.
fn locate<'a, T: Clone + Default>(
    object: Json<'a>,
    fields: &[Json<'a>],
    item_names: &[&'a str],
    describe: impl Fn(Json<'a>, &Trail<'a>) -> T,
) -> Vec<T> {
    let mut descriptions = vec![T::default(); fields.len()];
    let mut search = Search { wanted: HashMap::with_capacity(fields.len()), item_names, trail: Vec::new() };
    for (position, field) in fields.iter().enumerate() {
        search.wanted.entry(field.address()).or_default().push(position);
    }
    search.visit(object, &mut |position, trail| {
        let (field, depth) = (fields[position], trail.len());
        trail.extend(field.missing_key().map(key_step));
        descriptions[position] = describe(field, trail);
        trail.truncate(depth);
    });
    descriptions
}

struct Search<'s, 'a> {
    /// The positions of the fields at each address.
    wanted: HashMap<usize, SmallVec<usize, 2>>,
    item_names: &'s [&'a str],
    trail: Trail<'a>,
}

impl<'a> Search<'_, 'a> {
    fn visit(&mut self, node: Json<'a>, on_found: &mut dyn FnMut(usize, &mut Trail<'a>)) {
        for position in self.wanted.remove(&node.address()).unwrap_or_default() {
            on_found(position, &mut self.trail);
        }
        for (key, value) in node.entries() {
            if self.may_lead_on(value) {
                self.enter(key_step(key), value, on_found);
            }
        }
        for (index, item) in node.items().enumerate() {
            if self.may_lead_on(item) {
                let name = self.item_names.iter().find_map(|key| item.get(key).as_str()).unwrap_or_default();
                self.enter((Step::Index(index), clipped(name)), item, on_found);
            }
        }
    }

    fn may_lead_on(&self, child: Json<'a>) -> bool {
        !self.wanted.is_empty() && (child.has_children() || self.wanted.contains_key(&child.address()))
    }

    fn enter(
        &mut self,
        step: (Step<&'a str>, &'a str),
        child: Json<'a>,
        on_found: &mut dyn FnMut(usize, &mut Trail<'a>),
    ) {
        self.trail.push(step);
        self.visit(child, on_found);
        self.trail.pop();
    }
}
