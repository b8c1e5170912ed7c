//! What one namespace's Report says. Every replica arrives at the same text, so that none rewrites another's.

use serde_json::{Value, json};

use crate::cluster::Cluster;
use crate::config::{self, Overrides};
use crate::findings::{Level, Levels, Rule};
use crate::json::{Json, short_hash, write_canonical_with};
use crate::kinds::{Kind, ObjectName};

/// The summary counts the rest. These take about 100 KB.
const MAX_RESULTS: usize = 200;

#[derive(Default)]
struct Group {
    count: usize,
    results: Vec<Value>,
}

/// The fields beside its type and metadata. `None` for a namespace with no finding.
pub fn of(namespace: &str, cluster: &Cluster) -> Option<Value> {
    let (mut denials, mut warnings) = (Group::default(), Group::default());
    for tracked in &cluster.kinds {
        tracked.index.lock().each_fault(Some(namespace), tracked.kind, |name, entry, rule, level| {
            let group = if level == Level::Deny { &mut denials } else { &mut warnings };
            group.count += 1;
            if group.count <= MAX_RESULTS {
                group.results.push(result(tracked.kind, name, &entry.uid, rule, level, cluster));
            }
        });
    }
    let summary = json!({"pass": 0, "fail": denials.count, "warn": warnings.count, "error": 0, "skip": 0});
    let results = Vec::from_iter(denials.results.into_iter().chain(warnings.results).take(MAX_RESULTS));
    let limits = json!({"maxResults": MAX_RESULTS, "statusFilter": ["fail", "warn"]});
    (!results.is_empty()).then(
        || json!({"source": "admitd", "configuration": {"limits": limits}, "summary": summary, "results": results}),
    )
}

/// With no value of the object, which the Report's readers may have no right to see.
fn result(kind: &Kind, name: &ObjectName, uid: &str, rule: &Rule, level: Level, cluster: &Cluster) -> Value {
    let config = &cluster.config;
    let overrides = &Overrides::select(&config.overrides, &name.namespace, &name.name, None, config::today());
    let remark = Levels { config, overrides }.of(rule).remark().unwrap_or_default();
    let (result, severity) = if level == Level::Deny { ("fail", "high") } else { ("warn", "low") };
    let resource = json!({"apiVersion": kind.api_version(), "kind": kind.kind, "namespace": name.namespace, "name": name.name, "uid": uid});
    json!({
        "source": "admitd",
        "policy": rule.id,
        "category": kind.kind,
        "result": result,
        "severity": severity,
        "message": format!("{}{remark}; {}. admitd audit names the field.", rule.summary, rule.remedy),
        "resources": [resource],
    })
}

/// Tells whether a stored Report says the same as a wanted one.
pub fn digest(report: Json<'_>) -> String {
    let mut canonical = Vec::new();
    for part in report.pick(["summary", "results"]) {
        write_canonical_with(part, &[], &mut canonical);
    }
    short_hash(&canonical)
}
