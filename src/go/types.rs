//! Go types, and what a typed Kubernetes client cannot decode into them.

use super::{Duration, Quantity, QuantityError, Timestamp};
use crate::findings::{Fix, Text};
use crate::json::{Json, Number, Shape, is_same_key};

pub enum Type {
    Bool,
    String,
    Float,
    Int32,
    Int64,
    Uint64,
    /// An int32 or a string.
    IntOrString,
    Duration,
    Timestamp,
    Quantity,
    List(&'static Type),
    Map(&'static Type),
    /// Go ignores fields that it does not know.
    Struct(&'static [(&'static str, Type)]),
    /// A struct of strings only, whose keys need no look-up while all values are strings.
    Strings(&'static [&'static str]),
}

/// Why a value cannot be decoded.
#[derive(Clone, Copy)]
pub enum Mismatch<'t> {
    Expected(&'t Type),
    Quantity(QuantityError),
}

impl Type {
    /// The type that an OpenAPI schema was generated from. It is built once, and never freed.
    pub fn of_schema(schema: Json<'_>) -> Self {
        let leaked = |child| &*Box::leak(Box::new(Self::of_schema(child)));
        let [name, format, properties, values] = schema.pick(["type", "format", "properties", "additionalProperties"]);
        match (name.text(), format.text()) {
            ("", _) if Quantity::is_described_by(schema.get("pattern").text()) => Self::Quantity,
            ("", _) => Self::IntOrString,
            ("boolean", _) => Self::Bool,
            ("string", "date-time") => Self::Timestamp,
            ("string", _) => Self::String,
            ("number", _) => Self::Float,
            ("integer", "int32") => Self::Int32,
            ("integer", _) => Self::Int64,
            ("array", _) => Self::List(leaked(schema.get("items"))),
            _ if values.is_map() => Self::Map(leaked(values)),
            _ => {
                let fields = properties.entries().map(|(key, field)| (&*key.to_owned().leak(), Self::of_schema(field)));
                Self::Struct(Vec::from_iter(fields).leak())
            }
        }
    }

