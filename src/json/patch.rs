//! A JSON Patch of targeted additions.

use std::fmt::NumBuffer;

use json_patch::jsonptr::PointerBuf;
use json_patch::{AddOperation, PatchOperation};
use serde_json::{Value, json};

use super::Json;

/// Of the operations on items. No more could be stored: the API server's limit on a whole request is the same.
const MAX_BYTES: usize = 3 << 20;

/// Only ever adds or overwrites single fields, so whatever admitd does not know survives.
#[derive(Default)]
pub struct Patch {
    fields: Vec<AddOperation>,
    /// Operations on the items of lists, as JSON with a comma before each. A status needs hundreds, so they are
    /// written straight to their wire form.
    items: Vec<u8>,
}

impl Patch {
    pub fn is_empty(&self) -> bool {
        self.fields.is_empty() && self.items.is_empty()
    }

    /// In bytes, of the part that grows with the object.
    pub fn size(&self) -> usize {
        self.items.len()
    }

    /// Whether it has passed its limit, and is therefore incomplete.
    pub fn is_cut_off(&self) -> bool {
        self.size() > MAX_BYTES
    }

    /// Sets the string at `keys`, creating absent parents. A parent of another type is left for the
    /// schema to report.
    pub fn set(&mut self, object: Json<'_>, keys: &[&str], value: &str) {
        let parents = (0..keys.len()).take_while(|depth| object.at(&keys[..*depth]).is_map()).count();
        if parents == 0 || (parents < keys.len() && !object.at(&keys[..parents]).is_absent()) {
            return;
        }
        let value = keys[parents..].iter().rev().fold(json!(value), |inner, key| json!({ *key: inner }));
        self.add(&keys[..parents], value);
    }

    /// Sets the value at `keys`, whose parents exist. A map is merged into one that this patch adds there already.
    pub fn add(&mut self, keys: &[&str], value: Value) {
        let path = pointer(keys);
        match self.fields.iter_mut().find(|earlier| earlier.path == path) {
            Some(earlier) => json_patch::merge(&mut earlier.value, &value),
            None => self.fields.push(AddOperation { path, value }),
        }
    }

    /// Sets `key` on many items of the list at `list`, each given by position.
    pub fn add_to_items<'a>(&mut self, list: &[&str], key: &str, values: impl Iterator<Item = (usize, &'a str)>) {
        let (mut before_index, mut after_index) = (Vec::with_capacity(128), Vec::with_capacity(64));
        before_index.extend_from_slice(br#",{"op":"add","path":"#);
        super::write_string(pointer(list).as_str(), &mut before_index);
        *before_index.last_mut().expect("a closing quote") = b'/';
        super::write_string(pointer(&[key]).as_str(), &mut after_index);
        after_index.extend_from_slice(br#","value":"#);
        let without_opening_quote = &after_index[1..];
        let expected = values.size_hint().1.unwrap_or_default() * (before_index.len() + after_index.len() + 16);
        self.items.reserve(expected.min(MAX_BYTES));
        for (index, value) in values {
            if self.is_cut_off() {
                return;
            }
            self.items.extend_from_slice(&before_index);
            self.items.extend_from_slice(index.format_into(&mut NumBuffer::new()).as_bytes());
            self.items.extend_from_slice(without_opening_quote);
            super::write_string(value, &mut self.items);
            self.items.push(b'}');
        }
    }

    pub fn into_bytes(self) -> Vec<u8> {
        let mut bytes = self.items;
        for operation in self.fields {
            bytes.push(b',');
            serde_json::to_writer(&mut bytes, &PatchOperation::Add(operation)).expect("writing to memory cannot fail");
        }
        match bytes.first_mut() {
            Some(comma) => *comma = b'[',
            None => bytes.push(b'['),
        }
        bytes.push(b']');
        bytes
    }

    /// As the patch type of kube, which has another release of json-patch.
    pub fn into_request(self) -> kube::api::Patch<()> {
        kube::api::Patch::Json(serde_json::from_slice(&self.into_bytes()).expect("a patch is valid JSON"))
    }

    /// Applies the patch to the object that it was made for.
    pub fn apply(self, object: &mut Value) {
        let items = Self { items: self.items, ..Self::default() }.into_bytes();
        let mut operations: Vec<PatchOperation> = serde_json::from_slice(&items).expect("a patch is valid JSON");
        operations.extend(self.fields.into_iter().map(PatchOperation::Add));
        json_patch::patch(object, &operations).expect("a patch only adds below parents that exist");
    }
}

fn pointer(keys: &[&str]) -> PointerBuf {
    PointerBuf::from_tokens(keys.iter().copied())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::json::Document;

    fn annotated(mut object: Value) -> Value {
        let mut patch = Patch::default();
        patch.set(Document::from_value(&object).root(), &["metadata", "annotations", "a/b~"], "v");
        patch.apply(&mut object);
        object
    }

    #[test]
    fn absent_null_and_empty_parents_are_filled() {
        for metadata in [json!(null), json!({}), json!({"annotations": null}), json!({"annotations": {}})] {
            assert_eq!(annotated(json!({"metadata": metadata})), json!({"metadata": {"annotations": {"a/b~": "v"}}}));
        }
    }

    #[test]
    fn two_fields_under_one_absent_parent_both_stay() {
        let (mut object, mut patch) = (json!({"metadata": {}}), Patch::default());
        for key in ["a", "b"] {
            patch.set(Document::from_value(&object).root(), &["metadata", "annotations", key], key);
        }
        patch.apply(&mut object);
        assert_eq!(object["metadata"]["annotations"], json!({"a": "a", "b": "b"}));
    }

    #[test]
    fn neighbours_and_parents_of_another_type_are_kept() {
        let filled = annotated(json!({"metadata": {"annotations": {"x": "y"}}}));
        assert_eq!(filled["metadata"]["annotations"], json!({"a/b~": "v", "x": "y"}));
        assert_eq!(annotated(json!({"metadata": 7})), json!({"metadata": 7}));
    }
}
