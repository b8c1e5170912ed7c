//! What the planner's typed client cannot decode.

use super::IntentCheck;
use crate::findings::{Level, Rule};
use crate::go::Type::{self, Bool, Float, List, String, Strings, Struct};
use crate::kinds::{Check, Scope};

const OBJECTIVE: Type = Struct(&[("name", String), ("value", Float), ("measuredBy", String), ("tolerance", Float)]);
const SPEC: Type = Struct(&[
    ("targetRef", Strings(&["kind", "name"])),
    ("priority", Float),
    ("active", Bool),
    ("objectives", List(&OBJECTIVE)),
]);

pub static UNDECODABLE: IntentCheck = Check {
    rule: Rule {
        id: "intent-undecodable",
        level: Level::Deny,
        summary: "A value does not fit its Go type",
        why: "One such Intent keeps the planner from listing any. Only a CRD that is looser than IDO's own lets it through.",
        remedy: "correct the value, which would stop the planner from reading any Intent",
    },
    scopes: &[Scope::SpecTypes],
    run: |intent, report| {
        SPEC.decode(intent.object.get("spec"), &mut |field, mismatch| report.add(field, || mismatch.text(field)))
    },
};
