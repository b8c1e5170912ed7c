//! `audit`: the same rules over what a live cluster has stored. It only reads.

use indicatif::ProgressBar;

use super::inventory::{Candidate, Inventory};
use super::{Outcome, Subject};
use crate::cluster::api::{Api, ApiError, Url};
use crate::cluster::lookup;
use crate::cluster::tracked::crds;
use crate::config::Config;
use crate::findings::{Finding, Findings, general};
use crate::json::{Json, Path};
use crate::kinds::{self, Context, Health, Kind, NoFacts, ObjectName, Query, Scope, codeco_crd};
use crate::schema::Schema;

pub struct Audit<'a> {
    pub api: &'a Api,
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
            self.progress.set_message(kind.plural);
            let crd = collected.tolerate(self.api.get(&crds().join(&kind.crd_name())).await)?.flatten();
            let schema = crd.and_then(|crd| Schema::of_crd(crd.root(), kind.version));
            if let Some(fault) = schema.as_ref().and_then(|schema| (kind.schema_fault)(schema, self.config)) {
                let mut findings = Findings::default();
                findings.add(fault);
                collected.outcomes.push(outcome(&codeco_crd::KIND, ObjectName::new("", &kind.crd_name()), findings));
            }
            let url = Url::collection(&kind.resource(), self.namespace);
            let listed =
                self.api.list(&url, |object| self.examine(kind, schema.as_ref(), object, &mut collected)).await;
            collected.tolerate(listed)?;
        }

        // The first round only learns which lists the rules need.
        let (mut inventory, kept) = (Inventory::default(), std::mem::take(&mut collected.candidates));
        let candidates: Vec<_> = kept.iter().map(|(_, candidate)| candidate).collect();
        inventory.kubernetes_minor = collected.tolerate(lookup::kubernetes_minor(self.api).await)?.flatten();
        inventory.judge(&candidates, self.config);
        for query in std::mem::take(inventory.wanted.get_mut()) {
            self.progress.set_message(query.resource.plural.clone());
            // Whoever audits one namespace may not be allowed to list them all.
            let only = (query.namespace.is_empty() && !self.namespace.is_empty()).then(|| self.namespace.into());
            let found = collected.tolerate(lookup::fetch(self.api, &Query { name: only, ..query.clone() }).await)?;
            inventory.lists.extend(found.map(|found| (query, found)));
        }
        for ((position, _), findings) in kept.iter().zip(inventory.judge(&candidates, self.config)) {
            collected.outcomes[*position].add(findings, |_| None);
        }
        Ok(collected.outcomes)
    }

    fn examine(&self, kind: &'static Kind, schema: Option<&Schema>, object: Json<'_>, collected: &mut Collected) {
        let name = ObjectName::of(object);
        self.progress.inc(1);
        if self.config.exempts(&name.namespace) {
            return;
        }
        let context = Context { config: self.config, schema, facts: &NoFacts, namespace: &name.namespace };
        let mut findings = Findings::default();
        // Without the CRD, no hash can be called stale.
        for scope in
            [Scope::SpecTypes, Scope::StatusTypes, Scope::Spec].into_iter().chain(schema.map(|_| Scope::Stored))
        {
            findings.extend(kind.judge(&[scope], object, None, &context));
        }
        let health = (kind.health)(object);
        if let Health::Unhealthy(reason) = &health {
            findings.add(Finding::new(
                &general::UNHEALTHY,
                self.config.level(&general::UNHEALTHY),
                Path::default(),
                reason.as_str(),
            ));
        }
        collected.candidates.extend(
            Candidate::new(kind, name.clone(), object, true).map(|candidate| (collected.outcomes.len(), candidate)),
        );
        collected.outcomes.push(Outcome { health: Some(health), ..outcome(kind, name, findings) });
    }
}

fn outcome(kind: &Kind, name: ObjectName, findings: Findings) -> Outcome {
    let mut outcome = Outcome { subject: Some(Subject::new(kind.kind, &name)), ..Outcome::default() };
    outcome.add(findings, |_| None);
    outcome
}
