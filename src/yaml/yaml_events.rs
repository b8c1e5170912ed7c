//! libyaml's events. kubectl's reader is a port of an older libyaml, and the few differences are made up for here.

use std::borrow::Cow;
use std::io::{BufReader, Cursor};
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use libyaml_safer::{Encoding, EventData, Mark, Parser, ScalarStyle};

use super::event::{Event, Events, Properties, SyntaxError, Token};
use super::split::{Section, Syntax};
use crate::text;

/// Noncharacters, which no text holds, stand in for what only kubectl takes: the backslash of the escape `\'`, and
/// a colon that ends a value within brackets.
const BACKSLASH_MASK: char = '\u{fdd0}';
const COLON_MASK: char = '\u{fdd1}';
/// The parser takes four times what it is handed at once.
const BUFFER_BYTES: usize = 8 << 10;

pub struct YamlEvents<'a> {
    text: &'a str,
    range: Range<usize>,
    parser: Parser<BufReader<Cursor<Cow<'a, [u8]>>>>,
    /// Where each mask stands in the parser's input.
    masks: Vec<usize>,
    /// How many `[` and `{` are open.
    flow_depth: usize,
    is_for_kubectl: bool,
    /// Where the last event ended.
    reached: usize,
    /// Tells a panic of the parser's from any other.
    is_in_parser: bool,
}

fn ends_value(text: &str, colon: usize) -> bool {
    text[colon + 1..].starts_with([',', ']', '}'])
        && text[..colon].ends_with(|last: char| last.is_alphanumeric() || !last.is_ascii())
}

/// The standard allows tabs in a line with no content, and after a list's dash. libyaml does not.
fn without_idle_tabs(line: &str) -> String {
    let content = line.trim_start_matches([' ', '\t', '-']);
    let margin = &line[..line.len() - content.len()];
    let is_empty = content.trim().is_empty() || content.starts_with('#');
    if is_empty || margin.trim_start_matches(' ').starts_with('-') {
        margin.replace('\t', " ") + content
    } else {
        line.into()
    }
}

/// The parser panics on some input that it should refuse. Those panics become syntax errors, and need no report.
fn silence_parser_panics() {
    static SILENCED: Once = Once::new();
    SILENCED.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !info.location().is_some_and(|place| place.file().contains("libyaml-safer")) {
                report(info);
            }
        }));
    });
}

impl<'a> YamlEvents<'a> {
    /// Lends the events to `build`. The parser's panics are caught here, since to do so for each event costs time.
    pub fn read<T>(
        text: &'a str,
        section: &Section,
        build: impl FnOnce(&mut Self) -> Result<T, SyntaxError>,
    ) -> Result<T, SyntaxError> {
        silence_parser_panics();
        let mut events = Self::new(text, section);
        panic::catch_unwind(AssertUnwindSafe(|| build(&mut events))).unwrap_or_else(|panic| {
            if !events.is_in_parser {
                panic::resume_unwind(panic);
            }
            Err(SyntaxError::new(events.reached, "what follows cannot be read; is there a comma right after a tag?"))
        })
    }

    fn new(text: &'a str, section: &Section) -> Self {
        let (range, is_for_kubectl) = (section.range.clone(), section.syntax == Syntax::Yaml);
        let source = text[range.clone()].trim_start_matches('\u{feff}');
        let mut input = Cow::from(source);
        if !is_for_kubectl && source.contains('\t') {
            input = String::from_iter(source.split_inclusive('\n').map(without_idle_tabs)).into();
        }
        if is_for_kubectl && source.contains('\\') && source.contains("\\'") {
            // In `\\'`, the backslashes belong together.
            let parts = source.split("\\\\").map(|part| part.replace("\\'", &format!("{BACKSLASH_MASK}'")));
            input = Vec::from_iter(parts).join("\\\\").into();
        }
        let has_brackets = memchr::memchr2(b'[', b'{', input.as_bytes()).is_some();
        if has_brackets && memchr::memchr_iter(b':', input.as_bytes()).any(|colon| ends_value(&input, colon)) {
            let mask =
                |(at, character)| if character == ':' && ends_value(&input, at) { COLON_MASK } else { character };
            input = String::from_iter(input.char_indices().map(mask)).into();
        }
        let masks = match &input {
            Cow::Borrowed(_) => Vec::new(),
            Cow::Owned(masked) => masked.match_indices([BACKSLASH_MASK, COLON_MASK]).map(|(at, _)| at).collect(),
        };
        // kubectl reads by lines, and ends each.
        if !input.ends_with('\n') {
            input.to_mut().push('\n');
        }
        let bytes = match input {
            Cow::Borrowed(input) => Cow::from(input.as_bytes()),
            Cow::Owned(input) => Cow::from(input.into_bytes()),
        };
        let mut parser = Parser::new();
        parser.set_encoding(Encoding::Utf8);
        parser.set_input(BufReader::with_capacity(bytes.len().min(BUFFER_BYTES), Cursor::new(bytes)));
        Self {
            text,
            range: range.end - source.len()..range.end,
            parser,
            masks,
            flow_depth: 0,
            is_for_kubectl,
            reached: range.start,
            is_in_parser: false,
        }
    }

