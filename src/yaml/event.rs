//! What the readers of both syntaxes hand to the builder of a document.

use std::ops::Range;

#[derive(Debug)]
pub struct SyntaxError {
    pub offset: usize,
    /// Never quotes the text, which may hold secrets.
    pub message: String,
}

impl SyntaxError {
    pub fn new(offset: usize, message: impl Into<String>) -> Self {
        Self { offset, message: message.into() }
    }
}

pub enum Token {
    Scalar {
        text: String,
        is_plain: bool,
    },
    Alias(String),
    ListStart,
    MapStart,
    /// Of a list or map.
    End,
    EndOfText,
}

pub struct Event {
    pub token: Token,
    /// In bytes of the whole file.
    pub range: Range<usize>,
    /// Few have any, and every event is moved several times.
    pub properties: Option<Box<Properties>>,
}

pub struct Properties {
    pub anchor: Option<String>,
    /// Only of a scalar.
    pub tag: Option<String>,
}

pub trait Events {
    fn next(&mut self) -> Result<Event, SyntaxError>;
}
