//! A verdict, and its form on the wire.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use base64::Engine;
use base64::engine::{Simd, general_purpose::PAD};
use serde_json::{Value, json};

use super::Request;
use crate::findings::{Finding, Findings, Level};
use crate::json::{Patch, write_string};
use crate::text;

/// The API server cuts warnings off at 4,096 characters in all, other webhooks' included.
const MAX_WARNINGS_CHARS: usize = 3_500;
const MAX_WARNING_CHARS: usize = 256;

static BASE64: LazyLock<Simd> = LazyLock::new(|| Simd::standard(PAD));

/// A write that is turned away for no fault of its own.
pub enum Refusal {
    /// The request has no object.
    BadRequest,
    AlreadyExists,
    /// kubectl and client-go retry this one by themselves.
    Busy(&'static str),
    Unavailable(String),
}

#[derive(Default)]
pub struct Verdict {
    pub patch: Patch,
    pub findings: Findings,
    pub refusal: Option<Refusal>,
}

impl Verdict {
    pub fn refused(refusal: Refusal) -> Self {
        Self { refusal: Some(refusal), ..Self::default() }
    }

    pub fn outcome(&self) -> &'static str {
        match self.refusal {
            _ if self.findings.denies() => "denied",
            Some(Refusal::AlreadyExists | Refusal::BadRequest) => "denied",
            Some(Refusal::Busy(_) | Refusal::Unavailable(_)) => "retry",
            None if self.patch.is_empty() => "allowed",
            None => "patched",
        }
    }

    /// The ids of the rules that fired at one level, joined by commas.
    pub fn rule_ids(&self, level: Level) -> String {
        Vec::from_iter(self.findings.at(level).map(|finding| finding.rule.id).collect::<BTreeSet<_>>()).join(",")
    }

    pub fn into_reply(self, request: &Request<'_>) -> Vec<u8> {
        let mut reply = Vec::with_capacity(512);
        reply.extend_from_slice(br#"{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","response":{"uid":"#);
        write_string(request.uid, &mut reply);
        let status = self.status(request);
        reply.extend_from_slice(if status.is_none() { br#","allowed":true"# } else { br#","allowed":false"# });
        let mut field = |key: &str, value: &Value| {
            [",\"", key, "\":"].iter().for_each(|part| reply.extend_from_slice(part.as_bytes()));
            serde_json::to_writer(&mut reply, value).expect("writing to memory cannot fail");
        };
        if let Some(status) = &status {
            field("status", status);
        }
        if !self.findings.listed.is_empty() {
            field("warnings", &self.warnings().into());
            let annotations =
                [("denied", Level::Deny), ("warned", Level::Warn)].map(|(key, level)| (key, self.rule_ids(level)));
            field("auditAnnotations", &annotations.into_iter().filter(|(_, ids)| !ids.is_empty()).collect());
        }
        // `patchType` without a patch would make the call fail.
        if status.is_none() && !self.patch.is_empty() {
            let patch = self.patch.into_bytes();
            reply.extend_from_slice(br#","patchType":"JSONPatch","patch":""#);
            let (start, length) = (reply.len(), patch.len().div_ceil(3) * 4);
            reply.reserve_exact(length + 3);
            reply.resize(start + length, 0);
            BASE64.encode_slice(&patch, &mut reply[start..]).expect("there is room");
            reply.push(b'"');
        }
        reply.extend_from_slice(b"}}");
        reply
    }

    fn status(&self, request: &Request<'_>) -> Option<Value> {
        let kind = request.kind?;
        let name = text::shortened(request.name(), 253);
        let details = json!({"group": kind.group, "kind": kind.kind, "name": text::plain(&name)});
        let status = |code: u16, reason: &str, message: String| json!({"code": code, "reason": reason, "message": message, "details": details});
        Some(match &self.refusal {
            _ if self.findings.denies() => {
                let denials: Vec<_> = self.findings.at(Level::Deny).collect();
                let is_about_holder = |finding: &&Finding| {
                    kind.exclusive.as_ref().is_some_and(|exclusive| exclusive.rule.id == finding.rule.id)
                };
                let (code, reason) =
                    if denials.iter().all(is_about_holder) { (403, "Forbidden") } else { (422, "Invalid") };
                let rest = (self.findings.unlisted_denials > 0)
                    .then(|| ("spec".into(), format!("and {} more faults", self.findings.unlisted_denials)));
                let causes: Vec<_> =
                    denials.iter().map(|finding| (finding.path.to_string(), finding.detail())).chain(rest).collect();
                // kubectl prints the causes. Other clients show only the message.
                let lines: Vec<_> = causes.iter().map(|(field, detail)| format!("{field}: {detail}")).collect();
                let mut status = status(code, reason, lines.join("\n"));
                let cause =
                    |(field, message)| json!({"reason": "FieldValueInvalid", "field": field, "message": message});
                status["details"]["causes"] = causes.into_iter().map(cause).collect();
                status
            }
            None => return None,
            Some(Refusal::BadRequest) => status(400, "BadRequest", "the review has no object".into()),
            Some(Refusal::AlreadyExists) => {
                status(409, "AlreadyExists", format!("{} \"{}\" already exists", kind.crd_name(), text::plain(&name)))
            }
            Some(Refusal::Busy(why)) => {
                let mut status = status(429, "TooManyRequests", format!("{why}; retry in a few seconds"));
                status["details"]["retryAfterSeconds"] = 3.into();
                status
            }
            Some(Refusal::Unavailable(why)) => {
                status(503, "ServiceUnavailable", format!("{why}; nothing was stored, please retry"))
            }
        })
    }

    fn warnings(&self) -> Vec<String> {
        let (mut warnings, mut room, mut left_out) = (Vec::new(), MAX_WARNINGS_CHARS, self.findings.unlisted_warnings);
        for finding in self.findings.at(Level::Warn) {
            let warning = (left_out == self.findings.unlisted_warnings)
                .then(|| text::shortened(&finding.to_string(), MAX_WARNING_CHARS).into_owned());
            match warning.filter(|warning| warning.len() <= room) {
                Some(warning) => {
                    room -= warning.len();
                    warnings.push(warning);
                }
                None => left_out += 1,
            }
        }
        warnings.extend((left_out > 0).then(|| format!("and {left_out} more warnings; admitd check lists them")));
        warnings
    }
}
