//! Leads from a field of the input back to the file that its author wrote it in.

mod overlay;
mod template;

use std::collections::BTreeSet;
use std::sync::Arc;

pub use overlay::Overlay;
use serde_json::Value;
pub use template::Templates;

use super::input::Input;
use super::location::Location;
use super::{Diagnostic, Outcome};
use crate::findings::{Finding, Findings, Fix};
use crate::json::Step;
use crate::kinds::ObjectName;
use crate::yaml::{Section, Spans};

pub enum Origin {
    File,
    /// A file that was not named and does not mention admitd's groups, so that its syntax is not admitd's business.
    Bystander,
    /// Standard input, which may be Helm's output.
    Pipe(Templates),
    Helm(Templates),
    Kustomize(Overlay),
}

/// One document of the input.
pub struct Document<'a> {
    pub input: &'a Input,
    pub section: Section,
}

/// One object in a document.
pub struct Object<'a> {
    kind: &'a str,
    name: &'a ObjectName,
    spans: &'a Spans,
}

impl<'a> Object<'a> {
    pub fn new(value: &'a Value, name: &'a ObjectName, spans: &'a Spans) -> Self {
        Self { kind: value["kind"].as_str().unwrap_or_default(), name, spans }
    }

    /// Drops each renaming that would give a map one key twice.
    fn drop_clashing_fixes(&self, findings: &mut Findings) {
        let mut renamed = BTreeSet::new();
        for Finding { path, fix, .. } in &mut findings.listed {
            fix.take_if(|fix| {
                let Fix::Key(key) = fix else { return false };
                let mut new = path.clone();
                new.0.last_mut().into_iter().for_each(|last| *last = Step::Key(key.clone()));
                self.spans.find(&new).depth == new.0.len() || !renamed.insert(new)
            });
        }
    }
}

impl Document<'_> {
    pub fn text(&self) -> &str {
        &self.input.source.text
    }

    fn template(&self) -> Option<Arc<template::Template>> {
        let (Origin::Pipe(templates) | Origin::Helm(templates)) = &self.input.origin else { return None };
        templates.of(&self.text()[self.section.range.clone()])
    }

    /// The file that its objects are listed under.
    pub fn file(&self) -> Arc<str> {
        self.template().map_or_else(|| self.input.source.name.clone(), |template| template.name.clone())
    }

    /// The chart or kustomization that it is the output of.
    pub fn build(&self) -> Option<Arc<str>> {
        matches!(self.input.origin, Origin::Helm(_) | Origin::Kustomize(_)).then(|| self.input.source.name.clone())
    }

    /// For a finding about no object. A place in a renderer's output would mean nothing to the reader.
    pub fn place_offset(&self, finding: Finding, offset: usize) -> Diagnostic {
        let is_own_text = self.build().is_none() && self.template().is_none();
        let location = is_own_text.then(|| Location::point(&self.input.source, offset));
        Diagnostic::new(finding, Some(self.file()), location)
    }

    /// Adds the findings about `object` to its outcome, each in its place.
    pub fn report(&self, mut findings: Findings, object: &Object<'_>, outcome: &mut Outcome) {
        object.drop_clashing_fixes(&mut findings);
        outcome.add(findings, |finding| self.place(finding, object));
    }

    fn place(&self, finding: Finding, object: &Object<'_>) -> Diagnostic {
        let (source, span) = (&self.input.source, object.spans.find(&finding.path));
        if let Origin::Kustomize(overlay) = &self.input.origin {
            return overlay.place(finding, object, source, &span);
        }
        match self.template() {
            Some(template) => template.place(finding, source, &span),
            None if self.build().is_some() => Diagnostic::new(finding, Some(self.file()), None),
            None => Diagnostic::at_field(finding, source, &span),
        }
    }
}
