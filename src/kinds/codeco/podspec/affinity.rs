//! The node selector, and affinity to nodes and Pods.

use super::faults::VERSION_DEPENDENT;
use super::formats::{DNS_LABEL, DNS_SUBDOMAIN, LABEL_KEY, LABEL_VALUE};
use super::{Faults, REJECTED, selectors};
use crate::findings::{Level, Report, Rule, Text};
use crate::json::Json;

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";
const NODE_OPERATORS: [&str; 6] = ["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"];
const WEIGHTS: std::ops::RangeInclusive<i64> = 1..=100;

pub static AFFINITY: Rule = Rule {
    id: "codeco-affinity",
    level: Level::Deny,
    summary: "The nodeSelector or an affinity term is invalid",
    why: REJECTED,
    remedy: "correct the term",
};

pub fn check_node_selector<'a>(labels: Json<'a>, report: &mut Report<'a>) {
    selectors::check_labels(labels, &mut Faults::new(report, &AFFINITY));
}

pub fn check<'a>(affinity: Json<'a>, report: &mut Report<'a>) {
    let faults = &mut Faults::new(report, &AFFINITY);
    let [to_nodes, to_pods, against_pods] = affinity.pick(["nodeAffinity", "podAffinity", "podAntiAffinity"]);
    check_node_affinity(to_nodes, faults);
    for [required, preferred] in [to_pods, against_pods].map(|terms| terms.pick([REQUIRED, PREFERRED])) {
        required.items().for_each(|term| check_pod_term(term, term, faults));
        for weighted in preferred.items() {
            faults.within(weighted.get("weight"), WEIGHTS);
            check_pod_term(weighted, weighted.get("podAffinityTerm"), faults);
        }
    }
}

fn check_node_affinity<'a>(affinity: Json<'a>, faults: &mut Faults<'_, 'a>) {
    let [required, preferred] = affinity.pick([REQUIRED, PREFERRED]);
    if required.is_map() {
        let terms = required.get("nodeSelectorTerms");
        faults.require(terms);
        terms.items().for_each(|term| check_node_term(term, faults));
        // Releases before 1.33 take any value.
        let newer = &mut faults.under(&VERSION_DEPENDENT);
        terms.each(&["*", "matchExpressions", "*", "values", "*"], &mut |value| newer.format(value, &LABEL_VALUE));
    }
    for [weight, term] in preferred.items().map(|weighted| weighted.pick(["weight", "preference"])) {
        faults.within(weight, WEIGHTS);
        check_node_term(term, faults);
    }
}

fn check_node_term<'a>(term: Json<'a>, faults: &mut Faults<'_, 'a>) {
    let [expressions, fields] = term.pick(["matchExpressions", "matchFields"]);
    expressions.items().for_each(|expression| selectors::check_expression(expression, &NODE_OPERATORS, faults));
    for [key, operator, values] in fields.items().map(|field| field.pick(["key", "operator", "values"])) {
        faults.one_of(key, &["metadata.name"]);
        faults.one_of(operator, &["In", "NotIn"]);
        if values.items().len() != 1 {
            faults.deny(values, "needs exactly one value in matchFields", "name one node in each term");
        }
        values.items().for_each(|node| faults.format(node, &DNS_SUBDOMAIN));
    }
}

/// `entry` is the item of the list, which is there even if the term is not.
fn check_pod_term<'a>(entry: Json<'a>, term: Json<'a>, faults: &mut Faults<'_, 'a>) {
    let [selector, namespace_selector, namespaces, topology_key, matching, mismatching] = term.pick([
        "labelSelector",
        "namespaceSelector",
        "namespaces",
        "topologyKey",
        "matchLabelKeys",
        "mismatchLabelKeys",
    ]);
    selectors::check(selector, faults);
    selectors::check(namespace_selector, faults);
    selectors::check_label_keys(selector, matching, Some(mismatching), faults);
    namespaces.items().for_each(|namespace| faults.format(namespace, &DNS_LABEL));
    match topology_key.non_empty() {
        Some(key) => faults.format(key, &LABEL_KEY),
        None => faults.add_about(entry, topology_key, || {
            Text::new("is required", "name a node label, such as kubernetes.io/hostname".to_owned())
        }),
    }
}
