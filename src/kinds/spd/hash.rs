//! The hash annotation, by which Katalyst's node agents know that an SPD has changed.

use std::fmt::Display;

use super::encode::Parts;
use super::go_types::Encoder;
use super::{Generation, SpdCheck};
use crate::findings::{Level, Rule};
use crate::json::{Patch, short_hash};
use crate::kinds::{Check, Context, Scope, Write, annotations};

pub const HASH_ANNOTATION: &str = "spd.katalyst.kubewharf.io/config.hash";

/// The hash that the object should get, unless it has a right one or can have none.
fn correction(parts: Parts<'_>, context: &Context<'_>) -> Option<String> {
    let generation = Generation::in_use(context);
    let hash_with = |plain_items| parts.preimage(generation, plain_items).map(|preimage| short_hash(&preimage));
    let (present, hash) =
        (parts.object.at(&annotations::path(HASH_ANNOTATION)).text(), hash_with(generation.has_plain_items())?);
    // A CRD can lag its controller, whose hash then follows the other layout. It is not fought.
    let is_right = present == hash
        || (!present.is_empty() && hash_with(!generation.has_plain_items()).is_some_and(|other| other == present));
    (!is_right).then_some(hash)
}

pub fn annotate<'a>(write: &Write<'a>, api_version: Option<&'a str>, context: &Context<'_>, patch: &mut Patch) {
    // The request's own status is dropped on creation, and replaced by the old one on update.
    let parts = Parts { object: write.object, api_version, status: write.old.map(|old| old.get("status")) };
    if let Some(hash) = correction(parts, context) {
        annotations::set(write.object, HASH_ANNOTATION, &hash, patch);
    }
}

pub static UNDECODABLE: SpdCheck = Check {
    rule: Rule {
        id: "spd-undecodable",
        level: Level::Deny,
        summary: "Katalyst cannot decode a value, or would stall on it",
        why: "The CRD lets it through, and one such object, in its spec or its status, freezes every Katalyst informer in the cluster.",
        remedy: "correct the value, which would stop Katalyst from reading any SPD",
    },
    scopes: &[Scope::SpecTypes, Scope::StatusTypes],
    run: |spd, report| {
        let on_fault = &mut |field, problem: &dyn Display| report.add(field, || problem.to_string());
        let mut encoder = Encoder::for_faults(Generation::in_use(spd.context), on_fault);
        match spd.scope {
            Scope::StatusTypes => encoder.status(spd.object.get("status")),
            _ => encoder.spec(spd.object.get("spec"), None),
        }
    },
};

pub static STALE: SpdCheck = Check {
    rule: Rule {
        id: "spd-stale-hash",
        level: Level::Warn,
        summary: "A stored SPD's hash is missing or does not describe it",
        why: "Node agents refetch an SPD only when its hash changes.",
        remedy: "a running admitd repairs it",
    },
    scopes: &[Scope::Stored],
    run: |spd, report| {
        let parts = Parts { object: spd.object, api_version: None, status: Some(spd.object.get("status")) };
        if let Some(hash) = correction(parts, spd.context) {
            report.add(spd.object.at(&annotations::path(HASH_ANNOTATION)), || format!("is not the SPD's hash, {hash}"));
        }
    },
};
