//! Collects what the rules find in one object, and excuses the faults that its old version had too.

use foldhash::HashMap;

use super::{Finding, Findings, Fix, Level, Levels, Rule, Setting, locate};
use crate::json::{Json, Path, Shape};
use crate::text;

/// Findings listed for one object, of each level. More are only counted.
const MAX_LISTED: usize = 1_000;
/// Faults of an update, and of its old object, that are compared. An update with more is never excused, and
/// counting stops soon after.
const MAX_COMPARED: usize = 20_000;
/// Findings that get a "did you mean" from a list that grows with the object. Without a limit the
/// cost would be quadratic.
const MAX_SUGGESTIONS: usize = 10;
/// Pairs of letters that those may compare in all, which takes about a millisecond.
const SPELLING_BUDGET: usize = 200_000;

/// The words of one finding. `problem` continues a sentence that starts with the field's value.
pub struct Text {
    pub problem: String,
    pub remedy: Option<String>,
    pub fix: Option<Fix>,
}

impl Text {
    pub fn new(problem: impl Into<String>, remedy: impl Into<Option<String>>) -> Self {
        Self { problem: problem.into(), remedy: remedy.into(), fix: None }
    }

    pub fn fixed_by(self, fix: impl Into<Option<Fix>>) -> Self {
        Self { fix: fix.into(), ..self }
    }

    /// For a value that is not in a closed list.
    pub fn not_among(problem: impl Into<String>, typed: &str, choices: &[&str]) -> Self {
        Self::new(problem, text::suggestion(typed, choices.iter().copied()))
            .fixed_by(Fix::choice(typed, choices.iter().copied()))
    }
}

impl<T: Into<String>> From<T> for Text {
    fn from(problem: T) -> Self {
        Self::new(problem, None)
    }
}

struct Mark<'a> {
    rule: &'static Rule,
    setting: Setting<'a>,
    field: Json<'a>,
    /// What the fault is recognised by in the old object.
    subject: Json<'a>,
    text: Option<Text>,
    is_old: bool,
}

/// What a report is for, which decides how much it keeps.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// For an object that has no old version.
    Creation,
    Update,
    /// An old object's faults, which are only compared and never shown.
    Excuses,
    /// The first fault, whatever its rule's level.
    FirstFault,
}

pub struct Report<'a> {
    object: Json<'a>,
    levels: Levels<'a>,
    purpose: Purpose,
    current: Option<(&'static Rule, Setting<'a>)>,
    marks: Vec<Mark<'a>>,
    denials: usize,
    warnings: usize,
    /// Faults of rules that an override has turned off.
    silenced: usize,
    suggestions: usize,
    spelling_budget: usize,
}

impl<'a> Report<'a> {
    pub fn new(object: Json<'a>, levels: Levels<'a>, purpose: Purpose) -> Self {
        Self {
            object,
            levels,
            purpose,
            current: None,
            marks: Vec::new(),
            denials: 0,
            warnings: 0,
            silenced: 0,
            suggestions: 0,
            spelling_budget: SPELLING_BUDGET,
        }
    }

    /// Attributes what follows to `rule`, and says whether it needs to run at all.
    pub fn begin(&mut self, rule: &'static Rule) -> bool {
        if self.is_full() {
            return false;
        }
        // A flood of faults comes from one rule.
        let current = self.current.filter(|(current, _)| std::ptr::eq(*current, rule));
        let setting = match (current, self.purpose) {
            (Some((_, setting)), _) => setting,
            (_, Purpose::FirstFault) => Setting::plain(Level::Deny),
            (_, Purpose::Excuses) => {
                let setting = self.levels.of(rule);
                Setting::plain(if setting.level == Level::Deny || setting.lifts_denial() {
                    Level::Deny
                } else {
                    Level::Off
                })
            }
            (_, Purpose::Creation | Purpose::Update) => self.levels.of(rule),
        };
        self.current = Some((rule, setting));
        setting.level != Level::Off || setting.lifts_denial()
    }

    /// Whether no further fault could change the verdict, so that rules may stop looking.
    pub fn is_full(&self) -> bool {
        self.denials > if self.purpose == Purpose::FirstFault { 0 } else { MAX_COMPARED }
    }

    pub fn add<T: Into<Text>>(&mut self, field: Json<'a>, text: impl FnOnce() -> T) {
        self.add_about(field, field, text);
    }

