//! Names and keys that are one slip away from Katalyst's own. Any other may be a plugin's, and passes in silence.

use super::SpdCheck;
use super::extended::REGISTERED;
use crate::findings::{Level, Report, Rule, Text};
use crate::go::Type;
use crate::json::Json;
use crate::kinds::{Check, Scope};
use crate::text;

const BUSINESS: [&str; 1] = ["RPCLatency"];
const SYSTEM: [&str; 6] =
    ["cpu_sched_wait", "cpu_usage_ratio", "cpi", "mem_access_write_lat", "mem_access_read_lat", "mem_l3_miss_lat"];

pub static MISSPELT: SpdCheck = Check {
    rule: Rule {
        id: "spd-indicator-spelling",
        level: Level::Warn,
        summary: "An indicator's name or key is one slip away from Katalyst's",
        why: "Katalyst ignores what it does not know. Other unknown names are left alone, since plugins add their own.",
        remedy: "correct it, or Katalyst will ignore it",
    },
    scopes: &[Scope::Spec],
    run: |spd, report| {
        let [business, system, extended] =
            spd.object.get("spec").pick(["businessIndicator", "systemIndicator", "extendedIndicator"]);
        for (list, known) in [(business, &BUSINESS[..]), (system, &SYSTEM)] {
            for name in list.items().map(|indicator| indicator.get("name")) {
                report_slip(name, text::slip_of(name.text(), known.iter().copied()), "is not", report);
            }
        }
        for [name, content] in extended.items().map(|indicator| indicator.pick(["name", "indicators"])) {
            match REGISTERED.iter().find(|(known, _)| *known == name.text()) {
                Some((_, expected)) => check_keys(content, expected, report),
                None => {
                    let mut known = REGISTERED.iter().map(|(known, _)| *known);
                    // The Go type's name, which is its `kind`, ends in `Indicators`.
                    let by_kind = known.clone().find(|known| name.text().strip_suffix("Indicators") == Some(known));
                    report_slip(name, by_kind.or_else(|| text::slip_of(name.text(), &mut known)), "is not", report);
                }
            }
        }
    },
};

fn report_slip<'a>(field: Json<'a>, meant: Option<&str>, verb: &str, report: &mut Report<'a>) {
    if let Some(meant) = meant {
        report.add(field, || Text::new(format!("{verb} a name that Katalyst knows"), text::did_you_mean(meant)));
    }
}

fn check_keys<'a>(value: Json<'a>, expected: &Type, report: &mut Report<'a>) {
    match expected {
        Type::List(item) => value.items().for_each(|child| check_keys(child, item, report)),
        Type::Struct(fields) => {
            for (key, child) in value.entries() {
                match fields.iter().find(|(known, _)| *known == key) {
                    Some((_, inner)) => check_keys(child, inner, report),
                    None => report_slip(
                        child,
                        text::slip_of(key, fields.iter().map(|(known, _)| *known)),
                        "is not under",
                        report,
                    ),
                }
            }
        }
        _ => {}
    }
}
