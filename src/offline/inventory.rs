//! Rules that span objects, over all that one run has read.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use compact_str::CompactString;
use foldhash::{HashMap, HashSet};
use parking_lot::Mutex;
use rayon::prelude::*;
use serde_json::Value;
use smallvec::SmallVec;

use super::live::Live;
use crate::config::{Config, Resource};
use crate::findings::{Finding, Findings};
use crate::json::{Document, Json, Selection};
use crate::kinds::{
    Answer, Context, Fact, Facts, Found, KINDS, Kind, MAX_TARGETING, NoFacts, ObjectName, Query, Question, ServedKind,
    Target, Write,
};
use crate::pipeline::{self, Next, Stage};

/// An object that is kept for the rules that span objects, as compact JSON.
#[derive(Clone)]
struct Kept {
    name: ObjectName,
    json: Arc<[u8]>,
}

/// One that those rules look up.
#[derive(Clone)]
pub struct Referent {
    resource: Resource,
    kept: Kept,
}

impl Referent {
    /// `None` unless some rule looks up objects of its type.
    pub fn new(object: &Value, name: &ObjectName) -> Option<Self> {
        static WANTED: LazyLock<Vec<Resource>> =
            LazyLock::new(|| KINDS.iter().flat_map(|kind| (kind.refers_to)()).collect());
        let resource =
            WANTED.iter().find(|wanted| object["kind"] == wanted.kind && object["apiVersion"] == wanted.api_version)?;
        // No rule reads more of a workload or a namespace.
        let is_own = KINDS.iter().any(|kind| kind.kind == resource.kind);
        let json = if is_own { object.to_string() } else { format!(r#"{{"metadata":{}}}"#, object["metadata"]) };
        Some(Self { resource: resource.clone(), kept: Kept { name: name.clone(), json: json.into_bytes().into() } })
    }

    /// As an SPD would name it.
    pub fn as_target(&self) -> Target {
        Target::new(&self.kept.name.namespace, &self.resource.kind, &self.kept.name.name)
    }
}

/// One that those rules run on.
pub struct Candidate {
    kind: &'static Kind,
    kept: Kept,
    /// The stored version of the same.
    old: Option<Arc<[u8]>>,
    target: Option<Target>,
    /// Whether no other object may have that target.
    claims_target: bool,
    /// A denied object is not stored, so it takes nothing from a later one.
    is_stored: bool,
    /// With `generateName`, objects of one name are still several.
    is_named: bool,
    /// Where it is in the input.
    file: Option<Arc<str>>,
}

impl Candidate {
    /// `None` unless the pipeline's `next` step is a cross-check, and the kind refers to anything.
    pub fn new(kind: &'static Kind, name: &ObjectName, write: &Write<'_>, next: Next, is_stored: bool) -> Option<Self> {
        let Next::CrossCheck { claim } = next else { return None };
        let candidate = Self::stored(kind, name, write.object)?;
        Some(Self {
            old: write.old.map(|old| referring_part(kind, old)),
            claims_target: claim.is_some(),
            is_stored,
            ..candidate
        })
    }

    /// One that is there already, whatever else has its target.
    pub fn stored(kind: &'static Kind, name: &ObjectName, object: Json<'_>) -> Option<Self> {
        let target = (kind.target)(object, &name.namespace);
        if target.is_none() && (kind.refers_to)().is_empty() {
            return None;
        }
        let kept = Kept { name: name.clone(), json: referring_part(kind, object) };
        let is_named = !object.at(&["metadata", "name"]).text().is_empty();
        Some(Self { kind, kept, old: None, target, claims_target: false, is_stored: true, is_named, file: None })
    }

    pub fn written_in(self, file: Arc<str>) -> Self {
        Self { file: Some(file), ..self }
    }

    pub fn target_of(&self, kind: &Kind) -> Option<&Target> {
        self.target.as_ref().filter(|_| self.kind == kind)
    }

    /// The target that no other object may have.
    pub fn claim(&self) -> Option<&Target> {
        self.target.as_ref().filter(|_| self.claims_target)
    }

    fn evaluate(&self, stage: Stage<'_>, facts: &dyn Facts, config: &Config) -> Findings {
        let parse = |json: &[u8]| Document::parse(json).expect("it was written as JSON");
        let (object, old) = (parse(&self.kept.json), self.old.as_deref().map(parse));
        let write = Write { object: object.root(), old: old.as_ref().map(Document::root), to_status: false };
        let overrides = &config.overrides_for(&self.kept.name.namespace, object.root(), None);
        let context = Context { facts, overrides, ..Context::new(config, &self.kept.name.namespace) };
        pipeline::evaluate(self.kind, stage, &write, &context).findings
    }
}

/// What the rules that span objects read of one, as compact JSON.
fn referring_part(kind: &Kind, object: Json<'_>) -> Arc<[u8]> {
    const NAMES: Selection = Selection::Fields(&[("name", Selection::All), ("generateName", Selection::All)]);
    let mut json = Vec::with_capacity(1 << 10);
    json.extend_from_slice(br#"{"metadata":"#);
    NAMES.write(object.get("metadata"), &mut json);
    json.extend_from_slice(br#","spec":"#);
    kind.referring_spec.write(object.get("spec"), &mut json);
    json.push(b'}');
    json.into()
}

#[derive(Default)]
pub struct Inventory {
    /// From manifests. What is not among them may well be in the cluster.
    manifests: HashMap<(Resource, ObjectName), Arc<[u8]>>,
    /// The candidates that would be stored, by kind.
    stored: HashMap<(&'static str, ObjectName), Arc<[u8]>>,
    targeting: HashMap<(&'static str, Target), SmallVec<[ObjectName; 1]>>,
    /// Objects come as whole lists, so what is not in one does not exist.
    facts: HashMap<Question, Fact>,
    /// What rules have asked in vain.
    unanswered: Mutex<HashSet<Question>>,
}

impl Inventory {
    pub fn serving(kinds: Arc<[ServedKind]>) -> Self {
        Self { facts: HashMap::from_iter([(Question::ServedKinds, Fact::ServedKinds(kinds))]), ..Self::default() }
    }

    pub fn add(&mut self, Referent { resource, kept }: Referent) {
        if resource == Resource::namespaces() {
            let labels = Document::parse(&kept.json)
                .ok()
                .and_then(|namespace| namespace.root().at(&["metadata", "labels"]).decode());
            self.facts.insert(
                Question::NamespaceLabels(kept.name.name),
                Fact::NamespaceLabels(Arc::new(labels.unwrap_or_default())),
            );
        } else {
            self.manifests.insert((resource, kept.name), kept.json);
        }
    }

    /// The findings of each candidate, once they are applied over what is `stored`. With a `live` cluster, the rules
    /// run again with what they asked for, until they ask for no more.
    pub fn judge(
        &mut self,
        stored: &[&Candidate],
        candidates: &[&Candidate],
        live: Option<&Live>,
        config: &Config,
    ) -> Vec<Findings> {
        let mut all = self.apply_in_order(&[stored, candidates].concat(), config).split_off(stored.len());
        let references = loop {
            let findings: Vec<_> =
                candidates.par_iter().map(|candidate| candidate.evaluate(Stage::References, self, config)).collect();
            let (known, questions) = (self.facts.len(), std::mem::take(self.unanswered.get_mut()));
            self.facts.extend(
                questions.into_iter().filter_map(|question| Some((question.clone(), live?.answer(&question)?))),
            );
            if self.facts.len() == known {
                break findings;
            }
        };
        all.iter_mut().zip(references).for_each(|(findings, references)| findings.extend(references));
        all
    }

    /// Goes through the candidates as `kubectl apply` would, and returns their conflicts over targets.
    fn apply_in_order(&mut self, candidates: &[&Candidate], config: &Config) -> Vec<Findings> {
        let mut current: HashMap<(&str, &ObjectName), &Target> = HashMap::default();
        let mut files: HashMap<(&str, &ObjectName), &str> = HashMap::default();
        let mut all = Vec::with_capacity(candidates.len());
        for candidate in candidates {
            let (kind, name, mut findings) = (candidate.kind.kind, &candidate.kept.name, Findings::default());
            let is_itself = |other: &ObjectName| candidate.is_named && other == name;
            if let Some(target) = candidate.claim()
                && let Some(holder) =
                    self.targeting.get(&(kind, target.clone())).into_iter().flatten().find(|other| !is_itself(other))
            {
                findings = candidate.evaluate(Stage::Conflict { target, holder: &holder.name }, &NoFacts, config);
                if let Some(file) = files.get(&(kind, holder)) {
                    findings.listed.iter_mut().for_each(|finding| name_other_file(finding, file));
                }
            }
            if candidate.is_stored && !findings.denies() {
                self.stored.insert((kind, name.clone()), candidate.kept.json.clone());
                files.extend(candidate.claim().and(candidate.file.as_deref()).map(|file| ((kind, name), file)));
                let replaced =
                    current.remove(&(kind, name)).and_then(|old| self.targeting.get_mut(&(kind, old.clone())));
                replaced.into_iter().for_each(|names| names.retain(|other| !is_itself(other)));
                if let Some(target) = &candidate.target {
                    current.extend(candidate.is_named.then_some(((kind, name), target)));
                    self.targeting.entry((kind, target.clone())).or_default().push(name.clone());
                }
            }
            all.push(findings);
        }
        all
    }

    fn learnt(&self, question: Question) -> Option<Fact> {
        self.facts.get(&question).cloned().or_else(|| {
            self.unanswered.lock().insert(question);
            None
        })
    }

    fn objects(&self, query: Query) -> Option<Answer> {
        let name = query.name.as_deref()?;
        let object = ObjectName::new(&query.namespace, name);
        let own_kind = KINDS.iter().find(|kind| kind.kind == query.resource.kind);
        let candidate = own_kind.and_then(|kind| self.stored.get(&(kind.kind, object.clone())));
        if let Some(json) = candidate.or_else(|| self.manifests.get(&(query.resource.clone(), object))) {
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

impl Facts for Inventory {
    fn ask(&self, question: Question, _: Duration) -> Option<Fact> {
        match question {
            Question::Objects(query) => self.objects(query).map(Fact::Objects),
            other => self.learnt(other),
        }
    }

    fn targeting(&self, kind: &Kind, target: &Target) -> Option<Vec<ObjectName>> {
        Some(
            self.targeting
                .get(&(kind.kind, target.clone()))
                .into_iter()
                .flatten()
                .take(MAX_TARGETING)
                .cloned()
                .collect(),
        )
    }

    /// Only the hook for Pods asks, which no offline command runs.
    fn targets_in(&self, _: &Kind, _: &str, _: usize) -> Option<Vec<(Target, CompactString)>> {
        None
    }

    /// One that was not read may still be in the cluster.
    fn exists(&self, kind: &Kind, name: &ObjectName) -> Option<bool> {
        self.stored.contains_key(&(kind.kind, name.clone())).then_some(true)
    }

    fn reveals_all_namespaces(&self) -> bool {
        true
    }
}
