//! One creation, step by step as the API server and the webhook would take it.

use serde_json::Value;

use super::Crds;
use super::inventory::Candidate;
use crate::config::Config;
use crate::findings::{Finding, Findings, Level, Rule, general};
use crate::json::Document;
use crate::kinds::{Context, Facts, Kind, ObjectName, Write};
use crate::pipeline::{self, Stage};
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

pub struct Creation<'a> {
    pub kind: &'static Kind,
    pub name: &'a ObjectName,
    pub facts: &'a dyn Facts,
    pub crds: &'a Crds,
    pub config: &'a Config,
    pub validation: Validation,
}

impl Creation<'_> {
    /// Turns `object` into what would be stored. The candidate is there if the rules that span objects apply to it.
    pub fn run(&self, object: &mut Value, ignored: Vec<Fault>) -> (Findings, Option<Candidate>) {
        let (kind, config, crd) = (self.kind, self.config, self.crds.of(self.kind, self.config));
        let context = Context { config, schema: Some(&crd.schema), facts: self.facts, namespace: &self.name.namespace };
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
        let (certain, doubtful) = crd
            .schema
            .prune_and_default_object(object)
            .into_iter()
            .partition(|fault| crd.is_given || fault.text.fix.is_some());
        report(&general::UNKNOWN_FIELD, unknown_level, certain);
        report(&general::UNKNOWN_FIELD, unknown_level.max(Level::Warn), doubtful);
        pipeline::evaluate(kind, Stage::Mutation, &Write::creation(Document::from_value(object).root()), &context)
            .patch
            .apply(object);
        if let Some(fields) = object.as_object_mut().filter(|_| crd.has_status_subresource) {
            fields.remove("status");
        }
        let faults: Vec<_> = check_metadata(object).into_iter().chain(crd.schema.validate(object)).collect();
        let is_rejected = !faults.is_empty() && config.level(&general::SCHEMA) == Level::Deny;
        report(&general::SCHEMA, Level::Deny, faults);
        findings.conceal(kind.may_hold_secret);
        if is_rejected {
            return (findings, None);
        }

        let document = Document::from_value(object);
        let evaluation = pipeline::evaluate(kind, Stage::Validation, &Write::creation(document.root()), &context);
        findings.extend(evaluation.findings);
        let candidate = Candidate::new(kind, self.name, document.root(), evaluation.next, !findings.denies());
        (findings, candidate)
    }
}
