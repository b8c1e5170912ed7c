//! `metav1.Time`: RFC 3339 as Go 1.18 reads it, written back in UTC to the second.

use std::fmt;

use time::{Date, Month, PrimitiveDateTime};

use super::split_digits;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Timestamp {
    utc: PrimitiveDateTime,
    has_nanoseconds: bool,
}

impl Timestamp {
    pub fn parse(text: &str) -> Option<Self> {
        let (head, rest) = text.split_at_checked(19)?;
        let [year, month, day, hour, minute, second] = numbers(head, "0000-00-00T00:00:00")?;
        let (fraction, zone) = match rest.strip_prefix(['.', ',']).map(split_digits) {
            Some(("", _)) => return None,
            Some(split) => split,
            None => ("", rest),
        };
        let offset_minutes = match zone.split_at_checked(1)? {
            ("Z", "") => 0,
            (sign @ ("+" | "-"), offset) => {
                let [hours, minutes] = numbers(offset, "00:00")?;
                i64::from(hours * 60 + minutes) * if sign == "-" { -1 } else { 1 }
            }
            _ => return None,
        };
        let date = Date::from_calendar_date(year.into(), Month::try_from(month as u8).ok()?, day as u8).ok()?;
        let local = date.with_hms(hour as u8, minute as u8, second as u8).ok()?;
        Some(Self {
            utc: local.checked_sub(time::Duration::minutes(offset_minutes))?,
            has_nanoseconds: fraction.bytes().take(9).any(|digit| digit != b'0'),
        })
    }

    /// Zero if `earlier` is not.
    pub fn since(self, earlier: Self) -> std::time::Duration {
        (self.utc - earlier.utc).try_into().unwrap_or_default()
    }

    /// Go's zero time, which is written as null.
    pub fn is_zero(self) -> bool {
        !self.has_nanoseconds && self.utc.to_ordinal_date() == (1, 1) && self.utc.as_hms() == (0, 0, 0)
    }
}

/// Reads the numbers of `text`, which has a digit wherever `layout` has a zero.
fn numbers<const N: usize>(text: &str, layout: &str) -> Option<[u16; N]> {
    let (mut numbers, mut position) = ([0; N], 0);
    for (byte, expected) in text.bytes().zip(layout.bytes()) {
        match expected {
            b'0' if byte.is_ascii_digit() => numbers[position] = numbers[position] * 10 + u16::from(byte - b'0'),
            _ if byte == expected => position += 1,
            _ => return None,
        }
    }
    (text.len() == layout.len()).then_some(numbers)
}

impl fmt::Display for Timestamp {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ((year, month, day), (hour, minute, second)) = (self.utc.to_calendar_date(), self.utc.as_hms());
        let sign = if year < 0 { "-" } else { "" };
        write!(out, "{sign}{:04}-{:02}-{day:02}T{hour:02}:{minute:02}:{second:02}Z", year.abs(), month as u8)
    }
}
