//! Levels that an admin sets for some objects or writers only. Pure: the caller says what day it is.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use time::format_description::well_known::Iso8601;
use time::{Date, OffsetDateTime};
use wildmatch::WildMatch;

use crate::findings::{Level, Rule, Text, general};
use crate::json::{Json, Path, Step};
use crate::schema::Fault;
use crate::text;

/// An empty list stands for all.
#[derive(Debug, Deserialize, Serialize, JsonSchema)]
pub struct Override {
    #[serde(default)]
    rules: Vec<Glob>,
    #[serde(default)]
    namespaces: Vec<Glob>,
    #[serde(default)]
    names: Vec<Glob>,
    #[serde(default)]
    users: Vec<String>,
    #[serde(default)]
    groups: Vec<String>,
    #[schemars(with = "String")]
    pub level: Level,
    #[schemars(length(min = 1, max = 200))]
    pub reason: String,
    /// The last day on which it holds, in UTC.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub until: String,
    #[serde(skip)]
    last_day: Option<Date>,
    /// Those that `rules` stands for.
    #[serde(skip)]
    rule_ids: Vec<&'static str>,
}

/// With `*` and `?`.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(from = "String", into = "String")]
pub struct Glob {
    text: String,
    /// Most have no wildcard, and a thousand of those are compared in microseconds.
    pattern: Option<WildMatch>,
}

impl From<String> for Glob {
    fn from(text: String) -> Self {
        Self { pattern: text.contains(['*', '?']).then(|| WildMatch::new(&text)), text }
    }
}

impl From<Glob> for String {
    fn from(glob: Glob) -> Self {
        glob.text
    }
}

impl Glob {
    pub fn matches(&self, name: &str) -> bool {
        self.pattern.as_ref().map_or_else(|| self.text == name, |pattern| pattern.matches(name))
    }

    /// Whether one of `globs` matches, or there are none.
    pub fn select(globs: &[Self], name: &str) -> bool {
        globs.is_empty() || globs.iter().any(|glob| glob.matches(name))
    }

    /// What is wrong with it, if it matches none of `rules`.
    pub fn misses<'r>(&self, rules: impl Iterator<Item = &'r Rule> + Clone) -> Option<Text> {
        let ids = rules.map(|rule| rule.id);
        ids.clone().all(|id| !self.matches(id)).then(|| {
            let remedy = text::suggestion(&self.text, ids).unwrap_or("admitd rules lists them".into());
            Text::new(format!("{} matches no rule that applies here", text::quoted(&self.text)), remedy)
        })
    }
}

/// The rest are about files, or stand for the API server's own checks, which no override could lift.
fn can_be_overridden(rule: &&Rule) -> bool {
    rule.id == general::UNHEALTHY.id || general::RULES.iter().all(|other| other.id != rule.id)
}

fn parse_day(text: &str) -> Option<Date> {
    Date::parse(text, &Iso8601::DATE).ok().filter(|_| text.len() == "2027-01-31".len())
}

pub fn today() -> Date {
    OffsetDateTime::now_utc().date()
}

