//! From byte offsets to lines and columns.

/// Both count from 1; columns count characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

pub struct Lines {
    starts: Vec<usize>,
    /// The last answer, so that many findings on one long line do not each count from its start.
    last: parking_lot::Mutex<(usize, Position)>,
}

impl Lines {
    pub fn new(text: &str) -> Self {
        let starts = [0].into_iter().chain(text.match_indices('\n').map(|(offset, _)| offset + 1)).collect();
        Self { starts, last: (0, Position { line: 1, column: 1 }).into() }
    }

    /// `text` is the one that these are the lines of.
    pub fn position(&self, text: &str, offset: usize) -> Position {
        let offset = text.floor_char_boundary(offset);
        let line = self.starts.partition_point(|start| *start <= offset);
        let mut last = self.last.lock();
        let column = match *last {
            (from, last) if last.line == line && from <= offset => last.column + text[from..offset].chars().count(),
            (from, last) if last.line == line => last.column - text[offset..from].chars().count(),
            _ => 1 + text[self.starts[line - 1]..offset].chars().count(),
        };
        *last = (offset, Position { line, column });
        Position { line, column }
    }
}
