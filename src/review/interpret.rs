//! Karmada's resource interpreter protocol, of which admitd answers `InterpretHealth`.

use serde_json::json;

use super::Malformed;
use crate::config::Config;
use crate::json::Json;
use crate::kinds::{self, Health, Kind};
use crate::text;

const API_VERSION: &str = "config.karmada.io/v1alpha1";

pub struct Answer {
    pub reply: Vec<u8>,
    pub kind: Option<&'static Kind>,
    pub outcome: &'static str,
    /// Why the object is unhealthy, which the protocol cannot carry.
    pub reason: Option<String>,
}

pub fn interpret(context: Json<'_>, config: &Config) -> Result<Answer, Malformed> {
    let [uid, kind, operation, object] = context.get("request").pick(["uid", "kind", "operation", "object"]);
    if context.get("apiVersion").text() != API_VERSION || !(1..=128).contains(&uid.text().len()) {
        return Err(Malformed::Envelope("a config.karmada.io/v1alpha1 ResourceInterpreterContext"));
    }
    let [group, version, kind] = kind.pick(["group", "version", "kind"]).map(Json::text);
    let verdict = |healthy: bool| json!({"uid": uid.text(), "successful": true, "healthy": healthy});
    let failure = |code: u16, message: &str| json!({"uid": uid.text(), "successful": false, "status": {"code": code, "message": message}});
    let kind = kinds::find(group, version, kind, config);
    let (response, outcome, reason) = match kind.map_or(Health::Healthy, |kind| (kind.health)(object)) {
        _ if operation.text() != "InterpretHealth" => {
            let operation = text::quoted(operation.text());
            (
                failure(
                    400,
                    &format!(
                        "admitd answers only InterpretHealth, not {operation}; register it for that operation alone"
                    ),
                ),
                "unsupported",
                None,
            )
        }
        Health::Healthy => (verdict(true), "healthy", None),
        Health::Unhealthy(reason) => (verdict(false), "unhealthy", Some(reason)),
        Health::Unknown(missing) => (failure(422, missing), "unknown", None),
    };
    let reply = json!({"apiVersion": API_VERSION, "kind": "ResourceInterpreterContext", "response": response});
    Ok(Answer { reply: reply.to_string().into_bytes(), kind, outcome, reason })
}
