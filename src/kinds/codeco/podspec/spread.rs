//! Topology spread constraints.

use foldhash::HashSet;

use super::{Faults, REJECTED, selectors};
use crate::findings::{Level, Report, Rule};
use crate::json::Json;

pub static SPREAD: Rule = Rule {
    id: "codeco-topology-spread",
    level: Level::Deny,
    summary: "A topology spread constraint is invalid, or repeats another",
    why: REJECTED,
    remedy: "correct the constraint",
};

pub fn check<'a>(constraints: Json<'a>, report: &mut Report<'a>) {
    let faults = &mut Faults::new(report, &SPREAD);
    let mut seen = HashSet::default();
    for constraint in constraints.items() {
        let [skew, key, action, domains, selector, label_keys] = constraint.pick([
            "maxSkew",
            "topologyKey",
            "whenUnsatisfiable",
            "minDomains",
            "labelSelector",
            "matchLabelKeys",
        ]);
        faults.within(skew, 1..=i64::MAX);
        faults.require(key);
        faults.one_of(action, &["DoNotSchedule", "ScheduleAnyway"]);
        if !seen.insert((key.text(), action.text())) {
            faults.deny(key, "has an earlier constraint with the same whenUnsatisfiable", "keep one of them");
        }
        match action.text() {
            "ScheduleAnyway" => faults.forbid(domains, "with ScheduleAnyway"),
            _ => faults.within(domains.present(), 1..=i64::MAX),
        }
        for policy in constraint.pick(["nodeAffinityPolicy", "nodeTaintsPolicy"]) {
            faults.one_of(policy.present(), &["Honor", "Ignore"]);
        }
        selectors::check(selector, faults);
        selectors::check_label_keys(selector, label_keys, None, faults);
    }
}
