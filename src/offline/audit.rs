//! `audit`: the same rules over what a live cluster has stored. It only reads.

use indicatif::ProgressBar;

use super::inventory::{Candidate, Inventory};
use super::live::Live;
use super::{Diagnostic, Outcome, Subject};
use crate::cluster::client::ApiError;
use crate::cluster::raw_object::RawObject;
use crate::config::Config;
use crate::findings::Findings;
use crate::kinds::{self, Context, Kind, ObjectName, Write, codeco_crd};
use crate::pipeline::{self, Next, Stage};
use crate::schema::Schema;

pub struct Audit<'a> {
    pub live: &'a Live,
    pub config: &'a Config,
    /// Empty for all.
    pub namespace: &'a str,
    pub progress: &'a ProgressBar,
}

#[derive(Default)]
struct Collected {
    outcomes: Vec<Outcome>,
    /// Each with the position of its outcome.
    candidates: Vec<(usize, Candidate)>,
}

impl Collected {
    /// Notes what this user may not read, so that the rest is still audited. Any other error ends the audit.
    fn tolerate<T>(&mut self, result: Result<T, ApiError>) -> Result<Option<T>, ApiError> {
        match result {
            Err(error) if error.code() == Some(403) => self.outcomes.push(Outcome::unreadable(
                None,
                None,
                crate::findings::Text::new(error.to_string(), "grant that permission for a complete audit".to_owned()),
            )),
            other => return other.map(Some),
        }
        Ok(None)
    }
}

impl Audit<'_> {
    pub fn run(&self) -> Result<Vec<Outcome>, ApiError> {
        let mut collected = Collected::default();
        for kind in kinds::custom(self.config) {
            self.progress.set_message(format!("listing {}", kind.plural));
            let schema = collected.tolerate(self.live.installed(kind))?.flatten().map(|crd| crd.schema);
            if let Some(fault) = schema.as_ref().and_then(|schema| (kind.schema_fault)(schema, self.config)) {
                let mut findings = Findings::default();
                findings.add(fault);
                collected.outcomes.push(outcome(&codeco_crd::KIND, ObjectName::new("", &kind.crd_name()), findings));
            }
            let examine = |object| self.examine(kind, schema.as_ref(), &object, &mut collected);
            let listed = self.live.each_object(kind, self.namespace, examine);
            collected.tolerate(listed)?;
        }
        self.cross_check(&mut collected)?;
        Ok(collected.outcomes)
    }

    fn examine(&self, kind: &'static Kind, schema: Option<&Schema>, object: &RawObject, collected: &mut Collected) {
        self.progress.inc(1);
        let (name, json) = (object.name(), object.json());
        let overrides = &self.config.overrides_for(&name.namespace, json, None);
        let context = Context { schema, overrides, ..Context::new(self.config, &name.namespace) };
        let evaluation = pipeline::evaluate(kind, Stage::Audit, &Write::creation(json), &context);
        if matches!(evaluation.next, Next::Exempt) {
            return;
        }
        let candidate = Candidate::new(kind, &name, &Write::creation(json), evaluation.next, true);
        collected.candidates.extend(candidate.map(|candidate| (collected.outcomes.len(), candidate)));
        collected
            .outcomes
            .push(Outcome { health: Some((kind.health)(json)), ..outcome(kind, name, evaluation.findings) });
    }

    fn cross_check(&self, collected: &mut Collected) -> Result<(), ApiError> {
        let (positions, candidates): (Vec<_>, Vec<_>) = std::mem::take(&mut collected.candidates).into_iter().unzip();
        self.progress.set_message("reading what they refer to");
        let findings = Inventory::default().judge(&[], &Vec::from_iter(&candidates), Some(self.live), self.config);
        for error in self.live.take_errors() {
            collected.tolerate::<()>(Err(error))?;
        }
        positions
            .into_iter()
            .zip(findings)
            .for_each(|(position, findings)| collected.outcomes[position].add(findings, Diagnostic::unplaced));
        Ok(())
    }
}

fn outcome(kind: &Kind, name: ObjectName, findings: Findings) -> Outcome {
    let mut outcome = Outcome { subject: Some(Subject::new(kind.kind, &name)), ..Outcome::default() };
    outcome.add(findings, Diagnostic::unplaced);
    outcome
}
