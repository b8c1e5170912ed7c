//! A container's ports.

use super::formats::PORT_NAME;
use super::{Faults, REJECTED};
use crate::findings::{Level, Report, Rule};
use crate::json::Json;

pub const NUMBERS: std::ops::RangeInclusive<i64> = 1..=65_535;

pub static PORT: Rule = Rule {
    id: "codeco-container-port",
    level: Level::Deny,
    summary: "A container's port number, port name or protocol is invalid",
    why: REJECTED,
    remedy: "use a port from 1 to 65535",
};

pub fn check<'a>(ports: Json<'a>, report: &mut Report<'a>) {
    let faults = &mut Faults::new(report, &PORT);
    for port in ports.items() {
        let [number, host_number, name, protocol] = port.pick(["containerPort", "hostPort", "name", "protocol"]);
        faults.within(number, NUMBERS);
        faults.within(host_number, 0..=*NUMBERS.end());
        faults.format(name.non_empty(), &PORT_NAME);
        faults.one_of(protocol.non_empty(), &["TCP", "UDP", "SCTP"]);
    }
    if ports.items().len() > 1 {
        faults.unique(ports.items().map(|port| port.get("name")), "port");
    }
}
