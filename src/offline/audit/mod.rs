//! `audit`: the same rules over what a live cluster has stored. It only reads.

mod workloads;

use anyhow::{Result, ensure};
use indicatif::ProgressBar;

use super::candidate::Candidate;
use super::inventory::Inventory;
use super::live::Live;
use super::{Diagnostic, Outcome, Subject};
use crate::cluster::raw_object::RawObject;
use crate::config::Config;
use crate::findings::Findings;
use crate::kinds::{self, Context, Kind, ObjectName, Write, codeco_crd};
use crate::pipeline::{self, Next, Stage};
use crate::schema::Schema;
use crate::text;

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

impl Audit<'_> {
    /// Goes on past what this user may not read, and ends by saying what that was. Any other error ends the audit.
    pub fn run(&self) -> Result<Vec<Outcome>> {
        let (live, mut collected) = (self.live, Collected::default());
        ensure!(
            self.namespace.is_empty() || !live.lacks_namespace(self.namespace)?,
            "there is no namespace {}",
            self.namespace
        );
        let served = live.served_kinds()?;
        let is_installed =
            |kind: &&Kind| served.iter().any(|served| served.kind == kind.kind && served.group == kind.group);
        let (installed, mut listed) = (Vec::from_iter(kinds::custom(self.config).filter(is_installed)), Vec::new());
        for &kind in &installed {
            self.progress.set_message(format!("listing {}", kind.plural));
            let schema = live.unless_forbidden("CRDs", live.installed(kind))?.flatten().map(|crd| crd.schema);
            if let Some(fault) = schema.as_ref().and_then(|schema| (kind.schema_fault)(schema, self.config)) {
                let mut findings = Findings::default();
                findings.add(fault);
                collected.outcomes.push(outcome(
                    codeco_crd::KIND.kind,
                    &ObjectName::new("", &kind.crd_name()),
                    findings,
                ));
            }
            let examine = |object| self.examine(kind, schema.as_ref(), &object, &mut collected);
            let is_listed = live.unless_forbidden(kind.plural, live.each_object(kind, self.namespace, examine))?;
            listed.extend(is_listed.map(|()| kind));
        }
        ensure!(
            installed.is_empty() || !listed.is_empty(),
            "this user may not list {}{}",
            text::listed(&Vec::from_iter(installed.iter().map(|kind| kind.plural))),
            if self.namespace.is_empty() { " in all namespaces; try -n" } else { " there" }
        );

        self.progress.set_message("reading what they refer to");
        let Collected { mut outcomes, candidates } = collected;
        let (positions, candidates): (Vec<_>, Vec<_>) =
            candidates.iter().map(|(at, candidate)| (*at, candidate)).unzip();
        for (position, findings) in Inventory::new(&served, Some(live)).judge(&[], &candidates, self.config) {
            outcomes[positions[position]].add(findings, Diagnostic::unplaced);
        }
        for kind in listed.into_iter().filter(|kind| kind.exclusive.is_some()) {
            outcomes.extend(self.find_unserved_workloads(kind, &candidates)?);
        }
        outcomes.extend(Outcome::of_lapsed_overrides(self.config).chain(live.finish(self.config)?));
        Ok(outcomes)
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
        let health = Some((kind.health)(json));
        collected.outcomes.push(Outcome { health, ..outcome(kind.kind, &name, evaluation.findings) });
    }
}

fn outcome(kind: &'static str, name: &ObjectName, findings: Findings) -> Outcome {
    let mut outcome = Outcome { subject: Some(Subject::new(kind, name)), ..Outcome::default() };
    outcome.add(findings, Diagnostic::unplaced);
    outcome
}
