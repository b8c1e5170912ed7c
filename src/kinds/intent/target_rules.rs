//! Rules about the workload that an Intent scales.

use super::{Intent, IntentCheck, KIND, is_reference, target, target_name};
use crate::config::Resource;
use crate::findings::{Level, Rule, Text};
use crate::kinds::{Check, ObjectName, Query, Scope, Target};
use crate::text;

fn valid_target(intent: &Intent<'_, '_>) -> Option<Target> {
    target(intent.object).filter(|target| is_reference(&target.namespace, &target.name))
}

pub static NO_NAMESPACE: IntentCheck = Check {
    rule: Rule {
        id: "intent-target-no-namespace",
        level: Level::Deny,
        summary: "targetRef.name has no namespace",
        why: "The planner reads it as `namespace/name`, and does not fall back on the Intent's namespace.",
        remedy: "write namespace/name",
    },
    scopes: &[Scope::Spec],
    run: |intent, report| {
        let name = target_name(intent.object);
        if !name.text().contains('/') {
            report.add(name, || Text::new("is not of the form namespace/name", intent.qualified(name.text())));
        }
    },
};

pub static INVALID_NAME: IntentCheck = Check {
    rule: Rule {
        id: "intent-target-name",
        level: Level::Deny,
        summary: "targetRef.name has an illegal namespace or name",
        why: "The planner's look-up can never succeed.",
        remedy: "write namespace/name, in lowercase letters, digits and '-'",
    },
    scopes: &[Scope::Spec],
    run: |intent, report| {
        if target(intent.object).is_some() && valid_target(intent).is_none() {
            report.add(target_name(intent.object), || "cannot name a workload");
        }
    },
};

pub static MISSING: IntentCheck = Check {
    rule: Rule {
        id: "intent-target-missing",
        level: Level::Warn,
        summary: "The target workload does not exist",
        why: "The planner logs an error each cycle until it does. At admission, only the Intent's own namespace is looked at.",
        remedy: "create the workload, or correct the name",
    },
    scopes: &[Scope::References],
    run: |intent, report| {
        let Some(target) = valid_target(intent).filter(|target| intent.may_reveal(&target.namespace)) else { return };
        let found = Resource::apps(&target.kind).and_then(|resource| {
            intent.context.facts.objects(Query::named(resource, &target.namespace, &target.name, &[]))
        });
        if found.is_some_and(|found| found.is_empty()) {
            report.add(target_name(intent.object), || format!("is no existing {}", target.kind));
        }
    },
};

pub static SHARED: IntentCheck = Check {
    rule: Rule {
        id: "intent-shared-target",
        level: Level::Warn,
        summary: "Another active Intent, in any namespace, has the same target",
        why: "Each is planned alone, so one can scale out while the other removes Pods. At admission, the other is named only if it is in the same namespace.",
        remedy: "merge their objectives, or set active: false on one",
    },
    scopes: &[Scope::References],
    run: |intent, report| {
        let Some(target) = (KIND.target)(intent.object, "") else { return };
        let own_name = ObjectName::new(intent.context.namespace, intent.object.at(&["metadata", "name"]).text());
        let mut others = intent.context.facts.targeting(&KIND, &target).unwrap_or_default();
        others.retain(|other| *other != own_name);
        if !others.is_empty() {
            report.add(target_name(intent.object), || {
                match others.iter().find(|other| intent.may_reveal(&other.namespace)) {
                    Some(other) => format!(
                        "is also the target of the active Intent {}",
                        text::quoted(&format!("{}/{}", other.namespace, other.name))
                    ),
                    None => "is also the target of another active Intent".into(),
                }
            });
        }
    },
};

pub static EXTRA_PARTS: IntentCheck = Check {
    rule: Rule {
        id: "intent-target-extra-parts",
        level: Level::Warn,
        summary: "targetRef.name has more than one slash",
        why: "The planner drops the rest, so `prod/deployment/web` scales a workload named `deployment`.",
        remedy: "write namespace/name",
    },
    scopes: &[Scope::Spec],
    run: |intent, report| {
        let name = target_name(intent.object);
        if let Some(target) = valid_target(intent).filter(|_| name.text().matches('/').count() > 1) {
            report.add(name, || format!("will be read as \"{}/{}\"", target.namespace, target.name));
        }
    },
};

pub static OTHER_NAMESPACE: IntentCheck = Check {
    rule: Rule {
        id: "intent-cross-namespace",
        level: Level::Warn,
        summary: "The target is in another namespace than the Intent",
        why: "The planner acts with cluster-wide rights, so whoever may create an Intent can resize workloads anywhere. Set this rule to `deny` on shared clusters.",
        remedy: "create the Intent in its workload's namespace",
    },
    scopes: &[Scope::Spec],
    run: |intent, report| {
        if valid_target(intent).is_some_and(|target| *target.namespace != *intent.context.namespace) {
            report.add(target_name(intent.object), || {
                format!("is outside the Intent's namespace {}", text::quoted(intent.context.namespace))
            });
        }
    },
};
