//! What a Pod shares with its node: ports and namespaces.

use foldhash::HashSet;

use super::faults::VERSION_DEPENDENT;
use super::view::Role;
use super::{Faults, Pod, REJECTED};
use crate::findings::{Level, Report, Rule, Text};
use crate::json::Json;

pub static HOST: Rule = Rule {
    id: "codeco-host-namespace",
    level: Level::Deny,
    summary: "Host ports collide or contradict hostNetwork, or the Pod's namespaces contradict each other",
    why: REJECTED,
    remedy: "share less with the node",
};

pub fn check_ports<'a>(pod: &Pod<'a>, report: &mut Report<'a>) {
    let faults = &mut Faults::new(report, &HOST);
    let mut taken = HashSet::default();
    for (position, container) in pod.containers.iter().enumerate() {
        // The API server compares the regular containers with each other, and each other one only with itself.
        let group = (container.role != Role::Regular).then_some(position);
        for port in container.ports.items() {
            let explicit =
                Some(port.get("hostPort")).filter(|host_port| host_port.as_i64().is_some_and(|number| number != 0));
            let Some(host_port) = explicit.or_else(|| pod.has_host_network.then(|| port.get("containerPort"))) else {
                continue;
            };
            let [number, protocol, address] = port.pick(["containerPort", "protocol", "hostIP"]);
            if let Some(number) = number.as_i64().filter(|number| {
                pod.has_host_network && group.is_none() && *number > 0 && Some(*number) != host_port.as_i64()
            }) {
                faults.add(host_port, || {
                    Text::new("differs from containerPort, on the host's network", format!("write {number}"))
                });
            }
            let protocol = protocol.non_empty().map_or("TCP", Json::text);
            if !taken.insert((group, host_port.as_i64(), protocol, address.text())) {
                faults.deny(
                    host_port,
                    "is a port of the node that an earlier entry has too",
                    "use each host port once",
                );
            }
        }
    }
}

pub fn check_user_namespace<'a>(host_users: Json<'a>, pod: &Pod<'a>, report: &mut Report<'a>) {
    const CIRCUMSTANCE: &str = "beside hostUsers: false";
    if host_users.as_bool() != Some(false) {
        return;
    }
    let faults = &mut Faults::new(report, &HOST);
    for shared in pod.spec.pick(["hostNetwork", "hostPID", "hostIPC"]).into_iter().filter(|shared| shared.is_true()) {
        faults.forbid(shared, CIRCUMSTANCE);
    }
    // 1.33 takes these.
    for devices in pod.containers.iter().map(|container| container.fields.get("volumeDevices")) {
        faults
            .under(&VERSION_DEPENDENT)
            .forbid(Some(devices).filter(|devices| devices.items().len() > 0), CIRCUMSTANCE);
    }
}

pub fn check_process_namespace<'a>(is_shared: Json<'a>, pod: &Pod<'a>, report: &mut Report<'a>) {
    if is_shared.is_true() && pod.spec.get("hostPID").is_true() {
        Faults::new(report, &HOST).forbid(is_shared, "beside hostPID");
    }
}
