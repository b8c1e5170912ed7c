//! The security contexts of the Pod and its containers.

use super::formats::{Format, RELATIVE_PATH, trimmed};
use super::{Container, Faults, Pod, REJECTED, os};
use crate::findings::{Level, Report, Rule};
use crate::json::Json;
use crate::names;

const IDS: std::ops::RangeInclusive<i64> = 0..=i32::MAX as i64;
const PROFILE_TYPES: [&str; 3] = ["RuntimeDefault", "Localhost", "Unconfined"];
const IPC_SYSCTLS: [&str; 10] = [
    "kernel.sem",
    "kernel.shm",
    "kernel.shmall",
    "kernel.shmmax",
    "kernel.shmmni",
    "kernel.shm_rmid_forced",
    "kernel.msg",
    "kernel.msgmax",
    "kernel.msgmnb",
    "kernel.msgmni",
];

pub static SECURITY_CONTEXT: Rule = Rule {
    id: "codeco-security-context",
    level: Level::Deny,
    summary: "A security context has an invalid id, profile or sysctl, or contradicts itself",
    why: REJECTED,
    remedy: "correct the security context",
};

pub static ROOT_USER: Rule = Rule {
    id: "codeco-run-as-root",
    level: Level::Warn,
    summary: "A container has runAsNonRoot and user 0",
    why: "The Pod is created, and kubelet refuses to start the container.",
    remedy: "use another user, or set runAsNonRoot: false",
};

const SYSCTL: Format = Format {
    name: "a sysctl's name",
    remedy: "use lowercase letters, digits, '-' and '_', in parts joined by '.' or '/'",
    is_valid: |name| name.len() <= 253 && name.split(['.', '/']).all(names::is_word_with_underscores),
    mend: trimmed,
};

const APP_ARMOR_PROFILE: Format = Format {
    name: "an AppArmor profile's name",
    remedy: "use 1 to 4,095 characters, with no white space around them",
    is_valid: |name| (1..4_096).contains(&name.len()) && name.trim() == name,
    mend: trimmed,
};

pub fn check_pod<'a>(context: Json<'a>, pod: &Pod<'a>, report: &mut Report<'a>) {
    let faults = &mut Faults::new(report, &SECURITY_CONTEXT);
    check_shared(context, faults);
    let [group, groups, group_policy, groups_policy, label_policy, sysctls] = context.pick([
        "fsGroup",
        "supplementalGroups",
        "fsGroupChangePolicy",
        "supplementalGroupsPolicy",
        "seLinuxChangePolicy",
        "sysctls",
    ]);
    groups.items().chain([group]).for_each(|id| faults.within(id, IDS));
    faults.one_of(group_policy.present(), &["OnRootMismatch", "Always"]);
    faults.one_of(groups_policy.present(), &["Merge", "Strict"]);
    faults.one_of(label_policy.present(), &["Recursive", "MountOption"]);
    check_sysctls(sysctls, pod, faults);
}

fn check_sysctls<'a>(sysctls: Json<'a>, pod: &Pod<'a>, faults: &mut Faults<'_, 'a>) {
    let has_host_ipc = pod.spec.get("hostIPC").is_true();
    let names = sysctls.items().map(|sysctl| sysctl.get("name"));
    faults.unique(names.clone(), "sysctl");
    for name in names {
        faults.format(name, &SYSCTL);
        let dotted = with_dots(name.text());
        if pod.has_host_network && dotted.starts_with("net.") {
            faults.forbid(name, "beside hostNetwork, since it would change the node");
        } else if has_host_ipc && (IPC_SYSCTLS.contains(&dotted.as_str()) || dotted.starts_with("fs.mqueue.")) {
            faults.forbid(name, "beside hostIPC, since it would change the node");
        }
    }
}

/// Where a name's first separator is `/`, the two separators swap roles.
fn with_dots(name: &str) -> String {
    if name.matches(['.', '/']).next() != Some("/") {
        return name.into();
    }
    let swapped = name.chars().map(|character| match character {
        '/' => '.',
        '.' => '/',
        other => other,
    });
    swapped.collect()
}

pub fn check_container<'a>(context: Json<'a>, pod: &Pod<'a>, report: &mut Report<'a>) {
    let faults = &mut Faults::new(report, &SECURITY_CONTEXT);
    check_shared(context, faults);
    let [proc_mount, escalation, privileged, capabilities] =
        context.pick(["procMount", "allowPrivilegeEscalation", "privileged", "capabilities"]);
    faults.one_of(proc_mount.present(), &["Default", "Unmasked"]);
    if proc_mount.text() == "Unmasked" && !pod.has_user_namespace {
        faults.deny(proc_mount, "needs a user namespace", "set hostUsers: false on the podspec");
    }
    let is_admin = || capabilities.get("add").items().any(|capability| capability.text() == "CAP_SYS_ADMIN");
    if escalation.as_bool() == Some(false) && (privileged.is_true() || is_admin()) {
        faults.deny(
            escalation,
            "contradicts privileged and CAP_SYS_ADMIN, which always allow it",
            "remove one or the other",
        );
    }
}

fn check_shared<'a>(context: Json<'a>, faults: &mut Faults<'_, 'a>) {
    let [user, group, seccomp, app_armor, windows] =
        context.pick(["runAsUser", "runAsGroup", "seccompProfile", "appArmorProfile", "windowsOptions"]);
    faults.within(user, IDS);
    faults.within(group, IDS);
    check_profile(seccomp, &RELATIVE_PATH, faults);
    check_profile(app_armor, &APP_ARMOR_PROFILE, faults);
    os::check_windows_options(windows, faults.report);
}

fn check_profile<'a>(profile: Json<'a>, local_name: &Format, faults: &mut Faults<'_, 'a>) {
    if !profile.is_map() {
        return;
    }
    let [profile_type, name] = profile.pick(["type", "localhostProfile"]);
    faults.one_of(profile_type, &PROFILE_TYPES);
    match profile_type.text() {
        "Localhost" if name.is_absent() => faults.require(name),
        "Localhost" => faults.format(name, local_name),
        "RuntimeDefault" | "Unconfined" => faults.forbid(name, "unless the type is Localhost"),
        _ => {}
    }
}

pub fn check_root_user<'a>(container: &Container<'a>, pod: &Pod<'a>, report: &mut Report<'a>) {
    let [user, non_root] = container.security_context.pick(["runAsUser", "runAsNonRoot"]);
    let user = user.present().unwrap_or(pod.run_as_user);
    if user.as_i64() == Some(0) && non_root.present().unwrap_or(pod.run_as_non_root).is_true() {
        let name = || crate::text::quoted(container.name.text());
        Faults::new(report, &ROOT_USER).add(user, || format!("is root, yet container {} has runAsNonRoot", name()));
    }
}
