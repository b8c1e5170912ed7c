//! The `KPIProfile` of Intel's Intent Driven Orchestration (IDO).

mod decoding;
mod rules;

use super::{Check, Context, Kind, Scope, run_checks};
use crate::findings::Report;
use crate::json::Json;
use crate::yaml;

pub struct Profile<'a> {
    scope: Scope,
    spec: Json<'a>,
    status: Json<'a>,
    query: Json<'a>,
    /// The planner asks only whether the key is there, so a null counts as an empty endpoint.
    endpoint: Option<Json<'a>>,
    /// The planner's queries file supplies its query and endpoint.
    is_built_in: bool,
}

type ProfileCheck = Check<for<'a> fn(&Profile<'a>, &mut Report<'a>)>;

static CHECKS: &[&ProfileCheck] = &[
    &decoding::PROPS_TYPE,
    &decoding::UNDECODABLE,
    &rules::ENDPOINT,
    &rules::UNRESOLVABLE,
    &rules::IGNORED_QUERY,
    &rules::DIRECTION,
    &rules::ENDPOINT_PATH,
    &rules::PLACEHOLDER,
];

pub static KIND: Kind = Kind {
    group: "ido.intel.com",
    version: "v1alpha1",
    kind: "KPIProfile",
    plural: "kpiprofiles",
    enabled: |config| config.ido.enabled,
    crd: Some(|| yaml::parse_built_in(include_str!("crd.yaml"))),
    descriptions: include_str!("descriptions.yaml"),
    rules: || Check::list(CHECKS),
    check: |scope, object, context, report| {
        let profile = Profile::new(scope, object, context);
        run_checks(CHECKS, scope, report, |run, report| run(&profile, report));
    },
    ..Kind::PLAIN
};

impl<'a> Profile<'a> {
    fn new(scope: Scope, object: Json<'a>, context: &Context<'_>) -> Self {
        let (spec, name) = (object.get("spec"), object.at(&["metadata", "name"]).text());
        Self {
            scope,
            spec,
            status: object.get("status"),
            query: spec.get("query"),
            endpoint: spec.at(&["props", "endpoint"]).written(),
            is_built_in: context
                .config
                .ido
                .built_in_profiles
                .iter()
                .any(|key| key.split_once('/') == Some((context.namespace, name))),
        }
    }

    /// The endpoint, if the planner will really send queries to it. Availability it measures itself.
    fn queried_endpoint(&self) -> Option<Json<'a>> {
        self.endpoint.filter(|_| {
            !self.is_built_in && !self.query.text().is_empty() && self.spec.get("type").text() != "availability"
        })
    }
}
