//! From kustomize's output back to the resource or patch that a field came from.

use std::collections::HashMap;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use compact_str::CompactString;
use serde_json::Value;

use super::Object;
use crate::findings::Finding;
use crate::kinds::Target;
use crate::names;
use crate::offline::location::Location;
use crate::offline::source::Source;
use crate::offline::{Diagnostic, manifest};
use crate::yaml::{self, FieldSpan, Section, Spans, Syntax};

/// The files that one kustomization is built from. They are read only once a finding needs them.
pub struct Overlay {
    /// The outermost first, since those have the last word.
    paths: Vec<PathBuf>,
    contents: OnceLock<Contents>,
}

#[derive(Default)]
struct Contents {
    /// Resources and merge patches, by kind and then by name.
    objects: HashMap<String, HashMap<String, Vec<Written>>>,
    /// Kustomizations and JSON patches.
    instructions: Vec<Arc<Source>>,
}

struct Written {
    source: Arc<Source>,
    namespace: CompactString,
    spans: Spans,
}

impl Overlay {
    pub fn new(paths: Vec<PathBuf>) -> Self {
        Self { paths, contents: OnceLock::new() }
    }

    fn contents(&self) -> &Contents {
        self.contents.get_or_init(|| {
            let mut contents = Contents::default();
            self.paths.iter().filter_map(|path| Source::read(path).ok()).for_each(|source| contents.add(source.into()));
            contents
        })
    }

    /// Whether the files hold `target` under that name.
    pub fn is_written(&self, target: &Target) -> bool {
        self.contents().objects.get(&*target.kind).is_some_and(|names| names.contains_key(&*target.name))
    }

    pub fn place(&self, finding: Finding, object: &Object<'_>, rendered: &Source, span: &FieldSpan) -> Diagnostic {
        let contents = self.contents();
        let value = span.scalar.clone().and_then(|range| scalar_at(rendered, range));
        let candidates = contents.versions_of(object).iter().rev().map(|written| {
            let span = written.spans.find(&finding.path);
            let has_value =
                value.is_some() && span.scalar.clone().and_then(|at| scalar_at(&written.source, at)) == value;
            (has_value, written, span)
        });
        let closest = candidates.max_by_key(|(has_value, written, span)| {
            (*has_value, written.namespace == object.name.namespace, span.depth)
        });
        if let Some((true, written, span)) = &closest {
            return Diagnostic::at_field(finding, &written.source, span);
        }
        if let Some((source, offset)) = value.and_then(|value| contents.instruction_with(&value)) {
            return Diagnostic::new(finding, Some(source.name.clone()), Some(Location::point(source, offset)));
        }
        match closest {
            Some((_, written, span)) => {
                Diagnostic::at_field(finding, &written.source, &FieldSpan { scalar: None, ..span })
            }
            None => Diagnostic::new(finding, Some(rendered.name.clone()), None),
        }
    }
}

fn scalar_at(source: &Source, range: Range<usize>) -> Option<Value> {
    Some(yaml::parse(&source.text, &Section { range, syntax: Syntax::Yaml }, None).ok()?.value)
}

impl Contents {
    fn add(&mut self, source: Arc<Source>) {
        let mut has_instructions = false;
        // kustomize has read these, so a fault of syntax is in a file that is only data to it.
        manifest::each_object_of_file(&source.text, |object| {
            let name = manifest::name_of(&object.value, Some(""));
            match object.value["kind"].as_str() {
                None | Some("Kustomization" | "Component") => has_instructions = true,
                Some(kind) => {
                    let versions = self.objects.entry(kind.into()).or_default().entry(name.name.into()).or_default();
                    versions.push(Written { source: source.clone(), namespace: name.namespace, spans: object.spans });
                }
            }
        })
        .ok();
        self.instructions.extend(has_instructions.then_some(source));
    }

    /// Those whose name is the longest part of the object's, which may have gained a prefix and a suffix.
    fn versions_of(&self, object: &Object<'_>) -> &[Written] {
        let name = &object.name.name;
        let length = name.len().min(names::MAX_NAME_BYTES);
        let mut parts = (1..=length).rev().flat_map(|size| (0..=length - size).map(move |start| start..start + size));
        let by_name = self.objects.get(object.kind);
        by_name.and_then(|by_name| parts.find_map(|part| by_name.get(name.get(part)?))).map_or(&[], Vec::as_slice)
    }

    /// The first line of a patch that ends in `value`.
    fn instruction_with(&self, value: &Value) -> Option<(&Source, usize)> {
        let wanted = value.as_str().map_or_else(|| value.to_string(), String::from);
        self.instructions.iter().filter(|_| !wanted.is_empty()).find_map(|source| {
            let mut places = source.text.match_indices(&wanted).map(|(start, _)| start);
            let start = places.find(|start| {
                let (before, after) = (&source.text[..*start], &source.text[start + wanted.len()..]);
                before.trim_end_matches(['"', '\'', ' ']).ends_with(':')
                    && after.chars().next().is_none_or(|next| next.is_whitespace() || "\"',}".contains(next))
            })?;
            Some((&**source, start))
        })
    }
}
