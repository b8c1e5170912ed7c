//! Katalyst's `ServiceProfileDescriptor`.

mod encode;
mod extended;
mod generation;
mod go_types;
mod hash;
mod indicator_rules;
mod placeholder;
mod spelling;
mod target;
mod unserved;

pub use encode::preimage;
pub use generation::Generation;
pub use target::{PROFILING_SWITCH, is_profiled};

use super::{Check, Context, Exclusive, Kind, Scope, run_checks};
use crate::config::Resource;
use crate::findings::Report;
use crate::json::{Json, Selection};
use crate::yaml;

pub struct Spd<'a, 'c> {
    object: Json<'a>,
    scope: Scope,
    context: &'c Context<'c>,
}

type SpdCheck = Check<for<'a> fn(&Spd<'a, '_>, &mut Report<'a>)>;

static CHECKS: &[&SpdCheck] = &[
    &target::MALFORMED,
    &indicator_rules::INVERTED_BOUNDS,
    &indicator_rules::UNKNOWN_LEVEL,
    &indicator_rules::REPEATED_LEVEL,
    &hash::UNDECODABLE,
    &extended::MALFORMED,
    &spelling::MISSPELT,
    &target::NAME,
    &target::DOUBTFUL_KIND,
    &target::NO_PODS,
    &target::MISSING,
    &target::NOT_PROFILED,
    &hash::STALE,
];

pub static KIND: Kind = Kind {
    group: "workload.katalyst.kubewharf.io",
    version: "v1alpha1",
    kind: "ServiceProfileDescriptor",
    plural: "serviceprofiledescriptors",
    short_name: "spd",
    crd: Some(|| yaml::parse_built_in(include_str!("crd.yaml"))),
    descriptions: include_str!("descriptions.yaml"),
    rules: || {
        [vec![(&target::DUPLICATE, Scope::Spec)], Check::list(CHECKS), vec![(&unserved::RULE, Scope::Stored)]].concat()
    },
    check: |scope, object, context, report| {
        run_checks(CHECKS, scope, report, |run, report| run(&Spd { object, scope, context }, report))
    },
    mutate: |write, context, patch| {
        // The API server drops changes to annotations on `/status`, so repair refreshes that hash.
        if !write.to_status {
            let api_version = target::default_api_version(write, context, patch);
            if context.needs_hash {
                hash::annotate(write, api_version, context, patch);
            }
        }
    },
    hash_annotation: Some(hash::HASH_ANNOTATION),
    target: target::of,
    exclusive: Some(Exclusive {
        lease_prefix: "spd",
        rule: &target::DUPLICATE,
        naming_rule: &target::NAME.rule,
        taken: target::taken,
        unserved: unserved::check,
        placeholder: placeholder::recognise,
    }),
    refers_to: Resource::all_apps,
    referring_spec: Selection::Fields(&[("targetRef", Selection::All)]),
    keeps_references: |object, old| target::of(object, "") == target::of(old, ""),
    item_names: &["name", "aggregator"],
    health: indicator_rules::health,
    ..Kind::PLAIN
};
