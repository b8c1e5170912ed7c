//! Prints an object as YAML that kubectl reads back unchanged.

use serde_json::Value;

pub fn write(object: &Value) -> String {
    serde_saphyr::to_string(object).expect("JSON values have a YAML form")
}
