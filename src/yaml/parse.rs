//! Builds one document's value and spans from a reader's events.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use serde_json::map::Entry;
use serde_json::{Map, Value};

use super::event::{Event, Events, Properties, SyntaxError, Token};
use super::json_events::JsonEvents;
use super::spans::Span;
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

pub struct Parsed {
    pub value: Value,
    pub spans: Spans,
    /// What kubectl drops in silence: the first of two equal keys, and all that follows the document.
    pub ignored: Vec<Fault>,
}

struct Anchored {
    value: Value,
    spans: Vec<Span>,
    bytes: usize,
    height: usize,
}

/// Takes an entry of a top-level `items` list.
type OnItem<'f> = &'f mut dyn FnMut(Parsed);

struct Builder<'e, 'f, E> {
    events: &'e mut E,
    on_item: Option<OnItem<'f>>,
    spans: Vec<Span>,
    anchors: HashMap<String, Anchored>,
    /// The memory of all values so far.
    bytes: usize,
    /// The greatest depth so far, since the innermost open anchor.
    deepest: usize,
    may_copy: usize,
    trail: Vec<Step>,
    ignored: Vec<Fault>,
}

/// With `on_item`, the objects in a top-level `items` list are handed over one by one and not kept, so
/// that a `List` of a whole cluster is never in memory as values.
pub fn parse(text: &str, section: &Section, on_item: Option<OnItem<'_>>) -> Result<Parsed, SyntaxError> {
    let range = section.range.clone();
    match section.syntax {
        Syntax::Json => Builder::new(&mut JsonEvents::new(text, range), section, on_item).document(),
        Syntax::Yaml | Syntax::StandardYaml => {
            YamlEvents::read(text, section, |events| Builder::new(events, section, on_item).document())
        }
        Syntax::CrowdedSeparator => {
            Err(SyntaxError::new(range.start, "kubectl takes only a comment after ---; go on in the next line"))
        }
    }
}

/// For YAML that is part of admitd itself.
pub fn parse_built_in(text: &str) -> Value {
    parse(text, &Section::whole(text), None).expect("admitd's own files are YAML").value
}

fn too_deep(offset: usize) -> SyntaxError {
    SyntaxError::new(offset, format!("nested deeper than the limit of {MAX_DEPTH} levels"))
}

impl<'e, 'f, E: Events> Builder<'e, 'f, E> {
    fn new(events: &'e mut E, section: &Section, on_item: Option<OnItem<'f>>) -> Self {
        let may_copy = MAX_COPIED.min(section.range.len() * MAX_COPIED_PER_BYTE);
        // Room for most manifests, at about a value in each line.
        let spans = Vec::with_capacity((section.range.len() / 16).min(512));
        Self {
            events,
            on_item,
            spans,
            anchors: HashMap::new(),
            bytes: 0,
            deepest: 0,
            may_copy,
            trail: Vec::new(),
            ignored: Vec::new(),
        }
    }

    fn document(mut self) -> Result<Parsed, SyntaxError> {
        let mut value = Value::Null;
        loop {
            match self.events.next() {
                Ok(Event { token: Token::EndOfText, .. }) => break,
                Ok(Event { token: Token::Scalar { .. }, range, .. }) if range.is_empty() => {}
                first if value.is_null() => {
                    self.spans.clear();
                    value = self.node(first?, 0)?;
                }
                _ => {
                    let problem = "this document is followed by a second, which is ignored";
                    self.ignore(None, Text::new(problem, "mend its indentation, or put --- before it".to_owned()));
                    break;
                }
            }
        }
        self.spans.extend(self.spans.is_empty().then(Span::default));
        Ok(Parsed { value, spans: self.spans.into(), ignored: self.ignored })
    }

    /// Returns the value that starts with the event, and appends its spans under `key`.
    #[inline(always)]
    fn node(&mut self, Event { token, range, properties }: Event, key: u64) -> Result<Value, SyntaxError> {
        match properties {
            None => self.value(token, range, None, key),
            Some(properties) => self.value_with(*properties, token, range, key),
        }
    }

    #[inline(always)]
    fn value(&mut self, token: Token, range: Range<usize>, tag: Option<&str>, key: u64) -> Result<Value, SyntaxError> {
        let start = range.start;
        let span = Span { key, head: start..start, ..Span::default() };
        self.bytes += NODE_BYTES;
        self.descend(0, start)?;
        match token {
            Token::Scalar { text, is_plain } => {
                self.bytes += text.len();
                self.spans.push(Span { scalar: range, ..span });
                scalar::value(text, is_plain, tag).map_err(|problem| SyntaxError::new(start, problem))
            }
            Token::ListStart => self.list(span).map(Value::Array),
            Token::MapStart => self.map(span).map(Value::Object),
            Token::Alias(name) => self.alias(&name, start, key),
            Token::End | Token::EndOfText => Err(SyntaxError::new(start, "a value is expected here")),
        }
    }

