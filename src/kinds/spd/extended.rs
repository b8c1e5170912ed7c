//! The extended indicators whose Go types Katalyst registers.

use super::SpdCheck;
use crate::findings::{Level, Rule};
use crate::go::Type::{self, Bool, Float, Int64, List, Map, String, Struct, Uint64};
use crate::kinds::{Check, Scope};

const TYPE_META: Type = Struct(&[("kind", String), ("apiVersion", String)]);

const MEMORY_OFFLOADING: Type = Struct(&[
    ("enableTMO", Bool),
    ("enableSwap", Bool),
    ("interval", Type::Duration),
    ("policyName", String),
    ("psiPolicy", Struct(&[("maxProbe", Float), ("psiAvg60Threshold", Float)])),
    (
        "refaultPolicy",
        Struct(&[("maxProbe", Float), ("reclaimAccuracyTarget", Float), ("reclaimScanEfficiencyTarget", Float)]),
    ),
    ("reservedInactiveFile", Uint64),
    ("maxReclaimSize", Type::Quantity),
]);

const TIME_WINDOW: Type = Struct(&[
    ("input", Int64),
    ("historySteps", Int64),
    ("output", Int64),
    ("predictionSteps", Int64),
    ("aggregator", String),
]);

const PORTRAIT: Type = Struct(&[
    ("source", String),
    ("metrics", List(&String)),
    ("customMetrics", Map(&String)),
    (
        "algorithmConfig",
        Struct(&[("method", String), ("params", Map(&String)), ("resyncPeriod", Int64), ("timeWindow", TIME_WINDOW)]),
    ),
]);

pub const REGISTERED: [(&str, Type); 4] = [
    ("TransparentMemoryOffloading", Struct(&[("configDetail", MEMORY_OFFLOADING)])),
    ("ResourcePortrait", Struct(&[("configs", List(&PORTRAIT))])),
    ("ReclaimResource", Struct(&[("disableReclaimLevel", String)])),
    ("TestExtended", Struct(&[("indicators", Struct(&[("testIndicator", String)]))])),
];

pub static MALFORMED: SpdCheck = Check {
    rule: Rule {
        id: "spd-extended-indicator",
        level: Level::Warn,
        summary: "An extended indicator of a kind that Katalyst knows is malformed",
        why: "Katalyst fails to read it when a plugin asks, for this workload only. Names that it does not know are left alone.",
        remedy: "correct it, or Katalyst cannot use this indicator",
    },
    scopes: &[Scope::Spec],
    run: |spd, report| {
        for [name, content] in
            spd.object.at(&["spec", "extendedIndicator"]).items().map(|entry| entry.pick(["name", "indicators"]))
        {
            if let Some((_, registered)) = REGISTERED.iter().find(|(known, _)| *known == name.text()) {
                if content.is_absent() {
                    report.add(content, || "is missing");
                }
                for expected in [registered].into_iter().chain(content.is_map().then_some(&TYPE_META)) {
                    expected.decode(content, &mut |field, mismatch| report.add(field, || mismatch.text(field)));
                }
            }
        }
    },
};
