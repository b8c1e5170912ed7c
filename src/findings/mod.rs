//! What a rule reports. One finding feeds the server's reply and every output format.

mod fix;
pub mod general;
mod levels;
mod locate;
mod report;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt;

pub use fix::Fix;
pub use levels::{Levels, Setting};
pub use report::{Purpose, Report, Text};

use crate::json::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Deserialize, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Deny,
    Warn,
    Off,
}

impl Level {
    pub fn name(self) -> &'static str {
        match self {
            Self::Deny => "deny",
            Self::Warn => "warn",
            Self::Off => "off",
        }
    }
}

#[derive(Debug)]
pub struct Rule {
    /// Stable: configuration files, dashboards and CI refer to it.
    pub id: &'static str,
    pub level: Level,
    pub summary: &'static str,
    pub why: &'static str,
    /// Used where a finding has nothing more specific to offer.
    pub remedy: &'static str,
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub rule: &'static Rule,
    pub level: Level,
    pub path: Path,
    /// The offending scalar, quoted and shortened.
    pub value: Option<String>,
    pub problem: String,
    pub remedy: Cow<'static, str>,
    pub fix: Option<Fix>,
    /// The field may hold a secret, so neither its value nor its line in a file is shown.
    pub is_concealed: bool,
    /// Only `warnOnly` or an override keeps it from denying.
    pub would_deny: bool,
}

impl Finding {
    pub fn new(rule: &'static Rule, level: Level, path: Path, text: impl Into<Text>) -> Self {
        let Text { problem, remedy, fix } = text.into();
        Self {
            rule,
            level,
            path,
            value: None,
            problem,
            remedy: remedy.map_or(rule.remedy.into(), Cow::Owned),
            fix,
            is_concealed: false,
            would_deny: false,
        }
    }

    /// At the level that `setting` gives it, and saying why if that is not the usual one.
    pub fn under(mut self, setting: Setting<'_>) -> Self {
        self.problem.extend(setting.remark());
        Self { level: setting.level, would_deny: setting.lifts_denial(), ..self }
    }

    /// Value and problem, without path, remedy or rule.
    pub fn statement(&self) -> String {
        match &self.value {
            Some(value) => format!("{value} {}", self.problem),
            None => self.problem.clone(),
        }
    }

    /// All but the path, which a `Status` cause carries apart.
    pub fn detail(&self) -> String {
        format!("[{}] {}; {}", self.rule.id, self.statement(), self.remedy)
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}: {}", self.path, self.detail())
    }
}

/// The findings about one object.
#[derive(Default)]
pub struct Findings {
    pub listed: Vec<Finding>,
    /// Counted, but past the limit of what is listed.
    pub unlisted_denials: usize,
    pub unlisted_warnings: usize,
    /// The ids of the rules that would deny, had an override not turned them off.
    silenced: BTreeSet<&'static str>,
}

impl Findings {
    pub fn denies(&self) -> bool {
        self.unlisted_denials > 0 || self.at(Level::Deny).next().is_some()
    }

    pub fn at(&self, level: Level) -> impl Iterator<Item = &Finding> {
        self.listed.iter().filter(move |finding| finding.level == level)
    }

    /// The ids of the rules that only `warnOnly` or an override keeps from denying. Some may repeat.
    pub fn lifted_denials(&self) -> impl Iterator<Item = &'static str> {
        let listed = self.listed.iter().filter(|finding| finding.would_deny);
        listed.map(|finding| finding.rule.id).chain(self.silenced.iter().copied())
    }

    /// Turns every denial into a warning that says so.
    pub fn only_warn(&mut self) {
        for finding in self.listed.iter_mut().filter(|finding| finding.level == Level::Deny) {
            (finding.level, finding.would_deny) = (Level::Warn, true);
            finding.problem.push_str(" (would be denied)");
        }
        self.unlisted_warnings += std::mem::take(&mut self.unlisted_denials);
    }

    pub fn conceal(&mut self, may_hold_secret: fn(&Path) -> bool) {
        for finding in self.listed.iter_mut().filter(|finding| may_hold_secret(&finding.path)) {
            (finding.value, finding.is_concealed) = (None, true);
        }
    }

    /// Leaves the others only counted.
    pub fn keep_first(&mut self, count: usize) {
        for finding in self.listed.split_off(count.min(self.listed.len())) {
            *if finding.level == Level::Deny { &mut self.unlisted_denials } else { &mut self.unlisted_warnings } += 1;
        }
        self.listed.shrink_to_fit();
    }

    pub fn add(&mut self, finding: Finding) {
        match finding.level {
            Level::Off => self.silenced.extend(finding.would_deny.then_some(finding.rule.id)),
            Level::Deny | Level::Warn => self.listed.push(finding),
        }
    }

    pub fn extend(&mut self, other: Self) {
        self.listed.extend(other.listed);
        self.silenced.extend(other.silenced);
        self.unlisted_denials += other.unlisted_denials;
        self.unlisted_warnings += other.unlisted_warnings;
    }
}