    /// For something that `subject` lacks, and that is the same fault however much of its path exists.
    pub fn add_about<T: Into<Text>>(&mut self, subject: Json<'a>, field: Json<'a>, text: impl FnOnce() -> T) {
        let (rule, setting) = self.current.expect("a rule has begun");
        let count = match setting.level {
            Level::Deny => &mut self.denials,
            Level::Warn => &mut self.warnings,
            Level::Off => &mut self.silenced,
        };
        *count += 1;
        let limit = match (self.purpose, setting.level) {
            (Purpose::Update | Purpose::Excuses, Level::Deny) => MAX_COMPARED,
            (Purpose::FirstFault, _) => 1,
            _ => MAX_LISTED,
        };
        if *count <= limit {
            let is_worded = *count <= MAX_LISTED && self.purpose != Purpose::Excuses;
            self.marks.push(Mark {
                rule,
                setting,
                field,
                subject,
                text: is_worded.then(|| text().into()),
                is_old: false,
            });
        }
    }

    pub fn suggest<'c>(&mut self, typed: &str, candidates: impl IntoIterator<Item = &'c str>) -> Option<String> {
        let mut budget = self.spelling_budget;
        let remedy = self.suggest_with(|| text::closest_within(typed, candidates, &mut budget).map(text::did_you_mean));
        self.spelling_budget = budget;
        remedy
    }

    /// For a remedy whose search takes time that grows with the object.
    pub fn suggest_with(&mut self, search: impl FnOnce() -> Option<String>) -> Option<String> {
        self.suggestions += 1;
        (self.suggestions <= MAX_SUGGESTIONS && self.purpose != Purpose::Excuses).then(search)?
    }

    pub fn may_be_excused(&self) -> bool {
        self.denials <= MAX_COMPARED && (self.denials > 0 || self.marks.iter().any(|mark| mark.setting.lifts_denial()))
    }

    /// What each mark is recognised by.
    fn identities(&self, item_names: &[&'static str]) -> impl Iterator<Item = (&'static str, u64)> + use<> {
        let subjects = Vec::from_iter(self.marks.iter().map(|mark| mark.subject));
        let rules = Vec::from_iter(self.marks.iter().map(|mark| mark.rule.id));
        rules.into_iter().zip(locate::identities(self.object, &subjects, item_names))
    }

    /// A denial that `old` has too (same rule, item names and value) becomes a warning, as often as `old` has it.
    pub fn excuse(&mut self, old: &Report<'_>, item_names: &[&'static str]) {
        let mut excuses: HashMap<_, usize> = HashMap::default();
        old.identities(item_names).for_each(|identity| *excuses.entry(identity).or_default() += 1);
        for (identity, mark) in self.identities(item_names).zip(&mut self.marks) {
            if let Some(left @ 1..) = excuses.get_mut(&identity) {
                *left -= 1;
                if mark.setting.level == Level::Deny {
                    self.denials -= 1;
                    self.warnings += 1;
                }
                (mark.setting, mark.is_old) = (Setting::plain(mark.setting.level.max(Level::Warn)), true);
            }
        }
    }

    pub fn finish(mut self) -> Findings {
        if self.marks.is_empty() {
            return Findings::default();
        }
        let (mut denials, mut warnings) = (0, 0);
        self.marks.retain(|mark| {
            let listed = match mark.setting.level {
                Level::Deny => &mut denials,
                Level::Warn => &mut warnings,
                Level::Off => return true,
            };
            let has_place = *listed < MAX_LISTED;
            *listed += usize::from(has_place);
            has_place
        });
        let paths = locate::paths(self.object, &Vec::from_iter(self.marks.iter().map(|mark| mark.field)));
        let (unlisted_denials, unlisted_warnings) = (self.denials - denials, self.warnings - warnings);
        let mut findings = Findings { unlisted_denials, unlisted_warnings, ..Findings::default() };
        self.marks.into_iter().zip(paths).for_each(|(mark, path)| findings.add(mark.into_finding(path)));
        findings.listed.sort_by(|a, b| (a.level, &a.path).cmp(&(b.level, &b.path)));
        findings
    }
}

impl Mark<'_> {
    fn into_finding(self, path: Path) -> Finding {
        let mut text = self.text.unwrap_or_else(|| format!("is at fault: {}", self.rule.summary).into());
        if self.is_old {
            text.problem.push_str(" (as already stored)");
        }
        Finding { value: shown(self.field), ..Finding::new(self.rule, self.setting.level, path, text) }
            .under(self.setting)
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
