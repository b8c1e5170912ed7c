//! The exact replacement that a finding may carry. There is none where the author could have meant two things, and
//! none for a name, since something elsewhere may refer to it.

use crate::text;

#[derive(Clone, Debug, PartialEq)]
pub enum Fix {
    /// Of the value as it is written, so that `1.10` keeps its zero.
    Quote,
    Unquote,
    /// A file mode that was written as if it were octal, and the number that was meant.
    Octal(i64),
    Integer(i64),
    Text(String),
    /// Renames the field.
    Key(String),
}

impl Fix {
    /// For a value that is a slip for just one of a closed list's `choices`.
    pub fn choice<'c>(typed: &str, choices: impl IntoIterator<Item = &'c str>) -> Option<Self> {
        text::only_slip_of(typed, choices).map(|meant| Self::Text(meant.into()))
    }
}
