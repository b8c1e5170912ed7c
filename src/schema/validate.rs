//! Validation by a structural schema, CEL rules aside.

use std::collections::HashSet;

use serde_json::{Map, Value};

use super::{Fault, Schema, Walk, format};
use crate::findings::{Fix, Text};
use crate::go::Quantity;
use crate::json::Step;
use crate::text;

impl Schema {
    pub fn validate(&self, value: &Value) -> Vec<Fault> {
        let mut walk = Walk::default();
        self.check(value, &mut walk);
        walk.faults
    }

    fn check<'a>(&self, value: &'a Value, walk: &mut Walk<'a>) {
        if value.is_null() && self.nullable {
            return;
        }
        if !self.has_type_of(value) {
            let wanted = if self.int_or_string { "integer or string" } else { &self.type_name };
            let (remedy, fix) = self.type_remedy(value).unzip();
            return walk.invalid(shown(value), Text::new(format!("is not of type {wanted}"), remedy).fixed_by(fix));
        }
        if !self.allowed.is_empty() && !self.allowed.contains(value) {
            let choices: Vec<_> = self.allowed.iter().map(shown).collect();
            let (problem, words) =
                (format!("is not one of {}", choices.join(", ")), self.allowed.iter().filter_map(Value::as_str));
            walk.invalid(
                shown(value),
                Text::not_among(problem, value.as_str().unwrap_or_default(), &Vec::from_iter(words)),
            );
        }
        match value {
            Value::String(string) => self.check_string(string, walk),
            Value::Number(number) => self.check_number(number.as_f64().unwrap_or_default(), walk),
            Value::Array(items) => self.check_list(items, walk),
            Value::Object(fields) => self.check_map(fields, walk),
            Value::Null | Value::Bool(_) => {}
        }
        self.all_of.iter().for_each(|schema| schema.check(value, walk));
        let fits = |schema: &Self| schema.has_type_of(value) && schema.validate(value).is_empty();
        if (!self.any_of.is_empty() && !self.any_of.iter().any(fits))
            || (!self.one_of.is_empty() && self.one_of.iter().filter(|schema| fits(schema)).count() != 1)
            || self.not.as_deref().is_some_and(fits)
        {
            walk.invalid(shown(value), "fits none of the forms that the schema allows");
        }
    }

    fn is_quantity(&self) -> bool {
        self.pattern.as_ref().is_some_and(|pattern| Quantity::is_described_by(&pattern.source))
    }

    /// What to write in place of a value of the wrong type.
    fn type_remedy(&self, value: &Value) -> Option<(String, Fix)> {
        match value {
            Value::Number(number) if self.is_quantity() => {
                let thousandths = format!("{number}e3").parse::<f64>().ok().filter(|size| size.fract() == 0.0);
                let also = thousandths.map_or_default(|size| format!(" or {size}m"));
                Some((format!("write \"{number}\"{also}"), Fix::Quote))
            }
            // Not spelt out, since the value may be a secret.
            Value::Number(_) | Value::Bool(_) if self.type_name == "string" => {
                Some(("put the value in quotes".into(), Fix::Quote))
            }
            Value::String(text) => {
                let bare = text.parse::<Value>().ok().filter(|bare| bare.is_number() || bare.is_boolean())?;
                self.has_type_of(&bare).then(|| (format!("write {bare}, without quotes"), Fix::Unquote))
            }
            _ => None,
        }
    }

    fn has_type_of(&self, value: &Value) -> bool {
        // The API server takes a float for an integer when it is within rounding error of one.
        let nearly_whole =
            |float: f64| float.abs() < 2f64.powi(53) && (float - float.round()).abs() <= 1e-9 * float.round().abs();
        let is_integer = || value.is_i64() || value.as_f64().is_some_and(nearly_whole);
        match self.type_name.as_str() {
            _ if self.int_or_string => value.is_string() || is_integer(),
            "object" => value.is_object(),
            "array" => value.is_array(),
            "string" => value.is_string(),
            "boolean" => value.is_boolean(),
            "number" => value.is_number(),
            "integer" => is_integer(),
            _ => true,
        }
    }

    fn check_string(&self, string: &str, walk: &mut Walk<'_>) {
        check_count(|| string.chars().count(), self.min_length, self.max_length, "characters", walk);
        if let Some(pattern) = &self.pattern {
            let compiled = pattern.compiled.get_or_init(|| format::compile(&pattern.source));
            if compiled.as_ref().is_some_and(|regex| !regex.is_match(string)) {
                let text = match self.is_quantity() {
                    true => Quantity::complaint("is not a quantity", string),
                    false => format!("does not match {}", text::plain(&pattern.source)).into(),
                };
                walk.invalid(text::quoted(string), text);
            }
        }
        if !format::allows(&self.format, string) {
            walk.invalid(text::quoted(string), format!("is not a valid {}", self.format));
        }
    }

    fn check_number(&self, number: f64, walk: &mut Walk<'_>) {
        if let Some(minimum) =
            self.minimum.filter(|bound| number < *bound || (self.exclusive_minimum && number == *bound))
        {
            let relation = if self.exclusive_minimum { "is not above" } else { "is below" };
            walk.fault(None, format!("{number} {relation} the minimum of {minimum}"));
        }
        if let Some(maximum) =
            self.maximum.filter(|bound| number > *bound || (self.exclusive_maximum && number == *bound))
        {
            let relation = if self.exclusive_maximum { "is not below" } else { "is above" };
            walk.fault(None, format!("{number} {relation} the maximum of {maximum}"));
        }
        if let Some(factor) =
            self.multiple_of.filter(|factor| (number / factor - (number / factor).round()).abs() > 1e-9)
        {
            walk.fault(None, format!("{number} is not a multiple of {factor}"));
        }
    }

    fn check_list<'a>(&self, items: &'a [Value], walk: &mut Walk<'a>) {
        check_count(|| items.len(), self.min_items, self.max_items, "items", walk);
        let mut seen = HashSet::new();
        for (index, item) in items.iter().enumerate() {
            walk.within(Step::Index(index), |walk| {
                if let Some(schema) = &self.items {
                    schema.check(item, walk);
                }
                let identity = match self.list_type.as_str() {
                    _ if items.len() == 1 => return,
                    "set" => item.to_string(),
                    "map" => self.list_map_keys.iter().map(|key| format!("{}\n", item[key])).collect(),
                    _ => return,
                };
                if !seen.insert(identity) {
                    let keys =
                        if self.list_map_keys.is_empty() { "value".into() } else { self.list_map_keys.join(" and ") };
                    walk.fault(None, format!("has the same {} as an earlier item", text::plain(&keys)));
                }
            });
        }
    }

    fn check_map<'a>(&self, fields: &'a Map<String, Value>, walk: &mut Walk<'a>) {
        check_count(|| fields.len(), self.min_properties, self.max_properties, "fields", walk);
        for key in self.required.iter().filter(|key| !fields.contains_key(*key)) {
            walk.fault(Some(key), Text::new("is required", "add the field".to_owned()));
        }
        for (key, field) in fields {
            if let Some(schema) = self.child(key) {
                walk.within(Step::Key(key), |walk| schema.check(field, walk));
            }
        }
    }
}

fn check_count(count: impl Fn() -> usize, min: Option<usize>, max: Option<usize>, unit: &str, walk: &mut Walk<'_>) {
    if let Some(min) = min.filter(|min| count() < *min) {
        walk.fault(None, format!("has {} {unit}, and needs at least {min}", count()));
    }
    if let Some(max) = max.filter(|max| count() > *max) {
        walk.fault(None, format!("has {} {unit}, and may have at most {max}", count()));
    }
}

fn shown(value: &Value) -> String {
    match value {
        Value::String(string) => text::quoted(string),
        Value::Array(_) => "a list".into(),
        Value::Object(_) => "a map".into(),
        scalar => scalar.to_string(),
    }
}