    /// Calls `on_mismatch` for each value at or below `field` that Go would refuse.
    pub fn decode<'a>(&self, field: Json<'a>, on_mismatch: &mut dyn FnMut(Json<'a>, Mismatch<'_>)) {
        match (self, field.shape()) {
            (Self::Quantity, Shape::String(_) | Shape::Number(_)) => {
                if let Some(Err(error)) = Quantity::with_parsed(field, |parsed| parsed.map(drop)) {
                    on_mismatch(field, Mismatch::Quantity(error));
                }
            }
            (Self::List(item), Shape::List) => field.items().for_each(|child| item.decode(child, on_mismatch)),
            (Self::Map(value), Shape::Map) => field.entries().for_each(|(_, child)| value.decode(child, on_mismatch)),
            (Self::Struct(fields), Shape::Map) => {
                // Keys and fields are usually both sorted, so each search starts where the last one ended.
                let mut next = 0;
                for (key, child) in field.entries() {
                    let find_from =
                        |start| Some(start + fields[start..].iter().position(|(name, _)| is_same_key(name, key))?);
                    let Some(found) = find_from(next).or_else(|| find_from(0)) else { continue };
                    next = found + 1;
                    match &fields[found].1 {
                        Self::String if child.as_str().is_some() => {}
                        known => known.decode(child, on_mismatch),
                    }
                }
            }
            (Self::Strings(keys), Shape::Map) => {
                for (_, child) in field.entries().filter(|(key, child)| child.as_str().is_none() && keys.contains(key))
                {
                    Self::String.decode(child, on_mismatch);
                }
            }
            (_, scalar) if self.takes(&scalar) => {}
            _ => on_mismatch(field, Mismatch::Expected(self)),
        }
    }

    #[inline]
    fn takes(&self, scalar: &Shape<'_>) -> bool {
        match (self, scalar) {
            (_, Shape::Null)
            | (Self::Bool, Shape::Bool(_))
            | (Self::String | Self::IntOrString, Shape::String(_))
            | (Self::Float, Shape::Number(_)) => true,
            (Self::Int32 | Self::IntOrString, Shape::Number(number)) => {
                number.as_integer().is_some_and(|integer| i32::try_from(integer).is_ok())
            }
            (Self::Int64, Shape::Number(number)) => number.as_integer().is_some(),
            (Self::Uint64, Shape::Number(number)) => number.with_text(|text| text.parse::<u64>().is_ok()),
            (Self::Duration, Shape::String(text)) => Duration::parse(text).is_some(),
            (Self::Timestamp, Shape::String(text)) => Timestamp::parse(text).is_some(),
            _ => false,
        }
    }

    fn description(&self) -> &'static str {
        match self {
            Self::Bool => "true or false",
            Self::String => "a string",
            Self::Float => "a number",
            Self::Int32 => "a 32-bit integer",
            Self::Int64 => "a 64-bit integer",
            Self::Uint64 => "an integer of 0 or more",
            Self::IntOrString => "a 32-bit integer or a string",
            Self::Duration => "a duration such as 30s",
            Self::Timestamp => "a time such as 2024-03-01T12:00:00Z",
            Self::Quantity => "a quantity",
            Self::List(_) => "a list",
            Self::Map(_) | Self::Struct(_) | Self::Strings(_) => "a map",
        }
    }

    /// What was probably meant by a value that this type does not take.
    fn remedy(&self, field: Json<'_>) -> Option<(String, Fix)> {
        match (self, field.shape()) {
            // Not spelt out, since the value may be a secret.
            (Self::String, Shape::Number(_) | Shape::Bool(_)) => Some(("put the value in quotes".into(), Fix::Quote)),
            (_, Shape::String(text)) => {
                let bare =
                    text.parse().map(Shape::Bool).or(text.parse().map(Number::Integer).map(Shape::Number)).ok()?;
                self.takes(&bare).then(|| (format!("write {text}, without quotes"), Fix::Unquote))
            }
            (_, Shape::Number(Number::Float(float))) if (float - float.round()).abs() < 0.001 => {
                let whole = Number::Float(float.round());
                let integer = whole.as_integer().filter(|_| self.takes(&Shape::Number(whole)))?;
                Some((format!("write {integer}"), Fix::Integer(integer)))
            }
            _ => None,
        }
    }
}

impl Mismatch<'_> {
    pub fn text(self, field: Json<'_>) -> Text {
        match self {
            Self::Expected(expected) => {
                let (remedy, fix) = expected.remedy(field).unzip();
                Text::new(format!("is not {}", expected.description()), remedy).fixed_by(fix)
            }
            Self::Quantity(error) => Quantity::complaint(error.to_string(), field.text()),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::json::Document;

    /// The problem and the remedy of each mismatch.
    fn mismatches(expected: &Type, value: Value) -> Vec<String> {
        let mut all = Vec::new();
        expected.decode(Document::from_value(&value).root(), &mut |field, mismatch| {
            let Text { problem, remedy, .. } = mismatch.text(field);
            all.push(format!("{problem}; {}", remedy.unwrap_or_default()));
        });
        all
    }

    #[test]
    fn an_int32_takes_only_whole_numbers_that_fit() {
        let numbers = json!([2_147_483_647, -2_147_483_648, 8080.0, null, 2_147_483_648u32, 8080.000001, "8080"]);
        assert_eq!(
            mismatches(&Type::List(&Type::Int32), numbers),
            [
                "is not a 32-bit integer; ",
                "is not a 32-bit integer; write 8080",
                "is not a 32-bit integer; write 8080, without quotes"
            ]
        );
    }

    #[test]
    fn unknown_fields_are_ignored() {
        for known in [Type::Strings(&["name"]), Type::Struct(&[("name", Type::String)])] {
            assert_eq!(
                mismatches(&known, json!({"name": 1, "other": 2})),
                ["is not a string; put the value in quotes"]
            );
        }
    }
}
