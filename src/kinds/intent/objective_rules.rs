//! Rules about an Intent's objectives and the KPIProfiles that measure them.

use foldhash::HashMap;

use super::{Intent, IntentCheck, is_reference};
use crate::findings::{Level, Rule, Text};
use crate::json::Json;
use crate::kinds::{Answer, Check, Query, Scope, kpi_profile};
use crate::text;

const TYPE: &[&str] = &["spec", "type"];
const RESOLVED: &[&str] = &["status", "resolved"];
/// The CRD allows five objectives. A review that did not come through it gets no more look-ups.
const MAX_LOOKUPS: usize = 16;

/// Each objective's `measuredBy` and `value`.
fn objectives<'a>(intent: &Intent<'a, '_>) -> impl Iterator<Item = [Json<'a>; 2]> + use<'a> {
    intent.object.at(&["spec", "objectives"]).items().map(|objective| objective.pick(["measuredBy", "value"]))
}

/// The objectives whose profile an earlier one has too, and whether the two values agree.
fn repeats<'a>(intent: &Intent<'a, '_>) -> impl Iterator<Item = (Json<'a>, bool)> + use<'a> {
    let mut seen = HashMap::default();
    objectives(intent).filter_map(move |[profile, value]| {
        Some((profile, seen.insert(profile.text(), value.as_f64())? == value.as_f64()))
    })
}

/// Beyond the Intent's own namespace, only the built-in profiles are looked up: everyone shares them.
fn profile(intent: &Intent<'_, '_>, key: &str) -> Option<Answer> {
    let (namespace, name) = key.split_once('/').filter(|(namespace, name)| is_reference(namespace, name))?;
    let is_visible = intent.may_reveal(namespace)
        || intent.context.config.ido.built_in_profiles.iter().any(|built_in| built_in == key);
    is_visible.then(|| {
        intent.context.facts.objects(Query::named(kpi_profile::KIND.resource(), namespace, name, &[TYPE, RESOLVED]))
    })?
}

fn of_type<'a>(intent: &Intent<'a, '_>, wanted: &str) -> Vec<[Json<'a>; 2]> {
    let has_type = |key: Json<'_>| {
        profile(intent, key.text())
            .is_some_and(|found| found.first().is_some_and(|profile| profile.field(TYPE) == wanted))
    };
    objectives(intent).take(MAX_LOOKUPS).filter(|[key, _]| has_type(*key)).collect()
}

pub static PROFILE_NAME: IntentCheck = Check {
    rule: Rule {
        id: "intent-measured-by",
        level: Level::Deny,
        summary: "measuredBy is not of the form namespace/name",
        why: "It can never match a KPIProfile, which stalls the whole Intent.",
        remedy: "write the KPIProfile as namespace/name",
    },
    scopes: &[Scope::Spec],
    run: |intent, report| {
        for [key, _] in objectives(intent) {
            if !key.text().split_once('/').is_some_and(|(namespace, name)| is_reference(namespace, name)) {
                let built_in = || {
                    intent
                        .context
                        .config
                        .ido
                        .built_in_profiles
                        .iter()
                        .find(|known| known.split('/').nth(1) == Some(key.text()))
                };
                let remedy =
                    || built_in().map(|known| text::did_you_mean(known)).or_else(|| intent.qualified(key.text()));
                report.add(key, || Text::new("is not of the form namespace/name", remedy()));
            }
        }
    },
};

pub static CONFLICTING: IntentCheck = Check {
    rule: Rule {
        id: "intent-conflicting-objectives",
        level: Level::Deny,
        summary: "Two objectives set different values for one KPIProfile",
        why: "The planner keeps only the last.",
        remedy: "keep one objective for each KPIProfile",
    },
    scopes: &[Scope::Spec],
    run: |intent, report| {
        repeats(intent)
            .filter(|(_, agrees)| !agrees)
            .for_each(|(key, _)| report.add(key, || "has another value in an earlier objective"));
    },
};

pub static REPEATED: IntentCheck = Check {
    rule: Rule {
        id: "intent-repeated-objective",
        level: Level::Warn,
        summary: "Two objectives set the same value for one KPIProfile",
        why: "The second has no effect, and was probably meant for another profile.",
        remedy: "keep one objective for each KPIProfile",
    },
    scopes: &[Scope::Spec],
    run: |intent, report| {
        repeats(intent)
            .filter(|(_, agrees)| *agrees)
            .for_each(|(key, _)| report.add(key, || "has the same value in an earlier objective"));
    },
};

pub static PROFILE_UNUSABLE: IntentCheck = Check {
    rule: Rule {
        id: "intent-profile-unusable",
        level: Level::Warn,
        summary: "An objective's KPIProfile is missing or unresolved",
        why: "The whole Intent stalls, its valid objectives too. At admission, only profiles in the Intent's namespace and the built-in ones are looked up.",
        remedy: "create or complete that KPIProfile, or the whole Intent stalls",
    },
    scopes: &[Scope::References],
    run: |intent, report| {
        let built_in = &intent.context.config.ido.built_in_profiles;
        for [key, _] in objectives(intent).take(MAX_LOOKUPS) {
            let is_built_in = built_in.iter().any(|known| known == key.text());
            let near_miss =
                || text::suggestion(key.text(), built_in.iter().map(String::as_str)).filter(|_| !is_built_in);
            match profile(intent, key.text()).as_deref() {
                Some([]) => report.add(key, || Text::new("is no existing KPIProfile", near_miss())),
                Some([profile, ..]) if profile.field(RESOLVED) == false => {
                    report.add(key, || "is a KPIProfile that the planner could not resolve")
                }
                _ => {}
            }
        }
    },
};

pub static UNREACHABLE: IntentCheck = Check {
    rule: Rule {
        id: "intent-availability-above-one",
        level: Level::Warn,
        summary: "An availability objective is above 1",
        why: "Availability is measured as a fraction, so the objective is never met.",
        remedy: "write a fraction, such as 0.99",
    },
    scopes: &[Scope::References],
    run: |intent, report| {
        for [_, value] in of_type(intent, "availability").into_iter().filter(|[_, value]| value.as_f64() > Some(1.0)) {
            report.add(value, || "is an availability above 1");
        }
    },
};

pub static SEVERAL_THROUGHPUTS: IntentCheck = Check {
    rule: Rule {
        id: "intent-several-throughputs",
        level: Level::Warn,
        summary: "An Intent has several throughput objectives",
        why: "The planner picks one of them at random to scale by.",
        remedy: "keep one throughput objective",
    },
    scopes: &[Scope::References],
    run: |intent, report| {
        let throughputs = of_type(intent, "throughput");
        for [key, _] in throughputs.iter().filter(|[key, _]| key.text() != throughputs[0][0].text()) {
            report.add(*key, || "is a second throughput objective");
        }
    },
};
