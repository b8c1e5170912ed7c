//! Rules about podspecs. Each denies only what the API server would reject in a Pod.

use foldhash::HashSet;

use super::AppCheck;
use super::view::repeats;
use crate::findings::{Level, Report, Rule, Text};
use crate::json::Json;
use crate::kinds::{Check, Scope};
use crate::{names, text};

const PROTOCOLS: [&str; 3] = ["TCP", "UDP", "SCTP"];

pub static NO_CONTAINERS: AppCheck = Check {
    rule: Rule {
        id: "codeco-no-containers",
        level: Level::Deny,
        summary: "A service has no podspec or no container",
        why: "It cannot become a Pod.",
        remedy: "add a container under podspec.containers",
    },
    scopes: &[Scope::Spec],
    run: |app, report| {
        for service in &app.services {
            let containers = service.podspec.get("containers");
            if containers.items().len() == 0 {
                report.add_about(service.name, containers, || "gives the service no container");
            }
        }
    },
};

pub static CONTAINER_NAME: AppCheck = Check {
    rule: Rule {
        id: "codeco-container-name",
        level: Level::Deny,
        summary: "A container's name is not a DNS label",
        why: "The API server rejects the Pod.",
        remedy: "use at most 63 lowercase letters, digits and '-'",
    },
    scopes: &[Scope::Spec],
    run: |app, report| {
        for name in
            app.containers.iter().map(|container| container.name).filter(|name| !names::is_dns_label(name.text()))
        {
            report.add(name, || {
                Text::new("is not a DNS label", names::suggest_lowercase(name.text(), names::is_dns_label))
            });
        }
    },
};

pub static DUPLICATE_CONTAINER: AppCheck = Check {
    rule: Rule {
        id: "codeco-duplicate-container",
        level: Level::Deny,
        summary: "Two containers of a service share a name",
        why: "The API server rejects the Pod. Init containers count too.",
        remedy: "give each container its own name",
    },
    scopes: &[Scope::Spec],
    run: |app, report| {
        for name in app.pods().flat_map(|pod| repeats(pod.iter().map(|container| container.name))) {
            report.add(name, || "names another container of this service too");
        }
    },
};

pub static IMAGE: AppCheck = Check {
    rule: Rule {
        id: "codeco-image",
        level: Level::Deny,
        summary: "A container has no image, or white space around it",
        why: "The API server rejects the Pod.",
        remedy: "name the container's image",
    },
    scopes: &[Scope::Spec],
    run: |app, report| {
        for image in app.containers.iter().map(|container| container.image) {
            match image.text().trim() {
                "" => report.add(image, || "names no image"),
                trimmed if trimmed != image.text() => {
                    report.add(image, || Text::new("has white space around it", text::did_you_mean(trimmed)))
                }
                _ => {}
            }
        }
    },
};

pub static CONTAINER_PORT: AppCheck = Check {
    rule: Rule {
        id: "codeco-container-port",
        level: Level::Deny,
        summary: "A container's port number, port name or protocol is invalid",
        why: "The API server rejects the Pod.",
        remedy: "use a port from 1 to 65535",
    },
    scopes: &[Scope::Spec],
    run: |app, report| {
        for ports in app.containers.iter().map(|container| container.ports) {
            ports.items().for_each(|port| check_port(port, report));
            for name in repeats(ports.items().map(|port| port.get("name"))) {
                report.add(name, || {
                    Text::new("names another port of this container too", "give each port its own name".to_owned())
                });
            }
        }
    },
};

fn check_port<'a>(port: Json<'a>, report: &mut Report<'a>) {
    let [number, host_number, name, protocol] = port.pick(["containerPort", "hostPort", "name", "protocol"]);
    for (field, lowest) in [(number, 1.0), (host_number, 0.0)] {
        if !(lowest..=65535.0).contains(&field.as_f64().unwrap_or_default()) {
            report.add(field, || "is not a port number");
        }
    }
    if !name.text().is_empty() && !names::is_port_name(name.text()) {
        let general = || "use at most 15 lowercase letters, digits and single '-', with at least one letter".into();
        report.add(name, || {
            Text::new(
                "is not a port name",
                names::suggest_lowercase(name.text(), names::is_port_name).unwrap_or_else(general),
            )
        });
    }
    if !protocol.text().is_empty() && !PROTOCOLS.contains(&protocol.text()) {
        let remedy = || text::suggestion(protocol.text(), PROTOCOLS).unwrap_or_else(|| "use TCP, UDP or SCTP".into());
        report.add(protocol, || Text::new("is not a protocol", remedy()));
    }
}

pub static UNKNOWN_VOLUME: AppCheck = Check {
    rule: Rule {
        id: "codeco-unknown-volume",
        level: Level::Deny,
        summary: "A volumeMount names no volume",
        why: "The API server rejects the Pod.",
        remedy: "add that volume under podspec.volumes",
    },
    scopes: &[Scope::Spec],
    run: |app, report| {
        for pod in app.pods().filter(|pod| pod.iter().any(|container| !container.mounts.is_absent())) {
            let volumes: HashSet<_> = app.services[pod[0].service]
                .podspec
                .get("volumes")
                .items()
                .map(|volume| volume.get("name").text())
                .collect();
            for name in pod.iter().flat_map(|container| container.mounts.items()).map(|mount| mount.get("name")) {
                if !volumes.contains(name.text()) {
                    let remedy = report.suggest(name.text(), volumes.iter().copied());
                    report.add(name, || Text::new("is no volume of this podspec", remedy));
                }
            }
        }
    },
};
