//! The checks that all areas share, and their words.
//!
//! A field is judged as Go reads it: an absent one as `""` or 0. Pass `field.present()` for one that
//! may be left out, and `field.non_empty()` for one that may also be `""`. A value of the wrong type
//! is left to `codeco-undecodable`.

use std::ops::RangeInclusive;

use foldhash::HashSet;

use super::formats::Format;
use crate::findings::{Fix, Level, Report, Rule, Text};
use crate::json::{Json, Shape, is_same_key, repeats};
use crate::text;

pub static VERSION_DEPENDENT: Rule = Rule {
    id: "codeco-version-dependent",
    level: Level::Warn,
    summary: "Some Kubernetes releases reject the podspec, and others take it",
    why: "An older release accepts the value, or 1.34 drops the field in silence, as it does `hostnameOverride` and image volumes. On 1.37 or later, set this rule to `deny`.",
    remedy: "correct it, or newer Kubernetes releases reject the Pod",
};

/// Reports under one rule.
pub struct Faults<'r, 'a> {
    pub report: &'r mut Report<'a>,
    rule: &'static Rule,
}

/// The string that Go reads. `None` for another type.
#[inline]
pub fn string(field: Json<'_>) -> Option<&str> {
    field.as_str().or_else(|| field.is_absent().then_some(""))
}

/// The integer that Go reads. `None` for another type.
#[inline]
pub fn integer(field: Json<'_>) -> Option<i64> {
    field.as_i64().or_else(|| field.is_absent().then_some(0))
}

pub fn has_unknown_key(map: Json<'_>, known: &[&[&str]]) -> bool {
    map.entries().any(|(key, _)| known.iter().all(|keys| !keys.contains(&key)))
}

impl<'r, 'a> Faults<'r, 'a> {
    #[inline]
    pub fn new(report: &'r mut Report<'a>, rule: &'static Rule) -> Self {
        Self { report, rule }
    }

    pub fn under(&mut self, rule: &'static Rule) -> Faults<'_, 'a> {
        Faults::new(self.report, rule)
    }

    pub fn add<T: Into<Text>>(&mut self, field: Json<'a>, text: impl FnOnce() -> T) {
        self.add_about(field, field, text);
    }

    #[cold]
    pub fn add_about<T: Into<Text>>(&mut self, subject: Json<'a>, field: Json<'a>, text: impl FnOnce() -> T) {
        if self.report.begin(self.rule) {
            self.report.add_about(subject, field, text);
        }
    }

    pub fn deny(&mut self, field: Json<'a>, problem: &str, remedy: &str) {
        self.add(field, || Text::new(problem, remedy.to_owned()));
    }

    /// A string or list that must not be empty, or a map that must be there.
    #[inline]
    pub fn require(&mut self, field: Json<'a>) {
        let is_empty_list = matches!(field.shape(), Shape::List) && field.items().len() == 0;
        if is_empty_list || string(field) == Some("") {
            self.deny(field, if field.is_absent() { "is required" } else { "must not be empty" }, "give it a value");
        }
    }

    pub fn forbid(&mut self, field: impl Into<Option<Json<'a>>>, circumstance: &str) {
        if let Some(field) = field.into().and_then(Json::present) {
            self.add(field, || Text::new(format!("cannot be set {circumstance}"), "remove it".to_owned()));
        }
    }

    #[inline]
    pub fn format(&mut self, field: impl Into<Option<Json<'a>>>, format: &Format) {
        let Some(field) = field.into() else { return };
        match string(field) {
            Some(value) if (format.is_valid)(value) => {}
            Some("") => self.require(field),
            Some(value) => self.add(field, || format.complaint(value)),
            None => {}
        }
    }

    /// A closed list, which a later Kubernetes may add to.
    #[inline]
    pub fn one_of(&mut self, field: impl Into<Option<Json<'a>>>, choices: &[&str]) {
        let Some(field) = field.into() else { return };
        if let Some(value) = string(field).filter(|value| !choices.contains(value)) {
            let rule = self.rule;
            self.add(field, || {
                let problem = if field.is_absent() { "is required" } else { "is not a supported value" };
                Text::new(problem, choice_remedy(value, choices, rule))
                    .fixed_by(Fix::choice(value, choices.iter().copied()))
            });
        }
    }

    #[inline]
    pub fn within(&mut self, field: impl Into<Option<Json<'a>>>, range: RangeInclusive<i64>) {
        if let Some(field) = field.into().filter(|field| integer(*field).is_some_and(|value| !range.contains(&value))) {
            self.add(field, || {
                let wanted = match range.into_inner() {
                    (lowest, i64::MAX) => format!("use {lowest} or more"),
                    (lowest, highest) => format!("use a number from {lowest} to {highest}"),
                };
                Text::new(if field.is_absent() { "is required" } else { "is out of range" }, wanted)
            });
        }
    }

    pub fn at_most(&mut self, list: Json<'a>, limit: usize) {
        let count = list.items().len();
        if count > limit {
            self.add(list, || Text::new(format!("has {count} entries"), format!("keep {limit} at most")));
        }
    }

    /// Reports each field whose text an earlier one has.
    #[inline]
    pub fn unique(&mut self, fields: impl Iterator<Item = Json<'a>>, owner: &str) {
        repeats(fields).for_each(|field| self.add_repeat(field, owner));
    }

    /// Reports each of `fields` whose text an earlier one has, or one of `others`.
    pub fn unique_beside(&mut self, fields: &[Json<'a>], others: &[Json<'a>], owner: &str) {
        if !fields.is_empty() {
            let mut taken: HashSet<_> = others.iter().map(|other| other.text()).collect();
            fields.iter().filter(|field| !taken.insert(field.text())).for_each(|field| self.add_repeat(*field, owner));
        }
    }

    fn add_repeat(&mut self, field: Json<'a>, owner: &str) {
        self.add(field, || Text::new(format!("is used by another {owner} too"), format!("give each {owner} its own")));
    }

    /// Reports all but the first of the `keys` that `map` has, and says whether it has any.
    pub fn at_most_one_of(&mut self, map: Json<'a>, keys: &[&str]) -> bool {
        let is_choice = |key| keys.iter().any(|choice| is_same_key(choice, key));
        let mut chosen = map.entries().filter(|(key, field)| is_choice(key) && !field.is_absent());
        let Some((first, _)) = chosen.next() else { return false };
        for (_, field) in chosen {
            self.add(field, || Text::new(format!("cannot be set beside {first}"), "keep one of them".to_owned()));
        }
        true
    }

    /// `map` needs one of `keys`, unless it has a key that is none of those nor of `others`: that may be a new choice.
    pub fn exactly_one_of(&mut self, map: Json<'a>, keys: &[&'a str], others: &[&str]) {
        let has_one = self.at_most_one_of(map, keys);
        let is_readable = map.is_map() || map.is_absent();
        if !has_one && is_readable && !has_unknown_key(map, &[keys, others]) {
            self.add(map, || Text::new("lacks a required field", format!("add {}", text::listed(keys))));
        }
    }
}

pub fn choice_remedy(typed: &str, choices: &[&str], rule: &Rule) -> String {
    let choice = text::suggestion(typed.trim(), choices.iter().copied())
        .or_else(|| choices.contains(&typed.trim()).then(|| text::did_you_mean(typed.trim())))
        .unwrap_or_else(|| format!("use {}.", text::listed(choices)));
    match typed {
        "" => choice.trim_end_matches('.').into(),
        _ => format!(
            "{choice} If your Kubernetes takes this value, set rules.{} to off in admitd's configuration",
            rule.id
        ),
    }
}
