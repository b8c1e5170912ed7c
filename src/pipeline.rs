//! The one way from an object to its patch and findings, for the server, repair and the offline commands.
//!
//! Exemption, which rules run, their levels and `warnOnly` are decided here and nowhere else. Pure.

use crate::config::Config;
use crate::findings::{Finding, Findings, Level, Rule, general};
use crate::json::{Patch, Path};
use crate::kinds::{Context, Health, Kind, Placeholder, Scope, Target, Write};

/// Where an object is on its way, in the order of a write.
#[derive(Clone, Copy)]
pub enum Stage<'a> {
    Mutation,
    /// The rules that need only the object.
    Validation,
    /// The rules that need facts about other objects.
    References,
    /// Whether a creation that has claimed its target should let another of its name overtake it.
    Placeholder,
    /// Another object turned out to have the target.
    Conflict {
        target: &'a Target,
        holder: &'a str,
    },
    /// The object is a workload that none of the kind targets.
    Unserved {
        namesake_in: Option<&'a str>,
    },
    /// What a stored object lacks.
    Repair,
    /// Some of what is wrong with a stored object, at the levels that would hold without `warnOnly`.
    Survey(&'a [Scope]),
    /// Everything that is wrong with a stored object alone.
    Audit,
}

/// What the caller has to do next.
#[derive(Default)]
pub enum Next {
    #[default]
    Nothing,
    /// Nothing, since admitd leaves this object alone.
    Exempt,
    /// Go on to [`Stage::References`], and find out whether another object has `claim`.
    CrossCheck { claim: Option<Target> },
    /// Hold the write back after its claim.
    GiveWay(Placeholder),
    /// Send the status through admission, which fills it in.
    TouchStatus,
}

#[derive(Default)]
pub struct Evaluation {
    pub patch: Patch,
    pub findings: Findings,
    pub next: Next,
}

pub fn evaluate(kind: &Kind, stage: Stage<'_>, write: &Write<'_>, context: &Context<'_>) -> Evaluation {
    let (config, mut evaluation) = (context.config, Evaluation::default());
    if is_exempt(context) {
        return Evaluation { next: Next::Exempt, ..evaluation };
    }
    let Evaluation { patch, findings, next } = &mut evaluation;
    let judge = |scopes: &[Scope]| kind.judge(scopes, write.object, write.old, context);
    let leveled = |finding: Finding| {
        let setting = context.levels().of(finding.rule);
        finding.under(setting)
    };
    let schema_fault = || (kind.schema_fault)(context.schema?, config);
    match stage {
        Stage::Mutation => {
            if changes_objects(config) {
                (kind.mutate)(write, context, patch);
            } else {
                (kind.preserve)(write, patch);
            }
            if write.to_status {
                // Judged here, since a validating hook would cost every status write a second call.
                *findings = judge(&[Scope::StatusTypes]);
                // The CRD is not the writer's fault.
                let level = |fault: &Finding| context.levels().of(fault.rule).level.max(Level::Warn);
                schema_fault().into_iter().for_each(|fault| findings.add(Finding { level: level(&fault), ..fault }));
            }
        }
        Stage::Validation if write.to_status => *findings = judge(&[Scope::StatusTypes]),
        Stage::Validation if write.changes_spec() => {
            *findings = judge(&[Scope::SpecTypes, Scope::Spec]);
            if !write.old.is_some_and(|old| (kind.keeps_references)(write.object, old)) {
                *next = cross_check(kind, write, context);
            }
        }
        Stage::Validation => {}
        Stage::References => *findings = judge(&[Scope::References]),
        Stage::Placeholder => {
            let exclusive = kind
                .exclusive
                .as_ref()
                .filter(|_| write.old.is_none() && uniqueness(kind, context) != Uniqueness::Advised);
            let placeholder = exclusive.and_then(|exclusive| (exclusive.placeholder)(write.object, context));
            *next = placeholder.map_or(Next::Nothing, Next::GiveWay);
        }
        Stage::Conflict { target, holder } => {
            kind.exclusive.iter().for_each(|exclusive| findings.add(leveled((exclusive.taken)(target, holder))))
        }
        Stage::Unserved { namesake_in } => {
            let found = kind.exclusive.iter().filter_map(|exclusive| (exclusive.unserved)(write.object, namesake_in));
            found.for_each(|finding| findings.add(leveled(finding)));
        }
        // While the CRD hides a field, any write erases its stored values.
        Stage::Repair if !changes_objects(config) || !config.repair.enabled || schema_fault().is_some() => {}
        Stage::Repair if (kind.lacks_status_defaults)(write.object, context) => *next = Next::TouchStatus,
        Stage::Repair => (kind.mutate)(write, context, patch),
        Stage::Survey(scopes) => return Evaluation { findings: judge(scopes), ..Evaluation::default() },
        Stage::Audit => {
            let all = [Scope::SpecTypes, Scope::StatusTypes, Scope::Spec, Scope::Stored];
            // Without the CRD, no hash can be called stale.
            *findings = judge(if context.schema.is_some() { &all } else { &all[..3] });
            if let Health::Unhealthy(reason) = (kind.health)(write.object) {
                findings.add(leveled(Finding::new(&general::UNHEALTHY, Level::Warn, Path::default(), reason)));
            }
            *next = cross_check(kind, write, context);
        }
    }
    if config.warn_only {
        findings.only_warn();
    }
    evaluation
}

