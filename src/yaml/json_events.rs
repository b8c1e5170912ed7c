//! The places of the values in JSON that is known to be valid, which serde_json does not tell.

use std::ops::Range;

use super::event::{Event, Events, SyntaxError, Token};

pub struct JsonEvents<'a> {
    text: &'a str,
    rest: Range<usize>,
}

impl<'a> JsonEvents<'a> {
    pub fn new(text: &'a str, range: Range<usize>) -> Self {
        Self { text, rest: range }
    }
}

fn is_separator(character: char) -> bool {
    character.is_ascii_whitespace() || matches!(character, ',' | ':')
}

impl Events for JsonEvents<'_> {
    fn next(&mut self) -> Result<Event, SyntaxError> {
        let rest = self.text[self.rest.clone()].trim_start_matches(is_separator);
        let start = self.rest.end - rest.len();
        let (token, length) = match rest.bytes().next() {
            None => (Token::EndOfText, 0),
            Some(b'[') => (Token::ListStart, 1),
            Some(b'{') => (Token::MapStart, 1),
            Some(b']' | b'}') => (Token::End, 1),
            Some(b'"') => {
                let mut strings = serde_json::Deserializer::from_str(rest).into_iter::<String>();
                let Some(Ok(text)) = strings.next() else {
                    return Err(SyntaxError::new(start, "this string has half of a surrogate pair"));
                };
                (Token::Scalar { text, is_plain: false }, strings.byte_offset())
            }
            Some(_) => {
                let length = rest.find(|next| is_separator(next) || matches!(next, ']' | '}')).unwrap_or(rest.len());
                (Token::Scalar { text: rest[..length].into(), is_plain: true }, length)
            }
        };
        self.rest.start = start + length;
        Ok(Event { token, range: start..start + length, properties: None })
    }
}
