//! From bytes to a document.

use super::{Byte, Json, Nesting};

/// The parser stops at 255 levels, but a free-form field of a stored object may go on.
const KEPT_DEPTH: usize = 250;
/// The API server's own limit of 10,000 levels, and room for the envelope around an object.
const MAX_DEPTH: usize = 10_010;

#[derive(Debug, thiserror::Error)]
pub enum ParseError {
    #[error("not valid JSON at byte {0}")]
    Syntax(usize),
    #[error("nested deeper than the limit of 10,000 levels")]
    TooDeep,
}

/// Parsed JSON, held in one arena.
#[derive(Clone, Default)]
pub struct Document(sonic_rs::Value);

impl Document {
    /// Containers below 250 levels read as null, so that one such object cannot stall a whole list.
    pub fn parse(bytes: &[u8]) -> Result<Self, ParseError> {
        // The parser's own message quotes the input, which must stay out of logs.
        let parse =
            |bytes: &[u8]| sonic_rs::from_slice(bytes).map(Self).map_err(|error| ParseError::Syntax(error.offset()));
        parse(bytes).or_else(|_| parse(&clip_depth(bytes)?))
    }

    pub fn from_value(value: &serde_json::Value) -> Self {
        let mut text = Vec::with_capacity(4 << 10);
        sonic_rs::to_writer(&mut text, value).expect("writing to memory cannot fail");
        Self::parse(&text).expect("it was written as JSON")
    }

    pub fn root(&self) -> Json<'_> {
        Json::new(&self.0)
    }
}

fn clip_depth(bytes: &[u8]) -> Result<Vec<u8>, ParseError> {
    let (mut kept, mut nesting) = (Vec::with_capacity(bytes.len()), Nesting::default());
    for &byte in bytes {
        match nesting.feed(byte) {
            Byte::Opens(depth) if depth > MAX_DEPTH => return Err(ParseError::TooDeep),
            Byte::Closes(depth) if depth == KEPT_DEPTH + 1 => kept.extend_from_slice(b"null"),
            _ if nesting.depth() <= KEPT_DEPTH => kept.push(byte),
            _ => {}
        }
    }
    Ok(kept)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn nested(depth: usize) -> String {
        format!(r#"{{"deep":{}"]\"\\"{},"after":"[kept"}}"#, "[".repeat(depth), "]".repeat(depth))
    }

    #[test]
    fn fields_beside_a_very_deep_one_stay_readable() {
        let document = Document::parse(nested(5_000).as_bytes()).unwrap();
        assert_eq!(document.root().get("after").text(), "[kept");
    }

    #[test]
    fn nesting_past_the_api_servers_limit_is_refused() {
        assert!(matches!(Document::parse(nested(20_000).as_bytes()), Err(ParseError::TooDeep)));
    }
}
