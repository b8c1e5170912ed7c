//! The Pod Security Standards, at the level that the app's namespace enforces.

use super::volumes::{self, Source};
use super::{Container, Pod};
use crate::findings::{Level, Report, Rule, Text};
use crate::json::Json;
use crate::json::Selection::{self, All, Fields};
use crate::kinds::Context;

const LEVEL: &str = "pod-security.kubernetes.io/enforce";
const VERSION: &str = "pod-security.kubernetes.io/enforce-version";
/// Stands for a cluster whose release is not known.
const NEWEST_MINOR: u32 = 37;

const BASELINE_CAPABILITIES: [&str; 13] = [
    "AUDIT_WRITE",
    "CHOWN",
    "DAC_OVERRIDE",
    "FOWNER",
    "FSETID",
    "KILL",
    "MKNOD",
    "NET_BIND_SERVICE",
    "SETFCAP",
    "SETGID",
    "SETPCAP",
    "SETUID",
    "SYS_CHROOT",
];
/// Each with the minor release that first allowed it.
const SE_LINUX_TYPES: [(&str, u32); 5] =
    [("", 0), ("container_t", 0), ("container_init_t", 0), ("container_kvm_t", 0), ("container_engine_t", 31)];
const SAFE_SYSCTLS: [(&str, u32); 14] = [
    ("kernel.shm_rmid_forced", 0),
    ("net.ipv4.ip_local_port_range", 0),
    ("net.ipv4.ip_unprivileged_port_start", 0),
    ("net.ipv4.ping_group_range", 0),
    ("net.ipv4.tcp_syncookies", 0),
    ("net.ipv4.ip_local_reserved_ports", 27),
    ("net.ipv4.tcp_fin_timeout", 29),
    ("net.ipv4.tcp_keepalive_intvl", 29),
    ("net.ipv4.tcp_keepalive_probes", 29),
    ("net.ipv4.tcp_keepalive_time", 29),
    ("net.ipv4.tcp_rmem", 32),
    ("net.ipv4.tcp_wmem", 32),
    ("net.ipv4.tcp_notsent_lowat", 37),
    ("net.ipv4.tcp_slow_start_after_idle", 37),
];
const RESTRICTED_VOLUMES: [&str; 9] = [
    "configMap",
    "csi",
    "downwardAPI",
    "emptyDir",
    "ephemeral",
    "image",
    "persistentVolumeClaim",
    "projected",
    "secret",
];

/// All of a podspec that this rule reads.
pub const INSPECTED: Selection = {
    const HOST: Selection = Fields(&[("host", All)]);
    const HANDLER: Selection = Fields(&[("httpGet", HOST), ("tcpSocket", HOST)]);
    const CONTAINER: Selection = Fields(&[
        ("name", All),
        ("securityContext", All),
        ("ports", All),
        ("livenessProbe", HANDLER),
        ("readinessProbe", HANDLER),
        ("startupProbe", HANDLER),
        ("lifecycle", Fields(&[("postStart", HANDLER), ("preStop", HANDLER)])),
    ]);
    Fields(&[
        ("containers", CONTAINER),
        ("initContainers", CONTAINER),
        ("securityContext", All),
        ("volumes", All),
        ("hostNetwork", All),
        ("hostPID", All),
        ("hostIPC", All),
        ("hostUsers", All),
        ("os", All),
    ])
};

pub static POD_SECURITY: Rule = Rule {
    id: "codeco-pod-security",
    level: Level::Warn,
    summary: "The namespace's Pod Security level refuses a podspec",
    why: "The app's Pods are made in its namespace, and would be refused. The level is read from the namespace's labels; the API server's own defaults and exemptions cannot be seen, so this is no denial.",
    remedy: "change the podspec, or the namespace's pod-security.kubernetes.io/enforce label",
};

#[derive(Clone, Copy)]
struct Standard {
    is_restricted: bool,
    /// The Kubernetes release whose version of the standard applies.
    minor: u32,
}

impl Standard {
    fn enforced(context: &Context<'_>) -> Option<Self> {
        let labels = context.facts.namespace_labels(context.namespace)?;
        let level = labels.get(LEVEL).filter(|level| matches!(level.as_str(), "baseline" | "restricted"))?;
        let pinned = labels.get(VERSION).and_then(|version| version.strip_prefix("v1.")?.parse().ok());
        let latest = context.facts.kubernetes_minor().unwrap_or(NEWEST_MINOR);
        Some(Self { is_restricted: level == "restricted", minor: pinned.unwrap_or(latest).min(latest) })
    }

    fn lists(self, allowed: &[(&str, u32)], name: &str) -> bool {
        allowed.iter().any(|(known, since)| *known == name && self.minor >= *since)
    }
}

struct Inspection<'r, 'a> {
    standard: Standard,
    pod: &'r Pod<'a>,
    report: &'r mut Report<'a>,
}

pub fn check<'a>(object: Json<'a>, context: &Context<'_>, report: &mut Report<'a>) {
    let Some(standard) = report.begin(&POD_SECURITY).then(|| Standard::enforced(context)).flatten() else { return };
    object.each(&["spec", "codecoapp-msspec", "*", "podspec"], &mut |podspec| {
        let pod = &Pod::new(podspec);
        let mut inspection = Inspection { standard, pod, report };
        inspection.check_pod();
        pod.security_contexts().for_each(|security| inspection.check_security_context(security));
        pod.containers.iter().for_each(|container| inspection.check_container(container));
    });
}

