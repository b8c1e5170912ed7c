//! What the planner's typed client cannot decode.

use super::ProfileCheck;
use crate::findings::{Level, Rule};
use crate::go::Type::{self, Bool, String, Struct};
use crate::kinds::{Check, Scope};

/// The values of `props` have a rule of their own.
const SPEC: Type =
    Struct(&[("type", String), ("query", String), ("description", String), ("minimize", Bool), ("props", Struct(&[]))]);
const STATUS: Type = Struct(&[("resolved", Bool), ("reason", String)]);

pub static UNDECODABLE: ProfileCheck = Check {
    rule: Rule {
        id: "kpi-undecodable",
        level: Level::Deny,
        summary: "A value in the spec or status does not fit its Go type",
        why: "One such profile keeps the planner from listing any. Only a CRD that is looser than IDO's own lets it through. A status is only reported once stored, since the planner's own writes are not intercepted.",
        remedy: "correct the value, which would stop the planner from reading any KPIProfile",
    },
    scopes: &[Scope::SpecTypes, Scope::StatusTypes],
    run: |profile, report| {
        let (expected, part) = match profile.scope {
            Scope::StatusTypes => (&STATUS, profile.status),
            _ => (&SPEC, profile.spec),
        };
        expected.decode(part, &mut |field, mismatch| report.add(field, || mismatch.text(field)));
    },
};

pub static PROPS_TYPE: ProfileCheck = Check {
    rule: Rule {
        id: "kpi-props-type",
        level: Level::Deny,
        summary: "A value in props is not a string",
        why: "The CRD accepts it but the planner cannot decode it, so one such profile stops it from loading any.",
        remedy: "put the value in quotes",
    },
    scopes: &[Scope::SpecTypes],
    run: |profile, report| {
        for (_, value) in profile.spec.get("props").entries() {
            String.decode(value, &mut |field, mismatch| report.add(field, || mismatch.text(field)));
        }
    },
};
