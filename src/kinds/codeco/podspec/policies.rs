//! The policies for pulling, restarting and resizing.

use super::faults::VERSION_DEPENDENT;
use super::view::Role;
use super::{Container, Faults, Pod, REJECTED};
use crate::findings::{Level, Report, Rule};
use crate::json::Json;

pub const PULL_POLICIES: [&str; 3] = ["Always", "IfNotPresent", "Never"];
const RESTART_POLICIES: [&str; 3] = ["Always", "OnFailure", "Never"];
const MAX_RESTART_RULES: usize = 20;
const MAX_EXIT_CODES: usize = 255;

pub static POLICY: Rule = Rule {
    id: "codeco-policy",
    level: Level::Deny,
    summary: "A policy for image pulls, restarts, resizing or the termination message is invalid",
    why: REJECTED,
    remedy: "use a supported value; letter case counts",
};

pub fn check_image_pull<'a>(policy: Json<'a>, report: &mut Report<'a>) {
    Faults::new(report, &POLICY).one_of(policy.non_empty(), &PULL_POLICIES);
}

pub fn check_termination_message<'a>(policy: Json<'a>, report: &mut Report<'a>) {
    Faults::new(report, &POLICY).one_of(policy.non_empty(), &["File", "FallbackToLogsOnError"]);
}

pub fn check_pod_restart<'a>(policy: Json<'a>, report: &mut Report<'a>) {
    Faults::new(report, &POLICY).one_of(policy.non_empty(), &RESTART_POLICIES);
}

/// Since 1.35 any container may have any of them. 1.34 drops all but `Always`.
pub fn check_container_restart<'a>(policy: Json<'a>, report: &mut Report<'a>) {
    Faults::new(report, &VERSION_DEPENDENT).one_of(policy, &RESTART_POLICIES);
}

/// Releases before 1.35 drop these.
pub fn check_restart_rules<'a>(rules: Json<'a>, container: &Container<'a>, report: &mut Report<'a>) {
    let faults = &mut Faults::new(report, &VERSION_DEPENDENT);
    if rules.items().len() > 0 && container.fields.get("restartPolicy").is_absent() {
        faults.deny(rules, "need the container's own restartPolicy", "set restartPolicy on the container");
    }
    faults.at_most(rules, MAX_RESTART_RULES);
    for [action, exit_codes] in rules.items().map(|rule| rule.pick(["action", "exitCodes"])) {
        faults.one_of(action, &["Restart", "RestartAllContainers"]);
        faults.one_of(exit_codes.get("operator"), &["In", "NotIn"]);
        faults.at_most(exit_codes.get("values"), MAX_EXIT_CODES);
    }
}

pub fn check_resize<'a>(policies: Json<'a>, container: &Container<'a>, pod: &Pod<'a>, report: &mut Report<'a>) {
    let faults = &mut Faults::new(report, &POLICY);
    faults.unique(policies.items().map(|policy| policy.get("resourceName")), "entry");
    for [resource, restart] in policies.items().map(|policy| policy.pick(["resourceName", "restartPolicy"])) {
        faults.one_of(resource, &["cpu", "memory"]);
        faults.one_of(restart, &["NotRequired", "RestartContainer"]);
        if restart.text() == "RestartContainer" && pod.never_restarts {
            faults.deny(restart, "contradicts the Pod's restartPolicy of Never", "write NotRequired");
        } else if restart.text() == "RestartContainer" && container.role == Role::Init {
            faults.under(&VERSION_DEPENDENT).deny(
                restart,
                "is only for containers that keep running",
                "write NotRequired",
            );
        }
    }
}
