//! Rules that span objects, over all that one run has read.

use std::collections::btree_map::{BTreeMap, Entry};
use std::sync::Arc;
use std::time::Duration;

use foldhash::{HashMap, HashSet};
use parking_lot::Mutex;
use rayon::prelude::*;
use smallvec::SmallVec;

use super::candidate::{Candidate, Referent};
use super::live::Live;
use crate::config::{Config, Resource};
use crate::findings::{Finding, Findings};
use crate::json::Document;
use crate::kinds::{
    Answer, Fact, Facts, Found, KINDS, Kind, MAX_TARGETING, NoFacts, ObjectName, Query, Question, ServedKind, Target,
};
use crate::pipeline::Stage;

/// Of the few candidates that have any, by position.
pub type FindingsByPosition = BTreeMap<usize, Findings>;

pub struct Inventory<'a> {
    served: &'a Arc<[ServedKind]>,
    /// Answers what the rest does not.
    live: Option<&'a Live>,
    /// From manifests. What is not among them may well be in the cluster.
    manifests: HashMap<(&'a Resource, &'a ObjectName), &'a Referent>,
    /// The candidates that would be stored, by kind.
    stored: HashMap<(&'a str, &'a ObjectName), &'a Candidate>,
    targeting: HashMap<(&'a str, &'a Target), SmallVec<&'a Candidate, 2>>,
    /// Objects come as whole lists, so what is not in one does not exist.
    facts: HashMap<Question, Fact>,
    /// What rules have asked in vain, and the cluster may know.
    unanswered: Mutex<HashSet<Question>>,
}

impl<'a> Inventory<'a> {
    pub fn new(served: &'a Arc<[ServedKind]>, live: Option<&'a Live>) -> Self {
        Self {
            served,
            live,
            manifests: HashMap::default(),
            stored: HashMap::default(),
            targeting: HashMap::default(),
            facts: HashMap::default(),
            unanswered: Mutex::default(),
        }
    }

    pub fn add(&mut self, referent: &'a Referent) {
        if referent.resource.kind == "Namespace" {
            let labels = Document::parse(&referent.json)
                .ok()
                .and_then(|namespace| namespace.root().at(&["metadata", "labels"]).decode());
            self.facts.insert(
                Question::NamespaceLabels(referent.name.name.clone()),
                Fact::NamespaceLabels(Arc::new(labels.unwrap_or_default())),
            );
        } else {
            self.manifests.insert((referent.resource, &referent.name), referent);
        }
    }

