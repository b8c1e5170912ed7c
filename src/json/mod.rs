//! JSON as the rules see it: a borrowed view that tolerates any shape, paths into it, and patches.

mod canonical;
mod excerpt;
mod nesting;
mod parse;
mod patch;
mod path;
mod selection;

pub use canonical::{is_verbatim, short_hash, write_canonical_with, write_string};
pub use excerpt::Excerpt;
pub use nesting::{Byte, Nesting};
pub use parse::{Document, ParseError};
pub use patch::Patch;
pub use path::{Path, Step};
pub use selection::Selection;

use std::fmt::NumBuffer;

use smallvec::SmallVec;
use sonic_rs::{JsonContainerTrait, JsonNumberTrait, JsonValueTrait, Value, ValueRef};

/// One field of a document, present or not.
///
/// Mutation runs before schema validation, so any field may hold any type. Every accessor therefore
/// answers "nothing" for a wrong type, and null counts as absent, as it does for the API server.
#[derive(Clone, Copy)]
pub struct Json<'a> {
    /// The value itself or, for an absent field, its nearest ancestor that exists.
    node: &'a Value,
    /// The key that `node` lacks.
    missing: Option<&'a str>,
}

/// A value with its type laid open.
pub enum Shape<'a> {
    Null,
    Bool(bool),
    Number(Number),
    String(&'a str),
    List,
    Map,
}

/// A number as the API server keeps it: an int64 where that fits, else a float64.
#[derive(Clone, Copy, PartialEq)]
pub enum Number {
    Integer(i64),
    Float(f64),
}

impl Number {
    pub fn as_f64(self) -> f64 {
        match self {
            Self::Integer(integer) => integer as f64,
            Self::Float(float) => float,
        }
    }

    /// What Go decodes into an int64: a number whose served text is an integer.
    #[inline]
    pub fn as_integer(self) -> Option<i64> {
        match self {
            Self::Integer(integer) => Some(integer),
            Self::Float(_) => self.with_text(|text| text.parse().ok()),
        }
    }

    /// Lends the text that the API server serves. Go lays floats out as ECMAScript does.
    pub fn with_text<T>(self, read: impl FnOnce(&str) -> T) -> T {
        match self {
            Self::Integer(integer) => read(integer.format_into(&mut NumBuffer::new())),
            Self::Float(float) => read(ryu_js::Buffer::new().format(float)),
        }
    }
}

impl<'a> Json<'a> {
    fn new(node: &'a Value) -> Self {
        Self { node, missing: None }
    }

