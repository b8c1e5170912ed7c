//! An SPD's `targetRef`: its form, its default and the workload behind it.

use super::SpdCheck;
use crate::config::{APPS_KINDS, Resource};
use crate::findings::{Finding, Fix, Level, Rule, Text};
use crate::json::{Json, Patch, Path};
use crate::kinds::{Answer, Check, Context, Found, Query, Scope, Target, Write};
use crate::{names, text};

pub const PROFILING_SWITCH: &[&str] = &["metadata", "annotations", "spd.katalyst.kubewharf.io/enable"];
pub const CREATED: &[&str] = &["metadata", "creationTimestamp"];
const PODLESS_KINDS: [&str; 12] = [
    "Service",
    "Endpoints",
    "Ingress",
    "NetworkPolicy",
    "ConfigMap",
    "Secret",
    "ServiceAccount",
    "Namespace",
    "Node",
    "PersistentVolumeClaim",
    "HorizontalPodAutoscaler",
    "PodDisruptionBudget",
];

pub fn is_profiled(workload: &Found) -> bool {
    workload.field(PROFILING_SWITCH) == "true"
}

fn reference(object: Json<'_>) -> [Json<'_>; 3] {
    object.at(&["spec", "targetRef"]).pick(["kind", "name", "apiVersion"])
}

pub fn of(object: Json<'_>, namespace: &str) -> Option<Target> {
    let [kind, name, _] = reference(object).map(Json::text);
    (!kind.is_empty() && !name.is_empty()).then(|| Target::new(namespace, kind, name))
}

/// Fills in `apiVersion`, and returns what it filled in.
pub fn default_api_version<'a>(write: &Write<'a>, context: &Context<'_>, patch: &mut Patch) -> Option<&'a str> {
    let path = ["spec", "targetRef", "apiVersion"];
    let [kind, _, api_version] = reference(write.object);
    if !context.config.spd.default_target_api_version || !api_version.is_absent() {
        return None;
    }
    let target = of(write.object, "")?;
    let value = match write.old.filter(|old| of(*old, "").as_ref() == Some(&target)) {
        // Katalyst deletes an SPD whose full reference leads nowhere, so a kept target is never completed.
        Some(old) => old.at(&path).as_str().filter(|value| !value.is_empty())?,
        None if write.is_terminating() || !APPS_KINDS.contains(&kind.text()) => return None,
        None => {
            let is_unambiguous =
                context.facts.served_kinds()?.iter().all(|served| served.kind != kind.text() || served.group == "apps");
            is_unambiguous.then_some("apps/v1")?
        }
    };
    context.would_store(&path, value).then(|| {
        patch.set(write.object, &path, value);
        value
    })
}

pub static DUPLICATE: Rule = Rule {
    id: "spd-duplicate-target",
    level: Level::Deny,
    summary: "Another SPD in the namespace has the same targetRef kind and name",
    why: "With two SPDs on one workload, Katalyst uses either. It ignores `apiVersion` when it matches, and so does this rule.",
    remedy: "edit the SPD that has the target, or delete or retarget it first",
};

pub fn taken(target: &Target, holder: &str) -> Finding {
    let holder = text::plain(holder);
    let problem =
        format!("{} {} already has the SPD \"{holder}\"", text::plain(&target.kind), text::quoted(&target.name));
    // Katalyst makes an SPD of the workload's name, and makes it again once it is deleted.
    let remedy = if holder == *target.name {
        format!(
            "name this SPD \"{holder}\" and apply it over that one, since Katalyst reads only the SPD of its workload's name"
        )
    } else {
        let namespace = text::plain(&target.namespace);
        format!("edit that SPD, or delete or retarget it first (kubectl -n {namespace} delete spd {holder})")
    };
    Finding::new(&DUPLICATE, DUPLICATE.level, Path::of(&["spec", "targetRef"]), Text::new(problem, remedy))
}

pub static MALFORMED: SpdCheck = Check {
    rule: Rule {
        id: "spd-target-ref",
        level: Level::Deny,
        summary: "targetRef is empty or malformed",
        why: "No workload can match it.",
        remedy: "name the workload by kind and name, such as Deployment and web",
    },
    scopes: &[Scope::Spec],
    run: |spd, report| {
        let target = spd.object.at(&["spec", "targetRef"]);
        if target.is_absent() {
            return report.add(target, || "names no workload");
        }
        let [kind, name, api_version] = reference(spd.object);
        if !is_kind(kind.text()) {
            report.add(kind, || Text::new("is not a kind", text::suggestion(kind.text(), APPS_KINDS)));
        }
        if !names::is_dns_subdomain(name.text()) {
            // `deployment/web` and `prod/web` both mean `web`.
            let bare = name.text().rsplit('/').next().unwrap_or_default();
            report.add(name, || {
                Text::new("is not an object's name", names::suggest_lowercase(bare, names::is_dns_subdomain))
            });
        }
        let (group, version) = api_version.text().split_once('/').unwrap_or(("core", api_version.text()));
        let is_well_formed = names::is_dns_subdomain(group) && names::is_dns_label(version);
        if !api_version.text().is_empty() && !is_well_formed {
            report.add(api_version, || {
                Text::new("is not an apiVersion", "write group/version, such as apps/v1".to_owned())
            });
        }
    },
};

