//! Keeps `avgServiceFailure`, and any further configured default, in every status.

use foldhash::{HashMap, HashMapExt};

use super::ObjectCheck;
use super::view::MAX_ITEMS;
use crate::config::Config;
use crate::findings::{Finding, Level, Rule};
use crate::json::{Json, Patch, Path};
use crate::kinds::{Check, Context, Scope, Write};
use crate::schema::Schema;

const SERVICE_FAILURE: &str = "avgServiceFailure";
const APP_METRICS: &[&str] = &["status", "appMetrics"];
const NODE_METRICS: &[&str] = &["status", "nodeMetrics"];
const SERVICE_METRICS: &[&str] = &["status", "appMetrics", "serviceMetrics"];
pub const SERVICE_FAILURE_PATH: &[&str] = &["status", "appMetrics", "serviceMetrics", SERVICE_FAILURE];

struct Entry<'a> {
    position: usize,
    pod: &'a str,
    cluster: &'a str,
    service: &'a str,
    failure: Option<&'a str>,
}

type Identity<'a> = (&'a str, &'a str, &'a str);
type Identify = for<'a> fn(&Entry<'a>) -> Option<Identity<'a>>;

/// How a new entry and an old one are recognised as the same pod, from the surest way down. ACM can
/// pair a pod with the wrong service, and fills an entry's names in only over time.
const SAME_POD: [(Identify, Identify); 4] = {
    let exactly: Identify =
        |entry| (entry.pod.len() + entry.service.len() > 0).then_some((entry.pod, entry.cluster, entry.service));
    let in_cluster: Identify = |entry| (!entry.pod.is_empty()).then_some((entry.pod, entry.cluster, ""));
    let anywhere: Identify = |entry| (!entry.pod.is_empty()).then_some((entry.pod, "", ""));
    [(exactly, exactly), (in_cluster, in_cluster), (in_cluster, anywhere), (anywhere, in_cluster)]
};

/// The entries that have a value (`true`) or lack one (`false`).
fn entries(object: Json<'_>, with_value: bool) -> Vec<Entry<'_>> {
    let items = object.at(SERVICE_METRICS).items().take(MAX_ITEMS);
    let mut entries = Vec::with_capacity(items.len());
    for (position, item) in items.enumerate().filter(|(_, item)| item.is_map()) {
        let [pod, cluster, service, failure] = item.pick(["podName", "clusterName", "serviceName", SERVICE_FAILURE]);
        if failure.is_absent() != with_value {
            entries.push(Entry {
                position,
                pod: pod.text(),
                cluster: cluster.text(),
                service: service.text(),
                failure: failure.as_str(),
            });
        }
    }
    entries
}

fn carry_over<'a>(lacking: &mut [Entry<'a>], old: &[Entry<'a>]) {
    for (identify_new, identify_old) in SAME_POD {
        // Usually the first way settles every entry, and a rarer one leaves only a few to look for.
        let mut wanted = HashMap::with_capacity(lacking.iter().filter(|entry| entry.failure.is_none()).count());
        let mut slots = Vec::with_capacity(wanted.capacity());
        for (at, entry) in lacking.iter().enumerate().filter(|(_, entry)| entry.failure.is_none()) {
            let next = wanted.len();
            slots.extend(identify_new(entry).map(|identity| (at, *wanted.entry(identity).or_insert(next))));
        }
        if slots.is_empty() {
            return;
        }
        let mut values = vec![None; wanted.len()];
        for entry in old {
            if let Some(slot) = identify_old(entry).and_then(|identity| wanted.get(&identity)) {
                values[*slot] = values[*slot].or(entry.failure);
            }
        }
        slots.into_iter().for_each(|(at, slot)| lacking[at].failure = values[slot]);
    }
}

/// Gives each entry that lacks a value its pod's stored one, or else `default`.
pub fn fill_service_failures(write: &Write<'_>, default: Option<&str>, patch: &mut Patch) {
    let mut lacking = entries(write.object, false);
    if lacking.is_empty() {
        return;
    }
    if let Some(old) = write.old {
        carry_over(&mut lacking, &entries(old, true));
    }
    let values = lacking.iter().filter_map(|entry| Some((entry.position, entry.failure.or(default)?)));
    patch.add_to_items(SERVICE_METRICS, SERVICE_FAILURE, values);
}

pub fn fill(write: &Write<'_>, context: &Context<'_>, patch: &mut Patch) {
    fill_service_failures(write, Some(&context.config.codeco_app.avg_service_failure), patch);
    for (holder, key, value) in further_defaults(context) {
        let field = write.object.at(holder);
        if holder != APP_METRICS {
            let lacking = field.items().enumerate().filter(|(_, item)| item.is_map() && item.get(key).is_absent());
            patch.add_to_items(holder, key, lacking.map(|(position, _)| (position, value)));
        } else if field.is_map() && field.get(key).is_absent() {
            patch.set(write.object, &[holder, &[key]].concat(), value);
        }
    }
}

