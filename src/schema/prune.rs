//! Pruning and defaulting, as the API server does them when it decodes an object.

use serde_json::Value;

use super::{Additional, Fault, Schema, Walk};
use crate::findings::{Fix, Text};
use crate::json::Step;
use crate::text;

impl Schema {
    /// Drops nulls and unknown fields, fills in defaults, and returns the unknown fields.
    pub fn prune_and_default(&self, value: &mut Value) -> Vec<Fault> {
        let mut walk = Walk::default();
        self.prune(value, false, &mut walk);
        walk.faults
    }

    /// The same for a whole object, whose `apiVersion`, `kind` and `metadata` no CRD governs.
    pub fn prune_and_default_object(&self, object: &mut Value) -> Vec<Fault> {
        let mut walk = Walk::default();
        self.prune(object, true, &mut walk);
        walk.faults
    }

    fn property_defaults(&self) -> &[(String, Value)] {
        self.property_defaults.get_or_init(|| {
            self.properties.iter().filter_map(|(key, schema)| Some((key.clone(), schema.default.clone()?))).collect()
        })
    }

    fn prune<'a>(&self, value: &'a mut Value, is_resource: bool, walk: &mut Walk<'a>) {
        match value {
            Value::Array(items) => {
                let Some(schema) = &self.items else { return };
                for (index, item) in items.iter_mut().enumerate() {
                    if let (Value::Null, false, Some(default)) = (&*item, schema.nullable, &schema.default) {
                        *item = default.clone();
                    }
                    walk.within(Step::Index(index), |walk| schema.prune(item, false, walk));
                }
            }
            // A map where another type belongs is the validator's to report, once.
            Value::Object(fields) if matches!(self.type_name.as_str(), "object" | "") => {
                let is_resource = is_resource || self.embedded_resource;
                let schema_of = |key: &str| match key {
                    "metadata" if is_resource => Some(super::metadata_schema()),
                    _ => self.child(key),
                };
                let keeps_any =
                    self.preserves_unknown || matches!(self.additional_properties, Some(Additional::Anything(true)));
                fields.retain(|key, field| match schema_of(key) {
                    Some(schema) => !field.is_null() || schema.nullable,
                    None if keeps_any || (is_resource && matches!(key.as_str(), "apiVersion" | "kind")) => true,
                    None => {
                        let known = || self.properties.keys().map(String::as_str);
                        let meant = text::only_slip_of(key, known());
                        let remedy = meant.map(text::did_you_mean).or_else(|| text::suggestion(key, known()));
                        let fix = meant.map(|meant| Fix::Key(meant.into()));
                        walk.fault(Some(key), Text::new("is not a known field", remedy).fixed_by(fix));
                        false
                    }
                });
                for (key, default) in self.property_defaults() {
                    fields.entry(key).or_insert_with(|| default.clone());
                }
                for (key, field) in fields.iter_mut().filter(|(_, field)| field.is_object() || field.is_array()) {
                    if let Some(schema) = schema_of(key) {
                        walk.within(Step::Key(key), |walk| schema.prune(field, false, walk));
                    }
                }
            }
            _ => {}
        }
    }
}
