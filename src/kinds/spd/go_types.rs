//! Decodes and writes single values as Go's `encoding/json` does.

use std::fmt::{Display, NumBuffer};
use std::io::Write;

use super::Generation;
use crate::go::{Duration, Quantity, Timestamp};
use crate::json::{Json, Number, Shape, is_verbatim, write_string};

/// Well short of the depth at which a document is clipped.
pub const MAX_RAW_DEPTH: usize = 200;

pub struct Encoder<'a, 'f> {
    /// Absent when only the faults are wanted.
    pub out: Option<Vec<u8>>,
    pub generation: Generation,
    pub plain_items: bool,
    pub on_fault: &'f mut dyn FnMut(Json<'a>, &dyn Display),
}

impl<'a> Encoder<'a, '_> {
    #[inline]
    pub fn put(&mut self, text: &str) {
        if let Some(out) = &mut self.out {
            out.extend_from_slice(text.as_bytes());
        }
    }

    fn put_quoted(&mut self, value: impl Display) {
        if let Some(out) = &mut self.out {
            write!(out, "\"{value}\"").expect("writing to memory cannot fail");
        }
    }

    fn separate(&mut self) {
        if let Some(out) = self.out.as_mut().filter(|out| !matches!(out.last(), Some(b'{' | b'['))) {
            out.push(b',');
        }
    }

    #[inline]
    pub fn key(&mut self, key: &str) -> &mut Self {
        self.separate();
        ["\"", key, "\":"].into_iter().for_each(|part| self.put(part));
        self
    }

    pub fn unless_absent(&mut self, key: &str, field: Json<'a>, write: impl FnOnce(&mut Self, Json<'a>)) {
        if !field.is_absent() {
            write(self.key(key), field);
        }
    }

    pub fn unless_empty(&mut self, key: &str, field: Json<'a>, write: impl FnOnce(&mut Self, Json<'a>)) {
        match field.shape() {
            Shape::Null | Shape::String("") => {}
            Shape::List if field.items().len() == 0 => {}
            Shape::Map if field.entries().next().is_none() => {}
            _ => write(self.key(key), field),
        }
    }

    pub fn fields<const N: usize>(
        &mut self,
        map: Json<'a>,
        keys: [&'a str; N],
        write: impl FnOnce(&mut Self, [Json<'a>; N]),
    ) {
        if !map.is_map() && !map.is_absent() {
            (self.on_fault)(map, &"is not a map");
        }
        self.put("{");
        write(self, map.pick(keys));
        self.put("}");
    }

    pub fn list(&mut self, list: Json<'a>, mut write: impl FnMut(&mut Self, Json<'a>)) {
        match list.shape() {
            Shape::Null => self.put("null"),
            Shape::List => {
                self.put("[");
                for item in list.items() {
                    self.separate();
                    write(self, item);
                }
                self.put("]");
            }
            _ => (self.on_fault)(list, &"is not a list"),
        }
    }

    pub fn map(&mut self, map: Json<'a>, write: impl FnMut(&mut Self, Json<'a>)) {
        match map.shape() {
            Shape::Null => self.put("null"),
            Shape::Map => self.entries(map, false, write),
            _ => (self.on_fault)(map, &"is not a map"),
        }
    }

    fn entries(&mut self, map: Json<'a>, is_raw: bool, mut write: impl FnMut(&mut Self, Json<'a>)) {
        self.put("{");
        map.sorted_entries(str::cmp, |key, value| {
            self.separate();
            self.quote(key, is_raw);
            self.put(":");
            write(self, value);
        });
        self.put("}");
    }

    pub fn string(&mut self, field: Json<'a>) {
        match field.shape() {
            Shape::Null | Shape::String(_) => self.quote(field.text(), false),
            _ => (self.on_fault)(field, &"is not a string"),
        }
    }

    /// Katalyst is built with Go 1.18, which has no `\b` or `\f`. Raw bytes are the API server's, which has.
    pub fn quote(&mut self, text: &str, is_raw: bool) {
        let Some(out) = &mut self.out else { return };
        if is_verbatim(text) {
            return write_string(text, out);
        }
        out.push(b'"');
        for character in text.chars() {
            match character {
                '"' | '\\' => out.extend([b'\\', character as u8]),
                '\n' => out.extend(br"\n"),
                '\r' => out.extend(br"\r"),
                '\t' => out.extend(br"\t"),
                '\u{8}' if is_raw => out.extend(br"\b"),
                '\u{c}' if is_raw => out.extend(br"\f"),
                ..' ' | '<' | '>' | '&' | '\u{2028}' | '\u{2029}' => {
                    out.extend(format!(r"\u{:04x}", u32::from(character)).bytes())
                }
                _ => out.extend(character.encode_utf8(&mut [0; 4]).bytes()),
            }
        }
        out.push(b'"');
    }

    pub fn float32(&mut self, field: Json<'a>) {
        match if field.is_absent() { Some(0.0) } else { float32(field) } {
            None => (self.on_fault)(field, &"does not fit a 32-bit float"),
            Some(_) if self.out.is_none() => {}
            Some(float) if float == 0.0 && float.is_sign_negative() => self.put("-0"),
            Some(float) => self.put(ryu_js::Buffer::new().format(float)),
        }
    }

    pub fn int32(&mut self, field: Json<'a>) {
        match field.as_number().and_then(|number| number.with_text(|text| text.parse::<i32>().ok())) {
            Some(integer) => self.put(integer.format_into(&mut NumBuffer::new())),
            None => (self.on_fault)(field, &"is not a 32-bit integer"),
        }
    }

    pub fn timestamp(&mut self, field: Json<'a>) {
        match Timestamp::parse(field.text()) {
            Some(time) if !time.is_zero() => self.put_quoted(time),
            None if !field.is_absent() => (self.on_fault)(field, &"is not a time such as 2024-03-01T12:00:00Z"),
            _ => self.put("null"),
        }
    }

    pub fn duration(&mut self, field: Json<'a>) {
        match Duration::parse(if field.is_absent() { "0" } else { field.text() }) {
            Some(duration) => self.put_quoted(duration),
            None => (self.on_fault)(field, &"is not a duration such as 90s or 24h"),
        }
    }

    pub fn quantity(&mut self, field: Json<'a>) {
        let mut write = |text: &str| match Quantity::parse(text) {
            Ok(quantity) => self.put_quoted(quantity),
            Err(error) => (self.on_fault)(field, &error),
        };
        match field.shape() {
            Shape::Number(number) => number.with_text(write),
            Shape::Null => write("0"),
            _ => write(field.text()),
        }
    }

    /// A free-form value, as the API server serves it. `None` if it is too deep.
    pub fn raw(&mut self, value: Json<'a>, depth: usize) -> Option<()> {
        let mut fits = depth <= MAX_RAW_DEPTH;
        let child = |this: &mut Self, child| fits = fits && this.raw(child, depth + 1).is_some();
        match value.shape() {
            Shape::Null => self.put("null"),
            Shape::Bool(flag) => self.put(if flag { "true" } else { "false" }),
            Shape::Number(number) => number.with_text(|text| self.put(text)),
            Shape::String(text) => self.quote(text, true),
            Shape::List => self.list(value, child),
            Shape::Map => self.entries(value, true, child),
        }
        fits.then_some(())
    }
}

/// Go parses the served text straight to 32 bits. A cast rounds a second time, which gives another
/// result only for a double that lies exactly between two 32-bit floats, or below their full precision.
pub fn float32(field: Json<'_>) -> Option<f32> {
    let float = match field.as_number()? {
        Number::Integer(integer) => integer as f32,
        Number::Float(double)
            if double.abs() >= f32::MIN_POSITIVE.into() && double.to_bits().trailing_zeros() != 28 =>
        {
            double as f32
        }
        number => number.with_text(|text| text.parse().ok())?,
    };
    float.is_finite().then_some(float)
}
