//! Labels and label selectors, as affinity, spread and claims use them.

use foldhash::HashSet;

use super::Faults;
use super::formats::{LABEL_KEY, LABEL_VALUE};
use crate::json::Json;
use crate::names;

const OPERATORS: [&str; 4] = ["In", "NotIn", "Exists", "DoesNotExist"];

pub fn check_labels<'a>(labels: Json<'a>, faults: &mut Faults<'_, 'a>) {
    for (key, value) in labels.entries() {
        if names::is_qualified_name(key) {
            faults.format(value, &LABEL_VALUE);
        } else {
            faults.deny(value, "is under an invalid label key", LABEL_KEY.remedy);
        }
    }
}

pub fn check<'a>(selector: Json<'a>, faults: &mut Faults<'_, 'a>) {
    let [labels, expressions] = selector.pick(["matchLabels", "matchExpressions"]);
    check_labels(labels, faults);
    for expression in expressions.items() {
        check_expression(expression, &OPERATORS, faults);
        expression.get("values").items().for_each(|value| faults.format(value, &LABEL_VALUE));
    }
}

/// Its key, its operator, and how many values that takes.
pub fn check_expression<'a>(expression: Json<'a>, operators: &[&str], faults: &mut Faults<'_, 'a>) {
    let [key, operator, values] = expression.pick(["key", "operator", "values"]);
    faults.format(key, &LABEL_KEY);
    faults.one_of(operator, operators);
    match (operator.text(), values.items().len()) {
        (unsupported, _) if !operators.contains(&unsupported) => {}
        ("In" | "NotIn", 0) => faults.deny(values, "needs a value with In or NotIn", "list at least one"),
        ("Exists" | "DoesNotExist", 1..) => faults.forbid(values, "with Exists or DoesNotExist"),
        ("Gt" | "Lt", 0 | 2..) => faults.deny(values, "needs exactly one value with Gt or Lt", "list one number"),
        _ => {}
    }
}

/// `matchLabelKeys` and `mismatchLabelKeys`, which add the Pod's own labels to its `labelSelector`.
pub fn check_label_keys<'a>(
    selector: Json<'a>,
    matching: Json<'a>,
    mismatching: Option<Json<'a>>,
    faults: &mut Faults<'_, 'a>,
) {
    for keys in [matching].into_iter().chain(mismatching).filter(|keys| keys.items().len() > 0) {
        if selector.is_absent() {
            faults.forbid(keys, "without a labelSelector");
        }
        keys.items().for_each(|key| faults.format(key, &LABEL_KEY));
    }
    if matching.items().len() == 0 {
        return;
    }
    // The API server cannot tell its own addition from the author's, so it allows the selector to have a key once.
    let mut selected: HashSet<_> = selector.get("matchLabels").entries().map(|(key, _)| key).collect();
    let expression_keys = selector.get("matchExpressions").items().map(|expression| expression.get("key").text());
    let repeated: HashSet<_> = expression_keys.filter(|key| !selected.insert(key)).collect();
    let opposed: HashSet<_> = mismatching.into_iter().flat_map(Json::items).map(Json::text).collect();
    for key in matching.items() {
        if repeated.contains(key.text()) {
            faults.deny(key, "is in the labelSelector too", "remove it from one of them");
        } else if opposed.contains(key.text()) {
            faults.deny(key, "is in mismatchLabelKeys too", "remove it from one of them");
        }
    }
}
