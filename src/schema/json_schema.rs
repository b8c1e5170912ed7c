//! From a CRD's OpenAPI schema to the JSON Schema that editors and kubeconform read.

use serde_json::{Map, Value, json};

use super::metadata::metadata_openapi;

/// `descriptions` has those of each map's fields under that map's name, and fills in where the CRD has none.
pub fn json_schema(mut openapi: Value, api_version: &str, kind: &str, descriptions: &Value) -> Value {
    let envelope = json!({
        "properties": {
            "apiVersion": {"type": "string", "enum": [api_version], "description": "The kind's group and version."},
            "kind": {"type": "string", "enum": [kind], "description": "What sort of object this is."},
            "metadata": metadata_openapi(),
        },
    });
    json_patch::merge(&mut openapi, &envelope);
    openapi["properties"]["metadata"]["description"] = "The object's name, namespace, labels and annotations.".into();
    let required = openapi["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let required = std::collections::BTreeSet::from_iter(required.chain(["apiVersion", "kind", "metadata"]));
    openapi["required"] = json!(required);
    convert(&mut openapi, kind, descriptions);
    json_patch::merge(&mut openapi, &json!({"$schema": "http://json-schema.org/draft-07/schema#", "title": kind}));
    openapi
}

fn convert(schema: &mut Value, name: &str, descriptions: &Value) {
    let Some(schema) = schema.as_object_mut() else { return };
    let [is_int_or_string, keeps_unknown, is_resource, is_nullable] = [
        "x-kubernetes-int-or-string",
        "x-kubernetes-preserve-unknown-fields",
        "x-kubernetes-embedded-resource",
        "nullable",
    ]
    .map(|flag| schema.remove(flag) == Some(true.into()));
    schema.retain(|key, value| !key.starts_with("x-kubernetes-") && (key != "format" || value == "date-time"));
    if is_int_or_string {
        schema.remove("anyOf");
        schema.insert("type".into(), json!(["integer", "string"]));
    }
    // OpenAPI has a flag beside the bound, and JSON Schema the bound in the flag's place.
    for (flag, bound) in [("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")] {
        if let Some(bound) = schema.remove(flag).filter(|flag| *flag == true).and_then(|_| schema.remove(bound)) {
            schema.insert(flag.into(), bound);
        }
    }
    if is_nullable {
        allow_null(schema);
    }
    for key in ["items", "additionalProperties"] {
        schema.get_mut(key).into_iter().for_each(|inner| convert(inner, name, descriptions));
    }

    let required = schema.get("required").and_then(Value::as_array).cloned().unwrap_or_default();
    let Some(fields) = schema.get_mut("properties").and_then(Value::as_object_mut) else { return };
    for (key, field) in fields {
        convert(field, key, descriptions);
        let Some(field) = field.as_object_mut() else { continue };
        if let Some(description) = descriptions[name].get(key) {
            field.entry("description").or_insert(description.clone());
        }
        // The API server drops a null.
        if !required.contains(&key.as_str().into()) {
            allow_null(field);
        }
    }
    if !keeps_unknown && !is_resource {
        schema.entry("additionalProperties").or_insert(false.into());
    }
}

fn allow_null(schema: &mut Map<String, Value>) {
    if let Some(name @ Value::String(_)) = schema.get_mut("type") {
        *name = json!([name]);
    }
    for (key, null) in [("type", json!("null")), ("enum", Value::Null)] {
        if let Some(choices) = schema.get_mut(key).and_then(Value::as_array_mut).filter(|all| !all.contains(&null)) {
            choices.push(null);
        }
    }
}
