//! Follows the nesting of JSON text byte by byte, without parsing it.

#[derive(Default)]
pub struct Nesting {
    depth: usize,
    is_in_string: bool,
    is_escaped: bool,
}

#[derive(Clone, Copy)]
pub enum Byte {
    /// `[` or `{`, with the depth inside it.
    Opens(usize),
    /// `]` or `}`, with the depth inside it.
    Closes(usize),
    Other,
}

impl Nesting {
    pub fn depth(&self) -> usize {
        self.depth
    }

    #[inline]
    pub fn feed(&mut self, byte: u8) -> Byte {
        match byte {
            _ if self.is_escaped => self.is_escaped = false,
            b'"' => self.is_in_string = !self.is_in_string,
            _ if self.is_in_string => self.is_escaped = byte == b'\\',
            b'[' | b'{' => {
                self.depth += 1;
                return Byte::Opens(self.depth);
            }
            b']' | b'}' if self.depth > 0 => {
                self.depth -= 1;
                return Byte::Closes(self.depth + 1);
            }
            _ => {}
        }
        Byte::Other
    }
}
