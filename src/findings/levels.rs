//! The level that each rule has for one object.

use super::{Level, Rule};
use crate::config::{Config, Overrides};

#[derive(Clone, Copy)]
pub struct Levels<'a> {
    pub config: &'a Config,
    pub overrides: &'a Overrides<'a>,
}

#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub level: Level,
    /// What it is where no override matches.
    pub usual: Level,
    /// The matching override's.
    pub reason: &'a str,
}

impl<'a> Levels<'a> {
    pub fn of(&self, rule: &Rule) -> Setting<'a> {
        let usual = Setting::plain(self.config.level(rule));
        self.overrides.of(rule).map_or(usual, |entry| Setting { level: entry.level, reason: &entry.reason, ..usual })
    }
}

impl Setting<'_> {
    pub fn plain(level: Level) -> Self {
        Self { level, usual: level, reason: "" }
    }

    /// Such a rule runs even where it is off, so that the admin learns what the override lets through.
    pub fn lifts_denial(&self) -> bool {
        self.usual == Level::Deny && self.level != Level::Deny
    }

    /// What a finding's words end with.
    pub fn remark(&self) -> Option<String> {
        let verb = if self.level < self.usual { "raised" } else { "waived" };
        (self.level != self.usual).then(|| format!(" ({verb}: {})", self.reason))
    }
}
