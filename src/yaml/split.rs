//! Cuts a stream into documents before parsing, as kubectl does, so that each stands or falls alone.

use std::ops::Range;

use serde::de::IgnoredAny;

#[derive(Clone, Copy, PartialEq)]
pub enum Syntax {
    /// As kubectl reads it.
    Yaml,
    /// In a file that kubectl never reads, and where what only kubectl refuses is no fault.
    StandardYaml,
    /// Known to be valid JSON, in which YAML's rules for tabs, escapes and long keys do not hold.
    Json,
    /// A line that starts with `---` and goes on, which kubectl refuses.
    CrowdedSeparator,
}

#[derive(Clone)]
pub struct Section {
    pub range: Range<usize>,
    pub syntax: Syntax,
}

impl Section {
    /// For a file of one document, which kubectl never reads.
    pub fn whole(text: &str) -> Self {
        let is_json = serde_json::from_str::<IgnoredAny>(text).is_ok();
        Self { range: 0..text.len(), syntax: if is_json { Syntax::Json } else { Syntax::StandardYaml } }
    }
}

pub fn split(text: &str) -> Vec<Section> {
    let mut sections = Vec::new();
    let mut start = 0;
    if text.trim_start().starts_with('{') {
        let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
        while let Some(Ok(_)) = values.next() {
            sections.push(Section { range: start..values.byte_offset(), syntax: Syntax::Json });
            start = values.byte_offset();
        }
    }
    let mut push = |range: Range<usize>, syntax| {
        if !text[range.clone()].trim_matches([' ', '\r', '\n']).is_empty() {
            sections.push(Section { range, syntax });
        }
    };
    let first = text[start..].starts_with("---").then_some(start);
    let rest = start;
    let later = memchr::memmem::find_iter(&text.as_bytes()[rest..], "\n---").map(|offset| rest + offset + 1);
    for marker in first.into_iter().chain(later) {
        let line = text[marker..].split_inclusive('\n').next().unwrap_or_default();
        push(start..marker, Syntax::Yaml);
        start = marker + line.len();
        if line[3..].trim_start().starts_with(|next| next != '#') {
            push(marker..start, Syntax::CrowdedSeparator);
        }
    }
    if start != rest || rest == 0 || !text[rest..].trim().is_empty() {
        push(start..text.len(), Syntax::Yaml);
    }
    sections
}
