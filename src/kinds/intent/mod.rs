//! The `Intent` of Intel's Intent Driven Orchestration (IDO).

mod decoding;
mod objective_rules;
mod target_rules;

use super::{Check, Context, Kind, Target, kpi_profile, run_checks};
use crate::config::Resource;
use crate::findings::Report;
use crate::json::Json;
use crate::yaml;

pub struct Intent<'a, 'c> {
    object: Json<'a>,
    context: &'c Context<'c>,
}

type IntentCheck = Check<for<'a> fn(&Intent<'a, '_>, &mut Report<'a>)>;

static CHECKS: &[&IntentCheck] = &[
    &decoding::UNDECODABLE,
    &target_rules::NO_NAMESPACE,
    &target_rules::INVALID_NAME,
    &objective_rules::PROFILE_NAME,
    &objective_rules::CONFLICTING,
    &target_rules::MISSING,
    &objective_rules::PROFILE_UNUSABLE,
    &target_rules::SHARED,
    &target_rules::EXTRA_PARTS,
    &target_rules::OTHER_NAMESPACE,
    &objective_rules::REPEATED,
    &objective_rules::UNREACHABLE,
    &objective_rules::SEVERAL_THROUGHPUTS,
];

pub static KIND: Kind = Kind {
    group: "ido.intel.com",
    version: "v1alpha1",
    kind: "Intent",
    plural: "intents",
    enabled: |config| config.ido.enabled,
    crd: Some(|| yaml::parse_built_in(include_str!("crd.yaml"))),
    descriptions: include_str!("descriptions.yaml"),
    rules: || Check::list(CHECKS),
    check: |scope, object, context, report| {
        run_checks(CHECKS, scope, report, |run, report| run(&Intent { object, context }, report))
    },
    // An inactive Intent plans but does not act, so it competes with no other.
    target: |object, _| target(object).filter(|_| object.at(&["spec", "active"]).as_bool() != Some(false)),
    refers_to: || [Resource::all_apps(), vec![kpi_profile::KIND.resource()]].concat(),
    ..Kind::PLAIN
};

fn target_name(object: Json<'_>) -> Json<'_> {
    object.at(&["spec", "targetRef", "name"])
}

/// The planner reads `namespace/name`, and drops any further parts.
fn target(object: Json<'_>) -> Option<Target> {
    let mut parts = target_name(object).text().split('/');
    let kind = object.at(&["spec", "targetRef", "kind"]).as_str().unwrap_or("Deployment");
    Some(Target::new(parts.next()?, kind, parts.next()?))
}

impl Intent<'_, '_> {
    /// A finding must not tell its reader what exists in a namespace that is not theirs.
    fn may_reveal(&self, namespace: &str) -> bool {
        namespace == self.context.namespace || self.context.facts.reveals_all_namespaces()
    }

    /// The remedy for a reference that lacks its namespace.
    fn qualified(&self, name: &str) -> Option<String> {
        crate::names::is_dns_subdomain(name)
            .then(|| crate::text::did_you_mean(&format!("{}/{name}", self.context.namespace)))
    }
}

fn is_reference(namespace: &str, name: &str) -> bool {
    crate::names::is_dns_label(namespace) && crate::names::is_dns_subdomain(name)
}
