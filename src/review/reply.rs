//! A verdict, and its form on the wire.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use base64::Engine;
use base64::engine::{Simd, general_purpose::PAD};
use kube::core::Status;
use kube::core::response::{StatusCause, StatusDetails};
use serde::Serialize;

use super::Summary;
use crate::findings::{Finding, Findings, Level};
use crate::json::Patch;
use crate::kinds::Kind;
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
    /// Its defaults would not fit.
    TooLarge,
    /// kubectl and client-go retry this one by themselves.
    Busy(&'static str),
    Unavailable(String),
}

impl Refusal {
    /// For the log.
    pub fn cause(&self) -> &'static str {
        match self {
            Self::BadRequest => "the review has no object",
            Self::AlreadyExists => "an object of that name exists",
            Self::TooLarge => "its defaults would not fit",
            Self::Busy(why) => why,
            Self::Unavailable(_) => "the API server cannot be asked",
        }
    }
}

/// What became of a review, as the metrics and the log have it.
#[derive(Clone, Copy, PartialEq)]
pub enum Decision {
    Allowed,
    Patched,
    /// Allowed only by `warnOnly` or an override.
    WouldDeny,
    Denied,
    Retry,
}

impl Decision {
    pub fn label(self) -> &'static str {
        match self {
            Self::Allowed => "allowed",
            Self::Patched => "patched",
            Self::WouldDeny => "would_deny",
            Self::Denied => "denied",
            Self::Retry => "retry",
        }
    }
}

/// kube's own `AdmissionResponse` writes a patch as an array of numbers, four times the size.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Review<'a> {
    api_version: &'static str,
    kind: &'static str,
    response: Response<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Response<'a> {
    uid: &'a str,
    allowed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<Status>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    audit_annotations: BTreeMap<&'static str, String>,
    /// Without a patch, this would make the call fail.
    #[serde(skip_serializing_if = "Option::is_none")]
    patch_type: Option<&'static str>,
}

#[derive(Default)]
pub struct Verdict {
    pub patch: Patch,
    pub findings: Findings,
    pub refusal: Option<Refusal>,
}

fn joined(rule_ids: impl Iterator<Item = &'static str>) -> String {
    Vec::from_iter(BTreeSet::from_iter(rule_ids)).join(",")
}

