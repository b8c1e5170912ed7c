//! What rules may know about other objects. The server answers from the cluster, `check` from its input.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::Kind;
use crate::config::Resource;
use crate::json::Json;

/// A workload. Its `apiVersion` is no part of it, since Katalyst ignores that when it matches.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Target {
    pub namespace: Box<str>,
    pub kind: Box<str>,
    pub name: Box<str>,
}

impl Target {
    pub fn new(namespace: &str, kind: &str, name: &str) -> Self {
        Self { namespace: namespace.into(), kind: kind.into(), name: name.into() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ObjectName {
    pub namespace: Box<str>,
    pub name: Box<str>,
}

impl ObjectName {
    pub fn new(namespace: &str, name: &str) -> Self {
        Self { namespace: namespace.into(), name: name.into() }
    }

    pub fn of(object: Json<'_>) -> Self {
        let [namespace, name] = object.get("metadata").pick(["namespace", "name"]);
        Self::new(namespace.text(), name.text())
    }
}

/// Asks for some fields of one object, or of all of one type in a namespace.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Query {
    pub resource: Resource,
    pub namespace: String,
    pub name: Option<String>,
    /// Keeps an answer about an earlier object of that name from being reused.
    pub uid: Option<String>,
    /// A `*` gathers a list. If all lie in `metadata`, nothing else is fetched.
    pub fields: &'static [&'static [&'static str]],
    /// How old an answer may be.
    pub max_age: Duration,
    /// Lets the API server answer from its own cache, which is cheaper and may lag a moment.
    pub may_lag: bool,
}

impl Query {
    pub fn live(resource: Resource, namespace: &str, name: &str, fields: &'static [&'static [&'static str]]) -> Self {
        Self {
            resource,
            namespace: namespace.into(),
            name: Some(name.into()),
            uid: None,
            fields,
            max_age: Duration::ZERO,
            may_lag: false,
        }
    }

    pub fn extract(&self, object: Json<'_>) -> Found {
        let copy = |keys: &[&'static str]| {
            let mut values = Vec::new();
            object.each(keys, &mut |value| values.push(value.decode().unwrap_or_default()));
            if keys.contains(&"*") { Value::Array(values) } else { values.pop().unwrap_or_default() }
        };
        let fields = self.fields.iter().map(|keys| (*keys, copy(keys))).collect();
        Found { name: object.at(&["metadata", "name"]).text().into(), fields }
    }
}

/// Sorted by name, and empty if there is no such object.
pub type Answer = Arc<[Found]>;

/// The fields that a [`Query`] asked for, of one object.
#[derive(Clone)]
pub struct Found {
    pub name: String,
    fields: Vec<(&'static [&'static str], Value)>,
}

impl Found {
    /// The one of that name in an answer.
    pub fn named<'f>(answer: &'f [Self], name: &str) -> Option<&'f Self> {
        answer.binary_search_by(|found| found.name.as_str().cmp(name)).ok().map(|position| &answer[position])
    }

    pub fn field(&self, keys: &[&str]) -> &Value {
        self.fields.iter().find(|(asked, _)| *asked == keys).map_or(&Value::Null, |(_, value)| value)
    }
}

/// Enough for any rule, and so few that a crowded target costs no more than another.
pub const MAX_TARGETING: usize = 16;

/// `None` means "not known", on which a rule stays silent. The server then fetches what was asked
/// for, and runs the rule again.
pub trait Facts {
    fn objects(&self, _query: Query) -> Option<Answer> {
        None
    }

    /// The API groups that serve a kind of this name.
    fn groups_serving(&self, _kind: &str) -> Option<Vec<String>> {
        None
    }

    /// The 34 of a cluster that runs Kubernetes 1.34.
    fn kubernetes_minor(&self) -> Option<u32> {
        None
    }

    /// The objects of `kind` that point at `target`, up to [`MAX_TARGETING`].
    fn targeting(&self, _kind: &Kind, _target: &Target) -> Vec<ObjectName> {
        Vec::new()
    }

    /// The targets in a namespace that objects of `kind` point at, each with such an object's name.
    fn targets_in(&self, _kind: &Kind, _namespace: &str) -> Vec<(Target, Box<str>)> {
        Vec::new()
    }

    /// Whether any target is in the namespace.
    fn has_targets_in(&self, _kind: &Kind, _namespace: &str) -> bool {
        false
    }

    fn exists(&self, _kind: &Kind, _name: &ObjectName) -> bool {
        false
    }

    /// Whether the reader may learn about every namespace, not only the object's own.
    fn reveals_all_namespaces(&self) -> bool {
        false
    }
}

pub struct NoFacts;

impl Facts for NoFacts {}