    /// Applies the candidates over what is `stored`, in order as `kubectl apply` would.
    pub fn judge(
        mut self,
        stored: &[&'a Candidate],
        candidates: &[&'a Candidate],
        config: &Config,
    ) -> FindingsByPosition {
        self.stored.reserve(stored.len().max(candidates.len()));
        self.targeting.reserve(stored.len().max(candidates.len()));
        stored.iter().for_each(|holder| self.store(holder));
        let mut all = FindingsByPosition::new();
        for (position, candidate) in candidates.iter().enumerate() {
            let conflict = self.conflict(candidate, config);
            if candidate.is_stored && !conflict.as_ref().is_some_and(Findings::denies) {
                self.store(candidate);
            }
            all.extend(conflict.map(|conflict| (position, conflict)));
        }
        for (position, references) in self.judge_references(candidates, config) {
            match all.entry(position) {
                Entry::Vacant(free) => _ = free.insert(references),
                Entry::Occupied(conflict) => conflict.into_mut().extend(references),
            }
        }
        all
    }

    /// With a live cluster, the rules run again with what they asked for, until they ask for no more.
    fn judge_references(&mut self, candidates: &[&Candidate], config: &Config) -> Vec<(usize, Findings)> {
        loop {
            let all = candidates.par_iter().map(|candidate| candidate.evaluate(Stage::References, self, config));
            let findings = all.enumerate().filter(|(_, findings)| !findings.listed.is_empty());
            let findings = findings.update(|(_, findings)| findings.listed.shrink_to_fit()).collect();
            let (known, questions) = (self.facts.len(), std::mem::take(self.unanswered.get_mut()));
            self.facts.extend(
                questions.into_iter().filter_map(|question| Some((question.clone(), self.live?.answer(&question)?))),
            );
            if self.facts.len() == known {
                return findings;
            }
        }
    }

    fn conflict(&self, candidate: &'a Candidate, config: &Config) -> Option<Findings> {
        let is_other = |other: &&&Candidate| !candidate.is_named || other.name != candidate.name;
        let target = candidate.claim()?;
        let holder = self.targeting.get(&(candidate.kind.kind, target))?.iter().find(is_other)?;
        let mut findings = candidate.evaluate(Stage::Conflict { target, holder: &holder.name.name }, &NoFacts, config);
        if let Some(file) = &holder.file {
            findings.listed.iter_mut().for_each(|finding| name_other_file(finding, file));
        }
        Some(findings).filter(|findings| !findings.listed.is_empty())
    }

    fn store(&mut self, candidate: &'a Candidate) {
        let kind = candidate.kind.kind;
        let replaced = self.stored.insert((kind, &candidate.name), candidate);
        if let Some(old) = replaced.filter(|old| old.is_named && candidate.is_named)
            && let Some(holders) = old.target.as_ref().and_then(|target| self.targeting.get_mut(&(kind, target)))
        {
            holders.retain(|holder| !std::ptr::eq(*holder, old));
        }
        if let Some(target) = &candidate.target {
            self.targeting.entry((kind, target)).or_default().push(candidate);
        }
    }

    fn learnt(&self, question: Question) -> Option<Fact> {
        let fact = self.facts.get(&question).cloned();
        if fact.is_none() && self.live.is_some() {
            self.unanswered.lock().insert(question);
        }
        fact
    }

    fn objects(&self, query: Query) -> Option<Answer> {
        let name = query.name.as_deref()?;
        let object = &ObjectName::new(&query.namespace, name);
        let own_kind = KINDS.iter().find(|kind| kind.kind == query.resource.kind);
        let candidate = own_kind.and_then(|kind| self.stored.get(&(kind.kind, object))).map(|found| &found.json);
        if let Some(json) = candidate.or_else(|| Some(&self.manifests.get(&(&query.resource, object))?.json)) {
            return Some([query.extract(Document::parse(json).ok()?.root())].into());
        }
        let Fact::Objects(list) =
            self.learnt(Question::Objects(Query { name: None, may_lag: false, ..query.clone() }))?
        else {
            return None;
        };
        Some(Found::named(&list, name).cloned().into_iter().collect())
    }
}

/// The server's remedy is for a holder that is stored.
fn name_other_file(conflict: &mut Finding, file: &str) {
    conflict.problem += &format!(", in {file}");
    conflict.remedy =
        "keep one of them or, if they go to different clusters, list their folders under clusters in .admitd.yaml"
            .into();
}

impl Facts for Inventory<'_> {
    fn ask(&self, question: Question, _: Duration) -> Option<Fact> {
        match question {
            Question::Objects(query) => self.objects(query).map(Fact::Objects),
            Question::ServedKinds => Some(Fact::ServedKinds(self.served.clone())),
            other => self.learnt(other),
        }
    }

    fn targeting(&self, kind: &Kind, target: &Target) -> Option<Vec<ObjectName>> {
        let holders = self.targeting.get(&(kind.kind, target)).into_iter().flatten();
        Some(holders.take(MAX_TARGETING).map(|holder| holder.name.clone()).collect())
    }

    /// One that was not read may still be in the cluster.
    fn exists(&self, kind: &Kind, name: &ObjectName) -> Option<bool> {
        self.stored.contains_key(&(kind.kind, name)).then_some(true)
    }

    fn reveals_all_namespaces(&self) -> bool {
        true
    }
}
