//! The Pod's operating system, and what only Windows has.

use super::formats::{DNS_SUBDOMAIN, Format, trimmed};
use super::{Faults, Pod, REJECTED};
use crate::findings::{Level, Report, Rule};
use crate::json::Json;
use crate::names;

const MAX_CREDENTIAL_SPEC_BYTES: usize = 64 * 1024;
const HOST_PROCESS: &[&str] = &["windowsOptions", "hostProcess"];
const LINUX_POD_SECURITY: [&str; 10] = [
    "appArmorProfile",
    "seLinuxOptions",
    "seLinuxChangePolicy",
    "seccompProfile",
    "fsGroup",
    "fsGroupChangePolicy",
    "runAsUser",
    "runAsGroup",
    "supplementalGroups",
    "supplementalGroupsPolicy",
];
const LINUX_CONTAINER_SECURITY: [&str; 10] = [
    "appArmorProfile",
    "seLinuxOptions",
    "seccompProfile",
    "capabilities",
    "readOnlyRootFilesystem",
    "privileged",
    "allowPrivilegeEscalation",
    "procMount",
    "runAsUser",
    "runAsGroup",
];

pub static OS: Rule = Rule {
    id: "codeco-os",
    level: Level::Deny,
    summary: "A field does not suit the Pod's operating system, or a Windows option is invalid",
    why: REJECTED,
    remedy: "keep only the fields of the operating system that os.name gives",
};

const USER_NAME: Format = Format {
    name: "a Windows user name",
    remedy: "write USER or DOMAIN\\USER, with at most 104 characters in USER",
    is_valid: |name| {
        let (domain, user) = name.split_once('\\').map_or((None, name), |(domain, user)| (Some(domain), user));
        !name.contains(|character: char| character.is_ascii_control())
            && domain.is_none_or(is_windows_domain)
            && user.len() <= 104
            && !user.chars().all(|character| matches!(character, '.' | ' '))
            && !user.contains(|character| r#""/\:;|=,+*?<>@[]"#.contains(character))
    },
    mend: trimmed,
};

fn is_windows_domain(domain: &str) -> bool {
    let is_netbios = (1..=15).contains(&domain.chars().count())
        && !domain.starts_with('.')
        && !domain.contains(|character| r#"/:*?"<>|"#.contains(character));
    is_netbios || (domain.len() < 256 && domain.to_ascii_lowercase().split('.').all(names::is_dns_label))
}

pub fn check<'a>(os: Json<'a>, pod: &Pod<'a>, report: &mut Report<'a>) {
    let faults = &mut Faults::new(report, &OS);
    let name = os.get("name");
    faults.one_of(name, &["linux", "windows"]);
    if name.text() == "linux" {
        pod.security_contexts().for_each(|context| faults.forbid(context.get("windowsOptions"), "for a Linux Pod"));
    } else if pod.is_windows {
        let [process, ipc, users, shared_process, resources] =
            pod.spec.pick(["hostPID", "hostIPC", "hostUsers", "shareProcessNamespace", "resources"]);
        let namespaces = [process, ipc].into_iter().filter(|shared| shared.is_true());
        let sysctls = Some(pod.security_context.get("sysctls")).filter(|sysctls| sysctls.items().len() > 0);
        let of_containers =
            pod.containers.iter().flat_map(|container| container.security_context.pick(LINUX_CONTAINER_SECURITY));
        let of_pod =
            [users, shared_process, resources].into_iter().chain(pod.security_context.pick(LINUX_POD_SECURITY));
        of_pod
            .chain(namespaces)
            .chain(sysctls)
            .chain(of_containers)
            .for_each(|field| faults.forbid(field, "for a Windows Pod"));
    }
}

pub fn check_windows_options<'a>(options: Json<'a>, report: &mut Report<'a>) {
    let faults = &mut Faults::new(report, &OS);
    let [credential_name, credential, user] =
        options.pick(["gmsaCredentialSpecName", "gmsaCredentialSpec", "runAsUserName"]);
    faults.format(credential_name.present(), &DNS_SUBDOMAIN);
    faults.format(user.present(), &USER_NAME);
    if credential.as_str().is_some_and(|text| !(1..=MAX_CREDENTIAL_SPEC_BYTES).contains(&text.len())) {
        faults.deny(credential, "is empty or larger than 64 KiB", "give gmsaCredentialSpecName in its place");
    }
}

/// Either all containers are host processes or none is, and those need the host's network.
pub fn check_host_process<'a>(pod: &Pod<'a>, report: &mut Report<'a>) {
    let Some(first) = pod.security_contexts().map(|context| context.at(HOST_PROCESS)).find(|setting| setting.is_true())
    else {
        return;
    };
    let faults = &mut Faults::new(report, &OS);
    if !pod.has_host_network {
        faults.deny(first, "needs the host's network", "set hostNetwork: true");
    }
    let of_pod = pod.security_context.at(HOST_PROCESS);
    let settings =
        pod.containers.iter().map(|container| container.security_context.at(HOST_PROCESS).present().unwrap_or(of_pod));
    if settings.chain(of_pod.present()).any(|setting| !setting.is_true()) {
        faults.deny(
            first,
            "does not hold for the Pod and all its containers",
            "set it once, in the Pod's securityContext",
        );
    }
}
