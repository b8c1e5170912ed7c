//! `check` and `mutate` on one batch: every object alone, in parallel, before `cross_check` takes them together.

use indicatif::ProgressBar;
use rayon::prelude::*;
use serde_json::Value;
use smallvec::SmallVec;

use super::admit::Admission;
use super::base::Stored;
use super::batch::{Batch, Member};
use super::candidate::{Candidate, Referent};
use super::input::Input;
use super::live::Live;
use super::manifest::{self, Identity};
use super::origin::{Document, Object, Origin};
use super::{Crds, Outcome, Subject, Validation};
use crate::config::Config;
use crate::findings::{Finding, Findings, Level, Text, general};
use crate::json::{Json, Path};
use crate::kinds::{self, Kind, ObjectName};
use crate::yaml::{self, Parsed};

/// Of a `List`, this many objects are parsed and then checked side by side.
const OBJECTS_AT_ONCE: usize = 64;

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

/// What is left of one input once each of its objects is checked alone.
pub(super) struct Checked<'b> {
    pub member: &'b Member,
    pub fingerprint: u64,
    pub documents: Vec<Items>,
}

/// Those of one document, in its order.
type Items = SmallVec<Item, 1>;

#[derive(Default)]
pub(super) struct Item {
    pub outcome: Outcome,
    is_object: bool,
    pub candidate: Option<Box<Candidate>>,
    pub referent: Option<Box<Referent>>,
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
    /// As `check` is with no flags.
    pub fn new(config: &'a Config, crds: &'a Crds, progress: &'a ProgressBar) -> Self {
        let validation = Validation::Strict;
        Self { config, crds, live: None, namespace: None, validation, prints_objects: false, progress }
    }

    pub(super) fn for_batch(&self, batch: &'a Batch) -> Self {
        Self { namespace: batch.namespace.as_deref().or(self.namespace), ..*self }
    }

    pub(super) fn admission(&self, kind: &'static Kind, name: &'a ObjectName, old: Option<Json<'a>>) -> Admission<'a> {
        let Self { crds, config, validation, prints_objects, .. } = *self;
        Admission { kind, name, old, crds, config, validation, is_printed: prints_objects }
    }

    /// Judges `batch` as an update of what is `stored`.
    pub fn run(&self, batch: &Batch, stored: &[&Stored]) -> Vec<Outcome> {
        let checker = self.for_batch(batch);
        let (mut inputs, unreadable) = batch.map_inputs(|member, input| checker.read_input(member, input, stored));
        checker.cross_check(batch, &mut inputs, stored);
        let items = inputs.into_iter().flat_map(|input| input.documents).flatten();
        unreadable.into_iter().map(Outcome::from).chain(items.map(|item| item.outcome)).collect()
    }

    /// For a run whose `outcomes` would otherwise look like success.
    pub fn nothing_to_check(&self, outcomes: &[Outcome]) -> Option<Outcome> {
        outcomes.iter().all(|outcome| outcome.subject.is_none() && !outcome.is_unreadable()).then(|| {
            let names: Vec<_> = kinds::custom(self.config).map(|kind| kind.kind).collect();
            let problem = format!("found no object of these kinds: {}", names.join(", "));
            Outcome::general(&general::NOTHING_TO_CHECK, self.config, None, problem)
        })
    }

    pub(super) fn read_input<'b>(&self, member: &'b Member, input: &Input, stored: &[&Stored]) -> Checked<'b> {
        let mut documents: Vec<_> = input.documents().map(|document| self.read_document(&document, stored)).collect();
        if matches!(input.origin, Origin::Pipe(_)) && documents.iter().flatten().all(|item| !item.is_object) {
            let words = Text::new("no object came in", "check the command that feeds standard input".to_owned());
            let outcome = Outcome::unreadable(Some(input.source.name.clone()), None, words);
            documents.push([Item { outcome, ..Item::default() }].into());
        }
        // A vector starts with room for four, and most files hold one.
        documents.shrink_to_fit();
        Checked { member, fingerprint: input.fingerprint(), documents }
    }

    fn read_document(&self, document: &Document<'_>, stored: &[&Stored]) -> Items {
        let (mut items, mut pending) = (Vec::new(), Vec::new());
        let mut examine_all = |pending: &mut Vec<Parsed>| {
            items.par_extend(pending.par_drain(..).map(|object| self.examine(object, document, stored)))
        };
        let read = manifest::each_object(document.text(), &document.section, |object| {
            pending.push(object);
            if pending.len() == OBJECTS_AT_ONCE {
                examine_all(&mut pending);
            }
        });
        examine_all(&mut pending);
        items.extend(read.err().map(|error| Item::unreadable(document, error.offset, error.message)));
        items.into_iter().collect()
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
}
