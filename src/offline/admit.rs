//! One write, step by step as the API server and the webhook would take it.

use serde_json::Value;

use super::Crds;
use super::candidate::Candidate;
use super::inventory::Inventory;
use crate::config::Config;
use crate::findings::{Finding, Findings, Level, Rule, general};
use crate::json::{Document, Json, Path, Step};
use crate::kinds::{Context, Kind, ObjectName, Write, annotations};
use crate::pipeline::{self, Evaluation, Stage};
use crate::schema::{Fault, check_metadata};

/// What becomes of an unknown field, under the names of kubectl's `--validate`.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Validation {
    #[value(alias = "true")]
    Strict,
    Warn,
    #[value(alias = "false")]
    Ignore,
}

pub struct Admission<'a> {
    pub kind: &'static Kind,
    pub name: &'a ObjectName,
    /// What is stored under that name, and is now replaced.
    pub old: Option<Json<'a>>,
    pub crds: &'a Crds,
    pub config: &'a Config,
    pub validation: Validation,
    pub is_printed: bool,
}

/// An object as the validating hook gets it, and what the API server itself finds in it.
pub struct Prepared {
    pub document: Document,
    unknown_fields: Vec<Fault>,
    pub violations: Vec<Fault>,
}

impl Admission<'_> {
    fn evaluate(&self, stage: Stage<'_>, write: &Write<'_>) -> Evaluation {
        let schema = Some(&self.crds.of(self.kind, self.config).schema);
        let facts = &Inventory::new(&self.crds.served, None);
        let overrides = &self.config.overrides_for(&self.name.namespace, write.object, None);
        // A hash that replaces a longer one may be what makes the annotations fit.
        let replaces_hash = |key| !write.object.at(&annotations::path(key)).is_absent();
        let needs_hash = self.is_printed || self.kind.hash_annotation.is_some_and(replaces_hash);
        let context =
            Context { schema, facts, overrides, needs_hash, ..Context::new(self.config, &self.name.namespace) };
        pipeline::evaluate(self.kind, stage, write, &context)
    }

    /// Turns `object` into what would be stored, if the validating hook lets it.
    pub fn prepare(&self, object: &mut Value) -> Prepared {
        let crd = self.crds.of(self.kind, self.config);
        let unknown_fields = crd.schema.prune_and_default_object(object);
        let mut document = Document::from_value(object);
        let patch = self.evaluate(Stage::Mutation, &self.write(&document)).patch;
        let is_patched = !patch.is_empty();
        patch.apply(object);
        let fields = object.as_object_mut().filter(|_| crd.has_status_subresource);
        let dropped_status = fields.and_then(|fields| fields.remove("status"));
        if is_patched || dropped_status.is_some() {
            document = Document::from_value(object);
        }
        let mut violations = crd.schema.validate(object);
        violations.retain(|fault| self.old.is_none_or(|old| !is_unchanged(&fault.path, document.root(), old)));
        let violations = check_metadata(object).into_iter().chain(violations).collect();
        Prepared { document, unknown_fields, violations }
    }

    fn write<'w>(&'w self, document: &'w Document) -> Write<'w> {
        Write { object: document.root(), old: self.old, to_status: false }
    }

    /// The whole write. The candidate is there if the rules that span objects apply to it.
    pub fn run(&self, object: &mut Value, ignored: Vec<Fault>) -> (Findings, Option<Candidate>) {
        let (kind, config) = (self.kind, self.config);
        let Prepared { document, unknown_fields, violations } = self.prepare(object);
        let mut findings = Findings::default();
        let mut report = |rule: &'static Rule, at_most: Level, faults: Vec<Fault>| {
            faults.into_iter().for_each(|fault| {
                let finding = Finding::new(rule, config.level(rule).max(at_most), fault.path, fault.text);
                findings.add(Finding { value: fault.value, ..finding })
            });
        };

        let unknown_level = match self.validation {
            Validation::Strict => Level::Deny,
            Validation::Warn => Level::Warn,
            Validation::Ignore => Level::Off,
        };
        report(&general::UNKNOWN_FIELD, unknown_level.max(Level::Warn), ignored);
        // A built-in schema may lack a field of the cluster's, but hardly one that is a slip for another.
        let is_given = self.crds.of(kind, config).is_given;
        let (certain, doubtful) = unknown_fields.into_iter().partition(|fault| is_given || fault.text.fix.is_some());
        report(&general::UNKNOWN_FIELD, unknown_level, certain);
        report(&general::UNKNOWN_FIELD, unknown_level.max(Level::Warn), doubtful);
        let is_rejected = !violations.is_empty() && config.level(&general::SCHEMA) == Level::Deny;
        report(&general::SCHEMA, Level::Deny, violations);
        findings.conceal(kind.may_hold_secret);
        if is_rejected {
            return (findings, None);
        }

        let write = self.write(&document);
        let evaluation = self.evaluate(Stage::Validation, &write);
        findings.extend(evaluation.findings);
        let candidate = Candidate::new(kind, self.name, &write, evaluation.next, !findings.denies());
        (findings, candidate)
    }
}

/// The API server lets a stored value stay that a stricter CRD forbids. It compares a list as a whole, and for a
/// missing field, the map that lacks it.
fn is_unchanged(path: &Path, object: Json<'_>, old: Json<'_>) -> bool {
    let keys = path.0.iter().map_while(|step| if let Step::Key(key) = step { Some(key.as_str()) } else { None });
    let mut keys = Vec::from_iter(keys);
    if object.at(&keys).is_absent() {
        keys.pop();
    }
    object.at(&keys).same_as(old.at(&keys))
}