/// What a schema cannot tell about the entries, as they are written.
pub(super) fn find_faults(entries: &Value, rules: &[&'static Rule]) -> Vec<Fault> {
    let mut faults = Vec::new();
    for (position, entry) in entries.as_array().into_iter().flatten().enumerate() {
        let mut fault = |steps: &[Step<&str>], text| {
            let path = Path::from_iter([&[Step::Key("overrides"), Step::Index(position)], steps].concat());
            faults.push(Fault { path, value: None, text });
        };
        for (index, glob) in entry["rules"].as_array().into_iter().flatten().enumerate() {
            let glob = Glob::from(glob.as_str().unwrap_or_default().to_owned());
            if let Some(text) = glob.misses(rules.iter().copied().filter(can_be_overridden)) {
                fault(&[Step::Key("rules"), Step::Index(index)], text);
            }
        }
        if entry["until"].as_str().is_some_and(|day| parse_day(day).is_none()) {
            fault(&[Step::Key("until")], Text::new("is no date", "write it as in 2027-01-31".to_owned()));
        }
    }
    faults
}

impl Override {
    /// An entry that names no rules turns none on that `is_off`.
    pub(super) fn resolve(&mut self, rules: &[&'static Rule], is_off: impl Fn(&Rule) -> bool) {
        let is_meant = |rule: &&Rule| Glob::select(&self.rules, rule.id) && !(self.rules.is_empty() && is_off(rule));
        self.rule_ids = rules.iter().copied().filter(can_be_overridden).filter(is_meant).map(|rule| rule.id).collect();
        self.last_day = parse_day(&self.until);
        self.reason = text::plain(&self.reason);
    }

    pub fn has_lapsed(&self, today: Date) -> bool {
        self.last_day.is_some_and(|last| today > last)
    }

    pub fn covers(&self, rule: &Rule) -> bool {
        self.rule_ids.contains(&rule.id)
    }

    /// Whether it holds for every write in a namespace that it matches.
    pub fn is_for_whole_namespace(&self) -> bool {
        self.names.is_empty() && self.is_for_anyone()
    }

    fn is_for_anyone(&self) -> bool {
        self.users.is_empty() && self.groups.is_empty()
    }

    fn is_for(&self, user: Json<'_>) -> bool {
        let [name, groups] = user.pick(["username", "groups"]);
        self.users.iter().any(|listed| listed == name.text())
            || groups.items().any(|group| self.groups.iter().any(|listed| listed == group.text()))
    }
}

/// The entries that bear on one object.
#[derive(Clone, Default)]
pub struct Overrides<'c> {
    /// The last that matches, for each rule's id.
    by_rule: BTreeMap<&'static str, &'c Override>,
    /// All that are in force in its namespace, for any name or writer, in order.
    pub in_namespace: Vec<&'c Override>,
}

impl<'c> Overrides<'c> {
    pub const NONE: &'static Overrides<'static> = &Overrides { by_rule: BTreeMap::new(), in_namespace: Vec::new() };

    /// `user` is a review's `userInfo`.
    pub fn select(all: &'c [Override], namespace: &str, name: &str, user: Option<Json<'_>>, today: Date) -> Self {
        let is_in_force = |entry: &&Override| Glob::select(&entry.namespaces, namespace) && !entry.has_lapsed(today);
        let (in_namespace, mut by_rule) = (Vec::from_iter(all.iter().filter(is_in_force)), BTreeMap::new());
        for entry in in_namespace.iter().filter(|entry| Glob::select(&entry.names, name)) {
            if entry.is_for_anyone() || user.is_some_and(|user| entry.is_for(user)) {
                by_rule.extend(entry.rule_ids.iter().map(|id| (*id, *entry)));
            }
        }
        Self { by_rule, in_namespace }
    }

    pub fn of(&self, rule: &Rule) -> Option<&'c Override> {
        self.by_rule.get(rule.id).copied()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::config::parse;
    use crate::json::Document;
    use crate::kinds;

    fn reason(entries: &str, rule: &str, [namespace, name]: [&str; 2], user: Value, day: &str) -> Option<String> {
        let (rules, user) = (kinds::rules(), Document::from_value(&user));
        let config = parse(&format!("overrides: [{entries}]"), &rules).unwrap();
        let selected =
            Overrides::select(&config.overrides, namespace, name, Some(user.root()), parse_day(day).unwrap());
        selected.of(rules.iter().find(|known| known.id == rule).unwrap()).map(|entry| entry.reason.clone())
    }

    #[test]
    fn every_condition_must_hold_and_the_last_match_wins() {
        let entries = "{namespaces: [team-*], level: warn, reason: all}, \
                       {rules: [spd-*], namespaces: [team-a], names: ['web-?'], level: off, reason: one}";
        let cases = [
            ("spd-name", ["team-a", "web-1"], Some("one")),
            ("spd-name", ["team-a", "web-10"], Some("all")),
            ("spd-name", ["team-ab", "web-1"], Some("all")),
            ("codeco-image", ["team-a", "web-1"], Some("all")),
            ("spd-name", ["other", "web-1"], None),
            // Off by default, and the API server's own.
            ("codeco-send-interval", ["team-a", "web"], None),
            ("schema", ["team-a", "web"], None),
        ];
        for (rule, object, expected) in cases {
            assert_eq!(
                reason(entries, rule, object, json!({}), "2027-01-01").as_deref(),
                expected,
                "{rule} {object:?}"
            );
        }
    }

    #[test]
    fn a_user_or_a_group_is_enough_until_the_end_of_the_last_day() {
        let entries = "{users: [deployer], groups: [platform], level: warn, reason: why, until: 2027-01-31}";
        let holds = |user, day| reason(entries, "spd-name", ["shop", "web"], user, day).is_some();
        let member = json!({"username": "other", "groups": ["all", "platform"]});
        assert!(holds(json!({"username": "deployer"}), "2027-01-31") && holds(member.clone(), "2027-01-31"));
        assert!(!holds(json!({"username": "platform", "groups": ["deployer"]}), "2027-01-31"));
        assert!(!holds(member, "2027-02-01"));
    }

    #[test]
    fn a_faulty_entry_is_an_error_at_its_line() {
        for (entry, complaint) in [
            (
                "rules: [spd-nam]\n  reason: a",
                r#"3: overrides[0].rules[0]: "spd-nam" matches no rule that applies here; did you mean "spd-name"?"#,
            ),
            ("rules: [katalyst-*]\n  reason: a", "matches no rule"),
            ("rules: [schema]\n  reason: a", "matches no rule"),
            ("until: 2027-02-30\n  reason: a", "3: overrides[0].until: is no date"),
            ("names: [a]", "reason: is required"),
            ("namespace: a\n  reason: a", r#"did you mean "namespaces"?"#),
        ] {
            let errors = parse(&format!("overrides:\n- level: warn\n  {entry}"), &kinds::rules()).unwrap_err();
            let shown = format!("{}: {}", errors[0].position.line, errors[0].message);
            assert!(shown.contains(complaint), "{shown}");
        }
    }
}
