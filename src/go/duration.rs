//! Go's `time.Duration`.

use std::fmt;

use super::{split_decimal, split_sign};

const LIMIT: u64 = 1 << 63;
const SECOND: u64 = 1_000_000_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Duration {
    pub nanoseconds: i64,
}

impl Duration {
    /// For settings, where a negative one has no meaning.
    pub fn parse_unsigned(text: &str) -> Option<std::time::Duration> {
        Self::parse(text)?.nanoseconds.try_into().ok().map(std::time::Duration::from_nanos)
    }

    pub fn parse(text: &str) -> Option<Self> {
        let (negative, mut rest) = split_sign(text);
        let mut total: u64 = 0;
        if rest == "0" {
            return Some(Self { nanoseconds: 0 });
        }
        loop {
            let (whole, fraction, after) = split_decimal(rest)?;
            let (unit, after) =
                after.split_at(after.find(|next: char| next == '.' || next.is_ascii_digit()).unwrap_or(after.len()));
            // Go's total wraps too, at exactly twice the limit.
            total = total.wrapping_add(term(whole, fraction, unit)?);
            rest = after;
            if total > LIMIT {
                return None;
            } else if rest.is_empty() {
                break;
            }
        }
        let nanoseconds = if negative { 0i64.checked_sub_unsigned(total)? } else { total.try_into().ok()? };
        Some(Self { nanoseconds })
    }
}

fn term(whole: &str, fraction: &str, unit: &str) -> Option<u64> {
    let unit = match unit {
        "ns" => 1,
        "us" | "\u{b5}s" | "\u{3bc}s" => 1_000,
        "ms" => 1_000_000,
        "s" => SECOND,
        "m" => 60 * SECOND,
        "h" => 3_600 * SECOND,
        _ => return None,
    };
    let append =
        |sum: u64, digit: u8| sum.checked_mul(10)?.checked_add(u64::from(digit - b'0')).filter(|sum| *sum <= LIMIT);
    let (mut numerator, mut scale) = (0, 1.0);
    for digit in fraction.bytes() {
        let Some(longer) = append(numerator, digit) else { break };
        (numerator, scale) = (longer, scale * 10.0);
    }
    let part = (numerator as f64 * (unit as f64 / scale)) as u64;
    whole.bytes().try_fold(0, append)?.checked_mul(unit)?.checked_add(part).filter(|sum| *sum <= LIMIT)
}

impl fmt::Display for Duration {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let size = self.nanoseconds.unsigned_abs();
        if self.nanoseconds < 0 {
            out.write_str("-")?;
        }
        let (amount, places, unit) = match size {
            0 => (0, 0, "s"),
            1..1_000 => (size, 0, "ns"),
            1_000..1_000_000 => (size, 3, "\u{b5}s"),
            1_000_000..SECOND => (size, 6, "ms"),
            _ => (size % (60 * SECOND), 9, "s"),
        };
        match size / (60 * SECOND) {
            0 => {}
            minutes @ 1..60 => write!(out, "{minutes}m")?,
            minutes => write!(out, "{}h{}m", minutes / 60, minutes % 60)?,
        }
        let (whole, fraction) = (amount / 10u64.pow(places), amount % 10u64.pow(places));
        match fraction {
            0 => write!(out, "{whole}{unit}"),
            _ => write!(
                out,
                "{whole}.{}{unit}",
                format!("{fraction:0width$}", width = places as usize).trim_end_matches('0')
            ),
        }
    }
}
