//! Collects what the rules find in one object, and excuses the faults that its old version had too.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::locate::{Place, locate};
use super::{Finding, Findings, Level, Rule};
use crate::json::{Json, Shape};
use crate::text;

/// Findings listed for one object, of each level. More are only counted.
const MAX_LISTED: usize = 1_000;
/// Faults of an old object that are remembered one by one.
const MAX_EXCUSES: usize = 100_000;
/// Findings that get a "did you mean" from a list that grows with the object. Without a limit the
/// cost would be quadratic.
const MAX_SUGGESTIONS: usize = 10;

/// The words of one finding. `problem` continues a sentence that starts with the field's value.
pub struct Text {
    pub problem: String,
    pub remedy: Option<String>,
}

impl Text {
    pub fn new(problem: impl Into<String>, remedy: impl Into<Option<String>>) -> Self {
        Self { problem: problem.into(), remedy: remedy.into() }
    }
}

impl<T: Into<String>> From<T> for Text {
    fn from(problem: T) -> Self {
        Self::new(problem, None)
    }
}

struct Mark<'a> {
    rule: &'static Rule,
    level: Level,
    field: Json<'a>,
    /// What the fault is recognised by in the old object.
    subject: Json<'a>,
    text: Option<Text>,
}

pub struct Report<'a> {
    object: Json<'a>,
    levels: &'a BTreeMap<String, Level>,
    /// An old object's faults are only compared, never shown.
    for_excuses: bool,
    only: Option<&'static [&'static Rule]>,
    current: Option<(&'static Rule, Level)>,
    marks: Vec<Mark<'a>>,
    denials: usize,
    warnings: usize,
    suggestions: usize,
}

impl<'a> Report<'a> {
    pub fn new(object: Json<'a>, levels: &'a BTreeMap<String, Level>) -> Self {
        Self {
            object,
            levels,
            for_excuses: false,
            only: None,
            current: None,
            marks: Vec::new(),
            denials: 0,
            warnings: 0,
            suggestions: 0,
        }
    }

    pub fn for_old_object(object: Json<'a>, levels: &'a BTreeMap<String, Level>) -> Self {
        Self { for_excuses: true, suggestions: MAX_SUGGESTIONS, ..Self::new(object, levels) }
    }

    pub fn for_rules(object: Json<'a>, levels: &'a BTreeMap<String, Level>, rules: &'static [&'static Rule]) -> Self {
        Self { only: Some(rules), ..Self::new(object, levels) }
    }

    /// Attributes what follows to `rule`, and says whether it needs to run at all.
    pub fn begin(&mut self, rule: &'static Rule) -> bool {
        let level = match self.only {
            Some(only) if only.iter().any(|wanted| std::ptr::eq(*wanted, rule)) => Level::Deny,
            Some(_) => Level::Off,
            None => self.levels.get(rule.id).copied().unwrap_or(rule.level),
        };
        self.current = Some((rule, level));
        level == Level::Deny || (level == Level::Warn && !self.for_excuses)
    }

    pub fn add<T: Into<Text>>(&mut self, field: Json<'a>, text: impl FnOnce() -> T) {
        self.add_about(field, field, text);
    }

    /// For something that `subject` lacks, and that is the same fault however much of its path exists.
    pub fn add_about<T: Into<Text>>(&mut self, subject: Json<'a>, field: Json<'a>, text: impl FnOnce() -> T) {
        let (rule, level) = self.current.expect("a rule has begun");
        let count = if level == Level::Deny { &mut self.denials } else { &mut self.warnings };
        *count += 1;
        if *count <= if self.for_excuses { MAX_EXCUSES } else { MAX_LISTED } {
            self.marks.push(Mark { rule, level, field, subject, text: (!self.for_excuses).then(|| text().into()) });
        }
    }

    pub fn suggest<'c>(&mut self, typed: &str, candidates: impl IntoIterator<Item = &'c str>) -> Option<String> {
        self.suggest_with(|| text::suggestion(typed, candidates))
    }

    /// For a remedy whose search takes time that grows with the object.
    pub fn suggest_with(&mut self, search: impl FnOnce() -> Option<String>) -> Option<String> {
        self.suggestions += 1;
        (self.suggestions <= MAX_SUGGESTIONS).then(search)?
    }

    pub fn denies(&self) -> bool {
        self.denials > 0
    }

    fn places(&self) -> Vec<Place> {
        locate(self.object, self.marks.iter().map(|mark| (mark.field, mark.subject)))
    }

    /// A denial that `old` has too (same rule, item names and value) becomes a warning, as often as
    /// `old` has it.
    pub fn finish(self, old: Option<&Report<'_>>) -> Findings {
        let mut excuses: HashMap<(&str, u64), usize> = HashMap::default();
        for (mark, place) in old.into_iter().flat_map(|old| old.marks.iter().zip(old.places())) {
            *excuses.entry((mark.rule.id, place.identity)).or_default() += 1;
        }
        let mut findings =
            Findings { unlisted_warnings: self.warnings.saturating_sub(MAX_LISTED), ..Findings::default() };
        if old.is_none_or(|old| self.denials > old.denials) {
            findings.unlisted_denials = self.denials.saturating_sub(MAX_LISTED);
        }
        for (place, mark) in self.places().into_iter().zip(self.marks) {
            let text = mark.text.unwrap_or_else(|| mark.rule.summary.into());
            let mut finding =
                Finding { value: shown(mark.field), ..Finding::new(mark.rule, mark.level, place.path, text) };
            if let Some(left @ 1..) = excuses.get_mut(&(mark.rule.id, place.identity)) {
                *left -= 1;
                finding.level = Level::Warn;
                finding.problem.push_str(" (as already stored)");
            }
            findings.listed.push(finding);
        }
        findings.listed.sort_by(|a, b| (a.level, &a.path).cmp(&(b.level, &b.path)));
        findings
    }
}

/// Lists and maps are never shown: a podspec may hold secrets.
fn shown(field: Json<'_>) -> Option<String> {
    match field.shape() {
        Shape::String(value) => Some(text::quoted(value)),
        Shape::Number(number) => Some(number.with_text(str::to_owned)),
        Shape::Bool(flag) => Some(flag.to_string()),
        Shape::Null | Shape::List | Shape::Map => None,
    }
}
