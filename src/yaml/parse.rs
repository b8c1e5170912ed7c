//! Builds one document's value and spans from a reader's events.

use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value};

use super::event::{Event, Events, SyntaxError, Token};
use super::json_events::JsonEvents;
use super::yaml_events::YamlEvents;
use super::{Section, Spans, Syntax, scalar, spans};
use crate::findings::Text;
use crate::json::{Path, Step};
use crate::schema::Fault;

const MAX_DEPTH: usize = 100;
/// What anchors and aliases may copy in one document, in bytes of memory.
const MAX_COPIED: usize = 64 << 20;
/// The same for each byte of the document, so that many small ones cost no more than a large one.
const MAX_COPIED_PER_BYTE: usize = 1_000;
/// Roughly what a value and its span take.
const NODE_BYTES: usize = 128;
const MAX_IGNORED: usize = 100;

#[derive(Default)]
pub struct Parsed {
    pub value: Value,
    pub spans: Spans,
    /// What kubectl drops in silence: the first of two equal keys, and all that follows the document.
    pub ignored: Vec<Fault>,
}

#[derive(Clone, Default)]
struct Node {
    value: Value,
    spans: Spans,
    bytes: usize,
    height: usize,
}

/// Takes an entry of a top-level `items` list.
type OnItem<'f> = &'f mut dyn FnMut(Parsed);

struct Builder<'f, E> {
    events: E,
    on_item: Option<OnItem<'f>>,
    anchors: HashMap<String, Node>,
    may_copy: usize,
    trail: Vec<Step>,
    ignored: Vec<Fault>,
}

/// With `on_item`, the objects in a top-level `items` list are handed over one by one and not kept, so
/// that a `List` of a whole cluster takes the memory of one object.
pub fn parse(text: &str, section: &Section, on_item: Option<OnItem<'_>>) -> Result<Parsed, SyntaxError> {
    let range = section.range.clone();
    match section.syntax {
        Syntax::Json => Builder::new(JsonEvents::new(text, range), section, on_item).document(),
        Syntax::Yaml | Syntax::StandardYaml => {
            Builder::new(YamlEvents::new(text, section), section, on_item).document()
        }
        Syntax::CrowdedSeparator => {
            Err(SyntaxError::new(range.start, "kubectl takes only a comment after ---; go on in the next line"))
        }
    }
}

fn too_deep(offset: usize) -> SyntaxError {
    SyntaxError::new(offset, format!("nested deeper than the limit of {MAX_DEPTH} levels"))
}

impl<'f, E: Events> Builder<'f, E> {
    fn new(events: E, section: &Section, on_item: Option<OnItem<'f>>) -> Self {
        let may_copy = MAX_COPIED.min(section.range.len() * MAX_COPIED_PER_BYTE);
        Self { events, on_item, anchors: HashMap::new(), may_copy, trail: Vec::new(), ignored: Vec::new() }
    }

    fn document(mut self) -> Result<Parsed, SyntaxError> {
        let mut root = Node::default();
        loop {
            match self.events.next() {
                Ok(Event { token: Token::EndOfText, .. }) => break,
                Ok(Event { token: Token::Scalar { .. }, range, .. }) if range.is_empty() => {}
                first if root.value.is_null() => root = self.node(first?)?,
                _ => {
                    let problem = "this document is followed by a second, which is ignored";
                    self.ignore(None, Text::new(problem, "mend its indentation, or put --- before it".to_owned()));
                    break;
                }
            }
        }
        Ok(Parsed { value: root.value, spans: root.spans, ignored: self.ignored })
    }

    fn node(&mut self, Event { token, range, anchor }: Event) -> Result<Node, SyntaxError> {
        let start = range.start;
        let spans = Spans { head: start..start, ..Spans::default() };
        let mut node = Node { spans, bytes: NODE_BYTES, ..Node::default() };
        match token {
            _ if self.trail.len() > MAX_DEPTH => return Err(too_deep(start)),
            Token::Scalar { text, is_plain, tag } => {
                node.bytes += text.len();
                node.spans.scalar = range;
                node.value = scalar::value(text, is_plain, tag.as_deref())
                    .map_err(|problem| SyntaxError::new(start, problem))?;
            }
            Token::ListStart => self.list(&mut node)?,
            Token::MapStart => self.map(&mut node)?,
            Token::Alias(name) => {
                let anchored = self.anchors.get(&name);
                let anchored = anchored.ok_or_else(|| SyntaxError::new(start, "no anchor ends before this alias"))?;
                if self.trail.len() + anchored.height > MAX_DEPTH {
                    return Err(too_deep(start));
                }
                self.charge(anchored.bytes, start)?;
                node = self.anchors[&name].clone();
            }
            Token::End | Token::EndOfText => return Err(SyntaxError::new(start, "a value is expected here")),
        }
        if let Some(anchor) = anchor {
            node.spans.is_shared = true;
            self.charge(node.bytes, start)?;
            self.anchors.insert(anchor, node.clone());
        }
        Ok(node)
    }

