//! What is kept of an object for the rules that span objects.

use std::sync::{Arc, LazyLock};

use serde_json::Value;

use crate::config::{Config, Resource};
use crate::findings::Findings;
use crate::json::{Document, Json, Selection};
use crate::kinds::{Context, Facts, KINDS, Kind, ObjectName, Target, Write};
use crate::pipeline::{self, Next, Stage};

/// One that those rules look up.
pub struct Referent {
    pub resource: &'static Resource,
    pub name: ObjectName,
    /// Compact.
    pub json: Box<[u8]>,
}

impl Referent {
    /// `None` unless some rule looks up objects of its type.
    pub fn new(object: &Value, name: &ObjectName) -> Option<Self> {
        static WANTED: LazyLock<Vec<Resource>> =
            LazyLock::new(|| KINDS.iter().flat_map(|kind| (kind.refers_to)()).collect());
        let (kind, api_version) = (object["kind"].as_str()?, object["apiVersion"].as_str()?);
        let resource = WANTED.iter().find(|wanted| wanted.kind == kind && wanted.api_version == api_version)?;
        // No rule reads more of a workload or a namespace.
        let is_own = KINDS.iter().any(|own| own.kind == kind);
        let json = if is_own { object.to_string() } else { format!(r#"{{"metadata":{}}}"#, object["metadata"]) };
        Some(Self { resource, name: name.clone(), json: json.as_bytes().into() })
    }

    /// As an SPD would name it.
    pub fn as_target(&self) -> Target {
        Target::new(&self.name.namespace, &self.resource.kind, &self.name.name)
    }
}

/// One that those rules run on.
pub struct Candidate {
    pub kind: &'static Kind,
    pub name: ObjectName,
    /// See [`referring_part`].
    pub json: Box<[u8]>,
    /// The stored version of the same.
    old: Option<Box<[u8]>>,
    pub target: Option<Target>,
    /// Whether no other object may have that target.
    claims_target: bool,
    /// A denied object is not stored, so it takes nothing from a later one.
    pub is_stored: bool,
    /// With `generateName`, objects of one name are still several.
    pub is_named: bool,
    /// Where it is in the input.
    pub file: Option<Arc<str>>,
}

impl Candidate {
    /// `None` unless the pipeline's `next` step is a cross-check, and the kind refers to anything.
    pub fn new(kind: &'static Kind, name: &ObjectName, write: &Write<'_>, next: Next, is_stored: bool) -> Option<Self> {
        let Next::CrossCheck { claim } = next else { return None };
        let (candidate, old) =
            (Self::stored(kind, name, write.object)?, write.old.map(|old| referring_part(kind, old)));
        Some(Self { old, claims_target: claim.is_some(), is_stored, ..candidate })
    }

    /// One that is there already, whatever else has its target.
    pub fn stored(kind: &'static Kind, name: &ObjectName, object: Json<'_>) -> Option<Self> {
        let target = (kind.target)(object, &name.namespace);
        if target.is_none() && (kind.refers_to)().is_empty() {
            return None;
        }
        let (name, json) = (name.clone(), referring_part(kind, object));
        let is_named = !object.at(&["metadata", "name"]).text().is_empty();
        Some(Self { kind, name, json, old: None, target, claims_target: false, is_stored: true, is_named, file: None })
    }

    pub fn written_in(self, file: Arc<str>) -> Self {
        Self { file: Some(file), ..self }
    }

    pub fn target_of(&self, kind: &Kind) -> Option<&Target> {
        self.target.as_ref().filter(|_| self.kind == kind)
    }

    /// The target that no other object may have.
    pub fn claim(&self) -> Option<&Target> {
        self.target.as_ref().filter(|_| self.claims_target)
    }

    pub fn evaluate(&self, stage: Stage<'_>, facts: &dyn Facts, config: &Config) -> Findings {
        let parse = |json: &[u8]| Document::parse(json).expect("it was written as JSON");
        let (object, old) = (parse(&self.json), self.old.as_deref().map(parse));
        let write = Write { object: object.root(), old: old.as_ref().map(Document::root), to_status: false };
        let overrides = &config.overrides_for(&self.name.namespace, object.root(), None);
        let context = Context { facts, overrides, ..Context::new(config, &self.name.namespace) };
        pipeline::evaluate(self.kind, stage, &write, &context).findings
    }
}

/// What the rules that span objects read of one, as compact JSON.
fn referring_part(kind: &Kind, object: Json<'_>) -> Box<[u8]> {
    const NAMES: Selection = Selection::Fields(&[("name", Selection::All), ("generateName", Selection::All)]);
    let mut json = Vec::with_capacity(1 << 10);
    json.extend_from_slice(br#"{"metadata":"#);
    NAMES.write(object.get("metadata"), &mut json);
    json.extend_from_slice(br#","spec":"#);
    kind.referring_spec.write(object.get("spec"), &mut json);
    json.push(b'}');
    json.as_slice().into()
}