fn is_kind(kind: &str) -> bool {
    kind.starts_with(|first: char| first.is_ascii_alphabetic()) && names::is_dns_label(&kind.to_ascii_lowercase())
}

pub static NAME: SpdCheck = Check {
    rule: Rule {
        id: "spd-name",
        level: Level::Warn,
        summary: "An SPD's name is not its workload's",
        why: "Since v0.5.7 Katalyst marks Pods with the workload's name, and its node agents fetch the SPD of that name. Any other goes unread.",
        remedy: "give the SPD its workload's name",
    },
    scopes: &[Scope::Spec],
    run: |spd, report| {
        let (name, workload) = (spd.object.at(&["metadata", "name"]), reference(spd.object)[1].text());
        if name.text() != workload && names::is_dns_subdomain(workload) {
            let remedy = || format!("name it {}, or Katalyst will not read it", text::quoted(workload));
            report.add(name, || Text::new("is not the workload's name", remedy()));
        }
    },
};

pub static DOUBTFUL_KIND: SpdCheck = Check {
    rule: Rule {
        id: "spd-target-kind",
        level: Level::Warn,
        summary: "targetRef is nearly, but not quite, a built-in workload kind",
        why: "Katalyst matches the kind letter for letter. A custom kind of that name could exist, so this is no denial.",
        remedy: "use Deployment, StatefulSet, DaemonSet or ReplicaSet",
    },
    scopes: &[Scope::Spec],
    run: |spd, report| {
        let [kind, _, api_version] = reference(spd.object);
        let is_custom = names::group_of(api_version.text()).contains('.');
        if APPS_KINDS.contains(&kind.text()) {
            if !is_custom && !["", "apps/v1"].contains(&api_version.text()) {
                report.add(api_version, || {
                    Text::new(format!("does not serve {}", kind.text()), text::did_you_mean("apps/v1"))
                        .fixed_by(Fix::Text("apps/v1".into()))
                });
            }
        } else if !is_custom && is_kind(kind.text()) && !PODLESS_KINDS.contains(&kind.text()) {
            let remedy = text::suggestion(kind.text(), APPS_KINDS);
            if remedy.is_some() || api_version.text() == "apps/v1" {
                report.add(kind, || {
                    Text::new("is no built-in workload kind", remedy).fixed_by(Fix::choice(kind.text(), APPS_KINDS))
                });
            }
        }
    },
};

pub static NO_PODS: SpdCheck = Check {
    rule: Rule {
        id: "spd-target-no-pods",
        level: Level::Warn,
        summary: "targetRef is of a built-in kind that has no Pods, such as Service",
        why: "Katalyst finds a Pod's SPD through the workload that owns the Pod.",
        remedy: "name the Deployment or other workload that makes the Pods",
    },
    scopes: &[Scope::Spec],
    run: |spd, report| {
        let [kind, _, api_version] = reference(spd.object);
        let group = names::group_of(api_version.text());
        // Knative's Service, for one, does have Pods.
        let is_built_in = !group.contains('.') || group == "networking.k8s.io";
        if is_built_in && PODLESS_KINDS.contains(&kind.text()) {
            report.add(kind, || "is a kind that has no Pods");
        }
    },
};

/// The target's metadata, where it is of one of the four `apps` kinds.
pub fn workload(object: Json<'_>, context: &Context<'_>) -> Option<Answer> {
    let [kind, name, api_version] = reference(object).map(Json::text);
    let resource =
        Resource::apps(kind).filter(|resource| resource.api_version == api_version && names::is_dns_subdomain(name))?;
    let query = Query::named(resource, context.namespace, name, &[PROFILING_SWITCH, CREATED]);
    let cached = context.facts.objects(Query { may_lag: true, ..query.clone() })?;
    // The workload may have been applied a moment ago, so only a live read is ground for a warning.
    if cached.first().is_some_and(is_profiled) { Some(cached) } else { context.facts.objects(query) }
}

pub static MISSING: SpdCheck = Check {
    rule: Rule {
        id: "spd-target-missing",
        level: Level::Warn,
        summary: "The target workload does not exist",
        why: "Katalyst deletes such SPDs every five minutes. The workload may be next in the same apply or restore, so this is no denial.",
        remedy: "create the workload, or Katalyst will delete this SPD",
    },
    scopes: &[Scope::References],
    run: |spd, report| {
        let [kind, name, _] = reference(spd.object);
        if workload(spd.object, spd.context).is_some_and(|found| found.is_empty()) {
            report.add(name, || format!("is no {} in this namespace", kind.text()));
        }
    },
};

pub static NOT_PROFILED: SpdCheck = Check {
    rule: Rule {
        id: "spd-target-not-enabled",
        level: Level::Warn,
        summary: "The target workload is not enabled for profiling",
        why: "Katalyst deletes such SPDs every five minutes.",
        remedy: "annotate it with spd.katalyst.kubewharf.io/enable=true, or Katalyst will delete this SPD",
    },
    scopes: &[Scope::References],
    run: |spd, report| {
        if workload(spd.object, spd.context)
            .is_some_and(|found| found.first().is_some_and(|workload| !is_profiled(workload)))
        {
            report.add(reference(spd.object)[1], || "is not enabled for profiling");
        }
    },
};
