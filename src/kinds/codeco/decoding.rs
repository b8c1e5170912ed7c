//! What ACM's typed client cannot decode. The CRD lets some of it through.

use std::sync::LazyLock;

use crate::findings::{Level, Report, Rule};
use crate::go::Mismatch;
use crate::go::Type::{self, Int64, List, String, Strings, Struct};
use crate::json::{Document, Json};

pub const PODSPEC_SCHEMA: &str = include_str!("podspec/schema.json");

static SPEC: LazyLock<Type> = LazyLock::new(|| {
    const SETTINGS: Type = Strings(&["minBandwidth", "bandwidth", "maxDelay", "frameSize", "sendInterval"]);
    const CHANNEL: Type = Struct(&[
        ("advancedChannelSettings", SETTINGS),
        ("channelName", String),
        ("otherService", Struct(&[("appName", String), ("port", Int64), ("serviceName", String)])),
        ("serviceClass", String),
    ]);
    let podspec = Document::parse(PODSPEC_SCHEMA.as_bytes()).expect("the schema is JSON");
    let service = vec![
        ("podspec", Type::of_schema(podspec.root())),
        ("serviceChannels", List(&CHANNEL)),
        ("serviceName", String),
        ("nwbandwidth", String),
        ("nwlatency", String),
    ];
    let spec = vec![
        ("codecoapp-msspec", List(Box::leak(Box::new(Struct(service.leak()))))),
        ("appName", String),
        ("qosClass", String),
        ("securityClass", String),
        ("complianceClass", String),
        ("appEnergyLimit", String),
        ("appFailureTolerance", String),
        ("performanceProfile", String),
    ];
    Struct(spec.leak())
});

const SERVICE_METRICS: Type =
    Strings(&["serviceName", "podName", "nodeName", "clusterName", "avgServiceCpu", "avgServiceMemory"]);
const NODE_METRICS: Type = Strings(&["nodeName", "avgNodeCpu", "avgNodeMemory", "avgNodeEnergy", "avgNodeFailure"]);
const APP_METRICS: Type = Struct(&[
    ("numPods", Int64),
    ("avgAppCpu", String),
    ("avgAppMemory", String),
    ("serviceMetrics", List(&SERVICE_METRICS)),
]);
const STATUS: Type = Struct(&[
    ("status", String),
    ("errorMsg", String),
    ("appMetrics", APP_METRICS),
    ("nodeMetrics", List(&NODE_METRICS)),
]);

pub static UNDECODABLE: Rule = Rule {
    id: "codeco-undecodable",
    level: Level::Deny,
    summary: "A value in the spec or status does not fit its Go type",
    why: "One such app keeps ACM from listing any. The CRD lets through a number past 32 bits, and one that is only nearly whole.",
    remedy: "correct the value, which would stop ACM from reading any app",
};

pub static QUANTITY: Rule = Rule {
    id: "codeco-quantity",
    level: Level::Deny,
    summary: "A quantity in a podspec is unparsable",
    why: "One that Go cannot parse, such as `1e1.5`, passes the CRD and keeps ACM from listing any app.",
    remedy: "use a quantity such as 500m or 2Gi",
};

pub fn check_spec<'a>(object: Json<'a>, report: &mut Report<'a>) {
    check(&SPEC, object.get("spec"), report);
}

pub fn check_status<'a>(object: Json<'a>, report: &mut Report<'a>) {
    check(&STATUS, object.get("status"), report);
}

fn check<'a>(expected: &Type, part: Json<'a>, report: &mut Report<'a>) {
    expected.decode(part, &mut |field, mismatch| {
        let rule = if matches!(mismatch, Mismatch::Quantity(_)) { &QUANTITY } else { &UNDECODABLE };
        if report.begin(rule) {
            report.add(field, || mismatch.text(field));
        }
    });
}
