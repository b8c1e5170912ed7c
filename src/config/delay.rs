//! A short time in the configuration, written as Kubernetes writes durations.

use std::borrow::Cow;
use std::time::Duration;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::go;

#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
#[serde(try_from = "Value", into = "String")]
pub struct Delay(pub Duration);

impl TryFrom<Value> for Delay {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let text = if value == 0 { Some("0") } else { value.as_str() };
        text.and_then(go::Duration::parse_unsigned).map(Self).ok_or("write a delay like 500ms, or 0 for none")
    }
}

impl From<Delay> for String {
    fn from(delay: Delay) -> Self {
        format!("{}ms", delay.0.as_millis())
    }
}

impl JsonSchema for Delay {
    fn schema_name() -> Cow<'static, str> {
        "Delay".into()
    }

    /// Under ten seconds, or a bare 0.
    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"x-kubernetes-int-or-string": true, "minimum": 0, "maximum": 0, "pattern": "^(0|[0-9]{1,4}ms|[0-9]([.][0-9]+)?s)$"})
    }
}