fn is_exempt(context: &Context<'_>) -> bool {
    context.config.exempt_namespaces.iter().any(|exempt| exempt == context.namespace)
}

/// The level of [`Stage::Conflict`] for a survey.
pub fn conflict_level(kind: &Kind, context: &Context<'_>) -> Level {
    let exclusive = kind.exclusive.as_ref().filter(|_| !is_exempt(context));
    exclusive.map_or(Level::Off, |exclusive| context.levels().of(exclusive.rule).level)
}

fn cross_check(kind: &Kind, write: &Write<'_>, context: &Context<'_>) -> Next {
    let is_unique = kind.exclusive.as_ref().is_some_and(|exclusive| {
        let setting = context.levels().of(exclusive.rule);
        setting.level != Level::Off || setting.lifts_denial() || uniqueness(kind, context) != Uniqueness::Advised
    });
    Next::CrossCheck { claim: is_unique.then(|| (kind.target)(write.object, context.namespace)).flatten() }
}

/// Whether admitd may add anything that an object did not have.
pub fn changes_objects(config: &Config) -> bool {
    !config.warn_only
}

/// What [`Stage::Conflict`] does to the writes in one namespace.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Uniqueness {
    /// It denies none, so no target needs to be claimed.
    Advised,
    Enforced,
    /// It depends on the name or the writer. All must claim, or those who are held to it could miss a rival.
    Mixed,
}

pub fn uniqueness(kind: &Kind, context: &Context<'_>) -> Uniqueness {
    let Some(exclusive) = kind.exclusive.as_ref().filter(|_| !context.config.warn_only) else {
        return Uniqueness::Advised;
    };
    let for_all = |level| if level == Level::Deny { Uniqueness::Enforced } else { Uniqueness::Advised };
    let entries = context.overrides.in_namespace.iter().filter(|entry| entry.covers(exclusive.rule));
    entries.fold(for_all(context.config.level(exclusive.rule)), |before, entry| match for_all(entry.level) {
        after if entry.is_for_whole_namespace() || after == before => after,
        _ => Uniqueness::Mixed,
    })
}

/// Whether [`Stage::Conflict`] denies anywhere.
pub fn enforces_uniqueness(kind: &Kind, config: &Config) -> bool {
    kind.exclusive.as_ref().is_some_and(|exclusive| may_deny(exclusive.rule, config))
}

/// Whether [`Stage::References`] can deny.
pub fn references_may_deny(kind: &Kind, config: &Config) -> bool {
    (kind.rules)().into_iter().any(|(rule, scope)| scope == Scope::References && may_deny(rule, config))
}

fn may_deny(rule: &Rule, config: &Config) -> bool {
    let overridden = config.overrides.iter().filter(|entry| entry.covers(rule)).map(|entry| entry.level);
    !config.warn_only && overridden.chain([config.level(rule)]).any(|level| level == Level::Deny)
}

#[cfg(test)]
mod tests;
