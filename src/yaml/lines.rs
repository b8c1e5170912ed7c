//! From byte offsets to lines and columns.

use std::ops::Range;

/// Both count from 1; columns count characters.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

pub struct Lines<'a> {
    text: &'a str,
    starts: Vec<usize>,
    /// The last answer, so that many findings on one long line do not each count from its start.
    last: parking_lot::Mutex<(usize, Position)>,
}

impl<'a> Lines<'a> {
    pub fn new(text: &'a str) -> Self {
        let starts = [0].into_iter().chain(text.match_indices('\n').map(|(offset, _)| offset + 1)).collect();
        Self { text, starts, last: (0, Position { line: 1, column: 1 }).into() }
    }

    pub fn position(&self, offset: usize) -> Position {
        let offset = self.text.floor_char_boundary(offset);
        let line = self.starts.partition_point(|start| *start <= offset);
        let mut last = self.last.lock();
        let column = match *last {
            (from, last) if last.line == line && from <= offset => {
                last.column + self.text[from..offset].chars().count()
            }
            (from, last) if last.line == line => last.column - self.text[offset..from].chars().count(),
            _ => 1 + self.text[self.starts[line - 1]..offset].chars().count(),
        };
        *last = (offset, Position { line, column });
        Position { line, column }
    }

    /// The bytes of a line, without its ending.
    pub fn range(&self, line: usize) -> Range<usize> {
        let (start, end) = (self.starts[line - 1], self.starts.get(line).copied().unwrap_or(self.text.len()));
        start..start + self.text[start..end].trim_end_matches(['\r', '\n']).len()
    }
}