impl<'a> Inspection<'_, 'a> {
    fn refuse_if(&mut self, is_refused: bool, field: Json<'a>, remedy: &str) {
        if is_refused {
            let level = if self.standard.is_restricted { "restricted" } else { "baseline" };
            self.report.add(field, || {
                Text::new(format!("does not meet the namespace's Pod Security level \"{level}\""), remedy.to_owned())
            });
        }
    }

    /// Whether `restricted` applies, for a check that it has had since that release.
    fn restricts_since(&self, minor: u32) -> bool {
        self.standard.is_restricted && self.standard.minor >= minor
    }

    /// The same for a check that only makes sense on Linux.
    fn restricts_linux_since(&self, minor: u32) -> bool {
        self.restricts_since(minor) && !(self.pod.is_windows && self.standard.minor >= 25)
    }

    /// Root in a user namespace is not root on the node.
    fn tolerates_root(&self) -> bool {
        self.pod.has_user_namespace && self.standard.minor >= 35
    }

    fn check_pod(&mut self) {
        for shared in self.pod.spec.pick(["hostNetwork", "hostPID", "hostIPC"]) {
            self.refuse_if(shared.is_true(), shared, "remove it");
        }
        for name in self.pod.security_context.get("sysctls").items().map(|sysctl| sysctl.get("name")) {
            self.refuse_if(
                !self.standard.lists(&SAFE_SYSCTLS, name.text()),
                name,
                "use only the sysctls that count as safe",
            );
        }
        for volume in self.pod.spec.get("volumes").items().filter(|volume| Source::of(*volume) == Source::Other) {
            for (key, source) in
                volume.entries().filter(|(key, source)| source.is_map() && volumes::SOURCES.contains(key))
            {
                let is_refused =
                    key == "hostPath" || (self.standard.is_restricted && !RESTRICTED_VOLUMES.contains(&key));
                self.refuse_if(is_refused, source, "use a persistentVolumeClaim");
            }
        }
    }

    /// What neither the Pod nor a container may set.
    fn check_security_context(&mut self, security: Json<'a>) {
        let [windows, app_armor, seccomp, se_linux, non_root, user] = security.pick([
            "windowsOptions",
            "appArmorProfile",
            "seccompProfile",
            "seLinuxOptions",
            "runAsNonRoot",
            "runAsUser",
        ]);
        self.refuse_if(windows.get("hostProcess").is_true(), windows.get("hostProcess"), "remove it");
        for (profile_type, since) in [(app_armor.get("type"), 0), (seccomp.get("type"), 19)] {
            self.refuse_if(
                profile_type.text() == "Unconfined" && self.standard.minor >= since,
                profile_type,
                "write RuntimeDefault",
            );
        }
        let [label_type, label_user, label_role] = se_linux.pick(["type", "user", "role"]);
        self.refuse_if(
            !self.standard.lists(&SE_LINUX_TYPES, label_type.text()),
            label_type,
            "write container_t, or remove it",
        );
        for part in [label_user, label_role] {
            self.refuse_if(!part.text().is_empty(), part, "remove it");
        }
        if !self.tolerates_root() {
            self.refuse_if(self.restricts_since(0) && non_root.as_bool() == Some(false), non_root, "write true");
            self.refuse_if(self.restricts_since(23) && user.as_i64() == Some(0), user, "use another user");
        }
    }

    fn check_container(&mut self, container: &Container<'a>) {
        let [privileged, proc_mount, capabilities] =
            container.security_context.pick(["privileged", "procMount", "capabilities"]);
        self.refuse_if(privileged.is_true(), privileged, "remove it");
        let may_unmask = self.tolerates_root() && !self.standard.is_restricted;
        self.refuse_if(proc_mount.text() == "Unmasked" && !may_unmask, proc_mount, "remove it");
        for host_port in container.ports.items().map(|port| port.get("hostPort")) {
            self.refuse_if(host_port.as_i64().is_some_and(|number| number != 0), host_port, "remove it");
        }
        let allowed = if self.restricts_linux_since(22) { &["NET_BIND_SERVICE"][..] } else { &BASELINE_CAPABILITIES };
        for capability in capabilities.get("add").items() {
            self.refuse_if(!allowed.contains(&capability.text()), capability, "remove it");
        }
        let probes = container.fields.pick(["livenessProbe", "readinessProbe", "startupProbe"]);
        let handlers = probes.into_iter().chain(container.fields.get("lifecycle").pick(["postStart", "preStop"]));
        for host in handlers.flat_map(|handler| handler.pick(["httpGet", "tcpSocket"])).map(|action| action.get("host"))
        {
            self.refuse_if(self.standard.minor >= 34 && !host.text().is_empty(), host, "remove it");
        }
        if self.standard.is_restricted {
            self.check_required(container.security_context);
        }
    }

    /// What `restricted` wants every container to have.
    fn check_required(&mut self, security: Json<'a>) {
        let [escalation, capabilities, non_root, seccomp] =
            security.pick(["allowPrivilegeEscalation", "capabilities", "runAsNonRoot", "seccompProfile"]);
        let may_escalate = escalation.as_bool() != Some(false);
        self.refuse_if(
            self.restricts_linux_since(8) && may_escalate,
            escalation,
            "set allowPrivilegeEscalation: false",
        );
        let dropped = capabilities.get("drop");
        let drops_all = dropped.items().any(|capability| capability.text() == "ALL");
        self.refuse_if(self.restricts_linux_since(22) && !drops_all, dropped, "set capabilities.drop: [ALL]");
        let lacks_non_root = non_root.is_absent() && self.pod.run_as_non_root.is_absent();
        self.refuse_if(lacks_non_root && !self.tolerates_root(), non_root, "set runAsNonRoot: true");
        let lacks_seccomp = seccomp.is_absent() && !self.pod.has_seccomp_profile;
        self.refuse_if(
            self.restricts_linux_since(19) && lacks_seccomp,
            seccomp,
            "set seccompProfile.type: RuntimeDefault",
        );
    }
}
