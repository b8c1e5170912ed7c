//! The resources of the Pod as a whole, and its overhead.

use foldhash::HashMap;

use super::faults::choice_remedy;
use super::resources::{self, HUGE_PAGES, RESOURCES, amount, shown};
use super::view::Role;
use super::{Container, Faults, Pod};
use crate::findings::{Report, Text};
use crate::json::Json;

/// What the containers need of one resource, in thousandths.
#[derive(Clone, Copy, Default)]
struct Total {
    running: i128,
    sidecars: i128,
    /// The most that is needed while any one init container runs.
    starting: i128,
    containers: usize,
}

impl Total {
    fn add(&mut self, role: Role, amount: i128) {
        self.containers += 1;
        if role != Role::Init {
            self.running = self.running.saturating_add(amount);
        }
        match role {
            Role::Regular => {}
            Role::Sidecar => self.sidecars = self.sidecars.saturating_add(amount),
            Role::Init => self.starting = self.starting.max(self.sidecars.saturating_add(amount)),
        }
    }

    fn peak(self) -> i128 {
        self.running.max(self.starting)
    }
}

/// By resource. Of a container's `lists`, a later one takes the place of an earlier.
fn totals<'a>(pod: &Pod<'a>, lists: &[&'a str]) -> HashMap<&'a str, Total> {
    let mut totals: HashMap<_, Total> = HashMap::default();
    for Container { fields, role, .. } in &pod.containers {
        let own: HashMap<_, _> = lists.iter().flat_map(|list| fields.at(&["resources", list]).entries()).collect();
        for (name, field) in own {
            totals.entry(name).or_default().add(*role, amount(field).unwrap_or_default());
        }
    }
    totals
}

pub fn check<'a>(own: Json<'a>, pod: &Pod<'a>, report: &mut Report<'a>) {
    let faults = &mut Faults::new(report, &RESOURCES);
    let [requests, limits, claims] = own.pick(["requests", "limits", "claims"]);
    faults.forbid(claims, "for the Pod as a whole");
    let is_supported = |name: &str| matches!(name, "cpu" | "memory") || name.starts_with(HUGE_PAGES);
    for (name, field) in requests.entries().chain(limits.entries()).filter(|(name, _)| !is_supported(name)) {
        let remedy = || choice_remedy(name, &["cpu", "memory", "hugepages-2Mi"], &RESOURCES);
        faults.add(field, || Text::new("is set for a resource that only containers can have", remedy()));
    }
    // A container's request defaults to its limit.
    let (requested, limited) = (totals(pod, &["limits", "requests"]), totals(pod, &["limits"]));
    // Since 1.37 the Pod gets a limit where all its containers have one.
    let gets_limit = |name: &str| limited.get(name).is_some_and(|total| total.containers == pod.containers.len());
    resources::check_amounts(requests, limits, gets_limit, faults);
    // The containers' requests become the Pod's where it names none.
    if !requested.contains_key("cpu") && !requested.contains_key("memory") {
        resources::check_huge_pages_have_company(own, &[requests, limits], faults);
    }

    let (own_requests, own_limits): (HashMap<_, _>, HashMap<_, _>) =
        (requests.entries().collect(), limits.entries().collect());
    let mut check_covers = |field: Json<'a>, total: Option<&Total>, what: &str| {
        let covers = if field.is_absent() { Some(0) } else { amount(field) };
        if covers.zip(total).is_some_and(|(covers, total)| total.peak() > covers) {
            faults.add(field, || {
                Text::new(format!("is below the sum of the containers' {what}"), "raise it, or lower theirs".to_owned())
            });
        }
    };
    for (name, request) in requests.entries() {
        check_covers(request, requested.get(name), "requests");
    }
    for (name, limit) in limits.entries() {
        if name.starts_with(HUGE_PAGES) {
            check_covers(limit, limited.get(name), "limits");
        } else if !own_requests.contains_key(name) {
            check_covers(limit, requested.get(name), "requests");
        }
    }
    for container in pod.containers.iter().filter(|container| container.role == Role::Regular) {
        for (name, limit) in container.fields.at(&["resources", "limits"]).entries() {
            let Some(own_limit) =
                own_limits.get(name).copied().filter(|own_limit| resources::exceeds(limit, *own_limit))
            else {
                continue;
            };
            faults.add(limit, || {
                Text::new(
                    format!("exceeds the Pod's limit of {}", shown(own_limit)),
                    "lower it, or raise the Pod's".to_owned(),
                )
            });
        }
    }
}

pub fn check_overhead<'a>(overhead: Json<'a>, pod: &Pod<'a>, report: &mut Report<'a>) {
    let faults = &mut Faults::new(report, &RESOURCES);
    if pod.spec.get("runtimeClassName").is_absent() {
        faults.forbid(overhead, "without a runtimeClassName, whose RuntimeClass supplies it");
    }
    for (name, field) in overhead.entries() {
        resources::check_amount(name, field, faults);
    }
    resources::check_huge_pages_have_company(overhead, &[overhead], faults);
}
