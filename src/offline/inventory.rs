//! Rules that span objects, over all that one run has read.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use parking_lot::Mutex;
use rayon::prelude::*;

use crate::config::{Config, Resource};
use crate::findings::Findings;
use crate::json::{Document, Json};
use crate::kinds::{Answer, Context, Facts, Found, KINDS, Kind, MAX_TARGETING, ObjectName, Query, Scope, Target};

/// An object that is kept for the rules that span objects, as compact JSON.
pub struct Kept {
    pub name: ObjectName,
    pub json: Arc<[u8]>,
}

/// One that those rules run on.
pub struct Candidate {
    pub kind: &'static Kind,
    pub kept: Kept,
    pub target: Option<Target>,
    /// A denied object is not stored, so it takes nothing from a later one.
    pub is_stored: bool,
    /// With `generateName`, objects of one name are still several.
    pub is_named: bool,
}

impl Candidate {
    pub fn new(kind: &'static Kind, name: ObjectName, object: Json<'_>, is_stored: bool) -> Option<Self> {
        let target = (kind.target)(object, &name.namespace);
        let own_name = object.at(&["metadata", "name"]).text();
        (kind.rules)().iter().any(|(_, scope)| *scope == Scope::References).then(|| {
            let mut json = format!(r#"{{"metadata":{{"name":{}}},"spec":"#, serde_json::json!(own_name)).into_bytes();
            object.get("spec").write(&mut json);
            json.push(b'}');
            Self { kind, kept: Kept { name, json: json.into() }, target, is_stored, is_named: !own_name.is_empty() }
        })
    }
}

#[derive(Default)]
pub struct Inventory {
    /// From manifests. What is not among them may well be in the cluster.
    manifests: HashMap<(Resource, ObjectName), Arc<[u8]>>,
    /// From a cluster: whole lists, so what is not in them does not exist.
    pub lists: HashMap<Query, Answer>,
    /// The lists that rules have needed and not found.
    pub wanted: Mutex<HashSet<Query>>,
    /// Of the cluster, if there is one.
    pub kubernetes_minor: Option<u32>,
    targeting: HashMap<(&'static str, Target), Vec<ObjectName>>,
    /// The candidates that would be stored, by kind.
    stored: HashMap<(&'static str, ObjectName), Arc<[u8]>>,
}

impl Inventory {
    pub fn add_manifest(&mut self, resource: Resource, kept: Kept) {
        self.manifests.insert((resource, kept.name), kept.json);
    }

    /// Goes through the candidates as `kubectl apply` would, and returns the findings of each.
    pub fn judge(&mut self, candidates: &[&Candidate], config: &Config) -> Vec<Findings> {
        self.targeting.clear();
        let mut current: HashMap<(&str, &ObjectName), &Target> = HashMap::default();
        let mut all = Vec::with_capacity(candidates.len());
        for candidate in candidates {
            let (kind, name, mut findings) = (candidate.kind, &candidate.kept.name, Findings::default());
            let is_itself = |other: &ObjectName| candidate.is_named && other == name;
            if let Some((exclusive, target)) = kind.exclusive.as_ref().zip(candidate.target.as_ref()) {
                let holder = self
                    .targeting
                    .get(&(kind.kind, target.clone()))
                    .into_iter()
                    .flatten()
                    .find(|other| !is_itself(other));
                holder.into_iter().for_each(|holder| findings.add((exclusive.taken)(target, &holder.name, config)));
            }
            if candidate.is_stored && (config.warn_only || !findings.denies()) {
                self.stored.insert((kind.kind, name.clone()), candidate.kept.json.clone());
                let replaced = current
                    .remove(&(kind.kind, name))
                    .and_then(|old| self.targeting.get_mut(&(kind.kind, old.clone())));
                replaced.into_iter().for_each(|names| names.retain(|other| !is_itself(other)));
                if let Some(target) = &candidate.target {
                    current.extend(candidate.is_named.then_some(((kind.kind, name), target)));
                    self.targeting.entry((kind.kind, target.clone())).or_default().push(name.clone());
                }
            }
            all.push(findings);
        }
        candidates.par_iter().zip(&mut all).for_each(|(candidate, findings)| {
            let document = Document::parse(&candidate.kept.json).expect("it was written as JSON");
            let context = Context { config, schema: None, facts: self, namespace: &candidate.kept.name.namespace };
            findings.extend(candidate.kind.judge(&[Scope::References], document.root(), None, &context));
        });
        all
    }
}

impl Facts for Inventory {
    fn objects(&self, query: Query) -> Option<Answer> {
        let name = query.name.as_deref()?;
        let object = ObjectName::new(&query.namespace, name);
        let own_kind = KINDS.iter().find(|kind| kind.kind == query.resource.kind);
        let candidate = own_kind.and_then(|kind| self.stored.get(&(kind.kind, object.clone())));
        if let Some(json) = candidate.or_else(|| self.manifests.get(&(query.resource.clone(), object))) {
            return Some([query.extract(Document::parse(json).ok()?.root())].into());
        }
        let list_query = Query { name: None, may_lag: false, ..query.clone() };
        let Some(list) = self.lists.get(&list_query) else {
            self.wanted.lock().insert(list_query);
            return None;
        };
        Some(Found::named(list, name).cloned().into_iter().collect())
    }

    fn targeting(&self, kind: &Kind, target: &Target) -> Vec<ObjectName> {
        self.targeting.get(&(kind.kind, target.clone())).into_iter().flatten().take(MAX_TARGETING).cloned().collect()
    }

    fn kubernetes_minor(&self) -> Option<u32> {
        self.kubernetes_minor
    }

    fn reveals_all_namespaces(&self) -> bool {
        true
    }
}
