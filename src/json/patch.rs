//! A JSON Patch of targeted additions, written straight to its wire form.

use json_patch::jsonptr::PointerBuf;
use serde_json::{Value, json};

use super::Json;

/// Only ever adds or overwrites single fields, so whatever admitd does not know survives.
#[derive(Default)]
pub struct Patch {
    operations: Vec<u8>,
}

impl Patch {
    pub fn is_empty(&self) -> bool {
        self.operations.is_empty()
    }

    /// Sets the string at `keys`, creating absent parents. A parent of another type is left for the
    /// schema to report.
    pub fn set(&mut self, object: Json<'_>, keys: &[&str], value: &str) {
        let parents = (0..keys.len()).take_while(|depth| object.at(&keys[..*depth]).is_map()).count();
        if parents == 0 || (parents < keys.len() && !object.at(&keys[..parents]).is_absent()) {
            return;
        }
        let value = keys[parents..].iter().rev().fold(json!(value), |inner, key| json!({ *key: inner }));
        self.add(&keys[..parents], &value);
    }

    /// Sets the value at `keys`, whose parents exist.
    pub fn add(&mut self, keys: &[&str], value: &Value) {
        self.separate();
        let operation = json!({"op": "add", "path": pointer(keys), "value": value});
        serde_json::to_writer(&mut self.operations, &operation).expect("writing to memory cannot fail");
    }

    /// Sets `key` on many items of the list at `list`, each given by position.
    pub fn add_to_items<'a>(&mut self, list: &[&str], key: &str, values: impl Iterator<Item = (usize, &'a str)>) {
        let (list, key) = (json!(pointer(list) + "/").to_string(), json!(pointer(&[key])).to_string());
        let before_index = [r#"{"op":"add","path":"#, &list[..list.len() - 1]].concat();
        let before_value = [&key[1..], r#","value":"#].concat();
        self.operations.reserve(values.size_hint().0 * (before_index.len() + before_value.len() + 16));
        for (index, value) in values {
            self.separate();
            self.operations.extend_from_slice(before_index.as_bytes());
            self.operations.extend_from_slice(itoa::Buffer::new().format(index).as_bytes());
            self.operations.extend_from_slice(before_value.as_bytes());
            super::write_string(value, &mut self.operations);
            self.operations.push(b'}');
        }
    }

    fn separate(&mut self) {
        self.operations.push(if self.is_empty() { b'[' } else { b',' });
    }

    pub fn into_bytes(mut self) -> Vec<u8> {
        self.operations.extend(self.is_empty().then_some(b'['));
        self.operations.push(b']');
        self.operations
    }

    /// Applies the patch to the object that it was made for.
    pub fn apply(self, object: &mut Value) {
        let patch: json_patch::Patch = serde_json::from_slice(&self.into_bytes()).expect("a patch is valid JSON");
        json_patch::patch(object, &patch).expect("a patch only adds below parents that exist");
    }
}

fn pointer(keys: &[&str]) -> String {
    PointerBuf::from_tokens(keys.iter().copied()).to_string()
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
    fn neighbours_and_parents_of_another_type_are_kept() {
        let filled = annotated(json!({"metadata": {"annotations": {"x": "y"}}}));
        assert_eq!(filled["metadata"]["annotations"], json!({"a/b~": "v", "x": "y"}));
        assert_eq!(annotated(json!({"metadata": 7})), json!({"metadata": 7}));
    }
}
