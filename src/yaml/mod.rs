//! YAML and JSON text as kubectl reads it, with the place of every field.

mod lines;
mod parse;
mod scalar;
mod spans;
mod split;
mod write;

pub use lines::{Lines, Position};
pub use parse::{Parsed, SyntaxError, parse};
pub use spans::Spans;
pub use split::{Section, split};
pub use write::write;