/// Those that the installed CRD would store: holder, key and value.
fn further_defaults<'c>(context: &'c Context<'_>) -> impl Iterator<Item = (&'static [&'static str], &'c str, &'c str)> {
    let defaults = &context.config.codeco_app.status_defaults;
    [
        (APP_METRICS, &defaults.app_metrics),
        (SERVICE_METRICS, &defaults.service_metrics),
        (NODE_METRICS, &defaults.node_metrics),
    ]
    .into_iter()
    .flat_map(|(holder, values)| values.iter().map(move |(key, value)| (holder, key.as_str(), value.as_str())))
    .filter(|(holder, key, value)| {
        *key != SERVICE_FAILURE && context.would_store(&[holder, &[*key][..]].concat(), value)
    })
}

/// For each default that is missing somewhere: the first map that lacks it, how many more do, and its key.
pub fn lacking<'a, 'c>(object: Json<'a>, context: &'c Context<'_>) -> impl Iterator<Item = (Json<'a>, usize, &'c str)> {
    let further = further_defaults(context).map(|(holder, key, _)| (holder, key));
    [(SERVICE_METRICS, SERVICE_FAILURE)].into_iter().chain(further).filter_map(move |(holder, key)| {
        let field = object.at(holder);
        let maps = field.items().filter(|_| holder != APP_METRICS).chain((holder == APP_METRICS).then_some(field));
        let mut lacking = maps.filter(|map| map.is_map() && map.get(key).is_absent());
        Some((lacking.next()?, lacking.count(), key))
    })
}

pub static MISSING_DEFAULT: ObjectCheck = Check {
    rule: Rule {
        id: "codeco-missing-status-default",
        level: Level::Warn,
        summary: "A stored status lacks avgServiceFailure or another configured default",
        why: "CODECO's learning component PDLC dies with a KeyError on it.",
        remedy: "a running admitd repairs it",
    },
    scopes: &[Scope::Stored],
    run: |object, context, report| {
        for (first, others, key) in lacking(object, context) {
            let others = if others > 0 { format!(", as do {others} more") } else { String::new() };
            report.add(first, || format!("lacks {}{others}", crate::text::plain(key)));
        }
    },
};

pub static CRD_LACKS_FIELD: Rule = Rule {
    id: "codeco-crd-lacks-field",
    level: Level::Warn,
    summary: "The installed CodecoApp CRD does not declare avgServiceFailure",
    why: "The API server drops the field from every status, without a word. The writer of a status is warned, and never denied.",
    remedy: "run admitd with codecoApp.crdHook on, or patch the CRD with deploy/crd-field",
};

pub fn schema_fault(schema: &Schema, config: &Config) -> Option<Finding> {
    (schema.keeps(SERVICE_METRICS) && !schema.keeps(SERVICE_FAILURE_PATH)).then(|| {
        Finding::new(
            &CRD_LACKS_FIELD,
            config.level(&CRD_LACKS_FIELD),
            Path::of(SERVICE_FAILURE_PATH),
            "is not declared by the CRD, and is dropped",
        )
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::json::Document;

    fn filled(old: Value, new: Value) -> Vec<Value> {
        let app = |entries| json!({"status": {"appMetrics": {"serviceMetrics": entries}}});
        let (old, mut new) = (Document::from_value(&app(old)), app(new));
        let (document, mut patch) = (Document::from_value(&new), Patch::default());
        let config = Config::default();
        let context = Context::new(&config, "");
        fill(&Write { object: document.root(), old: Some(old.root()), to_status: true }, &context, &mut patch);
        patch.apply(&mut new);
        new["status"]["appMetrics"]["serviceMetrics"]
            .as_array()
            .unwrap()
            .iter()
            .map(|entry| entry[SERVICE_FAILURE].clone())
            .collect()
    }

    #[test]
    fn a_value_follows_its_pod_and_no_other() {
        let old = json!([
            {"podName": "a", "clusterName": "east", "serviceName": "one", SERVICE_FAILURE: "1"},
            {"podName": "a", "clusterName": "west", "serviceName": "one", SERVICE_FAILURE: "2"},
            {"podName": "b", SERVICE_FAILURE: "3"},
            {"podName": "c", "clusterName": "east", SERVICE_FAILURE: "4"},
            {"serviceName": "podless", SERVICE_FAILURE: "5"},
            {SERVICE_FAILURE: "6"},
        ]);
        let new = json!([
            {"podName": "a", "clusterName": "west", "serviceName": "mispaired"},
            {"podName": "a", "clusterName": "north"},
            {"podName": "b", "clusterName": "east"},
            {"podName": "c"},
            {"serviceName": "podless"},
            {"serviceName": "one"},
            {},
            {"podName": "b", SERVICE_FAILURE: ""},
        ]);
        assert_eq!(filled(old, new), ["2", "0", "3", "4", "5", "0", "0", ""]);
    }

    #[test]
    fn entries_of_another_type_are_left_for_the_schema() {
        assert_eq!(filled(json!(3), json!([7, {SERVICE_FAILURE: 1}, {}])), [json!(null), json!(1), json!("0")]);
    }
}