    #[inline]
    fn value(self) -> Option<&'a Value> {
        self.missing.is_none().then_some(self.node)
    }

    #[inline]
    pub fn get(self, key: &'a str) -> Self {
        let Some(node) = self.value() else { return self };
        match node.get(key) {
            Some(child) => Self::new(child),
            None => Self { node, missing: Some(key) },
        }
    }

    pub fn at(self, keys: &[&'a str]) -> Self {
        keys.iter().fold(self, |field, key| field.get(key))
    }

    /// Reads several keys in one pass over the map.
    #[inline]
    pub fn pick<const N: usize>(self, keys: [&'a str; N]) -> [Self; N] {
        let mut fields = keys.map(|key| Self { node: self.node, missing: self.missing.or(Some(key)) });
        for (key, value) in self.entries() {
            if let Some(position) = keys.iter().position(|wanted| is_same_key(wanted, key)) {
                fields[position] = value;
            }
        }
        fields
    }

    /// Visits what `keys` lead to, where `*` stands for every item of a list or value of a map.
    pub fn each(self, keys: &[&'a str], visit: &mut impl FnMut(Self)) {
        match keys.split_first() {
            _ if self.missing.is_some() => {}
            None => visit(self),
            Some((&"*", rest)) => {
                self.items().for_each(|item| item.each(rest, visit));
                self.entries().for_each(|(_, value)| value.each(rest, visit));
            }
            Some((key, rest)) => self.get(key).each(rest, visit),
        }
    }

    #[inline]
    pub fn items(self) -> impl ExactSizeIterator<Item = Self> + Clone {
        self.value().and_then(Value::as_array).map_or(&[][..], |list| list.as_slice()).iter().map(Self::new)
    }

    #[inline(always)]
    pub fn entries(self) -> impl Iterator<Item = (&'a str, Self)> {
        let mut entries = self.value().and_then(Value::as_object).map(|map| map.iter());
        std::iter::from_fn(move || entries.as_mut()?.next().map(|(key, value)| (key, Self::new(value))))
    }

    /// Visits the entries in the order of `compare`.
    pub fn sorted_entries(
        self,
        compare: impl Fn(&str, &str) -> std::cmp::Ordering,
        mut visit: impl FnMut(&'a str, Self),
    ) {
        self.sorted(compare).iter().for_each(|(key, value)| visit(key, Self::new(value)));
    }

    #[inline]
    fn sorted(self, compare: impl Fn(&str, &str) -> std::cmp::Ordering) -> SmallVec<(&'a str, &'a Value), 8> {
        let mut entries = SmallVec::<_, 8>::new();
        self.entries().for_each(|(key, value)| entries.push((key, value.node)));
        entries.sort_by(|a, b| compare(a.0, b.0));
        entries
    }

    #[inline]
    pub fn shape(self) -> Shape<'a> {
        match self.value().map(Value::as_ref) {
            None | Some(ValueRef::Null) => Shape::Null,
            Some(ValueRef::Bool(flag)) => Shape::Bool(flag),
            Some(ValueRef::String(text)) => Shape::String(text),
            Some(ValueRef::Array(_)) => Shape::List,
            Some(ValueRef::Object(_)) => Shape::Map,
            Some(ValueRef::Number(number)) => Shape::Number(match number.as_i64() {
                Some(integer) => Number::Integer(integer),
                None => Number::Float(number.as_f64().unwrap_or_default()),
            }),
        }
    }

    #[inline(always)]
    pub fn is_absent(self) -> bool {
        self.value().is_none_or(Value::is_null)
    }

    /// Itself, unless it is absent.
    #[inline]
    pub fn present(self) -> Option<Self> {
        (!self.is_absent()).then_some(self)
    }

    /// Itself, unless it is absent or `""`.
    #[inline]
    pub fn non_empty(self) -> Option<Self> {
        self.present().filter(|field| field.as_str() != Some(""))
    }

    /// Itself, if its key is there, even with a null.
    #[inline]
    pub fn written(self) -> Option<Self> {
        self.missing.is_none().then_some(self)
    }

    #[inline]
    pub fn is_true(self) -> bool {
        self.as_bool() == Some(true)
    }

    #[inline(always)]
    pub fn is_map(self) -> bool {
        self.value().is_some_and(Value::is_object)
    }

    /// Whether it is a list or map with something in it.
    #[inline]
    pub fn has_children(self) -> bool {
        self.value().is_some_and(|value| {
            value.as_array().is_some_and(|list| !list.is_empty())
                || value.as_object().is_some_and(|map| !map.is_empty())
        })
    }

    #[inline]
    pub fn as_str(self) -> Option<&'a str> {
        self.value()?.as_str()
    }

    /// The string, or `""` as a Go client would read an absent one.
    #[inline]
    pub fn text(self) -> &'a str {
        self.as_str().unwrap_or_default()
    }

    pub fn as_bool(self) -> Option<bool> {
        self.value()?.as_bool()
    }

    pub fn as_number(self) -> Option<Number> {
        match self.shape() {
            Shape::Number(number) => Some(number),
            _ => None,
        }
    }

    pub fn as_f64(self) -> Option<f64> {
        self.as_number().map(Number::as_f64)
    }

    pub fn as_i64(self) -> Option<i64> {
        self.as_number()?.as_integer()
    }

    /// Copies the value out into a type that outlives the document.
    pub fn decode<T: serde::de::DeserializeOwned>(self) -> Option<T> {
        sonic_rs::from_value(self.value()?).ok()
    }

    /// Appends it as compact JSON.
    pub fn write(self, out: &mut Vec<u8>) {
        sonic_rs::to_writer(out, &self.value()).expect("writing to memory cannot fail");
    }

    /// Equality of content, whatever the order of keys.
    pub fn same_as(self, other: Json<'_>) -> bool {
        match (self.shape(), other.shape()) {
            (Shape::Null, Shape::Null) => true,
            (Shape::Bool(a), Shape::Bool(b)) => a == b,
            (Shape::Number(a), Shape::Number(b)) => a == b,
            (Shape::String(a), Shape::String(b)) => a == b,
            (Shape::List, Shape::List) => {
                self.items().len() == other.items().len() && self.items().zip(other.items()).all(|(a, b)| a.same_as(b))
            }
            (Shape::Map, Shape::Map) => {
                let (ours, theirs) = (self.sorted(str::cmp), other.sorted(str::cmp));
                ours.len() == theirs.len()
                    && ours.iter().zip(&theirs).all(|(a, b)| a.0 == b.0 && Json::new(a.1).same_as(Json::new(b.1)))
            }
            _ => false,
        }
    }

    /// Identifies the value within its document; an absent field shares its ancestor's.
    pub fn address(self) -> usize {
        std::ptr::from_ref(self.node).addr()
    }

    pub fn missing_key(self) -> Option<&'a str> {
        self.missing
    }
}

/// `a == b`, without the call to `memcmp`, which costs more than comparing a key of a usual length.
#[inline(always)]
pub fn is_same_key(a: &str, b: &str) -> bool {
    fn have_same_ends<const N: usize>(a: &[u8], b: &[u8]) -> bool {
        a.first_chunk::<N>() == b.first_chunk() && a.last_chunk::<N>() == b.last_chunk()
    }
    let (a, b) = (a.as_bytes(), b.as_bytes());
    a.len() == b.len()
        && match a.len() {
            4..8 => have_same_ends::<4>(a, b),
            8..16 => have_same_ends::<8>(a, b),
            16..32 => have_same_ends::<16>(a, b),
            _ => a == b,
        }
}

/// The fields whose text an earlier one has too. Empty ones do not count.
#[inline]
pub fn repeats<'a>(fields: impl Iterator<Item = Json<'a>>) -> impl Iterator<Item = Json<'a>> {
    // Most lists have one name, which needs no set.
    let (mut first, mut others) = ("", foldhash::HashSet::default());
    fields.filter(move |field| match field.text() {
        "" => false,
        name if first.is_empty() => {
            first = name;
            false
        }
        name => name == first || !others.insert(name),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_that_differ_in_any_one_place_are_not_the_same() {
        for length in 1..40 {
            let key = "a".repeat(length);
            assert!(is_same_key(&key, &key.clone()) && !is_same_key(&key, &key[1..]));
            for place in 0..length {
                assert!(!is_same_key(&key, &format!("{}b{}", &key[..place], &key[place + 1..])), "{place} of {length}");
            }
        }
    }
}
