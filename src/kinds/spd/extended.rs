//! The extended indicators whose Go types Katalyst registers.

use super::SpdCheck;
use crate::findings::{Level, Report, Rule};
use crate::go::{Duration, Quantity};
use crate::json::{Json, Shape};
use crate::kinds::{Check, Scope};

enum Type {
    Bool,
    String,
    Float,
    Integer,
    Unsigned,
    Duration,
    Quantity,
    List(&'static Type),
    Map(&'static Type),
    /// Go ignores fields that it does not know.
    Struct(&'static [(&'static str, Type)]),
}

use Type::{Bool, Float, Integer, List, Map, String, Struct, Unsigned};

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
    ("reservedInactiveFile", Unsigned),
    ("maxReclaimSize", Type::Quantity),
]);

const TIME_WINDOW: Type = Struct(&[
    ("input", Integer),
    ("historySteps", Integer),
    ("output", Integer),
    ("predictionSteps", Integer),
    ("aggregator", String),
]);

const PORTRAIT: Type = Struct(&[
    ("source", String),
    ("metrics", List(&String)),
    ("customMetrics", Map(&String)),
    (
        "algorithmConfig",
        Struct(&[("method", String), ("params", Map(&String)), ("resyncPeriod", Integer), ("timeWindow", TIME_WINDOW)]),
    ),
]);

const REGISTERED: [(&str, Type); 4] = [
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
                } else if content.is_map() {
                    check(content, &TYPE_META, report);
                }
                check(content, registered, report);
            }
        }
    },
};

fn check<'a>(field: Json<'a>, wanted: &Type, report: &mut Report<'a>) {
    match (wanted, field.shape()) {
        (_, Shape::Null)
        | (Bool, Shape::Bool(_))
        | (String, Shape::String(_))
        | (Float | Type::Quantity, Shape::Number(_)) => {}
        (Integer, Shape::Number(number)) if number.with_text(|text| text.parse::<i64>().is_ok()) => {}
        (Unsigned, Shape::Number(number)) if number.with_text(|text| text.parse::<u64>().is_ok()) => {}
        (Type::Duration, Shape::String(text)) if Duration::parse(text).is_some() => {}
        (Type::Quantity, Shape::String(text)) if Quantity::parse(text).is_ok() => {}
        (List(item), Shape::List) => field.items().for_each(|child| check(child, item, report)),
        (Map(value), Shape::Map) => field.entries().for_each(|(_, child)| check(child, value, report)),
        (Struct(fields), Shape::Map) => fields.iter().for_each(|(key, wanted)| check(field.get(key), wanted, report)),
        _ => report.add(field, || match wanted {
            Bool => "is not true or false",
            String => "is not a string",
            Float => "is not a number",
            Integer => "is not an integer",
            Unsigned => "is not an integer of 0 or more",
            Type::Duration => "is not a duration such as 30s",
            Type::Quantity => "is not a quantity",
            List(_) => "is not a list",
            Map(_) | Struct(_) => "is not a map",
        }),
    }
}