    #[cold]
    fn value_with(
        &mut self,
        Properties { anchor, tag }: Properties,
        token: Token,
        range: Range<usize>,
        key: u64,
    ) -> Result<Value, SyntaxError> {
        let (start, own) = (range.start, self.spans.len());
        let (bytes_before, deepest_before) = (self.bytes, std::mem::take(&mut self.deepest));
        let value = self.value(token, range, tag.as_deref(), key)?;
        if let Some(anchor) = anchor {
            let (bytes, height) = (self.bytes - bytes_before, self.deepest - self.trail.len());
            self.charge(bytes, start)?;
            self.spans[own].is_shared = true;
            self.anchors
                .insert(anchor, Anchored { value: value.clone(), spans: self.spans[own..].into(), bytes, height });
        }
        self.deepest = self.deepest.max(deepest_before);
        Ok(value)
    }

    #[cold]
    fn alias(&mut self, name: &str, offset: usize, key: u64) -> Result<Value, SyntaxError> {
        let &Anchored { bytes, height, .. } =
            self.anchors.get(name).ok_or_else(|| SyntaxError::new(offset, "no anchor ends before this alias"))?;
        self.descend(height, offset)?;
        self.charge(bytes, offset)?;
        self.bytes += bytes - NODE_BYTES;
        let (anchored, own) = (&self.anchors[name], self.spans.len());
        self.spans.extend_from_slice(&anchored.spans);
        self.spans[own].key = key;
        Ok(anchored.value.clone())
    }

    /// Notes that a value reaches this many levels below the present one.
    fn descend(&mut self, levels: usize, offset: usize) -> Result<(), SyntaxError> {
        self.deepest = self.deepest.max(self.trail.len() + levels);
        if self.deepest > MAX_DEPTH { Err(too_deep(offset)) } else { Ok(()) }
    }

    fn charge(&mut self, bytes: usize, offset: usize) -> Result<(), SyntaxError> {
        self.may_copy = self.may_copy.checked_sub(bytes).ok_or_else(|| {
            let limit = format!("{} MiB, or {MAX_COPIED_PER_BYTE} times their document", MAX_COPIED >> 20);
            SyntaxError::new(offset, format!("aliases expand past the limit of {limit}"))
        })?;
        Ok(())
    }

    #[inline(always)]
    fn key(&mut self, event: Event) -> Result<String, SyntaxError> {
        let start = event.range.start;
        let value = match event {
            Event { token: Token::Scalar { text, is_plain }, properties: None, .. }
                if !is_plain || scalar::is_surely_text(&text) =>
            {
                self.bytes += NODE_BYTES + text.len();
                return Ok(text);
            }
            other => self.key_value(other)?,
        };
        scalar::key(value).map_err(|problem| SyntaxError::new(start, problem))
    }

    /// May be of any type.
    fn key_value(&mut self, event: Event) -> Result<Value, SyntaxError> {
        let own = self.spans.len();
        self.trail.push(Step::Index(0));
        let value = self.node(event, 0);
        self.trail.pop();
        self.spans.truncate(own);
        value
    }

    fn list(&mut self, span: Span) -> Result<Vec<Value>, SyntaxError> {
        let (mut items, own) = (Vec::new(), self.spans.len());
        self.spans.push(span);
        loop {
            let event = self.events.next()?;
            if matches!(event.token, Token::End) {
                self.spans[own].descendants = self.spans.len() - own - 1;
                return Ok(items);
            }
            self.trail.push(Step::Index(items.len()));
            let item = self.spans.len();
            let value = self.node(event, items.len() as u64)?;
            self.trail.pop();
            match (&mut self.on_item, &self.trail[..]) {
                // An item with no kind takes its list's, which may come later.
                (Some(on_item), [Step::Key(key)]) if key == "items" && value.get("kind").is_some() => {
                    let mut ignored = std::mem::take(&mut self.ignored);
                    ignored.iter_mut().for_each(|fault| drop(fault.path.0.drain(..fault.path.0.len().min(2))));
                    on_item(Parsed { value, spans: self.spans.split_off(item).into(), ignored });
                }
                _ => items.push(value),
            }
        }
    }

