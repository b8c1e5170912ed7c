//! What a CRD declares, and what the API server does with it around admission.

mod format;
mod json_schema;
mod metadata;
mod prune;
mod validate;

use std::sync::OnceLock;

use foldhash::HashMap;
pub use json_schema::json_schema;
pub use metadata::{check_metadata, metadata_schema};
use serde::Deserialize;
use serde_json::Value;

use crate::findings::Text;
use crate::json::{Path, Step};

/// A structural OpenAPI v3 schema.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Schema {
    #[serde(rename = "type")]
    type_name: String,
    format: String,
    nullable: bool,
    default: Option<Value>,
    #[serde(rename = "enum")]
    allowed: Vec<Value>,
    pattern: Option<Pattern>,
    min_length: Option<usize>,
    max_length: Option<usize>,
    minimum: Option<f64>,
    maximum: Option<f64>,
    exclusive_minimum: bool,
    exclusive_maximum: bool,
    multiple_of: Option<f64>,
    items: Option<Box<Schema>>,
    min_items: Option<usize>,
    max_items: Option<usize>,
    properties: HashMap<String, Box<Schema>>,
    /// Of the few properties that have one. Gathered on first use.
    #[serde(skip)]
    property_defaults: OnceLock<Box<[(String, Value)]>>,
    additional_properties: Option<Additional>,
    required: Vec<String>,
    min_properties: Option<usize>,
    max_properties: Option<usize>,
    all_of: Vec<Schema>,
    any_of: Vec<Schema>,
    one_of: Vec<Schema>,
    not: Option<Box<Schema>>,
    #[serde(rename = "x-kubernetes-preserve-unknown-fields")]
    preserves_unknown: bool,
    #[serde(rename = "x-kubernetes-embedded-resource")]
    embedded_resource: bool,
    #[serde(rename = "x-kubernetes-int-or-string")]
    int_or_string: bool,
    #[serde(rename = "x-kubernetes-list-type")]
    list_type: String,
    #[serde(rename = "x-kubernetes-list-map-keys")]
    list_map_keys: Vec<String>,
    #[serde(rename = "x-kubernetes-validations")]
    cel_rules: Vec<serde::de::IgnoredAny>,
}

#[derive(Clone, Deserialize)]
#[serde(untagged)]
enum Additional {
    Anything(bool),
    Values(Box<Schema>),
}

/// Compiled on first use: most of a podspec's patterns never meet a value.
#[derive(Clone, Deserialize)]
#[serde(transparent)]
struct Pattern {
    source: String,
    #[serde(skip)]
    compiled: OnceLock<Option<regex::Regex>>,
}

/// One thing that the API server would prune or reject.
pub struct Fault {
    pub path: Path,
    /// The offending value as it is shown, which the text continues.
    pub value: Option<String>,
    pub text: Text,
}

/// Tracks the path during a walk, and copies it only for a fault.
#[derive(Default)]
struct Walk<'a> {
    trail: Vec<Step<&'a str>>,
    faults: Vec<Fault>,
}

impl<'a> Walk<'a> {
    const MAX_FAULTS: usize = 1_000;

    fn within(&mut self, step: Step<&'a str>, visit: impl FnOnce(&mut Self)) {
        self.trail.push(step);
        visit(self);
        self.trail.pop();
    }

    fn fault(&mut self, key: Option<&str>, text: impl Into<Text>) {
        self.record(key, None, text.into());
    }

    fn invalid(&mut self, value: String, text: impl Into<Text>) {
        self.record(None, Some(value), text.into());
    }

    fn record(&mut self, key: Option<&str>, value: Option<String>, text: Text) {
        if self.faults.len() < Self::MAX_FAULTS {
            let path = self.trail.iter().copied().chain(key.map(Step::Key)).collect();
            self.faults.push(Fault { path, value, text });
        }
    }
}

impl Schema {
    /// The schema declared for a field. Lists on the way stand for their items.
    pub fn field(&self, keys: &[&str]) -> Option<&Self> {
        keys.iter().try_fold(self, |schema, key| schema.items.as_deref().unwrap_or(schema).child(key))
    }

    fn child(&self, key: &str) -> Option<&Self> {
        match (self.properties.get(key), &self.additional_properties) {
            (Some(child), _) | (None, Some(Additional::Values(child))) => Some(child),
            (None, _) => None,
        }
    }

    /// Whether a field would survive pruning.
    pub fn keeps(&self, keys: &[&str]) -> bool {
        let Some((key, rest)) = keys.split_first() else { return true };
        let holder = self.items.as_deref().unwrap_or(self);
        holder.child(key).map_or(self.preserves_unknown || holder.preserves_unknown, |child| child.keeps(rest))
    }

    /// Whether a field would survive pruning, and pass validation with this value.
    pub fn accepts(&self, keys: &[&str], value: &str) -> bool {
        self.field(keys).map_or_else(|| self.keeps(keys), |field| field.validate(&value.into()).is_empty())
    }

    pub fn has_cel_rules(&self) -> bool {
        let values = match &self.additional_properties {
            Some(Additional::Values(values)) => Some(values),
            _ => None,
        };
        !self.cel_rules.is_empty()
            || self.properties.values().chain(&self.items).chain(values).any(|child| child.has_cel_rules())
    }
}
