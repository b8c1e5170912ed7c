//! Probes and lifecycle hooks, which share their handlers.

use super::formats::{Format, PORT_NAME, trimmed};
use super::view::Role;
use super::{Container, Faults, Pod, REJECTED, ports};
use crate::findings::{Fix, Level, Report, Rule, Text};
use crate::json::Json;
use crate::names;

const PROBE_HANDLERS: [&str; 4] = ["exec", "httpGet", "tcpSocket", "grpc"];
const HOOK_HANDLERS: [&str; 4] = ["exec", "httpGet", "tcpSocket", "sleep"];
const COUNTS: [&str; 5] =
    ["initialDelaySeconds", "timeoutSeconds", "periodSeconds", "successThreshold", "failureThreshold"];
const GRACE: &str = "terminationGracePeriodSeconds";
const ON_INIT_CONTAINER: &str = "on an init container without restartPolicy: Always";

pub static PROBE: Rule = Rule {
    id: "codeco-probe",
    level: Level::Deny,
    summary: "A probe has no handler, an invalid one or invalid numbers, or is on an init container",
    why: REJECTED,
    remedy: "give the probe one of exec, httpGet, tcpSocket and grpc",
};

pub static LIFECYCLE: Rule = Rule {
    id: "codeco-lifecycle-hook",
    level: Level::Deny,
    summary: "A postStart or preStop hook has no handler or an invalid one, or is on an init container",
    why: REJECTED,
    remedy: "give the hook one of exec, httpGet and sleep",
};

pub static UNKNOWN_PORT: Rule = Rule {
    id: "codeco-probe-port",
    level: Level::Warn,
    summary: "A probe or hook names a port that its container does not have",
    why: "The Pod is created, but kubelet can never run the probe or hook.",
    remedy: "give one of the container's ports that name, or use the number",
};

const HEADER_NAME: Format = Format {
    name: "the name of an HTTP header",
    remedy: "use letters, digits and '-'",
    is_valid: |name| !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-'),
    mend: |name| trimmed(name).trim_end_matches(':').replace('_', "-"),
};

/// Also for a startup probe.
pub fn check_liveness<'a>(probe: Json<'a>, container: &Container<'a>, report: &mut Report<'a>) {
    let faults = &mut Faults::new(report, &PROBE);
    check_probe(probe, container, faults);
    faults.within(probe.get(GRACE).present(), 1..=i64::MAX);
    let threshold = probe.get("successThreshold");
    if threshold.as_i64().is_some_and(|successes| successes > 1) {
        faults.deny(threshold, "is above 1, which only a readinessProbe allows", "write 1");
    }
}

pub fn check_readiness<'a>(probe: Json<'a>, container: &Container<'a>, report: &mut Report<'a>) {
    let faults = &mut Faults::new(report, &PROBE);
    check_probe(probe, container, faults);
    faults.forbid(probe.get(GRACE), "on a readinessProbe");
}

fn check_probe<'a>(probe: Json<'a>, container: &Container<'a>, faults: &mut Faults<'_, 'a>) {
    if container.role == Role::Init {
        return faults.forbid(probe, ON_INIT_CONTAINER);
    }
    let [delay, timeout, period, successes, failures] = COUNTS;
    faults.exactly_one_of(probe, &PROBE_HANDLERS, &[delay, timeout, period, successes, failures, GRACE]);
    check_handler(probe, container, faults);
    if let Some(grpc) = probe.get("grpc").present() {
        faults.within(grpc.get("port"), ports::NUMBERS);
    }
    for count in probe.pick(COUNTS) {
        faults.within(count, 0..=i64::MAX);
    }
}

pub fn check_lifecycle<'a>(lifecycle: Json<'a>, container: &Container<'a>, pod: &Pod<'a>, report: &mut Report<'a>) {
    let faults = &mut Faults::new(report, &LIFECYCLE);
    let [start, stop, signal] = lifecycle.pick(["postStart", "preStop", "stopSignal"]);
    // No release keeps the signal, and a lifecycle with nothing else goes with it.
    let is_dropped = start.is_absent() && stop.is_absent() && !signal.is_absent();
    if container.role == Role::Init && !is_dropped {
        return faults.forbid(lifecycle, ON_INIT_CONTAINER);
    }
    for hook in [start, stop].into_iter().filter(|hook| hook.is_map()) {
        faults.exactly_one_of(hook, &HOOK_HANDLERS, &[]);
        check_handler(hook, container, faults);
        let seconds = hook.at(&["sleep", "seconds"]);
        if seconds.as_i64().is_some_and(|seconds| seconds > pod.grace_seconds) {
            let problem = || format!("is longer than the Pod's grace period of {} s", pod.grace_seconds);
            faults.add(seconds, || Text::new(problem(), format!("shorten it, or raise {GRACE}")));
        }
        faults.within(seconds, 0..=i64::MAX);
    }
}

fn check_handler<'a>(handler: Json<'a>, container: &Container<'a>, faults: &mut Faults<'_, 'a>) {
    let [exec, http, tcp] = handler.pick(["exec", "httpGet", "tcpSocket"]);
    if exec.is_map() {
        faults.require(exec.get("command"));
    }
    if http.is_map() {
        let [port, scheme, headers] = http.pick(["port", "scheme", "httpHeaders"]);
        check_port(port, container, faults);
        faults.one_of(scheme.non_empty(), &["HTTP", "HTTPS"]);
        headers.items().for_each(|header| faults.format(header.get("name"), &HEADER_NAME));
    }
    if tcp.is_map() {
        check_port(tcp.get("port"), container, faults);
    }
}

fn check_port<'a>(port: Json<'a>, container: &Container<'a>, faults: &mut Faults<'_, 'a>) {
    let Some(name) = port.as_str() else { return faults.within(port, ports::NUMBERS) };
    let mut port_names = container.ports.items().map(|port| port.get("name").text());
    if let Ok(number @ 1..) = name.parse::<u16>() {
        faults.add(port, || {
            Text::new("is in quotes, and so a port name", format!("write {number}, without quotes"))
                .fixed_by(Fix::Unquote)
        });
    } else if !names::is_port_name(name) {
        faults.format(port, &PORT_NAME);
    } else if !port_names.clone().any(|known| known == name) {
        let remedy = faults.report.suggest(name, &mut port_names);
        faults.under(&UNKNOWN_PORT).add(port, || Text::new("is the name of no port of this container", remedy));
    }
}
