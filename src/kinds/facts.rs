//! What rules may know about other objects. The server answers from the cluster, `check` from its input.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use compact_str::CompactString;
use serde_json::Value;

use super::Kind;
use crate::config::Resource;
use crate::json::Json;
use crate::names;

/// A workload. Its `apiVersion` is no part of it, since Katalyst ignores that when it matches.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Target {
    pub namespace: CompactString,
    pub kind: CompactString,
    pub name: CompactString,
}

impl Target {
    pub fn new(namespace: &str, kind: &str, name: &str) -> Self {
        Self { namespace: namespace.into(), kind: kind.into(), name: name.into() }
    }

    /// Nothing has longer names, and remembering one would take memory that grows with the object.
    pub fn is_possible(&self) -> bool {
        [&self.namespace, &self.kind, &self.name].iter().all(|part| part.len() <= names::MAX_NAME_BYTES)
    }
}

/// A replica holds one for every stored object, so short names take no allocation.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ObjectName {
    pub namespace: CompactString,
    pub name: CompactString,
}

impl ObjectName {
    pub fn new(namespace: &str, name: &str) -> Self {
        Self { namespace: namespace.into(), name: name.into() }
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
    /// Lets the API server answer from its own cache, which is cheaper and may lag a moment.
    pub may_lag: bool,
}

impl Query {
    pub fn named(resource: Resource, namespace: &str, name: &str, fields: &'static [&'static [&'static str]]) -> Self {
        Self { resource, namespace: namespace.into(), name: Some(name.into()), uid: None, fields, may_lag: false }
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

pub type Labels = BTreeMap<String, String>;

#[derive(Clone)]
pub struct ServedKind {
    pub kind: String,
    pub group: String,
}

/// What takes a call to the API server to answer.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Question {
    Objects(Query),
    NamespaceLabels(CompactString),
    ServedKinds,
    /// The 34 of Kubernetes 1.34.
    KubernetesMinor,
}

/// The answer to the [`Question`] of the same name.
#[derive(Clone)]
pub enum Fact {
    Objects(Answer),
    NamespaceLabels(Arc<Labels>),
    ServedKinds(Arc<[ServedKind]>),
    KubernetesMinor(u32),
}

/// `None` means "not known", on which a rule stays silent. The server and `audit` then fetch what was
/// asked for, and run the rule again. By default, nothing is known.
pub trait Facts {
    /// An answer that is at most `max_age` old.
    fn ask(&self, _question: Question, _max_age: Duration) -> Option<Fact> {
        None
    }

    /// The objects of `kind` that point at `target`, up to [`MAX_TARGETING`].
    fn targeting(&self, _kind: &Kind, _target: &Target) -> Option<Vec<ObjectName>> {
        None
    }

    /// The first targets in a namespace that objects of `kind` point at, each with such an object's name.
    fn targets_in(&self, _kind: &Kind, _namespace: &str, _limit: usize) -> Option<Vec<(Target, CompactString)>> {
        None
    }

    fn exists(&self, _kind: &Kind, _name: &ObjectName) -> Option<bool> {
        None
    }

    /// Whether the reader may learn about every namespace, not only the object's own.
    fn reveals_all_namespaces(&self) -> bool {
        false
    }
}

/// Long enough for one answer to serve a whole `kubectl apply`.
const MOMENT: Duration = Duration::from_secs(1);
const VERSION_AGE: Duration = Duration::from_secs(600);

impl dyn Facts + '_ {
    /// By a read that starts now.
    pub fn objects(&self, query: Query) -> Option<Answer> {
        self.recent_objects(query, Duration::ZERO)
    }

    pub fn recent_objects(&self, query: Query, max_age: Duration) -> Option<Answer> {
        let Fact::Objects(answer) = self.ask(Question::Objects(query), max_age)? else { return None };
        Some(answer)
    }

    pub fn namespace_labels(&self, namespace: &str) -> Option<Arc<Labels>> {
        let Fact::NamespaceLabels(labels) = self.ask(Question::NamespaceLabels(namespace.into()), MOMENT)? else {
            return None;
        };
        Some(labels)
    }

    pub fn served_kinds(&self) -> Option<Arc<[ServedKind]>> {
        let Fact::ServedKinds(served) = self.ask(Question::ServedKinds, MOMENT)? else { return None };
        Some(served)
    }

    pub fn kubernetes_minor(&self) -> Option<u32> {
        let Fact::KubernetesMinor(minor) = self.ask(Question::KubernetesMinor, VERSION_AGE)? else { return None };
        Some(minor)
    }
}

/// For the stages that need none.
pub struct NoFacts;

impl Facts for NoFacts {}
