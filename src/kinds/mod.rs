//! What admitd knows about each kind, one folder a kind. Pure: no I/O, no async, no clock.

pub mod annotations;
pub mod codeco;
pub mod codeco_crd;
mod facts;
mod health;
pub mod intent;
mod judge;
pub mod kpi_profile;
pub mod pod;
pub mod spd;

use std::time::Duration;

pub use facts::{
    Answer, Fact, Facts, Found, Labels, MAX_TARGETING, NoFacts, ObjectName, Query, Question, ServedKind, Target,
};
pub use health::Health;
pub use judge::{Check, Scope, run_checks};
use serde_json::Value;

use crate::config::{Config, Overrides, Resource};
use crate::findings::{Finding, Levels, Report, Rule, general};
use crate::json::{Json, Patch, Path, Selection};
use crate::schema::Schema;

pub static KINDS: &[&Kind] =
    &[&codeco::KIND, &codeco_crd::KIND, &spd::KIND, &pod::KIND, &intent::KIND, &kpi_profile::KIND];

/// Every rule, in the order of the documentation.
pub fn rules() -> Vec<&'static Rule> {
    KINDS.iter().flat_map(|kind| (kind.rules)()).map(|(rule, _)| rule).chain(general::RULES).collect()
}

pub fn find(group: &str, version: &str, kind: &str, config: &Config) -> Option<&'static Kind> {
    KINDS
        .iter()
        .copied()
        .find(|known| (known.kind, known.group, known.version) == (kind, group, version) && (known.enabled)(config))
}

/// The enabled kinds that a CRD defines. These are watched, repaired, checked offline and audited.
pub fn custom(config: &Config) -> impl Iterator<Item = &'static Kind> {
    KINDS.iter().copied().filter(|kind| kind.crd.is_some() && (kind.enabled)(config))
}

