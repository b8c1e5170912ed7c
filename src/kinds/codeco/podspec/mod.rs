//! Whether a podspec can become a Pod, one file an area. Each allows for the API server's own defaults.
//!
//! Where releases from 1.30 to 1.37 differ, the most lenient one that keeps the field counts. A field
//! that is not known here is never a fault.

mod affinity;
mod claims;
mod containers;
mod dns;
mod downward_api;
mod env;
mod faults;
mod formats;
mod host;
mod image;
mod mounts;
mod os;
mod pod_fields;
mod pod_resources;
pub mod pod_security;
mod policies;
mod ports;
mod probes;
mod resources;
mod security;
mod selectors;
mod spread;
mod tolerations;
mod view;
mod volumes;

use faults::Faults;
use view::{Container, Pod};

use crate::findings::{Report, Rule};
use crate::json::Json;

/// The reason of most rules here.
const REJECTED: &str = "The API server rejects the Pod.";

pub static RULES: &[&Rule] = &[
    &containers::NONE,
    &containers::NAME,
    &containers::DUPLICATE,
    &containers::EPHEMERAL,
    &image::MISSING,
    &ports::PORT,
    &env::ENV,
    &probes::PROBE,
    &probes::LIFECYCLE,
    &policies::POLICY,
    &resources::NEGATIVE,
    &resources::REQUEST_OVER_LIMIT,
    &resources::RESOURCES,
    &claims::CLAIM,
    &mounts::UNKNOWN_VOLUME,
    &mounts::MOUNT,
    &volumes::VOLUME,
    &affinity::AFFINITY,
    &tolerations::TOLERATION,
    &spread::SPREAD,
    &dns::DNS,
    &host::HOST,
    &security::SECURITY_CONTEXT,
    &os::OS,
    &pod_fields::POD_FIELD,
    &faults::VERSION_DEPENDENT,
    &image::UNPARSABLE,
    &probes::UNKNOWN_PORT,
    &resources::UNIT,
    &security::ROOT_USER,
    &pod_fields::PRIORITY,
];

/// Visits only the fields that are there, which in most podspecs are few.
pub fn check<'a>(podspec: Json<'a>, service_name: Json<'a>, report: &mut Report<'a>) {
    containers::check_any(podspec, service_name, report);
    if !podspec.is_map() || report.is_full() {
        return;
    }
    let pod = &Pod::new(podspec);
    containers::check_distinct(pod, report);
    host::check_ports(pod, report);
    os::check_host_process(pod, report);
    for container in &pod.containers {
        check_container(container, pod, report);
    }
    for (key, field) in podspec.entries().filter(|(_, field)| !field.is_absent()) {
        match key {
            "containers" | "initContainers" => {}
            "ephemeralContainers" => containers::check_ephemeral(field, report),
            "restartPolicy" => policies::check_pod_restart(field, report),
            "resources" => pod_resources::check(field, pod, report),
            "overhead" => pod_resources::check_overhead(field, pod, report),
            "resourceClaims" => claims::check_pod_claims(field, report),
            "volumes" => volumes::check(field, report),
            "nodeSelector" => affinity::check_node_selector(field, report),
            "affinity" => affinity::check(field, report),
            "tolerations" => tolerations::check(field, report),
            "topologySpreadConstraints" => spread::check(field, report),
            "dnsPolicy" => dns::check_policy(field, pod, report),
            "dnsConfig" => dns::check_config(field, report),
            "hostAliases" => dns::check_host_aliases(field, report),
            "hostname" | "subdomain" => dns::check_host_name(field, report),
            "hostnameOverride" => dns::check_hostname_override(field, pod, report),
            "hostUsers" => host::check_user_namespace(field, pod, report),
            "shareProcessNamespace" => host::check_process_namespace(field, pod, report),
            "securityContext" => security::check_pod(field, pod, report),
            "os" => os::check(field, pod, report),
            _ => pod_fields::check(key, field, pod, report),
        }
    }
}

fn check_container<'a>(container: &Container<'a>, pod: &Pod<'a>, report: &mut Report<'a>) {
    if report.is_full() {
        return;
    }
    containers::check_name(container.name, report);
    image::check(container.image, report);
    security::check_root_user(container, pod, report);
    for (key, field) in container.fields.entries().filter(|(_, field)| !field.is_absent()) {
        match key {
            "ports" => ports::check(field, report),
            "env" => env::check(field, pod, report),
            "envFrom" => env::check_from(field, report),
            "livenessProbe" | "startupProbe" => probes::check_liveness(field, container, report),
            "readinessProbe" => probes::check_readiness(field, container, report),
            "lifecycle" => probes::check_lifecycle(field, container, pod, report),
            "imagePullPolicy" => policies::check_image_pull(field, report),
            "terminationMessagePolicy" => policies::check_termination_message(field, report),
            "restartPolicy" => policies::check_container_restart(field, report),
            "restartPolicyRules" => policies::check_restart_rules(field, container, report),
            "resizePolicy" => policies::check_resize(field, container, pod, report),
            "resources" => resources::check(field, pod, report),
            "volumeMounts" => mounts::check(field, container, pod, report),
            "volumeDevices" => mounts::check_devices(field, container, pod, report),
            "securityContext" => security::check_container(field, pod, report),
            _ => {}
        }
    }
}
