//! CODECO's `CodecoApp`.

mod app_rules;
mod channel_rules;
mod decoding;
mod podspec;
mod siblings;
mod spec;
mod status;
mod view;

use podspec::pod_security;
use serde_json::Value;
pub use status::SERVICE_FAILURE_PATH;
use view::App;

use super::{Check, Context, Health, Kind, Scope, run_checks};
use crate::config::Resource;
use crate::findings::{Report, Rule};
use crate::json::Selection::{All, Fields};
use crate::json::{Json, Path, Step};
use crate::yaml;

type AppCheck = Check<for<'a> fn(&App<'a>, &mut Report<'a>)>;
/// For a rule that needs no [`App`], which takes memory for every service and channel.
type ObjectCheck = Check<for<'a> fn(Json<'a>, &Context<'_>, &mut Report<'a>)>;

static CHECKS: &[&AppCheck] = &[
    &app_rules::NO_SERVICES,
    &app_rules::SERVICE_NAME,
    &app_rules::DUPLICATE_SERVICE,
    &channel_rules::CHANNEL_NAME,
    &channel_rules::PORT_RANGE,
    &channel_rules::PORT_NOT_SERVED,
    &channel_rules::UNKNOWN_SERVICE,
    &channel_rules::MISSPELT_APP,
    &channel_rules::TO_SELF,
    &channel_rules::DUPLICATE_CHANNEL,
    &channel_rules::SETTING,
    &channel_rules::SEND_INTERVAL,
    &app_rules::UNDOCUMENTED_VALUE,
    &app_rules::ENERGY_LIMIT,
    &app_rules::LONG_NAME,
    &app_rules::APP_NAME,
];

static STORED_CHECKS: &[&ObjectCheck] = &[&spec::STALE_HASH, &status::MISSING_DEFAULT];

pub static KIND: Kind = Kind {
    group: "codeco.he-codeco.eu",
    version: "v1alpha1",
    kind: "CodecoApp",
    plural: "codecoapps",
    crd: Some(crd),
    descriptions: include_str!("descriptions.yaml"),
    rules,
    check,
    mutate: |write, context, patch| match write.to_status {
        true => status::fill(write, context, patch),
        false => spec::default_and_hash(write, context, patch),
    },
    preserve: |write, patch| {
        if write.to_status {
            status::fill_service_failures(write, None, patch);
        }
    },
    lacks_status_defaults: |object, context| status::lacking(object, context).next().is_some(),
    hash_annotation: Some(spec::HASH_ANNOTATION),
    item_names: &["serviceName", "channelName", "name"],
    target: siblings::app_of,
    refers_to: || vec![Resource::namespaces()],
    referring_spec: Fields(&[
        ("appName", All),
        ("codecoapp-msspec", Fields(&[("serviceName", All), ("podspec", pod_security::INSPECTED)])),
    ]),
    may_hold_secret,
    schema_fault: status::schema_fault,
    health,
    ..Kind::PLAIN
};

/// The podspec's schema is most of it, and is read many times faster as JSON than as YAML.
fn crd() -> Value {
    let mut crd = yaml::parse_built_in(include_str!("crd.yaml"));
    let spec = &mut crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"];
    spec["properties"]["codecoapp-msspec"]["items"]["properties"]["podspec"] =
        decoding::PODSPEC_SCHEMA.parse().expect("the schema is JSON");
    crd
}

fn rules() -> Vec<(&'static Rule, Scope)> {
    let of_scope = |scope, rules: &[&'static Rule]| Vec::from_iter(rules.iter().map(|rule| (*rule, scope)));
    [
        Check::list(CHECKS),
        of_scope(Scope::SpecTypes, &[&decoding::UNDECODABLE, &decoding::QUANTITY]),
        of_scope(Scope::Spec, podspec::RULES),
        of_scope(Scope::References, &[&pod_security::POD_SECURITY, &siblings::SHARED_SERVICE]),
        of_scope(Scope::StatusTypes, &[&status::CRD_LACKS_FIELD]),
        Check::list(STORED_CHECKS),
    ]
    .concat()
}

fn check<'a>(scope: Scope, object: Json<'a>, context: &Context<'_>, report: &mut Report<'a>) {
    match scope {
        Scope::SpecTypes => decoding::check_spec(object, report),
        Scope::StatusTypes => decoding::check_status(object, report),
        Scope::Spec => {
            let app = App::new(object);
            run_checks(CHECKS, scope, report, |run, report| run(&app, report));
            app.services.iter().for_each(|service| podspec::check(service.podspec, service.name, report));
        }
        Scope::References => {
            pod_security::check(object, context, report);
            siblings::check(object, context, report);
        }
        Scope::Stored => run_checks(STORED_CHECKS, scope, report, |run, report| run(object, context, report)),
    }
}

/// A command line, a header, and an env entry down to its source: people write `NAME=value` anywhere in one.
fn may_hold_secret(path: &Path) -> bool {
    let keys = path.0.iter().filter_map(|step| match step {
        Step::Key(key) => Some(key.as_str()),
        Step::Index(_) => None,
    });
    matches!(
        Vec::from_iter(keys)[..],
        [.., "env" | "command" | "args" | "gmsaCredentialSpec"] | [.., "env", _] | [.., "httpHeaders", "value"]
    )
}

/// Never unhealthy by `numPods` or `errorMsg`: a monitoring fault would evict working apps.
fn health(object: Json<'_>) -> Health {
    let status = object.get("status");
    match status.get("status").text() {
        "Error" => Health::Unhealthy("status.status is Error".into()),
        "OK" | "Warning" => Health::Healthy,
        "" if status.at(&["appMetrics", "numPods"]).as_f64().is_some_and(|pods| pods >= 1.0) => Health::Healthy,
        _ => Health::Unknown("the CodecoApp reports neither a known status nor a running pod"),
    }
}
