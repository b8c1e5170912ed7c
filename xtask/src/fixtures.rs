//! The smallest change to a valid object that sets off each rule.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::objects::*;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fixture {
    pub rule: String,
    pub field: String,
    /// JSON pointers and their values, where `$NS` is the namespace.
    set: serde_json::Map<String, Value>,
}

pub fn all() -> Vec<Fixture> {
    let expanded = include_str!("../../tests/fixtures/rules.yaml")
        .replace("/$SERVICE", "/spec/codecoapp-msspec/0")
        .replace("$SERVICE", "spec.codecoapp-msspec[0]");
    serde_json::from_value(from_yaml(&expanded).remove(0)).unwrap()
}

/// What the fixtures refer to.
pub fn surroundings(namespace: &str) -> Vec<Value> {
    let of_type = |name, kind: &str| {
        with(with(kpi_profile(namespace, name), "/spec/type", kind.into()), "/spec/minimize", false.into())
    };
    vec![
        deployment(namespace, "web"),
        deployment(namespace, "taken"),
        with(deployment(namespace, "unprofiled"), "/metadata/annotations", json!({})),
        spd(namespace, "holder", "taken"),
        app(namespace, "holder", 1),
        kpi_profile(namespace, "latency"),
        of_type("uptime", "availability"),
        of_type("reads", "throughput"),
        of_type("writes", "throughput"),
        intent(namespace, "holder", &format!("{namespace}/taken"), &format!("{namespace}/latency")),
    ]
}

/// A valid object of the kind whose rule ids start with `prefix`.
pub fn valid(prefix: &str, namespace: &str, name: &str) -> Value {
    match prefix {
        "codeco" => app(namespace, name, 2),
        "spd" => spd(namespace, name, "web"),
        "intent" => intent(namespace, name, &format!("{namespace}/web"), &format!("{namespace}/latency")),
        _ => kpi_profile(namespace, name),
    }
}

impl Fixture {
    pub fn prefix(&self) -> &str {
        self.rule.split('-').next().unwrap()
    }

    pub fn break_in(&self, object: Value) -> Value {
        let namespace = object["metadata"]["namespace"].as_str().unwrap().to_owned();
        let localized = |value: &Value| serde_json::from_str(&value.to_string().replace("$NS", &namespace)).unwrap();
        self.set.iter().fold(object, |object, (pointer, value)| with(object, pointer, localized(value)))
    }

    pub fn object(&self, namespace: &str) -> Value {
        let object = self.break_in(valid(self.prefix(), namespace, "fixture"));
        // An SPD goes by its workload's name, unless the fixture is about its name.
        match object["spec"]["targetRef"]["name"].as_str().filter(|name| !name.contains('/')).map(String::from) {
            Some(workload) if self.prefix() == "spd" && object["metadata"]["name"] == "fixture" => {
                with(object, "/metadata/name", workload.into())
            }
            _ => object,
        }
    }
}
