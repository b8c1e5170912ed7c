//! Builds one document's value and spans from the YAML parser's events.

use std::borrow::Cow;
use std::collections::HashMap;

use granit_parser::{Event, Options, Parser, ScalarStyle, StrInput, Tag};
use serde_json::{Map, Value};

use super::{Section, Spans, scalar};
use crate::findings::Text;
use crate::json::{Path, Step};
use crate::schema::Fault;

const MAX_DEPTH: usize = 100;
/// What anchors and aliases may copy in one document, in bytes of memory.
const MAX_COPIED: usize = 64 << 20;
/// Roughly what a value and its span take.
const NODE_BYTES: usize = 128;

#[derive(Debug)]
pub struct SyntaxError {
    pub offset: usize,
    pub message: String,
}

#[derive(Default)]
pub struct Parsed<'a> {
    pub value: Value,
    pub spans: Spans<'a>,
    pub repeated_keys: Vec<Fault>,
}

#[derive(Clone, Default)]
struct Node<'a> {
    value: Value,
    spans: Spans<'a>,
    bytes: usize,
    height: usize,
}

struct Builder<'a, 'f> {
    on_item: Option<&'f mut dyn FnMut(Parsed<'a>)>,
    events: Parser<'a, StrInput<'a>>,
    base: usize,
    anchors: HashMap<usize, Node<'a>>,
    copied: usize,
    trail: Vec<Step<Cow<'a, str>>>,
    repeated_keys: Vec<Fault>,
}

type Located<'a> = (Event<'a>, std::ops::Range<usize>);

/// With `on_item`, the entries of a top-level `items` list are handed over one by one and not kept, so
/// that a `List` of a whole cluster takes the memory of one object.
pub fn parse<'a>(
    text: &'a str,
    section: &Section,
    on_item: Option<&mut dyn FnMut(Parsed<'a>)>,
) -> Result<Parsed<'a>, SyntaxError> {
    let source = &text[section.range.clone()];
    // JSON allows characters in strings that YAML forbids. Such a document keeps only its own place.
    if section.is_json
        && source.contains(|character| matches!(character, '\u{7f}'..='\u{9f}' | '\u{fffe}' | '\u{ffff}'))
    {
        let start = section.range.end - source.trim_start().len();
        let value = serde_json::from_str(source).map_err(|error| fail(start, error.to_string()))?;
        return Ok(Parsed { value, spans: Spans { range: start..start + 1, ..Spans::default() }, ..Parsed::default() });
    }
    let mut options = Options::default();
    options.emit_comments = false;
    if section.is_json {
        options.simple_key_max_lookahead = usize::MAX / 2;
    }
    let mut builder = Builder {
        on_item,
        events: Parser::new_from_str_with_options(source, options),
        base: section.range.start,
        anchors: HashMap::new(),
        copied: 0,
        trail: Vec::new(),
        repeated_keys: Vec::new(),
    };
    let mut root = Node::default();
    loop {
        match builder.next()? {
            (Event::StreamEnd { .. }, _) => break,
            (event, range) if event.is_node() && !root.value.is_null() => {
                return Err(fail(range.start, "a second document needs a line with --- before it"));
            }
            located if located.0.is_node() => root = builder.node(located)?,
            _ => {}
        }
    }
    Ok(Parsed { value: root.value, spans: root.spans, repeated_keys: builder.repeated_keys })
}

fn fail(offset: usize, message: impl Into<String>) -> SyntaxError {
    SyntaxError { offset, message: message.into() }
}

fn too_deep(offset: usize) -> SyntaxError {
    fail(offset, format!("nested deeper than the limit of {MAX_DEPTH} levels"))
}

