//! `check` and `mutate` on one batch: every object alone, in parallel, and then the rules that span objects.

use std::collections::{BTreeMap, HashSet};

use indicatif::ProgressBar;
use rayon::prelude::*;
use serde_json::Value;

use super::admit::Admission;
use super::base::Stored;
use super::batch::{Batch, Input};
use super::candidate::{Candidate, Referent};
use super::inventory::{FindingsByPosition, Inventory};
use super::live::Live;
use super::manifest::{self, Identity};
use super::origin::{Document, Object, Origin};
use super::{Crds, Diagnostic, Outcome, Subject, Validation};
use crate::config::{Config, Resource};
use crate::findings::{Finding, Findings, Level, Text, general};
use crate::json::{Json, Path};
use crate::kinds::{self, Kind, ObjectName};
use crate::text;
use crate::yaml::{self, Parsed};

#[derive(Clone, Copy)]
pub struct Checker<'a> {
    pub config: &'a Config,
    pub crds: &'a Crds,
    /// Answers what the input does not.
    pub live: Option<&'a Live>,
    /// For objects that name none.
    pub namespace: Option<&'a str>,
    pub validation: Validation,
    pub prints_objects: bool,
    pub progress: &'a ProgressBar,
}

#[derive(Default)]
struct Item {
    outcome: Outcome,
    /// Which object of its document it is.
    ordinal: usize,
    is_object: bool,
    candidate: Option<Box<Candidate>>,
    referent: Option<Box<Referent>>,
}

impl Item {
    fn unreadable(document: &Document<'_>, offset: usize, problem: impl Into<Text>) -> Self {
        if matches!(document.input.origin, Origin::Bystander) {
            return Self::default();
        }
        let finding = Finding::new(&general::UNREADABLE, Level::Deny, Path::default(), problem);
        Self { outcome: Outcome::of(document.place_offset(finding, offset)), is_object: true, ..Self::default() }
    }
}

impl<'a> Checker<'a> {
    pub(super) fn for_batch(&self, batch: &'a Batch) -> Self {
        Self { namespace: batch.namespace.as_deref().or(self.namespace), ..*self }
    }

