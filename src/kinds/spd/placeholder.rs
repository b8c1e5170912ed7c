//! The empty SPD that Katalyst creates within milliseconds of a workload, and that so races the author's.

use std::time::Duration;

use super::target::{self, CREATED};
use crate::go::Timestamp;
use crate::json::Json;
use crate::kinds::{Context, Placeholder};

/// `None` for any other SPD, and for a placeholder whose workload is too old for an SPD to follow it within the delay.
pub fn recognise(object: Json<'_>, context: &Context<'_>) -> Option<Placeholder> {
    let delay = context.config.spd.placeholder_delay.0;
    if delay.is_zero() || !is_placeholder(object) {
        return None;
    }
    let workload = target::workload(object, context);
    let workload_created =
        workload.as_ref().and_then(|found| Timestamp::parse(found.first()?.field(CREATED).as_str()?));
    match workload_created.zip(Timestamp::parse(object.at(CREATED).text())) {
        None => Some(Placeholder { delay, is_workload_new: false }),
        // Both times are the API server's, and cut to whole seconds.
        Some((workload, own)) => (own.since(workload) < delay + Duration::from_secs(1))
            .then_some(Placeholder { delay, is_workload_new: true }),
    }
}

fn is_placeholder(object: Json<'_>) -> bool {
    let [name, owners] = object.get("metadata").pick(["name", "ownerReferences"]);
    let [target, business, system, extended] =
        object.get("spec").pick(["targetRef", "businessIndicator", "systemIndicator", "extendedIndicator"]);
    let is_target =
        |owner: Json<'_>| ["kind", "name"].iter().all(|key| owner.get(key).text() == target.get(key).text());
    name.text() == target.get("name").text()
        && owners.items().any(is_target)
        && [business, system, extended].iter().all(|indicators| indicators.items().len() == 0)
}
