//! The Pod's remaining fields: names of other objects, gates, priority and the deadline.

use super::formats::{DNS_SUBDOMAIN, LABEL_KEY};
use super::{Faults, Pod, REJECTED};
use crate::findings::{Level, Report, Rule};
use crate::json::Json;

pub static POD_FIELD: Rule = Rule {
    id: "codeco-pod-field",
    level: Level::Deny,
    summary: "The name of a node, account or class, a gate, preemptionPolicy or the deadline is invalid",
    why: REJECTED,
    remedy: "correct the field",
};

pub static PRIORITY: Rule = Rule {
    id: "codeco-pod-priority",
    level: Level::Warn,
    summary: "priority or preemptionPolicy is set without a priorityClassName",
    why: "The API server takes both from a PriorityClass, and rejects the Pod unless the cluster's default class has the same values.",
    remedy: "remove it, and name a PriorityClass under priorityClassName",
};

pub fn check<'a>(key: &str, field: Json<'a>, pod: &Pod<'a>, report: &mut Report<'a>) {
    let faults = &mut Faults::new(report, &POD_FIELD);
    match key {
        "nodeName" | "priorityClassName" | "serviceAccountName" => faults.format(field.non_empty(), &DNS_SUBDOMAIN),
        "serviceAccount" if pod.spec.get("serviceAccountName").non_empty().is_none() => {
            faults.format(field.non_empty(), &DNS_SUBDOMAIN)
        }
        "runtimeClassName" => faults.format(field, &DNS_SUBDOMAIN),
        "activeDeadlineSeconds" => faults.within(field, 1..=i32::MAX.into()),
        "readinessGates" => field.items().for_each(|gate| faults.format(gate.get("conditionType"), &LABEL_KEY)),
        "schedulingGates" => check_scheduling_gates(field, pod, faults),
        "priority" if field.as_i64() != Some(0) => check_has_class(field, pod, faults),
        "preemptionPolicy" if field.text() == "Never" => check_has_class(field, pod, faults),
        "preemptionPolicy" => faults.one_of(field, &["PreemptLowerPriority", "Never"]),
        _ => {}
    }
}

fn check_scheduling_gates<'a>(gates: Json<'a>, pod: &Pod<'a>, faults: &mut Faults<'_, 'a>) {
    let names = gates.items().map(|gate| gate.get("name"));
    names.clone().for_each(|name| faults.format(name, &LABEL_KEY));
    faults.unique(names, "gate");
    if gates.items().len() > 0 {
        faults.forbid(pod.spec.get("nodeName").non_empty(), "beside schedulingGates");
    }
}

fn check_has_class<'a>(field: Json<'a>, pod: &Pod<'a>, faults: &mut Faults<'_, 'a>) {
    if pod.spec.get("priorityClassName").non_empty().is_none() {
        faults.under(&PRIORITY).add(field, || "is set without a priorityClassName");
    }
}
