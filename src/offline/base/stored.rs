//! What one cluster holds before the input is applied to it.

use foldhash::HashMap;
use rayon::prelude::*;

use crate::json::{Document, Json};
use crate::kinds::{Kind, ObjectName};
use crate::offline::batch::Batch;
use crate::offline::candidate::{Candidate, Referent};
use crate::offline::check::Checker;
use crate::offline::manifest::{self, Identity};
use crate::offline::source::Unreadable;
use crate::offline::{Outcome, origin};

#[derive(Default)]
pub struct Stored {
    /// As compact JSON, by kind and name.
    objects: HashMap<(&'static str, ObjectName), Box<[u8]>>,
    /// Those that hold a target, or that the rules which span objects look at.
    pub(in crate::offline) holders: Vec<Candidate>,
    pub(in crate::offline) referents: Vec<Referent>,
}

/// The parts of a base that hold nothing for want of being read or parsed.
pub struct Unread {
    pub files: Vec<Unreadable>,
    pub documents: Vec<Outcome>,
}

impl Stored {
    /// What applying `batch` has left in a cluster, or `None` if none of its files can hold an object.
    pub fn after(batch: &Batch, checker: &Checker<'_>) -> (Option<Self>, Unread) {
        let checker = checker.for_batch(batch);
        let (inputs, unreadable) = batch.map_inputs(|_, input| {
            input.documents().map(|document| Self::read(&document, &checker)).collect::<Vec<_>>()
        });
        let (is_empty, mut all, mut unparsed) = (inputs.is_empty(), Self::default(), Vec::new());
        for (part, problem) in inputs.into_iter().flatten() {
            all.objects.extend(part.objects);
            all.holders.extend(part.holders);
            all.referents.extend(part.referents);
            unparsed.extend(problem.map(|problem| *problem));
        }
        ((!is_empty).then_some(all), Unread { files: unreadable, documents: unparsed })
    }

    fn read(document: &origin::Document<'_>, checker: &Checker<'_>) -> (Self, Option<Box<Outcome>>) {
        let mut stored = Self::default();
        let read = manifest::each_object(document.text(), &document.section, |parsed| {
            let (name, mut object) = (manifest::name_of(&parsed.value, checker.namespace), parsed.value);
            if let Identity::Known(kind) = manifest::identify(&object, checker.config, &checker.crds.served) {
                let document = if object["metadata"]["uid"].is_string() {
                    // It was read from a cluster, and has been through admission.
                    checker.crds.of(kind, checker.config).schema.prune_and_default_object(&mut object);
                    Document::from_value(&object)
                } else {
                    let prepared = checker.admission(kind, &name, None).prepare(&mut object);
                    if !prepared.violations.is_empty() {
                        // No API server has taken it.
                        return;
                    }
                    prepared.document
                };
                stored.add(kind, name.clone(), document.root());
            }
            stored.referents.extend(Referent::new(&object, &name));
        });
        (stored, read.err().map(|error| Outcome::unparsable(&document.input.source, error).into()))
    }

    pub fn add(&mut self, kind: &'static Kind, name: ObjectName, object: Json<'_>) {
        self.holders.extend(Candidate::stored(kind, &name, object));
        if !object.at(&["metadata", "name"]).text().is_empty() {
            let mut json = Vec::with_capacity(1 << 10);
            object.write(&mut json);
            self.objects.insert((kind.kind, name), json.as_slice().into());
        }
    }

    pub fn get(&self, kind: &Kind, name: &ObjectName) -> Option<Document> {
        Document::parse(self.objects.get(&(kind.kind, name.clone()))?).ok()
    }
}
