//! What a scalar means to kubectl, which reads YAML 1.1.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

#[inline(always)]
pub fn value(text: String, is_plain: bool, tag: Option<&str>) -> Result<Value, String> {
    match tag {
        Some(tag) => tagged(text, tag),
        None if !is_plain || is_surely_text(&text) => Ok(Value::String(text)),
        None => Ok(resolve(&text)?.unwrap_or(Value::String(text))),
    }
}

/// Holds for most plain scalars: every other type is a short word, or does not start with a letter.
pub fn is_surely_text(text: &str) -> bool {
    text.len() > "false".len() && text.as_bytes()[0].is_ascii_alphabetic()
}

fn tagged(text: String, tag: &str) -> Result<Value, String> {
    let name = tag.strip_prefix("tag:yaml.org,2002:").unwrap_or_default();
    let fitting = |fits: fn(&Value) -> bool| Ok::<_, String>(resolve(&text)?.filter(fits));
    let value = match name {
        "int" => fitting(|value| value.is_number())?.filter(|_| integer(&text.replace('_', "")).is_some()),
        "float" => fitting(Value::is_number)?,
        "bool" => fitting(Value::is_boolean)?,
        "null" => fitting(Value::is_null)?,
        "binary" => {
            let bytes = BASE64_STANDARD.decode(text.replace(['\r', '\n'], ""));
            bytes.ok().map(|bytes| String::from_utf8_lossy(&bytes).into())
        }
        _ => return Ok(text.into()),
    };
    value.ok_or_else(|| format!("this value does not fit its tag, !!{name}"))
}

/// The text that a value becomes as a map's key.
pub fn key(value: Value) -> Result<String, &'static str> {
    match value {
        Value::String(text) => Ok(text),
        Value::Bool(_) | Value::Number(_) => Ok(value.to_string()),
        _ => Err("a key must be text; if this is a template, render it first"),
    }
}

/// The value of a plain scalar, or `None` for a string.
fn resolve(text: &str) -> Result<Option<Value>, String> {
    Ok(match text {
        "" | "~" | "null" | "Null" | "NULL" => Some(Value::Null),
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => Some(true.into()),
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => Some(false.into()),
        _ if !text.starts_with(|first: char| first.is_ascii_digit() || "+-.".contains(first)) => None,
        _ if matches!(text, ".nan" | ".NaN" | ".NAN") || matches!(unsigned(text), ".inf" | ".Inf" | ".INF") => {
            return Err(format!("{text} has no JSON form; put it in quotes if it is text"));
        }
        _ if text.starts_with("._") => None,
        _ => {
            let digits = text.replace('_', "");
            integer(&digits).or_else(|| digits.parse().ok().filter(|float: &f64| float.is_finite()).map(number))
        }
    })
}

fn unsigned(text: &str) -> &str {
    text.trim_prefix(['+', '-'])
}

fn integer(text: &str) -> Option<Value> {
    let digits = unsigned(text);
    let (radix, digits) = match digits.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &digits[2..]),
        [b'0', b'o' | b'O', ..] => (8, &digits[2..]),
        [b'0', b'b' | b'B', ..] => (2, &digits[2..]),
        [b'0', ..] => (8, digits),
        _ => (10, digits),
    };
    let size = i128::from(u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?);
    let signed = if text.starts_with('-') { -size } else { size };
    Some(i64::try_from(signed).map_or_else(|_| (signed as f64).into(), Value::from))
}

/// A float as the API server ends up with it: `50.0` travels as `50`, and is an integer from then on.
fn number(float: f64) -> Value {
    ryu_js::Buffer::new().format(float).parse::<i64>().map_or(float.into(), Value::from)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn scalars_follow_yaml_1_1() {
        let cases = json!({"0644": 420, "0o17": 15, "-0x1F": -31, "1_000": 1000, "089": 89, "1e3": 1000, "50.0": 50, ".5": 0.5, "No": false});
        for (text, expected) in cases.as_object().unwrap() {
            assert_eq!(resolve(text).unwrap().as_ref(), Some(expected), "{text}");
        }
        for text in ["1.2.3", "100m", "1:30", "2024-03-01", "yEs", "-", "+inf", "1e999", "0x"] {
            assert_eq!(resolve(text).unwrap(), None, "{text}");
        }
    }
}
