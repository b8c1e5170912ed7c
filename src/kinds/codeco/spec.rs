//! The spec's defaults and its hash.

use super::ObjectCheck;
use crate::findings::{Level, Rule};
use crate::json::{Json, Patch, short_hash, write_canonical_with};
use crate::kinds::{Check, Context, Scope, Write, annotations};

pub const HASH_ANNOTATION: &str = "codeco.he-codeco.eu/config-hash";

pub fn default_and_hash(write: &Write<'_>, context: &Context<'_>, patch: &mut Patch) {
    let spec = write.object.get("spec");
    if !spec.is_map() {
        return;
    }
    let configured = context.config.codeco_app.spec_defaults.iter();
    let mut defaults: Vec<_> = configured
        .filter(|(key, value)| spec.get(key).is_absent() && context.would_store(&["spec", key], value))
        // Putting back what a terminating object has already is no new default.
        .filter(|(key, value)| {
            !write.is_terminating() || write.old.is_some_and(|old| old.at(&["spec", key]).text() == *value)
        })
        .collect();
    if !defaults.is_empty() && !write.changes_spec() {
        defaults.clear();
    }
    for (key, value) in &defaults {
        patch.set(write.object, &["spec", key], value);
    }
    let hash = context.needs_hash.then(|| hash(spec, &defaults));
    if let Some(hash) = hash.filter(|hash| hash != write.object.at(&annotations::path(HASH_ANNOTATION)).text()) {
        annotations::set(write.object, HASH_ANNOTATION, &hash, patch);
    }
}

fn hash(spec: Json<'_>, defaults: &[(&str, &str)]) -> String {
    let mut canonical = Vec::with_capacity(4096);
    write_canonical_with(spec, defaults, &mut canonical);
    short_hash(&canonical)
}

pub static STALE_HASH: ObjectCheck = Check {
    rule: Rule {
        id: "codeco-stale-hash",
        level: Level::Warn,
        summary: "A stored app's config hash is missing or does not describe its spec",
        why: "The app was last written without admitd.",
        remedy: "a running admitd repairs it",
    },
    scopes: &[Scope::Stored],
    run: |object, _, report| {
        let spec = object.get("spec");
        let stored = object.at(&annotations::path(HASH_ANNOTATION));
        if let Some(hash) = spec.is_map().then(|| hash(spec, &[])).filter(|hash| hash != stored.text()) {
            report.add(stored, || format!("is not the spec's hash, {hash}"));
        }
    },
};
