//! Finds the workloads that should be some object's target, and are none's.

use std::collections::{BTreeSet, HashMap};

use super::{Audit, outcome};
use crate::cluster::client::ApiError;
use crate::cluster::raw_object::RawObject;
use crate::config::{APPS_KINDS, Resource};
use crate::kinds::{Context, Kind, Write};
use crate::offline::Outcome;
use crate::offline::candidate::Candidate;
use crate::pipeline::{self, Stage};

impl Audit<'_> {
    pub(super) fn find_unserved_workloads(&self, kind: &Kind, stored: &[&Candidate]) -> Result<Vec<Outcome>, ApiError> {
        let mut namespaces: HashMap<(&str, &str), BTreeSet<&str>> = HashMap::new();
        for target in stored.iter().filter_map(|candidate| candidate.target_of(kind)) {
            namespaces.entry((&target.kind, &target.name)).or_default().insert(&target.namespace);
        }
        let mut outcomes = Vec::new();
        for (workload_kind, resource) in APPS_KINDS.into_iter().zip(Resource::all_apps()) {
            let examine = |workload: RawObject| {
                let name = workload.name();
                let served_in = namespaces.get(&(workload_kind, &*name.name));
                if served_in.is_some_and(|namespaces| namespaces.contains(&*name.namespace)) {
                    return;
                }
                let overrides = &self.config.overrides_for(&name.namespace, workload.json(), None);
                let context = Context { overrides, ..Context::new(self.config, &name.namespace) };
                let stage =
                    Stage::Unserved { namesake_in: served_in.and_then(|namespaces| namespaces.first().copied()) };
                let findings = pipeline::evaluate(kind, stage, &Write::creation(workload.json()), &context).findings;
                outcomes.extend((!findings.listed.is_empty()).then(|| outcome(workload_kind, &name, findings)));
            };
            self.live
                .unless_forbidden(&resource.plural, self.live.each_metadata(&resource, self.namespace, examine))?;
        }
        Ok(outcomes)
    }
}