/// The hooks of one kind. A kind sets those that it has, and takes the rest from [`Kind::PLAIN`].
pub struct Kind {
    pub group: &'static str,
    pub version: &'static str,
    pub kind: &'static str,
    pub plural: &'static str,
    /// What kubectl also calls it, and people therefore write as its kind.
    pub short_name: &'static str,
    pub enabled: fn(&Config) -> bool,
    /// admitd's own rendering of the CRD.
    pub crd: Option<fn() -> Value>,
    /// Of its fields, for editors, as YAML.
    pub descriptions: &'static str,
    pub rules: fn() -> Vec<(&'static Rule, Scope)>,
    pub check: for<'a> fn(Scope, Json<'a>, &Context<'_>, &mut Report<'a>),
    pub mutate: fn(&Write<'_>, &Context<'_>, &mut Patch),
    /// The part of `mutate` that only puts back what is stored, and would be lost without it.
    pub preserve: fn(&Write<'_>, &mut Patch),
    /// Whether `mutate` would add anything to a stored status.
    pub lacks_status_defaults: fn(Json<'_>, &Context<'_>) -> bool,
    /// The annotation that `mutate` writes, which is only right for the CRD that is really installed.
    pub hash_annotation: Option<&'static str>,
    /// The workload or app that an object belongs to, by which it is indexed.
    pub target: fn(Json<'_>, &str) -> Option<Target>,
    /// Set where a target may have only one object.
    pub exclusive: Option<Exclusive>,
    /// The types of object that [`Scope::References`] looks up, which `check` keeps from its input.
    pub refers_to: fn() -> Vec<Resource>,
    /// All of the spec that [`Scope::References`] reads, in this object or from another. `check` keeps no more.
    pub referring_spec: Selection,
    /// Whether an update leaves alone all that [`Scope::References`] looks at.
    pub keeps_references: fn(Json<'_>, Json<'_>) -> bool,
    /// The keys that name an item of a list, by which an old fault is recognised after its item has moved.
    pub item_names: &'static [&'static str],
    /// Whether a field's value must stay out of every message.
    pub may_hold_secret: fn(&Path) -> bool,
    /// A fault of the installed CRD through which writes lose data.
    pub schema_fault: fn(&Schema, &Config) -> Option<Finding>,
    pub health: fn(Json<'_>) -> Health,
}

pub struct Exclusive {
    /// Starts the name of each Lease that claims a target.
    pub lease_prefix: &'static str,
    pub rule: &'static Rule,
    /// The one that advises naming an object after its target.
    pub naming_rule: &'static Rule,
    /// The finding for an object whose target `holder` has.
    pub taken: fn(&Target, &str) -> Finding,
    /// The finding for a workload that no object targets, given a namespace where its namesake is targeted.
    pub unserved: fn(Json<'_>, Option<&str>) -> Option<Finding>,
    pub placeholder: fn(Json<'_>, &Context<'_>) -> Option<Placeholder>,
}

/// A new object that a controller makes in the absence of an author's, and that should let the author's overtake it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Placeholder {
    pub delay: Duration,
    /// False where the workload's age cannot be told.
    pub is_workload_new: bool,
}

impl Kind {
    pub const PLAIN: Self = Self {
        group: "",
        version: "",
        kind: "",
        plural: "",
        short_name: "",
        enabled: |_| true,
        crd: None,
        descriptions: "",
        rules: Vec::new,
        check: |_, _, _, _| {},
        mutate: |_, _, _| {},
        preserve: |_, _| {},
        lacks_status_defaults: |_, _| false,
        hash_annotation: None,
        target: |_, _| None,
        exclusive: None,
        refers_to: Vec::new,
        referring_spec: Selection::All,
        keeps_references: |_, _| false,
        item_names: &["name"],
        may_hold_secret: |_| false,
        schema_fault: |_, _| None,
        health: |_| Health::Healthy,
    };

    pub fn api_version(&self) -> String {
        if self.group.is_empty() { self.version.into() } else { format!("{}/{}", self.group, self.version) }
    }

    pub fn resource(&self) -> Resource {
        Resource::new(&self.api_version(), self.kind, self.plural)
    }

    pub fn crd_name(&self) -> String {
        format!("{}.{}", self.plural, self.group)
    }
}

impl PartialEq for Kind {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

/// What the hooks know besides the object.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub config: &'a Config,
    /// The installed CRD's schema, where it is known.
    pub schema: Option<&'a Schema>,
    pub facts: &'a dyn Facts,
    /// The request's, since an object may not carry its own yet.
    pub namespace: &'a str,
    pub overrides: &'a Overrides<'a>,
    /// False where only the verdict is wanted.
    pub needs_hash: bool,
}

impl<'a> Context<'a> {
    /// With no schema, facts or overrides.
    pub fn new(config: &'a Config, namespace: &'a str) -> Self {
        Self { config, schema: None, facts: &NoFacts, namespace, overrides: Overrides::NONE, needs_hash: true }
    }

    pub fn levels(&self) -> Levels<'a> {
        Levels { config: self.config, overrides: self.overrides }
    }

    /// Whether the installed CRD would store this value in this field.
    pub fn would_store(&self, keys: &[&str], value: &str) -> bool {
        self.schema.is_none_or(|schema| schema.accepts(keys, value))
    }
}

/// One write, as a mutating webhook sees it.
#[derive(Clone, Copy)]
pub struct Write<'a> {
    pub object: Json<'a>,
    /// Absent on creation.
    pub old: Option<Json<'a>>,
    pub to_status: bool,
}

impl<'a> Write<'a> {
    /// A write that changes nothing, whose patch is therefore what a stored object lacks.
    pub fn touch(object: Json<'a>) -> Self {
        Self { object, old: Some(object), to_status: false }
    }

    pub fn creation(object: Json<'a>) -> Self {
        Self { object, old: None, to_status: false }
    }

    pub fn changes_spec(&self) -> bool {
        self.old.is_none_or(|old| !old.get("spec").same_as(self.object.get("spec")))
    }

    pub fn is_terminating(&self) -> bool {
        self.old.is_some_and(|old| !old.at(&["metadata", "deletionTimestamp"]).is_absent())
    }
}
