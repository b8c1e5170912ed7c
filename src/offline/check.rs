//! `check` and `mutate`: every object alone, in parallel, and then the rules that span objects.

use std::collections::BTreeMap;
use std::ops::Range;

use rayon::prelude::*;
use serde_json::Value;

use super::admit::Creation;
use super::input::Source;
use super::inventory::{Candidate, Inventory, Kept};
use super::manifest::{self, Identity};
use super::{Crds, Diagnostic, Location, Outcome, Subject, Validation};
use crate::config::{Config, Resource};
use crate::findings::{Finding, Findings, Level, general};
use crate::json::Path;
use crate::kinds::{self, Fact, Kind, ObjectName, Question};
use crate::yaml::{self, Lines, Parsed, Section};

pub struct Checker<'a> {
    pub config: &'a Config,
    pub crds: &'a Crds,
    /// For objects that name none.
    pub namespace: Option<&'a str>,
    pub validation: Validation,
    pub prints_objects: bool,
}

/// One document of one file.
struct Place<'a> {
    source: &'a Source,
    text: &'a str,
    lines: &'a Lines<'a>,
    section: Section,
}

#[derive(Default)]
struct Item {
    outcome: Outcome,
    /// Which object of its document it is.
    ordinal: usize,
    candidate: Option<Box<Candidate>>,
    referent: Option<Box<(Resource, Kept)>>,
}

impl Place<'_> {
    fn locate(&self, span: Range<usize>) -> Option<Location> {
        Some(Location::new(self.text, self.lines, span))
    }

    fn unreadable(&self, span: Range<usize>, problem: &str) -> Outcome {
        Outcome::unreadable(Some(self.source.name.clone()), self.locate(span), problem)
    }
}