    pub(super) fn admission(&self, kind: &'static Kind, name: &'a ObjectName, old: Option<Json<'a>>) -> Admission<'a> {
        Admission { kind, name, old, crds: self.crds, config: self.config, validation: self.validation }
    }

    /// Judges `batch` as an update of what is `stored`.
    pub fn run(&self, batch: &Batch, stored: &[&Stored]) -> Vec<Outcome> {
        let (checker, documents) = (self.for_batch(batch), batch.documents());
        let mut items: Vec<_> = documents.par_iter().map(|document| checker.read(document, stored)).collect();

        let (mut spanning, mut positions) = (self.judge_together(batch, &mut items, stored), 0..);
        let later: Vec<BTreeMap<_, _>> = items
            .iter()
            .map(|items| {
                let candidates = items.iter().filter(|item| item.candidate.is_some());
                candidates
                    .zip(&mut positions)
                    .filter_map(|(item, position)| Some((item.ordinal, spanning.remove(&position)?)))
                    .collect()
            })
            .collect();
        (&mut items, &documents, later)
            .into_par_iter()
            .for_each(|(items, document, later)| checker.place_later(items, document, later));

        let has_object = |input: &Input| {
            let mut own = documents.iter().zip(&items).filter(|(document, _)| std::ptr::eq(document.input, input));
            own.any(|(_, items)| items.iter().any(|item| item.is_object))
        };
        let pipes = batch.inputs.iter().filter(|input| matches!(input.origin, Origin::Pipe(_)));
        let mut outcomes = Vec::from_iter(pipes.filter(|pipe| !has_object(pipe)).map(|pipe| {
            let words = Text::new("no object came in", "check the command that feeds standard input".to_owned());
            Outcome::unreadable(Some(pipe.source.name.clone()), None, words)
        }));
        outcomes.extend(items.into_iter().flatten().map(|item| item.outcome));
        outcomes
    }

    /// For a run whose `outcomes` would otherwise look like success.
    pub fn nothing_to_check(&self, outcomes: &[Outcome]) -> Option<Outcome> {
        outcomes.iter().all(|outcome| outcome.subject.is_none() && !outcome.is_unreadable()).then(|| {
            let names: Vec<_> = kinds::custom(self.config).map(|kind| kind.kind).collect();
            let problem = format!("found no object of these kinds: {}", names.join(", "));
            Outcome::general(&general::NOTHING_TO_CHECK, self.config, None, problem)
        })
    }

    fn read(&self, document: &Document<'_>, stored: &[&Stored]) -> Vec<Item> {
        let mut items = Vec::with_capacity(1);
        let read = manifest::each_object(document.text(), &document.section, |object| {
            items.push(Item { ordinal: items.len(), ..self.examine(object, document, stored) })
        });
        items.extend(read.err().map(|error| Item::unreadable(document, error.offset, error.message)));
        items
    }

    fn examine(&self, object: Parsed, document: &Document<'_>, stored: &[&Stored]) -> Item {
        let Parsed { mut value, spans, ignored } = object;
        let mut item = Item { is_object: true, ..Item::default() };
        let name = manifest::name_of(&value, self.namespace);
        let mut findings = Findings::default();
        match manifest::identify(&value, self.config, &self.crds.served) {
            Identity::NoObject => return Item::default(),
            Identity::Broken(problem) => {
                return Item::unreadable(document, spans.find(&Path::default()).head.start, problem);
            }
            Identity::NearMiss(finding) => findings.add(finding),
            // What kubectl drops after such an object may be one of admitd's.
            Identity::Other if !matches!(document.input.origin, Origin::Bystander) => {
                let (rule, rest) =
                    (&general::UNKNOWN_FIELD, ignored.into_iter().filter(|fault| fault.path.0.is_empty()));
                let level = self.config.level(rule).max(Level::Warn);
                rest.for_each(|fault| findings.add(Finding::new(rule, level, fault.path, fault.text)));
            }
            Identity::Other => {}
            Identity::Known(kind) => {
                self.progress.inc(1);
                let old = stored.iter().rev().find_map(|stored| stored.get(kind, &name));
                let old = old.as_ref().filter(|_| value["metadata"]["name"] == *name.name).map(|old| old.root());
                let candidate;
                (findings, candidate) = self.admission(kind, &name, old).run(&mut value, ignored);
                item.outcome.file = Some(document.file());
                item.candidate = candidate.map(|candidate| candidate.written_in(document.file()).into());
                item.outcome.subject = Some(Subject::new(kind.kind, &name));
                self.finish_for_print(kind, &mut value);
            }
        }
        item.outcome.build = document.build();
        item.referent = Referent::new(&value, &name).map(Box::new);
        item.outcome.yaml = self.prints_objects.then(|| yaml::write(&value));
        document.report(findings, &Object::new(&value, &name, &spans), &mut item.outcome);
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
    fn judge_together(&self, batch: &Batch, items: &mut [Vec<Item>], stored: &[&Stored]) -> FindingsByPosition {
        let referents = Vec::from_iter(items.iter_mut().flatten().filter_map(|item| Some(*item.referent.take()?)));
        let candidates = Vec::from_iter(items.iter().flatten().filter_map(|item| item.candidate.as_deref()));
        let renamed = self.renamed_targets(batch, &candidates, &referents);

        let mut inventory = Inventory::new(&self.crds.served, self.live);
        stored
            .iter()
            .flat_map(|stored| &stored.referents)
            .chain(&referents)
            .for_each(|referent| inventory.add(referent));
        let holders = Vec::from_iter(stored.iter().flat_map(|stored| &stored.holders));
        let mut all = inventory.judge(&holders, &candidates, self.config);
        renamed.into_iter().for_each(|(position, finding)| all.entry(position).or_default().add(finding));
        all
    }

    /// kustomize changes a workload's name, but not a reference to it in a kind that it does not know.
    /// Each finding comes with its candidate's position.
    fn renamed_targets(&self, batch: &Batch, candidates: &[&Candidate], built: &[Referent]) -> Vec<(usize, Finding)> {
        let Some(Input { origin: Origin::Kustomize(overlay), .. }) = batch.inputs.first() else { return Vec::new() };
        let (rule, built) = (&general::RENAMED_TARGET, HashSet::<_>::from_iter(built.iter().map(Referent::as_target)));
        let renamed = candidates.iter().enumerate().filter_map(|(position, candidate)| {
            let target = candidate.claim().filter(|target| Resource::apps(&target.kind).is_some())?;
            (!built.contains(target) && overlay.is_written(target)).then(|| {
                let (kind, name) = (&target.kind, text::quoted(&target.name));
                let problem = format!("kustomize has renamed or moved {kind} {name}, but not this reference");
                (
                    position,
                    Finding::new(rule, self.config.level(rule), Path::of(&["spec", "targetRef", "name"]), problem),
                )
            })
        });
        renamed.collect()
    }

    /// Spans take more memory than their text, so a document is read again for the few late findings.
    fn place_later(&self, items: &mut [Item], document: &Document<'_>, mut later: BTreeMap<usize, Findings>) {
        if !later.is_empty() {
            let mut items = items.iter_mut();
            let reread =
                manifest::each_object(document.text(), &document.section, |Parsed { value, spans, .. }| {
                    if let Some((findings, item)) =
                        items.next().and_then(|item| Some((later.remove(&item.ordinal)?, item)))
                    {
                        if findings.listed.iter().any(|finding| finding.rule.id == general::RENAMED_TARGET.id) {
                            // Advice on its name would lead to the workload's old one.
                            let is_about_name = |found: &Diagnostic| found.finding.rule.id == kinds::spd::NAME.rule.id;
                            item.outcome.diagnostics.retain(|found| !is_about_name(found));
                        }
                        let name = manifest::name_of(&value, self.namespace);
                        document.report(findings, &Object::new(&value, &name, &spans), &mut item.outcome);
                    }
                });
            // A syntax error was reported on the first reading.
            reread.ok();
        }
    }
}
