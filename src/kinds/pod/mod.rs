//! Marks a new Pod with the name of its workload's SPD, as Katalyst's own webhook would.

use std::time::Duration;

use compact_str::CompactString;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, OwnerReference};
use kube::core::{Selector, SelectorExt};
use serde::Deserialize;

use super::spd::{self, PROFILING_SWITCH, is_profiled};
use super::{Answer, Context, Found, Kind, Labels, ObjectName, Query, Target, Write, annotations};
use crate::config::Resource;
use crate::json::{Json, Patch};
use crate::names;

const SPD_NAME: &str = "spd.katalyst.kubewharf.io/name";
const MIRROR: &str = "kubernetes.io/config.mirror";
const UID: &[&str] = &["metadata", "uid"];
const OWNERS: &[&str] = &["metadata", "ownerReferences"];
const SELECTOR: &[&str] = &["spec", "selector"];

/// Owners and selectors do not change, so what confirms a match is reused for a whole burst of Pods.
const SETTLED: Duration = Duration::from_secs(60);
/// What stands in the way of one, such as a missing annotation, may be mended any moment.
const UNSETTLED: Duration = Duration::from_secs(1);
/// Owner references can form a cycle.
const MAX_OWNERS: usize = 16;

pub static KIND: Kind = Kind {
    version: "v1",
    kind: "Pod",
    plural: "pods",
    enabled: |config| config.pods.enabled,
    mutate: mark,
    ..Kind::PLAIN
};

/// A look-up has no answer, so no later step may decide in its place.
struct Unanswered;

fn mark(write: &Write<'_>, context: &Context<'_>, patch: &mut Patch) {
    let (pod, path) = (write.object, annotations::path(SPD_NAME));
    if write.old.is_some()
        || context.namespace == "kube-system"
        || !pod.at(&annotations::path(MIRROR)).is_absent()
        || context.facts.targets_in(&spd::KIND, context.namespace, 1).is_none_or(|targets| targets.is_empty())
        || context.facts.exists(&spd::KIND, &ObjectName::new(context.namespace, pod.at(&path).text())) != Some(false)
    {
        return;
    }
    let name = match by_owners(pod, context) {
        Ok(None) => by_selector(pod, context),
        settled => settled,
    };
    if let Ok(Some(name)) = name {
        annotations::set(pod, SPD_NAME, &name, patch);
    }
}

/// Takes a remembered answer if it `is_settled`, and else a fresh one if that comes in time.
fn ask(context: &Context<'_>, query: Query, is_settled: impl Fn(&[Found]) -> bool) -> Result<Answer, Unanswered> {
    let remembered = context.facts.recent_objects(query.clone(), SETTLED).ok_or(Unanswered)?;
    let fresh = if is_settled(&remembered) { None } else { context.facts.recent_objects(query, UNSETTLED) };
    Ok(fresh.unwrap_or(remembered))
}

fn by_owners(pod: Json<'_>, context: &Context<'_>) -> Result<Option<CompactString>, Unanswered> {
    let mut owners: Vec<OwnerReference> = pod.at(OWNERS).decode().unwrap_or_default();
    for position in 0..MAX_OWNERS {
        let Some(owner) = owners.get(position) else { break };
        let is_kind_of_owner = |known: &&Resource| {
            known.kind == owner.kind && names::group_of(&known.api_version) == names::group_of(&owner.api_version)
        };
        let Some(resource) = context.config.pods.workloads.iter().find(is_kind_of_owner) else { continue };
        // These become keys of a cache, and may come from a forged review.
        if owner.name.len().max(owner.uid.len()) > names::MAX_NAME_BYTES {
            continue;
        }
        let spds = context
            .facts
            .targeting(&spd::KIND, &Target::new(context.namespace, &owner.kind, &owner.name))
            .ok_or(Unanswered)?;
        let query = Query {
            uid: Some(owner.uid.clone()),
            ..Query::named(resource.clone(), context.namespace, &owner.name, &[UID, OWNERS, PROFILING_SWITCH])
        };
        let found = ask(context, query, |found| {
            found.first().is_some_and(|workload| spds.is_empty() || is_profiled(workload))
        })?;
        let Some(workload) = found.first().filter(|workload| workload.field(UID) == owner.uid.as_str()) else {
            continue;
        };
        if let Some(spd) = spds.into_iter().next().filter(|_| is_profiled(workload)) {
            return Ok(Some(spd.name));
        }
        owners.extend(Vec::<OwnerReference>::deserialize(workload.field(OWNERS)).unwrap_or_default());
    }
    Ok(None)
}

fn by_selector(pod: Json<'_>, context: &Context<'_>) -> Result<Option<CompactString>, Unanswered> {
    let labels: Labels = pod.at(&["metadata", "labels"]).decode().unwrap_or_default();
    // No selector of a workload is empty, so none can match.
    if labels.is_empty() {
        return Ok(None);
    }
    let targets = context.facts.targets_in(&spd::KIND, context.namespace, usize::MAX).ok_or(Unanswered)?;
    let mut matches = Vec::new();
    for resource in &context.config.pods.workloads {
        let targets: Vec<_> = targets.iter().filter(|(target, _)| *target.kind == resource.kind).collect();
        if targets.is_empty() {
            continue;
        }
        let query = Query {
            name: None,
            ..Query::named(resource.clone(), context.namespace, "", &[PROFILING_SWITCH, SELECTOR])
        };
        let selects_pod = |workload: &Found| {
            let selector = LabelSelector::deserialize(workload.field(SELECTOR))
                .ok()
                .and_then(|selector| Selector::try_from(selector).ok());
            selector.is_some_and(|selector| !selector.selects_all() && selector.matches(&labels))
        };
        let is_settled = |found: &[Found]| {
            targets.iter().all(|(target, _)| {
                Found::named(found, &target.name)
                    .is_some_and(|workload| is_profiled(workload) || !selects_pod(workload))
            })
        };
        let found = ask(context, query, is_settled)?;
        let selecting = targets.iter().filter(|(target, _)| {
            Found::named(&found, &target.name).is_some_and(|workload| is_profiled(workload) && selects_pod(workload))
        });
        matches.extend(selecting.map(|(_, spd)| spd.clone()));
    }
    Ok(matches.into_iter().min())
}