impl Checker<'_> {
    pub fn run(&self, sources: &[Source]) -> Vec<Outcome> {
        let unread = |source: &Source| {
            source
                .text
                .as_ref()
                .err()
                .map(|problem| Outcome::unreadable(Some(source.name.clone()), None, problem.as_str()))
        };
        let mut outcomes: Vec<_> = sources.iter().filter_map(unread).collect();
        let files: Vec<_> = sources
            .par_iter()
            .filter_map(|source| source.text.as_deref().ok().map(|text| (source, text, Lines::new(text))))
            .collect();
        let places: Vec<_> = files
            .par_iter()
            .flat_map_iter(|(source, text, lines)| {
                yaml::split(text).into_iter().map(move |section| Place { source, text, lines, section })
            })
            .collect();
        let referents: Vec<_> = kinds::custom(self.config).flat_map(|kind| (kind.refers_to)()).collect();
        let mut inventory = Inventory::default();
        inventory.learn(Question::ServedKinds, Fact::ServedKinds(self.crds.served.clone().into()));
        let mut items: Vec<_> = places.par_iter().map(|place| self.read(place, &referents, &inventory)).collect();

        let mut spanning = self.judge_together(&mut items, inventory).into_iter();
        let later: Vec<BTreeMap<_, _>> = items
            .iter()
            .map(|items| {
                let candidates = items.iter().filter(|item| item.candidate.is_some());
                candidates
                    .zip(&mut spanning)
                    .map(|(item, findings)| (item.ordinal, findings))
                    .filter(|(_, findings)| !findings.listed.is_empty())
                    .collect()
            })
            .collect();
        (&mut items, &places, later).into_par_iter().for_each(|(items, place, later)| place_later(items, place, later));

        outcomes.extend(items.into_iter().flatten().map(|item| item.outcome));
        if outcomes.iter().all(|outcome| outcome.subject.is_none() && !outcome.is_unreadable()) {
            let names: Vec<_> = kinds::custom(self.config).map(|kind| kind.kind).collect();
            let rule = &general::NOTHING_TO_CHECK;
            let finding = Finding::new(
                rule,
                self.config.level(rule),
                Path::default(),
                format!("found no object of these kinds: {}", names.join(", ")),
            );
            let diagnostics =
                Vec::from_iter((finding.level != Level::Off).then_some(Diagnostic { finding, location: None }));
            outcomes.push(Outcome { diagnostics, ..Outcome::default() });
        }
        outcomes
    }

    fn read(&self, place: &Place<'_>, referents: &[Resource], known: &Inventory) -> Vec<Item> {
        let mut items = Vec::with_capacity(1);
        let read = manifest::each_object(place.text, &place.section, |object| {
            items.push(Item { ordinal: items.len(), ..self.examine(object, place, referents, known) })
        });
        if let Err(error) = read {
            items.push(Item {
                outcome: place.unreadable(error.offset..error.offset + 1, &error.message),
                ..Item::default()
            });
        }
        items
    }

    fn examine(
        &self,
        Parsed { mut value, spans, repeated_keys }: Parsed<'_>,
        place: &Place<'_>,
        referents: &[Resource],
        known: &Inventory,
    ) -> Item {
        let mut item = Item {
            outcome: Outcome { file: Some(place.source.name.clone()), ..Outcome::default() },
            ..Item::default()
        };
        let field = |key: &str| value["metadata"][key].as_str().filter(|text| !text.is_empty());
        let namespace = field("namespace").or(self.namespace).unwrap_or("default");
        let name = ObjectName::new(namespace, field("name").or(field("generateName")).unwrap_or_default());
        let mut findings = Findings::default();
        match manifest::identify(&value, self.config) {
            Identity::NoObject => return item,
            Identity::Broken(problem) => {
                return Item { outcome: place.unreadable(spans.find(&Path::default()), problem), ..item };
            }
            Identity::NearMiss(finding) => findings.add(finding),
            Identity::Other => {}
            Identity::Known(kind) => {
                let creation = Creation {
                    kind,
                    name: &name,
                    facts: known,
                    crds: self.crds,
                    config: self.config,
                    validation: self.validation,
                };
                let candidate;
                (findings, candidate) = creation.run(&mut value, repeated_keys);
                item.candidate = candidate.map(Box::new);
                item.outcome.subject = Some(Subject::new(kind.kind, &name));
                self.finish_for_print(kind, &mut value);
            }
        }
        if let Some(resource) = referents
            .iter()
            .find(|resource| value["kind"] == resource.kind && value["apiVersion"] == resource.api_version)
        {
            item.referent = Some((resource.clone(), Kept { name, json: value.to_string().into_bytes().into() }).into());
        }
        item.outcome.yaml = self.prints_objects.then(|| yaml::write(&value));
        item.outcome.add(findings, |path| place.locate(spans.find(path)));
        item
    }

    fn finish_for_print(&self, kind: &Kind, object: &mut Value) {
        let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut).filter(|_| self.prints_objects)
        else {
            return;
        };
        if let Some(namespace) = self.namespace {
            metadata.entry("namespace").or_insert(namespace.into());
        }
        let doubtful_hash = kind.hash_annotation.filter(|_| !self.crds.of(kind, self.config).is_given);
        if let Some((annotations, key)) =
            metadata.get_mut("annotations").and_then(Value::as_object_mut).zip(doubtful_hash)
        {
            annotations.remove(key);
            if annotations.is_empty() {
                metadata.remove("annotations");
            }
        }
    }

    /// The findings of each candidate, in order.
    fn judge_together(&self, items: &mut [Vec<Item>], mut inventory: Inventory) -> Vec<Findings> {
        for (resource, kept) in items.iter_mut().flatten().filter_map(|item| Some(*item.referent.take()?)) {
            inventory.add_manifest(resource, kept);
        }
        let candidates: Vec<_> = items.iter().flatten().filter_map(|item| item.candidate.as_deref()).collect();
        inventory.judge(&candidates, self.config)
    }
}

/// Spans take more memory than their text, so a document is read again for the few late findings.
fn place_later(items: &mut [Item], place: &Place<'_>, mut later: BTreeMap<usize, Findings>) {
    if !later.is_empty() {
        let mut items = items.iter_mut();
        let reread = manifest::each_object(place.text, &place.section, |object| {
            if let Some((findings, item)) = items.next().and_then(|item| Some((later.remove(&item.ordinal)?, item))) {
                item.outcome.add(findings, |path| place.locate(object.spans.find(path)));
            }
        });
        // A syntax error was reported on the first reading.
        reread.ok();
    }
}