/// As the response's last member. A serialiser would copy it, and search it for characters that base64 does not have.
fn append_patch(patch: &[u8], review: &mut Vec<u8>) {
    review.truncate(review.len() - "}}".len());
    review.extend_from_slice(br#","patch":""#);
    let start = review.len();
    review.resize(start + patch.len().div_ceil(3) * 4, 0);
    BASE64.encode_slice(patch, &mut review[start..]).expect("there is room for it");
    review.extend_from_slice(br#""}}"#);
}

impl Verdict {
    pub fn of(findings: Findings) -> Self {
        Self { findings, ..Self::default() }
    }

    pub fn refused(refusal: Refusal) -> Self {
        Self { refusal: Some(refusal), ..Self::default() }
    }

    pub fn patching(patch: Patch, findings: Findings) -> Self {
        match patch.is_cut_off() {
            true => Self { findings, ..Self::refused(Refusal::TooLarge) },
            false => Self { patch, findings, refusal: None },
        }
    }

    pub fn allows(&self) -> bool {
        matches!(self.decision(), Decision::Allowed | Decision::Patched | Decision::WouldDeny)
    }

    pub fn decision(&self) -> Decision {
        match self.refusal {
            _ if self.findings.denies() => Decision::Denied,
            Some(Refusal::AlreadyExists | Refusal::BadRequest | Refusal::TooLarge) => Decision::Denied,
            Some(Refusal::Busy(_) | Refusal::Unavailable(_)) => Decision::Retry,
            None if self.findings.lifted_denials().next().is_some() => Decision::WouldDeny,
            None if self.patch.is_empty() => Decision::Allowed,
            None => Decision::Patched,
        }
    }

    /// The ids of the rules that fired at one level, joined by commas.
    pub fn rule_ids(&self, level: Level) -> String {
        joined(self.findings.at(level).map(|finding| finding.rule.id))
    }

    /// The same of those that would have denied.
    pub fn lifted_rule_ids(&self) -> String {
        joined(self.findings.lifted_denials())
    }

    pub fn into_reply(self, request: &Summary) -> Vec<u8> {
        let status = request.kind.and_then(|kind| self.status(kind, request));
        let (warnings, audit_annotations) = (self.warnings(), self.audit_annotations());
        let patch = (status.is_none() && !self.patch.is_empty()).then(|| self.patch.into_bytes());
        let response = Response {
            uid: &request.uid,
            allowed: status.is_none(),
            status,
            warnings,
            audit_annotations,
            patch_type: patch.as_ref().map(|_| "JSONPatch"),
        };
        let mut text = Vec::with_capacity(512 + patch.as_ref().map_or(0, |patch| patch.len() * 4 / 3));
        let review = Review { api_version: "admission.k8s.io/v1", kind: "AdmissionReview", response };
        sonic_rs::to_writer(&mut text, &review).expect("writing to memory cannot fail");
        patch.into_iter().for_each(|patch| append_patch(&patch, &mut text));
        text
    }

    fn audit_annotations(&self) -> BTreeMap<&'static str, String> {
        let levels = [("denied", Level::Deny), ("warned", Level::Warn)].into_iter();
        levels
            .filter(|(_, level)| self.findings.at(*level).next().is_some())
            .map(|(key, level)| (key, self.rule_ids(level)))
            .chain(self.findings.lifted_denials().next().map(|_| ("would-deny", self.lifted_rule_ids())))
            .collect()
    }

    /// Why the write is not allowed, if it is not.
    fn status(&self, kind: &Kind, request: &Summary) -> Option<Status> {
        let name = || text::plain(&request.name);
        let (mut causes, mut retry_after_seconds) = (Vec::new(), 0);
        let (code, reason, message) = match &self.refusal {
            _ if self.findings.denies() => {
                causes = self.causes();
                // kubectl prints the causes. Other clients show only the message.
                let message =
                    Vec::from_iter(causes.iter().map(|cause| format!("{}: {}", cause.field, cause.message))).join("\n");
                let is_about_holder = |finding: &Finding| {
                    kind.exclusive.as_ref().is_some_and(|exclusive| exclusive.rule.id == finding.rule.id)
                };
                if self.findings.at(Level::Deny).all(is_about_holder) {
                    (403, "Forbidden", message)
                } else {
                    (422, "Invalid", message)
                }
            }
            None => return None,
            Some(refusal @ Refusal::BadRequest) => (400, "BadRequest", refusal.cause().into()),
            Some(Refusal::TooLarge) => (
                413,
                "RequestEntityTooLarge",
                "filling in this status takes over 3 MiB, admitd's limit; write fewer entries".into(),
            ),
            Some(Refusal::AlreadyExists) => {
                (409, "AlreadyExists", format!("{} \"{}\" already exists", kind.crd_name(), name()))
            }
            Some(Refusal::Busy(why)) => {
                retry_after_seconds = 3;
                (429, "TooManyRequests", format!("{why}; retry in a few seconds"))
            }
            Some(Refusal::Unavailable(why)) => {
                (503, "ServiceUnavailable", format!("{why}; nothing was stored, please retry"))
            }
        };
        let details = StatusDetails {
            name: name(),
            group: kind.group.into(),
            kind: kind.kind.into(),
            uid: String::new(),
            causes,
            retry_after_seconds,
        };
        Some(Status::failure(&message, reason).with_code(code).with_details(details))
    }

    fn causes(&self) -> Vec<StatusCause> {
        let listed = self.findings.at(Level::Deny).map(|finding| (finding.path.to_string(), finding.detail()));
        let unlisted = self.findings.unlisted_denials;
        let rest = (unlisted > 0).then(|| ("spec".into(), format!("and {unlisted} more faults")));
        listed
            .chain(rest)
            .map(|(field, message)| StatusCause { reason: "FieldValueInvalid".into(), field, message })
            .collect()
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
