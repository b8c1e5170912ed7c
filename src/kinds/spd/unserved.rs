//! A workload that asks to be profiled, and has no SPD.

use super::PROFILING_SWITCH;
use crate::findings::{Finding, Level, Rule, Text};
use crate::json::{Json, Path};
use crate::text;

pub static RULE: Rule = Rule {
    id: "spd-workload-unserved",
    level: Level::Warn,
    summary: "A workload is enabled for profiling, and no SPD targets it",
    why: "Katalyst makes one, but not if a workload of the same kind and name has an SPD in any namespace, nor for a kind that it does not watch.",
    remedy: "create its SPD yourself, or check Katalyst's --spd-workload-resources",
};

pub fn check(workload: Json<'_>, namesake_in: Option<&str>) -> Option<Finding> {
    // A ReplicaSet has its Deployment's annotations.
    let is_owned =
        workload.at(&["metadata", "ownerReferences"]).items().any(|owner| owner.get("kind").text() == "Deployment");
    let words = match namesake_in {
        Some(namespace) => Text::new(
            format!(
                "asks for an SPD, which Katalyst does not make, since one in {} has a target of this name",
                text::quoted(namespace)
            ),
            "create its SPD yourself".to_owned(),
        ),
        None => "asks for an SPD, and none targets this workload".into(),
    };
    (workload.at(PROFILING_SWITCH).text() == "true" && !is_owned)
        .then(|| Finding::new(&RULE, RULE.level, Path::of(PROFILING_SWITCH), words))
}
