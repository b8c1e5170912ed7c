//! Where a finding stands in a file, and how much of the file may be shown with it.

use std::ops::Range;

use super::source::Source;
use crate::findings::Finding;
use crate::text;
use crate::yaml::{FieldSpan, Position};

const MAX_EXCERPT_BYTES: usize = 120;

pub struct Location {
    pub start: Position,
    pub end_column: usize,
    pub excerpt: Option<Excerpt>,
}

/// The field at fault and nothing beside it, since the rest of its line may hold a secret.
pub struct Excerpt {
    /// Blanks in place of what precedes the field, or of the last of it in a long line.
    pub indentation: String,
    pub field: String,
}

impl Location {
    pub fn point(source: &Source, offset: usize) -> Self {
        let start = source.position(offset);
        Self { start, end_column: start.column + 1, excerpt: None }
    }

    /// Of a field's key, and of its value too if `finding` quotes that.
    pub fn of_field(source: &Source, span: &FieldSpan, finding: &Finding) -> Self {
        let value = span.scalar.as_ref().filter(|_| finding.value.is_some());
        let mut location =
            Self::of_range(source, span.head.start..span.head.end.max(value.map_or(0, |value| value.end)));
        location.excerpt.take_if(|_| finding.is_concealed);
        location
    }

    /// Of as much of `range` as lies in its first line.
    pub fn of_range(source: &Source, range: Range<usize>) -> Self {
        let text = &source.text;
        let end = text.floor_char_boundary(range.end.min(range.start + MAX_EXCERPT_BYTES));
        let Some(field) = text[range.start..end].lines().next() else { return Self::point(source, range.start) };
        let start = source.position(range.start);
        let before = text[..range.start].chars().rev().take(start.column - 1).take(MAX_EXCERPT_BYTES);
        let mut indentation = Vec::from_iter(before);
        if indentation.iter().any(|character| !" -".contains(*character)) {
            indentation.fill(' ');
        }
        let excerpt = Excerpt {
            indentation: indentation.into_iter().rev().collect(),
            // One character for one, so that columns stay right.
            field: field.replace(|character| character != '\t' && text::is_disruptive(character), "\u{fffd}"),
        };
        Self { start, end_column: start.column + field.chars().count(), excerpt: Some(excerpt) }
    }
}