    #[inline(always)]
    fn offset(&self, mark: Mark) -> usize {
        let index = mark.index as usize;
        let added = self.masks.partition_point(|mask| *mask < index) * (COLON_MASK.len_utf8() - 1);
        self.text.floor_char_boundary((self.range.start + index.saturating_sub(added)).min(self.range.end))
    }

    fn scalar(&self, value: String, style: ScalarStyle, range: Range<usize>) -> Result<String, SyntaxError> {
        let written = &self.text[range.clone()];
        if self.is_for_kubectl
            && style == ScalarStyle::DoubleQuoted
            && written.contains('/')
            && written.split("\\\\").any(|part| part.contains("\\/"))
        {
            return Err(SyntaxError::new(range.start, "kubectl does not know the escape \\/; write / alone"));
        }
        if self.is_for_kubectl && style == ScalarStyle::Plain && self.flow_depth > 0 && value.contains('?') {
            return Err(SyntaxError::new(range.start, "within [ ] or { }, a value with ? needs quotes"));
        }
        if self.masks.is_empty() {
            return Ok(value);
        }
        let backslash = if style == ScalarStyle::DoubleQuoted { "" } else { "\\" };
        Ok(value.replace(BACKSLASH_MASK, backslash).replace(COLON_MASK, ":"))
    }

    /// In the parser's words, unless the cause is a character that cannot be seen.
    #[cold]
    fn explain(&self, error: &libyaml_safer::Error) -> SyntaxError {
        let (start, source) = (self.range.start, &self.text[self.range.clone()]);
        let Some(offset) = error.problem_mark().map(|mark| self.offset(mark)) else {
            let forbidden = source.find(|character| text::is_disruptive(character) && !character.is_whitespace());
            return SyntaxError::new(start + forbidden.unwrap_or_default(), error.problem());
        };
        let line_before = source[..offset - start].rmatch_indices('\n').nth(1).map_or(start, |(at, _)| start + at);
        if let Some(space) = self.text[line_before..offset].find('\u{a0}') {
            return SyntaxError::new(line_before + space, "this is a no-break space (U+00A0); write an ordinary one");
        }
        if self.text[offset..].starts_with('\t') {
            return SyntaxError::new(offset, "a tab cannot stand here; write spaces");
        }
        let context = error.context().map_or_default(|context| format!(" {context}"));
        let hint = if source.contains("{{") { "; if this is a template, render it first" } else { "" };
        SyntaxError::new(offset, format!("{}{context}{hint}", error.problem()))
    }
}

impl Events for YamlEvents<'_> {
    #[inline(always)]
    fn next(&mut self) -> Result<Event, SyntaxError> {
        loop {
            self.is_in_parser = true;
            let parsed = self.parser.parse();
            self.is_in_parser = false;
            let event = match parsed {
                Ok(event) => event,
                Err(error) => return Err(self.explain(&error)),
            };
            let range = self.offset(event.start_mark)..self.offset(event.end_mark);
            self.reached = range.end;
            let (token, properties) = match event.data {
                EventData::StreamStart { .. } | EventData::DocumentStart { .. } | EventData::DocumentEnd { .. } => {
                    continue;
                }
                EventData::StreamEnd => (Token::EndOfText, None),
                EventData::Alias { anchor } => (Token::Alias(anchor), None),
                EventData::Scalar { anchor, tag, value, style, .. } => {
                    let is_plain = style == ScalarStyle::Plain;
                    let is_as_kubectl_reads = is_plain && self.flow_depth == 0 && self.masks.is_empty();
                    let text = if is_as_kubectl_reads { value } else { self.scalar(value, style, range.clone())? };
                    (Token::Scalar { text, is_plain }, properties(anchor, tag))
                }
                EventData::SequenceStart { anchor, style, .. } => {
                    self.flow_depth += usize::from(style == libyaml_safer::SequenceStyle::Flow);
                    (Token::ListStart, properties(anchor, None))
                }
                EventData::MappingStart { anchor, style, .. } => {
                    self.flow_depth += usize::from(style == libyaml_safer::MappingStyle::Flow);
                    (Token::MapStart, properties(anchor, None))
                }
                EventData::SequenceEnd | EventData::MappingEnd => {
                    self.flow_depth = self.flow_depth.saturating_sub(1);
                    (Token::End, None)
                }
            };
            return Ok(Event { token, range, properties });
        }
    }
}

#[inline(always)]
fn properties(anchor: Option<String>, tag: Option<String>) -> Option<Box<Properties>> {
    (anchor.is_some() || tag.is_some()).then(|| Box::new(Properties { anchor, tag }))
}
