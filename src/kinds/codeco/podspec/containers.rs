//! Which containers a Pod has, and their names.

use super::formats::DNS_LABEL;
use super::{Faults, Pod, REJECTED};
use crate::findings::{Level, Report, Rule};
use crate::json::{Json, repeats};

pub static NONE: Rule = Rule {
    id: "codeco-no-containers",
    level: Level::Deny,
    summary: "A service has no podspec or no container",
    why: "It cannot become a Pod.",
    remedy: "add a container under podspec.containers",
};

pub static NAME: Rule = Rule {
    id: "codeco-container-name",
    level: Level::Deny,
    summary: "A container's name is not a DNS label",
    why: REJECTED,
    remedy: DNS_LABEL.remedy,
};

pub static DUPLICATE: Rule = Rule {
    id: "codeco-duplicate-container",
    level: Level::Deny,
    summary: "Two containers of a service share a name",
    why: "The API server rejects the Pod. Init containers count too.",
    remedy: "give each container its own name",
};

pub static EPHEMERAL: Rule = Rule {
    id: "codeco-ephemeral-container",
    level: Level::Deny,
    summary: "A podspec has ephemeral containers",
    why: "The API server rejects the Pod: they can only be added to one that exists.",
    remedy: "remove them, and use kubectl debug on the running Pod",
};

pub fn check_any<'a>(podspec: Json<'a>, service_name: Json<'a>, report: &mut Report<'a>) {
    let regular = podspec.get("containers");
    if regular.items().len() == 0 {
        Faults::new(report, &NONE).add_about(service_name, regular, || "gives the service no container");
    }
}

pub fn check_distinct<'a>(pod: &Pod<'a>, report: &mut Report<'a>) {
    if pod.containers.len() > 1 {
        for name in repeats(pod.containers.iter().map(|container| container.name)) {
            Faults::new(report, &DUPLICATE).add(name, || "names another container of this service too");
        }
    }
}

pub fn check_name<'a>(name: Json<'a>, report: &mut Report<'a>) {
    Faults::new(report, &NAME).format(name, &DNS_LABEL);
}

pub fn check_ephemeral<'a>(containers: Json<'a>, report: &mut Report<'a>) {
    if containers.items().len() > 0 {
        Faults::new(report, &EPHEMERAL).add(containers, || "cannot be set on a new Pod");
    }
}
