//! Copies chosen fields of a document, each in its place.

use super::{Json, is_same_key, write_string};

/// What to keep of a value.
pub enum Selection {
    All,
    /// Of a map, or of each map in a list.
    Fields(&'static [(&'static str, Selection)]),
}

impl Selection {
    /// Appends what it selects of `value`, as compact JSON.
    pub fn write(&self, value: Json<'_>, out: &mut Vec<u8>) {
        match self {
            Self::Fields(fields) if value.is_map() => {
                let mut separator = None;
                out.push(b'{');
                for (key, child) in value.entries() {
                    if let Some((_, selection)) = fields.iter().find(|(name, _)| is_same_key(name, key)) {
                        out.extend(separator.replace(b','));
                        write_string(key, out);
                        out.push(b':');
                        selection.write(child, out);
                    }
                }
                out.push(b'}');
            }
            Self::Fields(_) if value.has_children() => {
                let mut separator = b'[';
                for item in value.items() {
                    out.push(std::mem::replace(&mut separator, b','));
                    self.write(item, out);
                }
                out.push(b']');
            }
            _ => value.write(out),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::Selection::{All, Fields};
    use crate::json::Document;

    #[test]
    fn chosen_fields_keep_their_places_whatever_their_types() {
        let selection = Fields(&[("list", Fields(&[("kept", All)])), ("whole", All), ("absent", All)]);
        let whole = json!({"list": [{"kept": [1], "not": 2}, {"not": 3}, null, 4, []], "not": 5, "whole": {"a": "\""}});
        let mut text = Vec::new();
        selection.write(Document::from_value(&whole).root(), &mut text);
        assert_eq!(
            serde_json::from_slice::<Value>(&text).unwrap(),
            json!({"list": [{"kept": [1]}, {}, null, 4, []], "whole": {"a": "\""}})
        );
    }
}
