//! Tolerations.

use super::formats::{LABEL_KEY, LABEL_VALUE};
use super::{Faults, REJECTED};
use crate::findings::{Level, Report, Rule};
use crate::json::Json;

pub static TOLERATION: Rule = Rule {
    id: "codeco-toleration",
    level: Level::Deny,
    summary: "A toleration's key, operator, value or effect is invalid",
    why: REJECTED,
    remedy: "correct the toleration",
};

pub fn check<'a>(tolerations: Json<'a>, report: &mut Report<'a>) {
    let faults = &mut Faults::new(report, &TOLERATION);
    for toleration in tolerations.items() {
        let [key, operator, value, effect, seconds] =
            toleration.pick(["key", "operator", "value", "effect", "tolerationSeconds"]);
        faults.format(key.non_empty(), &LABEL_KEY);
        faults.one_of(operator.non_empty(), &["Equal", "Exists"]);
        faults.one_of(effect.non_empty(), &["NoSchedule", "PreferNoSchedule", "NoExecute"]);
        match operator.text() {
            "Exists" => faults.forbid(value.non_empty(), "with operator Exists"),
            "" | "Equal" if key.non_empty().is_none() => faults.deny(
                key,
                "is needed with operator Equal",
                "name the taint, or write operator: Exists to tolerate all",
            ),
            "" | "Equal" => faults.format(value, &LABEL_VALUE),
            _ => {}
        }
        if effect.text() != "NoExecute" {
            faults.forbid(seconds, "unless the effect is NoExecute");
        }
    }
}