impl<'a> Builder<'a, '_> {
    fn next(&mut self) -> Result<Located<'a>, SyntaxError> {
        match self.events.next_event() {
            Some(Ok((event, span))) => {
                let range = span.byte_range().unwrap_or_default();
                Ok((event, self.base + range.start..self.base + range.end))
            }
            Some(Err(error)) => {
                let offset = self.base + error.marker().byte_offset().unwrap_or_default();
                Err(match error.kind() {
                    granit_parser::ErrorKind::RecursionLimitExceeded => too_deep(offset),
                    _ => fail(offset, crate::text::plain(&error.info())),
                })
            }
            None => Err(fail(self.base, "the document ends too early")),
        }
    }

    fn node(&mut self, (event, range): Located<'a>) -> Result<Node<'a>, SyntaxError> {
        let start = range.start;
        let mut node = Node { spans: Spans { range, ..Spans::default() }, bytes: NODE_BYTES, ..Node::default() };
        let anchor = event.anchor_id();
        match event {
            _ if self.trail.len() > MAX_DEPTH => return Err(too_deep(start)),
            Event::Scalar { value, style, tag, .. } => {
                node.bytes += value.len();
                node.value = typed(&value, &style, tag.as_deref(), start)?.unwrap_or_else(|| value.into_owned().into());
            }
            Event::SequenceStart { .. } => self.sequence(&mut node)?,
            Event::MappingStart { .. } => self.mapping(&mut node)?,
            Event::Alias { anchor_id, .. } => {
                let anchored = self
                    .anchors
                    .get(&anchor_id)
                    .ok_or_else(|| fail(start, "this alias stands inside its own anchor"))?;
                if self.trail.len() + anchored.height > MAX_DEPTH {
                    return Err(too_deep(start));
                }
                self.charge(anchored.bytes, start)?;
                node = self.anchors[&anchor_id].clone();
            }
            _ => return Err(fail(start, "a value is expected here")),
        }
        if let Some(anchor) = anchor {
            self.charge(node.bytes, start)?;
            self.anchors.insert(anchor, node.clone());
        }
        Ok(node)
    }

    fn charge(&mut self, bytes: usize, offset: usize) -> Result<(), SyntaxError> {
        self.copied += bytes;
        match self.copied {
            ..=MAX_COPIED => Ok(()),
            _ => Err(fail(offset, format!("aliases expand past the limit of {} MiB", MAX_COPIED >> 20))),
        }
    }

    fn child(
        &mut self,
        parent: &mut Node<'a>,
        step: Step<Cow<'a, str>>,
        located: Located<'a>,
    ) -> Result<Node<'a>, SyntaxError> {
        self.trail.push(step);
        let child = self.node(located)?;
        self.trail.pop();
        parent.bytes += child.bytes;
        parent.height = parent.height.max(child.height + 1);
        Ok(child)
    }

    fn sequence(&mut self, node: &mut Node<'a>) -> Result<(), SyntaxError> {
        let mut items = Vec::new();
        loop {
            let located = self.next()?;
            if matches!(located.0, Event::SequenceEnd { .. }) {
                node.value = items.into();
                return Ok(());
            }
            let item = self.child(node, Step::Index(items.len()), located)?;
            match (&mut self.on_item, &self.trail[..]) {
                (Some(on_item), [Step::Key(key)]) if key == "items" => {
                    let mut repeated_keys = std::mem::take(&mut self.repeated_keys);
                    repeated_keys.iter_mut().for_each(|fault| drop(fault.path.0.drain(..fault.path.0.len().min(2))));
                    on_item(Parsed { value: item.value, spans: item.spans, repeated_keys });
                }
                _ => {
                    items.push(item.value);
                    node.spans.items.push(item.spans);
                }
            }
        }
    }

    fn mapping(&mut self, node: &mut Node<'a>) -> Result<(), SyntaxError> {
        let mut fields = Map::new();
        let mut merged_keys = std::collections::HashSet::new();
        loop {
            let (event, key_range) = self.next()?;
            let is_merge =
                matches!(&event, Event::Scalar { value, style: ScalarStyle::Plain { .. }, .. } if value == "<<");
            let key = match event {
                Event::MappingEnd { .. } => break,
                Event::Scalar { value, style, tag, anchor_id: 0, .. } => {
                    match typed(&value, &style, tag.as_deref(), key_range.start)? {
                        Some(other) => key_text(other, key_range.start)?,
                        None => value,
                    }
                }
                other => {
                    key_text(self.child(node, Step::Index(0), (other, key_range.clone()))?.value, key_range.start)?
                }
            };
            let located = self.next()?;
            let value_end = matches!(located.0, Event::Scalar { .. }).then_some(located.1.end);
            let mut field = self.child(node, Step::Key(key.clone()), located)?;
            node.bytes += key.len();
            if is_merge {
                // As in kubectl, a merge overrides the keys before it, and its first source wins.
                let sources = match field.value {
                    Value::Array(values) => values.into_iter().zip(field.spans.items).collect(),
                    value => vec![(value, field.spans)],
                };
                for (source, spans) in sources.into_iter().rev() {
                    let Value::Object(source) = source else {
                        return Err(fail(key_range.start, "<< takes a map or a list of maps"));
                    };
                    merged_keys.extend(source.keys().cloned());
                    fields.extend(source);
                    node.spans.fields.extend(spans.fields);
                }
                continue;
            }
            if fields.insert(key.to_string(), field.value).is_some() && !merged_keys.remove(key.as_ref()) {
                self.repeated(&key);
            }
            field.spans.range = key_range.start..value_end.unwrap_or_default().max(key_range.end);
            node.spans.fields.push((key, field.spans));
        }
        if let Some((_, first)) = node.spans.fields.first() {
            node.spans.range = first.range.clone();
        }
        // The last of two equal keys counts.
        node.spans.fields.reverse();
        node.spans.fields.sort_by(|a, b| a.0.cmp(&b.0));
        node.spans.fields.dedup_by(|a, b| a.0 == b.0);
        node.value = fields.into();
        Ok(())
    }

    fn repeated(&mut self, key: &str) {
        if self.repeated_keys.len() < 100 {
            let path: Path = self.trail.iter().cloned().chain([Step::Key(key.into())]).collect();
            let text = Text::new("is written twice, and only this value counts", "remove one of them".to_owned());
            self.repeated_keys.push(Fault { path, value: None, text });
        }
    }
}

/// A scalar's value, unless it is a string.
fn typed(text: &str, style: &ScalarStyle, tag: Option<&Tag>, offset: usize) -> Result<Option<Value>, SyntaxError> {
    let is_resolved = match tag {
        Some(tag) => matches!(tag.core_suffix(), Some("int" | "float" | "bool" | "null")),
        None => matches!(style, ScalarStyle::Plain { .. }),
    };
    if is_resolved { scalar::resolve(text).map_err(|message| fail(offset, message)) } else { Ok(None) }
}

fn key_text<'a>(key: Value, offset: usize) -> Result<Cow<'a, str>, SyntaxError> {
    match key {
        Value::String(text) => Ok(text.into()),
        Value::Bool(_) | Value::Number(_) => Ok(key.to_string().into()),
        _ => Err(fail(offset, "a key must be text; if this is a template, render it first")),
    }
}