    fn charge(&mut self, bytes: usize, offset: usize) -> Result<(), SyntaxError> {
        self.may_copy = self.may_copy.checked_sub(bytes).ok_or_else(|| {
            let limit = format!("{} MiB, or {MAX_COPIED_PER_BYTE} times their document", MAX_COPIED >> 20);
            SyntaxError::new(offset, format!("aliases expand past the limit of {limit}"))
        })?;
        Ok(())
    }

    /// Also gives `step` back.
    fn child(&mut self, parent: &mut Node, step: Step, event: Event) -> Result<(Node, Option<Step>), SyntaxError> {
        self.trail.push(step);
        let child = self.node(event)?;
        parent.bytes += child.bytes;
        parent.height = parent.height.max(child.height + 1);
        Ok((child, self.trail.pop()))
    }

    fn key(&mut self, map: &mut Node, event: Event) -> Result<String, SyntaxError> {
        let start = event.range.start;
        let value = match event {
            // Half of all events, which need no node.
            Event { token: Token::Scalar { text, is_plain, tag }, anchor: None, .. } => {
                map.bytes += NODE_BYTES + text.len();
                scalar::value(text, is_plain, tag.as_deref()).map_err(|problem| SyntaxError::new(start, problem))?
            }
            other => self.child(map, Step::Index(0), other)?.0.value,
        };
        scalar::key(value).map_err(|problem| SyntaxError::new(start, problem))
    }

    fn list(&mut self, node: &mut Node) -> Result<(), SyntaxError> {
        let mut items = Vec::new();
        loop {
            let event = self.events.next()?;
            if matches!(event.token, Token::End) {
                node.value = items.into();
                return Ok(());
            }
            let (item, _) = self.child(node, Step::Index(items.len()), event)?;
            match (&mut self.on_item, &self.trail[..]) {
                // An item with no kind takes its list's, which may come later.
                (Some(on_item), [Step::Key(key)]) if key == "items" && item.value.get("kind").is_some() => {
                    let mut ignored = std::mem::take(&mut self.ignored);
                    ignored.iter_mut().for_each(|fault| drop(fault.path.0.drain(..fault.path.0.len().min(2))));
                    on_item(Parsed { value: item.value, spans: item.spans, ignored });
                }
                _ => {
                    node.spans.children.push((items.len() as u64, item.spans));
                    items.push(item.value);
                }
            }
        }
    }

    fn map(&mut self, node: &mut Node) -> Result<(), SyntaxError> {
        let (mut fields, mut merged_keys) = (Map::new(), HashSet::new());
        loop {
            let event = self.events.next()?;
            let head = event.range.clone();
            let is_merge = match &event.token {
                Token::End => break,
                Token::Scalar { text, is_plain, .. } => *is_plain && text == "<<",
                _ => false,
            };
            let is_key_shared = event.anchor.is_some() || matches!(event.token, Token::Alias(_));
            let key = self.key(node, event)?;
            let event = self.events.next()?;
            let (mut field, Some(Step::Key(key))) = self.child(node, Step::Key(key), event)? else {
                unreachable!("a step comes back as it went in")
            };
            if node.spans.head.is_empty() {
                node.spans.head = head.clone();
            }
            if is_merge {
                // As in kubectl, a merge overrides the keys before it, and its first source wins.
                let sources = match field.value {
                    Value::Array(values) => {
                        values.into_iter().zip(field.spans.children.into_iter().map(|(_, spans)| spans)).collect()
                    }
                    value => vec![(value, field.spans)],
                };
                for (source, spans) in sources.into_iter().rev() {
                    let Value::Object(source) = source else {
                        return Err(SyntaxError::new(head.start, "<< takes a map or a list of maps"));
                    };
                    merged_keys.extend(source.keys().cloned());
                    fields.extend(source);
                    let shared =
                        spans.children.into_iter().map(|(key, child)| (key, Spans { is_shared: true, ..child }));
                    node.spans.children.extend(shared);
                }
                continue;
            }
            field.spans.head = head;
            field.spans.is_shared |= is_key_shared;
            node.spans.children.push((spans::hash(&key), field.spans));
            match fields.entry(key) {
                serde_json::map::Entry::Vacant(free) => drop(free.insert(field.value)),
                serde_json::map::Entry::Occupied(mut earlier) => {
                    earlier.insert(field.value);
                    if !merged_keys.remove(earlier.key()) {
                        let problem = "is written twice, and only this value counts";
                        self.ignore(Some(earlier.key()), Text::new(problem, "remove one of them".to_owned()));
                    }
                }
            }
        }
        // The last of two equal keys counts.
        node.spans.children.reverse();
        node.spans.children.sort_by_key(|(key, _)| *key);
        node.spans.children.dedup_by(|(hidden, _), (key, kept)| {
            kept.hides_another |= hidden == key;
            hidden == key
        });
        node.value = fields.into();
        Ok(())
    }

    fn ignore(&mut self, key: Option<&str>, text: Text) {
        if self.ignored.len() < MAX_IGNORED {
            let path = Path(self.trail.iter().cloned().chain(key.map(|key| Step::Key(key.into()))).collect());
            self.ignored.push(Fault { path, value: None, text });
        }
    }
}
