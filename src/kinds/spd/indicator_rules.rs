//! Rules about the bounds of business and system indicators, and the health that they imply.

use foldhash::HashMap;

use super::SpdCheck;
use super::go_types::float32;
use crate::findings::{Level, Rule, Text};
use crate::json::Json;
use crate::kinds::{Check, Health, Scope};
use crate::text;

const LOWER: &str = "LowerBound";
const UPPER: &str = "UpperBound";

fn indicators(object: Json<'_>) -> impl Iterator<Item = Json<'_>> {
    object.get("spec").pick(["businessIndicator", "systemIndicator"]).into_iter().flat_map(Json::items)
}

fn levels(indicator: Json<'_>) -> impl Iterator<Item = Json<'_>> {
    indicator.get("indicators").items().map(|bound| bound.get("indicatorLevel"))
}

fn bound<'a>(indicator: Json<'a>, level: &str) -> Option<(Json<'a>, f32)> {
    let value =
        indicator.get("indicators").items().find(|bound| bound.get("indicatorLevel").text() == level)?.get("value");
    Some((value, float32(value)?))
}

pub static INVERTED_BOUNDS: SpdCheck = Check {
    rule: Rule {
        id: "spd-inverted-bounds",
        level: Level::Deny,
        summary: "An indicator's LowerBound is above its UpperBound",
        why: "Katalyst's node agent rejects it, and for a business indicator panics. Bounds compare as 32-bit floats, and may be equal.",
        remedy: "swap or correct the bounds",
    },
    scopes: &[Scope::Spec],
    run: |spd, report| {
        for indicator in indicators(spd.object) {
            if let Some((field, lower)) = bound(indicator, LOWER)
                && let Some((_, upper)) = bound(indicator, UPPER).filter(|(_, upper)| lower > *upper)
            {
                report.add(field, || format!("is a LowerBound above the UpperBound of {upper}"));
            }
        }
    },
};

pub static UNKNOWN_LEVEL: SpdCheck = Check {
    rule: Rule {
        id: "spd-unknown-level",
        level: Level::Deny,
        summary: "An indicatorLevel is neither LowerBound nor UpperBound",
        why: "Katalyst's node agent rejects it, and for a business indicator panics.",
        remedy: "use LowerBound or UpperBound",
    },
    scopes: &[Scope::Spec],
    run: |spd, report| {
        for level in indicators(spd.object).flat_map(levels).filter(|level| ![LOWER, UPPER].contains(&level.text())) {
            report.add(level, || Text::not_among("is not a level", level.text(), &[LOWER, UPPER]));
            if report.is_full() {
                return;
            }
        }
    },
};

pub static REPEATED_LEVEL: SpdCheck = Check {
    rule: Rule {
        id: "spd-repeated-level",
        level: Level::Deny,
        summary: "An indicator has the same level twice",
        why: "Katalyst's node agent rejects it, and for a business indicator panics.",
        remedy: "keep one LowerBound and one UpperBound at most",
    },
    scopes: &[Scope::Spec],
    run: |spd, report| {
        for indicator in indicators(spd.object) {
            for level in [LOWER, UPPER]
                .into_iter()
                .flat_map(|known| levels(indicator).filter(move |level| level.text() == known).skip(1))
            {
                report.add(level, || "is set twice for this indicator");
            }
        }
    },
};

pub fn health(object: Json<'_>) -> Health {
    let business = object.at(&["spec", "businessIndicator"]).items();
    let upper_bounds: HashMap<_, _> =
        business.filter_map(|indicator| Some((indicator.get("name").text(), bound(indicator, UPPER)?.1))).collect();
    let breach = object.at(&["status", "businessStatus"]).items().find_map(|status| {
        let (name, current) = (status.get("name").text(), float32(status.get("current"))?);
        let upper = upper_bounds.get(name).filter(|upper| current > **upper)?;
        Some(format!("business indicator {} is {current}, above its UpperBound of {upper}", text::quoted(name)))
    });
    breach.map_or(Health::Healthy, Health::Unhealthy)
}
