//! Stored objects: their fields, changes to them, and the wait for admitd to follow.

use super::*;

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn annotation<'a>(object: &'a Value, key: &str) -> &'a str {
    text(&object["metadata"]["annotations"][key])
}

pub fn version(object: &Value) -> &str {
    text(&object["metadata"]["resourceVersion"])
}

pub fn failures(app: &Value) -> Vec<&str> {
    app.pointer(ENTRIES)
        .unwrap()
        .as_array()
        .unwrap()
        .iter()
        .map(|entry| entry["avgServiceFailure"].as_str().unwrap_or("absent"))
        .collect()
}

/// An app with two pods, of which the second has the measured value 0.75.
pub fn store_measured(cluster: &Cluster, name: &str) -> Value {
    let stored = cluster.api.create(&app("default", name, 1)).ok();
    cluster
        .api
        .set_status(&stored, with(app_status(2), "/appMetrics/serviceMetrics/1/avgServiceFailure", "0.75".into()))
        .ok()
}

/// Creates an SPD with a free-form field of this many levels, more than a `Value` can be read back with.
pub fn create_deep(cluster: &Cluster, spd: Value, levels: usize) -> Reply {
    let marked = with(spd, "/spec/extendedIndicator", json!([{"name": "Custom", "indicators": "DEEP"}]));
    let deep = format!("{}1{}", r#"{"a":"#.repeat(levels), "}".repeat(levels));
    cluster.api.call("POST", &collection_of(&marked), "application/json", marked.to_string().replace("\"DEEP\"", &deep))
}

pub fn label(key: &str) -> Value {
    json!({"metadata": {"labels": {key: "yes"}}})
}

pub fn retarget(deployment: &str) -> Value {
    json!({"spec": {"targetRef": {"name": deployment}}})
}

/// The names of the stored SPDs that point at a Deployment.
pub fn holders(cluster: &Cluster, namespace: &str, deployment: &str) -> Vec<String> {
    let all = cluster.api.list(&collection_of(&spd(namespace, "", "")));
    all.iter()
        .filter(|spd| spd["spec"]["targetRef"]["name"] == deployment)
        .map(|spd| text(&spd["metadata"]["name"]).into())
        .collect()
}

pub fn spd_hash(object: &Value, generation: &str) -> String {
    let (document, generation) =
        (admitd::json::Document::from_value(object), serde_json::from_value(generation.into()));
    admitd::json::short_hash(&admitd::kinds::spd::preimage(document.root(), generation.unwrap()).unwrap())
}

/// For the plain strings and integers of these tests, serde_json's sorted output is RFC 8785.
pub fn app_hash(object: &Value) -> String {
    admitd::json::short_hash(object["spec"].to_string().as_bytes())
}

#[track_caller]
pub fn wait_until_indexed(replica: &Replica, spds: f64) {
    wait_until("the index", || replica.metric("admitd_stored_objects", &["ServiceProfile"]) == spds);
}

#[track_caller]
pub fn wait_for_fresh_hash(cluster: &Cluster, spd: &Value) -> Value {
    wait_for("a fresh hash", || {
        Some(cluster.api.read(spd)).filter(|stored| annotation(stored, SPD_HASH) == spd_hash(stored, "v0.5.38"))
    })
}

/// Returns once repair has had time for whatever was due, to show that it left something alone. It
/// waits out a row of repairs of a witness, each of which takes a quarter of the longest delay or more.
pub fn let_repair_catch_up(cluster: &Cluster, witness: &Value) {
    for round in 1..=5 {
        cluster.api.set_status(witness, spd_status(round, "1m")).ok();
        wait_for_fresh_hash(cluster, witness);
    }
}
