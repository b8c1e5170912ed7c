//! YAML and JSON text as kubectl reads it, with the place of every field.

mod event;
mod json_events;
mod lines;
mod parse;
mod scalar;
mod spans;
mod split;
mod write;
mod yaml_events;

pub use event::SyntaxError;
pub use lines::{Lines, Position};
pub use parse::{Parsed, parse, parse_built_in};
pub use spans::{FieldSpan, Spans};
pub use split::{Section, Syntax, split};
pub use write::write;
