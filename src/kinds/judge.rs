//! Runs a kind's rules on an object.

use super::{Context, Kind};
use crate::findings::{Finding, Findings, Purpose, Report, Rule};
use crate::json::Json;

/// What a rule looks at, which decides when it runs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scope {
    /// Finds what a typed client cannot decode in the spec. Runs with [`Scope::Spec`].
    SpecTypes,
    /// The same in the status. Runs on writes to `/status`.
    StatusTypes,
    /// Runs when the spec is new or changed.
    Spec,
    /// Needs facts about other objects.
    References,
    /// Finds what repair would mend. Only an audit reports it.
    Stored,
}

/// A rule and its code. `Run` takes the kind's own view of an object.
pub struct Check<Run> {
    pub rule: Rule,
    pub scopes: &'static [Scope],
    pub run: Run,
}

impl<Run> Check<Run> {
    pub fn list(checks: &[&'static Self]) -> Vec<(&'static Rule, Scope)> {
        checks.iter().map(|check| (&check.rule, check.scopes[0])).collect()
    }
}

/// Calls `run` for each check of `scope` that is turned on.
pub fn run_checks<'a, Run>(
    checks: &[&'static Check<Run>],
    scope: Scope,
    report: &mut Report<'a>,
    run: impl Fn(&Run, &mut Report<'a>),
) {
    for check in checks.iter().filter(|check| check.scopes.contains(&scope)) {
        if report.begin(&check.rule) {
            run(&check.run, report);
        }
    }
}

impl Kind {
    /// A fault that `old` has too does not deny.
    pub(crate) fn judge(
        &self,
        scopes: &[Scope],
        object: Json<'_>,
        old: Option<Json<'_>>,
        context: &Context<'_>,
    ) -> Findings {
        let mut report =
            self.report(scopes, object, context, if old.is_some() { Purpose::Update } else { Purpose::Creation });
        if let Some(old) = old.filter(|_| report.may_be_excused()) {
            report.excuse(&self.report(scopes, old, context, Purpose::Excuses), self.item_names);
        }
        let mut findings = report.finish();
        findings.conceal(self.may_hold_secret);
        findings
    }

    /// The first value of a stored object that its consumers cannot decode, whatever the rules' levels.
    pub fn first_undecodable(&self, scopes: &[Scope], object: Json<'_>, context: &Context<'_>) -> Option<Finding> {
        self.report(scopes, object, context, Purpose::FirstFault).finish().listed.into_iter().next()
    }

    fn report<'a>(&self, scopes: &[Scope], object: Json<'a>, context: &Context<'a>, purpose: Purpose) -> Report<'a> {
        let mut report = Report::new(object, context.levels(), purpose);
        for scope in scopes {
            if !report.is_full() {
                (self.check)(*scope, object, context, &mut report);
            }
        }
        report
    }
}
