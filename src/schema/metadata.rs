//! The rules that the API server applies to every object's metadata.

use std::sync::LazyLock;

use serde_json::{Value, json};

use super::{Fault, Schema, Walk};
use crate::json::Step;
use crate::{names, text};

pub fn metadata_schema() -> &'static Schema {
    static SCHEMA: LazyLock<Schema> =
        LazyLock::new(|| serde_json::from_value(metadata_openapi()).expect("the schema is well formed"));
    &SCHEMA
}

pub fn metadata_openapi() -> Value {
    let (string, integer, flag) = (json!({"type": "string"}), json!({"type": "integer"}), json!({"type": "boolean"}));
    // Go reads a null label or annotation as an empty one.
    let strings = json!({"type": "object", "additionalProperties": {"type": "string", "nullable": true}});
    let time = json!({"type": "string", "format": "date-time"});
    let owner = json!({"type": "object", "required": ["apiVersion", "kind", "name", "uid"], "properties": {
        "apiVersion": string, "kind": string, "name": string, "uid": string, "controller": flag, "blockOwnerDeletion": flag,
    }});
    json!({"type": "object", "properties": {
        "name": string, "generateName": string, "namespace": string, "selfLink": string, "uid": string,
        "resourceVersion": string, "generation": integer, "creationTimestamp": time, "deletionTimestamp": time,
        "deletionGracePeriodSeconds": integer, "labels": strings, "annotations": strings,
        "finalizers": {"type": "array", "items": string},
        "ownerReferences": {"type": "array", "items": owner},
        "managedFields": {"type": "array"},
    }})
}

pub fn check_metadata(object: &Value) -> Vec<Fault> {
    let metadata = &object["metadata"];
    let mut walk = Walk::default();
    walk.trail.push(Step::Key("metadata"));
    for mut fault in metadata.as_object().map_or_default(|_| metadata_schema().validate(metadata)) {
        fault.path.0.insert(0, Step::Key("metadata".into()));
        walk.faults.push(fault);
    }
    let field = |key: &str| metadata[key].as_str().unwrap_or_default();
    let invalid = |value: &str, what: &str| format!("{} is not {what}", text::quoted(value));
    let subdomain = "a DNS subdomain: lowercase letters, digits, '-' and '.', at most 253 characters";
    match (field("name"), field("generateName")) {
        ("", "") if walk.faults.is_empty() => walk.fault(Some("name"), "is required"),
        (name, _) if !name.is_empty() && !names::is_dns_subdomain(name) => {
            walk.fault(Some("name"), invalid(name, subdomain))
        }
        (_, prefix) if !prefix.is_empty() && !names::is_dns_subdomain(prefix.trim_end_matches('-')) => {
            walk.fault(Some("generateName"), invalid(prefix, subdomain));
        }
        _ => {}
    }
    if !field("namespace").is_empty() && !names::is_dns_label(field("namespace")) {
        walk.fault(Some("namespace"), invalid(field("namespace"), "a DNS label"));
    }

    let entries = |key: &str| {
        metadata[key].as_object().into_iter().flatten().map(|(key, value)| (key, value.as_str().unwrap_or_default()))
    };
    let qualified = "a name of at most 63 letters, digits, '-', '_' and '.', with an optional DNS prefix";
    walk.within(Step::Key("labels"), |walk| {
        for (key, value) in entries("labels") {
            if !names::is_qualified_name(key) {
                walk.fault(Some(key), invalid(key, qualified));
            } else if !value.is_empty() && !names::is_label_value(value) {
                walk.fault(Some(key), invalid(value, "a label value: at most 63 letters, digits, '-', '_' and '.'"));
            }
        }
    });
    walk.within(Step::Key("annotations"), |walk| {
        for (key, _) in entries("annotations").filter(|(key, _)| !names::is_annotation_key(key)) {
            walk.fault(Some(key), invalid(key, qualified));
        }
        if entries("annotations").map(|(key, value)| key.len() + value.len()).sum::<usize>()
            > names::MAX_ANNOTATION_BYTES
        {
            walk.fault(None, "are larger than 256 KiB in all");
        }
    });
    let finalizers = metadata["finalizers"].as_array().into_iter().flatten().filter_map(Value::as_str);
    for finalizer in finalizers.filter(|finalizer| !names::is_qualified_name(finalizer)) {
        walk.fault(Some("finalizers"), invalid(finalizer, qualified));
    }
    walk.faults
}
