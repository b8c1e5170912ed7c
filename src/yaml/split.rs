//! Cuts a stream into documents before parsing, as kubectl does, so that each stands or falls alone.

use std::ops::Range;

use serde::de::IgnoredAny;

#[derive(Clone)]
pub struct Section {
    pub range: Range<usize>,
    /// Known to be valid JSON, in which YAML's rules for tabs, escapes and long keys do not hold.
    pub is_json: bool,
}

pub fn split(text: &str) -> Vec<Section> {
    let mut sections = Vec::new();
    let mut start = 0;
    if text.trim_start().starts_with('{') {
        let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
        while let Some(Ok(_)) = values.next() {
            sections.push(Section { range: start..values.byte_offset(), is_json: true });
            start = values.byte_offset();
        }
    }
    let mut yaml = |range| sections.push(Section { range, is_json: false });
    let rest = start;
    for (offset, _) in text[rest..].match_indices("\n---") {
        let marker = rest + offset + 1;
        let is_separator = text[marker + 3..].chars().next().is_none_or(char::is_whitespace);
        // Directives belong to the document after them.
        let holds_only_directives =
            || text[start..marker].lines().all(|line| line.trim().is_empty() || line.starts_with(['%', '#']));
        if is_separator && !holds_only_directives() {
            yaml(start..marker);
            start = marker;
        }
    }
    if !text[start..].trim().is_empty() {
        yaml(start..text.len());
    }
    sections
}
