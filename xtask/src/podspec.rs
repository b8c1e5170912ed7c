//! Derives the podspec schema that a CRD generator would write, from the API server's OpenAPI document.

use anyhow::Result;
use serde_json::{Map, Value, json};
use xtask::plane::Plane;
use xtask::{objects, repository};

pub fn run() -> Result<()> {
    let schemas = Plane::start(&[]).api.get("/openapi/v3/api/v1").ok()["components"]["schemas"].take();
    let podspec = structural(&schemas["io.k8s.api.core.v1.PodSpec"], &schemas);
    Ok(std::fs::write(repository("src/kinds/codeco/podspec/schema.json"), format!("{podspec}\n"))?)
}

fn structural(schema: &Value, all: &Value) -> Value {
    if let Some(reference) = schema["$ref"].as_str().or(schema["allOf"][0]["$ref"].as_str()) {
        let name = reference.rsplit('/').next().unwrap_or_default();
        return match name.rsplit('.').next().unwrap_or_default() {
            "IntOrString" => json!({"x-kubernetes-int-or-string": true}),
            "Quantity" => quantity(),
            _ => structural(&all[name], all),
        };
    }
    let mut kept = Map::new();
    for (key, value) in schema.as_object().into_iter().flatten() {
        let value = match key.as_str() {
            "properties" => value
                .as_object()
                .into_iter()
                .flatten()
                .map(|(name, field)| (name.clone(), structural(field, all)))
                .collect(),
            "items" | "additionalProperties" => structural(value, all),
            // Zero values are listed as defaults too, and are none.
            "default" if *value != json!("") && *value != json!({}) && *value != json!(0) && *value != json!(false) => {
                value.clone()
            }
            "type" | "format" | "required" => value.clone(),
            _ => continue,
        };
        kept.insert(key.clone(), value);
    }
    kept.into()
}

fn quantity() -> Value {
    let status = &objects::crd("spd")["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["status"];
    let container = &status["properties"]["aggMetrics"]["items"]["properties"]["items"]["items"]["properties"]["containers"]
        ["items"];
    container["properties"]["usage"]["additionalProperties"].clone()
}
