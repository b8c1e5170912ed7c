//! `audit`: the same rules over what a live cluster has stored. It only reads.

use foldhash::HashSet;
use indicatif::ProgressBar;
use kube::Client;
use kube::api::ListParams;

use super::inventory::{Candidate, Inventory};
use super::{Diagnostic, Outcome, Subject};
use crate::cluster::client::ApiError;
use crate::cluster::crd::Installed;
use crate::cluster::list::{Detail, list};
use crate::cluster::lookup;
use crate::cluster::raw_object::RawObject;
use crate::config::Config;
use crate::findings::Findings;
use crate::kinds::{self, Context, Kind, NoFacts, ObjectName, Write, codeco_crd};
use crate::pipeline::{self, Next, Stage};
use crate::schema::Schema;

pub struct Audit<'a> {
    pub client: &'a Client,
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
            Err(error) if error.code() == Some(404) => {}
            other => return other.map(Some),
        }
        Ok(None)
    }
}

impl Audit<'_> {
    pub async fn run(&self) -> Result<Vec<Outcome>, ApiError> {
        let mut collected = Collected::default();
        for kind in kinds::custom(self.config) {
            self.progress.set_message(format!("listing {}", kind.plural));
            let schema = collected.tolerate(Installed::fetch(self.client, kind).await)?.flatten().map(|crd| crd.schema);
            if let Some(fault) = schema.as_ref().and_then(|schema| (kind.schema_fault)(schema, self.config)) {
                let mut findings = Findings::default();
                findings.add(fault);
                collected.outcomes.push(outcome(&codeco_crd::KIND, ObjectName::new("", &kind.crd_name()), findings));
            }
            let api = RawObject::api(self.client, &kind.resource(), self.namespace);
            let examine = |object| self.examine(kind, schema.as_ref(), &object, &mut collected);
            let listed = list(&api, &ListParams::default(), Detail::Whole, examine).await;
            collected.tolerate(listed)?;
        }
        self.cross_check(&mut collected).await?;
        Ok(collected.outcomes)
    }

    fn examine(&self, kind: &'static Kind, schema: Option<&Schema>, object: &RawObject, collected: &mut Collected) {
        self.progress.inc(1);
        let (name, json) = (object.name(), object.json());
        let context = Context { config: self.config, schema, facts: &NoFacts, namespace: &name.namespace };
        let evaluation = pipeline::evaluate(kind, Stage::Audit, &Write::creation(json), &context);
        if matches!(evaluation.next, Next::Exempt) {
            return;
        }
        let candidate = Candidate::new(kind, &name, json, evaluation.next, true);
        collected.candidates.extend(candidate.map(|candidate| (collected.outcomes.len(), candidate)));
        collected
            .outcomes
            .push(Outcome { health: Some((kind.health)(json)), ..outcome(kind, name, evaluation.findings) });
    }

    /// Runs the rules that span objects, fetches what they asked for, and runs them again until they ask for no more.
    async fn cross_check(&self, collected: &mut Collected) -> Result<(), ApiError> {
        let (positions, candidates): (Vec<_>, Vec<_>) = std::mem::take(&mut collected.candidates).into_iter().unzip();
        let (candidates, mut inventory, mut tried) =
            (Vec::from_iter(&candidates), Inventory::default(), HashSet::default());
        self.progress.set_message("reading what they refer to");
        let findings = loop {
            let findings = inventory.judge(&candidates, self.config);
            let new = Vec::from_iter(
                inventory.take_unanswered().into_iter().filter(|question| tried.insert(question.clone())),
            );
            if new.is_empty() {
                break findings;
            }
            for question in new {
                let fact = collected.tolerate(lookup::fetch(self.client, &question).await)?;
                fact.into_iter().for_each(|fact| inventory.learn(question.clone(), fact));
            }
        };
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
