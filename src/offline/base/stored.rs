//! What one cluster holds before the input is applied to it.

use foldhash::HashMap;
use rayon::prelude::*;

use crate::json::{Document, Json};
use crate::kinds::{Kind, ObjectName};
use crate::offline::batch::Batch;
use crate::offline::candidate::{Candidate, Referent};
use crate::offline::check::Checker;
use crate::offline::manifest::{self, Identity};
use crate::offline::{Outcome, origin};

#[derive(Default)]
pub struct Stored {
    /// As compact JSON, by kind and name.
    objects: HashMap<(&'static str, ObjectName), Vec<u8>>,
    /// Those that hold a target, or that the rules which span objects look at.
    pub(in crate::offline) holders: Vec<Candidate>,
    pub(in crate::offline) referents: Vec<Referent>,
}

impl Stored {
    /// What applying `batch` has left in a cluster, and the documents of it that cannot be parsed.
    pub fn after(batch: &Batch, checker: &Checker<'_>) -> (Self, Vec<Outcome>) {
        let checker = checker.for_batch(batch);
        let parts: Vec<_> = batch.documents().par_iter().map(|document| Self::read(document, &checker)).collect();
        let (mut all, mut unreadable) = (Self::default(), Vec::new());
        for (part, problem) in parts {
            all.objects.extend(part.objects);
            all.holders.extend(part.holders);
            all.referents.extend(part.referents);
            unreadable.extend(problem);
        }
        (all, unreadable)
    }

    fn read(document: &origin::Document<'_>, checker: &Checker<'_>) -> (Self, Option<Outcome>) {
        let mut stored = Self::default();
        let read = manifest::each_object(document.text(), &document.section, |parsed| {
            let (name, mut object) = (manifest::name_of(&parsed.value, checker.namespace), parsed.value);
            if let Identity::Known(kind) = manifest::identify(&object, checker.config, &checker.crds.served) {
                if object["metadata"]["uid"].is_string() {
                    // It was read from a cluster, and has been through admission.
                    checker.crds.of(kind, checker.config).schema.prune_and_default_object(&mut object);
                } else if !checker.admission(kind, &name, None).prepare(&mut object).violations.is_empty() {
                    // No API server has taken it.
                    return;
                }
                stored.add(kind, name.clone(), Document::from_value(&object).root());
            }
            stored.referents.extend(Referent::new(&object, &name));
        });
        (stored, read.err().map(|error| Outcome::unparsable(&document.input.source, error)))
    }

    pub fn add(&mut self, kind: &'static Kind, name: ObjectName, object: Json<'_>) {
        self.holders.extend(Candidate::stored(kind, &name, object));
        if !object.at(&["metadata", "name"]).text().is_empty() {
            let mut json = Vec::new();
            object.write(&mut json);
            self.objects.insert((kind.kind, name), json);
        }
    }

    pub fn get(&self, kind: &Kind, name: &ObjectName) -> Option<Document> {
        Document::parse(self.objects.get(&(kind.kind, name.clone()))?).ok()
    }
}