    fn map(&mut self, span: Span) -> Result<Map<String, Value>, SyntaxError> {
        let (mut fields, mut merged_keys, own) = (Map::new(), BTreeSet::new(), self.spans.len());
        self.spans.push(span);
        loop {
            let event = self.events.next()?;
            let head = event.range.clone();
            let is_merge = match &event.token {
                Token::End => break,
                Token::Scalar { text, is_plain } => *is_plain && text == "<<",
                _ => false,
            };
            if self.spans[own].head.is_empty() {
                self.spans[own].head = head.clone();
            }
            let has_anchor = event.properties.as_ref().is_some_and(|properties| properties.anchor.is_some());
            let is_key_shared = has_anchor || matches!(event.token, Token::Alias(_));
            let key = self.key(event)?;
            let (field, hash) = (self.spans.len(), spans::hash(&key));
            self.trail.push(Step::Key(key));
            let event = self.events.next()?;
            let value = self.node(event, hash)?;
            self.spans[field].head = head;
            self.spans[field].is_shared |= is_key_shared;
            let Some(Step::Key(key)) = self.trail.pop() else { unreachable!("a step comes back as it went in") };
            if is_merge {
                let value_spans = self.spans.split_off(field);
                merged_keys.extend(self.merge(value, &value_spans, &mut fields)?);
                continue;
            }
            match fields.entry(key) {
                Entry::Vacant(free) => drop(free.insert(value)),
                Entry::Occupied(mut earlier) => {
                    earlier.insert(value);
                    if !merged_keys.remove(earlier.key()) {
                        let problem = "is written twice, and only this value counts";
                        self.ignore(Some(earlier.key()), Text::new(problem, "remove one of them".to_owned()));
                    }
                }
            }
        }
        self.spans[own].descendants = self.spans.len() - own - 1;
        Ok(fields)
    }

    /// Adds the fields of the maps in the `value` of a `<<`, and returns their keys. As in kubectl, a merge overrides
    /// the keys before it, and its first source wins.
    #[cold]
    fn merge(
        &mut self,
        value: Value,
        spans: &[Span],
        fields: &mut Map<String, Value>,
    ) -> Result<Vec<String>, SyntaxError> {
        let sources = match value {
            Value::Array(values) => values.into_iter().zip(spans::children(spans).map(|item| &spans[item])).collect(),
            value => vec![(value, spans)],
        };
        let mut keys = Vec::new();
        for (source, source_spans) in sources.into_iter().rev() {
            let Value::Object(source) = source else {
                return Err(SyntaxError::new(spans[0].head.start, "<< takes a map or a list of maps"));
            };
            keys.extend(source.keys().cloned());
            fields.extend(source);
            for field in spans::children(source_spans) {
                self.spans.push(Span { is_shared: true, ..source_spans[field.start].clone() });
                self.spans.extend_from_slice(&source_spans[field][1..]);
            }
        }
        Ok(keys)
    }

    fn ignore(&mut self, key: Option<&str>, text: Text) {
        if self.ignored.len() < MAX_IGNORED {
            let path = Path(self.trail.iter().cloned().chain(key.map(|key| Step::Key(key.into()))).collect());
            self.ignored.push(Fault { path, value: None, text });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_field_leads_to_the_text_of_the_value_that_counts() {
        let text = "
twice: first
a: &a {x: [a0, a1], w: aw}
b: &b {w: bw, z: bz}
merged: {z: hidden, <<: [*a, *b], x: [own]}
copy: *a
7: a key of another type
twice: last
";
        let spans = parse(text, &Section::whole(text), None).unwrap().spans;
        let find = |path: &str| {
            let steps = path.split('.').map(|step| step.parse().map_or(Step::Key(step), Step::Index));
            let span = spans.find(&steps.collect());
            (span.scalar.map_or("", |range| &text[range]), span.is_shared, span.hides_another)
        };
        assert_eq!(find("twice"), ("last", false, true));
        assert_eq!(find("copy.x.1"), ("a1", true, false));
        assert_eq!(find("merged.w"), ("aw", true, true));
        assert_eq!(find("merged.z"), ("bz", true, true));
        assert_eq!(find("merged.x.0"), ("own", false, false));
        assert_eq!(find("merged.x.1"), ("", false, true));
        assert_eq!(find("never"), ("", false, false));
    }

    #[test]
    fn an_alias_is_as_deep_as_its_anchor_alone() {
        let nested = |levels, inner: &str| format!("{}{inner}{}", "[".repeat(levels), "]".repeat(levels));
        let parses = |levels| {
            let text = format!("[{}, &a {}, {}]", nested(90, "0"), nested(40, "&b 0"), nested(levels, "*a"));
            parse(&text, &Section::whole(&text), None).is_ok()
        };
        assert_eq!([59, 60].map(parses), [true, false]);
    }
}
