//! Which rules a stored object breaks, in a few bytes: no field, value or message of it is kept.

use std::sync::LazyLock;

use smallvec::SmallVec;

use crate::findings::{Level, Rule};
use crate::json::Json;
use crate::kinds::{self, Context, Kind, Scope, Write};
use crate::pipeline::{self, Stage};

static RULES: LazyLock<Vec<&'static Rule>> = LazyLock::new(kinds::rules);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    Spec,
    Status,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fault {
    /// Its position among all rules.
    rule: u16,
    /// As it would be without `warnOnly`.
    pub level: Level,
    pub part: Part,
}

/// Behind one thin pointer, since every stored object has this field and most have no fault.
#[derive(Default, PartialEq)]
pub struct Faults(Option<Box<SmallVec<Fault, 4>>>);

impl Faults {
    pub fn new(faults: &[Fault]) -> Self {
        Self((!faults.is_empty()).then(|| Box::new(faults.into())))
    }

    pub fn as_slice(&self) -> &[Fault] {
        self.0.as_deref().map_or(&[], SmallVec::as_slice)
    }
}

impl Fault {
    pub fn rule(&self) -> &'static Rule {
        RULES[usize::from(self.rule)]
    }
}

/// One for each rule that `part` of `object` breaks, in the order of the rules.
pub fn find(kind: &Kind, part: Part, object: Json<'_>, context: &Context<'_>) -> Vec<Fault> {
    let scopes: &[_] = if part == Part::Spec { &[Scope::SpecTypes, Scope::Spec] } else { &[Scope::StatusTypes] };
    let findings = pipeline::evaluate(kind, Stage::Survey(scopes), &Write::creation(object), context).findings;
    let mut faults = Vec::from_iter(findings.listed.iter().filter_map(|finding| {
        let rule = RULES.iter().position(|rule| std::ptr::eq(*rule, finding.rule))? as u16;
        Some(Fault { rule, level: finding.level, part })
    }));
    faults.sort();
    faults.dedup();
    faults
}
