//! One app can span several objects, which then share an `appName`.

use foldhash::HashMap;

use super::KIND;
use crate::findings::{Level, Report, Rule};
use crate::json::Json;
use crate::kinds::{Context, Query, Target};
use crate::text;

const SERVICE_NAMES: &[&str] = &["spec", "codecoapp-msspec", "*", "serviceName"];
/// Each costs a read of the API server.
const MAX_SIBLINGS: usize = 8;

pub static SHARED_SERVICE: Rule = Rule {
    id: "codeco-shared-service",
    level: Level::Warn,
    summary: "Another object in the namespace has the same appName and a service of the same name",
    why: "Pods appear to be named `<appName>-<serviceName>`, so the two services would be one Pod. Up to eight other objects are compared.",
    remedy: "give one of them another appName or serviceName",
};

/// The app that an object is part of, by which it is indexed.
pub fn app_of(object: Json<'_>, namespace: &str) -> Option<Target> {
    let name = object.at(&["spec", "appName"]).text();
    (!name.is_empty()).then(|| Target::new(namespace, "app", name))
}

pub fn check<'a>(object: Json<'a>, context: &Context<'_>, report: &mut Report<'a>) {
    let Some(app) = app_of(object, context.namespace).filter(|_| report.begin(&SHARED_SERVICE)) else { return };
    let own_name = object.at(&["metadata", "name"]).text();
    let siblings = context.facts.targeting(&KIND, &app).into_iter().flatten().filter(|other| *other.name != *own_name);
    let answers = Vec::from_iter(siblings.take(MAX_SIBLINGS).filter_map(|sibling| {
        context.facts.objects(Query {
            may_lag: true,
            ..Query::named(KIND.resource(), context.namespace, &sibling.name, &[SERVICE_NAMES])
        })
    }));
    let mut owners = HashMap::default();
    for sibling in answers.iter().flat_map(|answer| answer.iter()) {
        let services = sibling.field(SERVICE_NAMES).as_array().into_iter().flatten();
        owners.extend(services.filter_map(|service| Some((service.as_str()?, sibling.name.as_str()))));
    }
    if !owners.is_empty() {
        object.each(SERVICE_NAMES, &mut |service| {
            if let Some(owner) = owners.get(service.text()) {
                report.add(service, || {
                    format!("is a service of {} too, which has the same appName", text::quoted(owner))
                });
            }
        });
    }
}
