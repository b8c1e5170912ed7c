//! Copies chosen members out of JSON text. Skipping a value takes a quarter of the time that parsing it does.

use sonic_rs::parser::Parser;
use sonic_rs::reader::{Read, Reader};

/// Each method answers `None` where the text has another form than it expects.
pub struct Excerpt<'t> {
    text: &'t [u8],
    parser: Parser<Read<'t>>,
    kept: Vec<u8>,
    is_complete: bool,
}

impl<'t> Excerpt<'t> {
    fn new(text: &'t [u8], capacity: usize) -> Self {
        Self { text, parser: Parser::new(Read::from(text)), kept: Vec::with_capacity(capacity), is_complete: false }
    }

    /// Of the map that `text` holds. `visit` gets each key, and must take its value with one of the methods below.
    pub fn of(text: &'t [u8], visit: impl FnMut(&mut Self, &'t [u8]) -> Option<()>) -> Option<Vec<u8>> {
        let mut excerpt = Self::new(text, text.len().min(16 << 10));
        let has_ended = excerpt.members(visit).is_some() && excerpt.parser.skip_space().is_none();
        (has_ended || excerpt.is_complete).then_some(excerpt.kept)
    }

    /// Visits the members of the map that `text` starts with, as far as they go, and keeps nothing.
    pub fn peek(text: &'t [u8], visit: impl FnMut(&mut Self, &'t [u8]) -> Option<()>) {
        Self::new(text, 64).members(visit);
    }

    /// How much of the text has been read.
    pub fn offset(&self) -> usize {
        self.parser.offset()
    }

    /// Puts null in the place of the member's value, keeps all that follows unread, and so ends the visit.
    pub fn blank_and_keep_rest(&mut self, key: &[u8]) -> Option<()> {
        self.skip()?;
        self.write_key(key);
        self.kept.extend_from_slice(b"null");
        self.finish()
    }

    /// The same, with the member's own value.
    pub fn keep_with_rest(&mut self, key: &[u8]) -> Option<()> {
        self.write_key(key);
        self.finish()
    }

    fn finish(&mut self) -> Option<()> {
        self.kept.extend_from_slice(&self.text[self.parser.offset()..]);
        self.is_complete = true;
        None
    }

    /// Keeps the member, with what `visit` keeps of the map that is its value.
    pub fn enter(&mut self, key: &[u8], visit: impl FnMut(&mut Self, &'t [u8]) -> Option<()>) -> Option<()> {
        self.write_key(key);
        self.members(visit)
    }

    /// Keeps the member whole, and returns the text of its value.
    pub fn keep(&mut self, key: &[u8]) -> Option<&'t [u8]> {
        let value = self.skip()?;
        self.write_key(key);
        self.kept.extend_from_slice(value);
        Some(value)
    }

    /// Checks no more than where the value ends.
    pub fn skip(&mut self) -> Option<&'t [u8]> {
        self.parser.skip_one(false).ok().map(|(value, _)| value)
    }

    /// The same, but many times quicker where the value is the map `likely`.
    pub fn skip_likely(&mut self, likely: &'t [u8]) -> Option<&'t [u8]> {
        if likely.starts_with(b"{") && self.text[self.parser.offset()..].starts_with(likely) {
            self.parser.read.eat(likely.len());
            return Some(likely);
        }
        self.skip()
    }

    fn members(&mut self, mut visit: impl FnMut(&mut Self, &'t [u8]) -> Option<()>) -> Option<()> {
        self.expect(b'{')?;
        self.kept.push(b'{');
        loop {
            let key = self.skip()?.strip_circumfix(b"\"", b"\"")?;
            self.expect(b':')?;
            visit(self, key)?;
            match self.parser.skip_space()? {
                b',' => {}
                b'}' => break,
                _ => return None,
            }
        }
        self.kept.push(b'}');
        Some(())
    }

    fn expect(&mut self, byte: u8) -> Option<()> {
        (self.parser.skip_space()? == byte).then_some(())
    }

    fn write_key(&mut self, key: &[u8]) {
        self.kept.extend((self.kept.last() != Some(&b'{')).then_some(b','));
        [b"\"", key, b"\":"].iter().for_each(|part| self.kept.extend_from_slice(part));
    }
}
