//! `resource.Quantity`: parsing, comparison and the canonical text.

use std::fmt;

use crate::findings::{Fix, Text};

use smallvec::SmallVec;

use super::{split_decimal, split_sign};
use crate::json::{Json, Shape};

/// Go's decoder takes time that grows with the exponent and the digits: seconds at `1e-10000000`.
const MAX_EXPONENT: u32 = 1_000;
const MAX_DIGITS: usize = 1_000;

const SI_SUFFIXES: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
const BINARY_SUFFIXES: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum QuantityError {
    #[error("is not a quantity")]
    Malformed,
    #[error("has an exponent or a length beyond 1,000, which stalls Go's decoder")]
    Stalls,
}

#[derive(Clone, Copy, Debug)]
enum Suffix {
    /// A power of ten.
    Si(i32),
    Exponent(i32),
    /// A power of 1024.
    Binary(usize),
}

#[derive(Clone, Copy, Debug)]
pub struct Quantity<'a> {
    text: &'a str,
    has_minus: bool,
    /// Without leading zeros, so empty for zero.
    integer: &'a str,
    fraction: &'a str,
    suffix: Suffix,
}

/// `digits` × 10^`exponent`, with no zero at either end of `digits`.
#[derive(PartialEq)]
struct Magnitude {
    digits: SmallVec<u8, 24>,
    exponent: i32,
}

impl<'a> Quantity<'a> {
    pub fn parse(text: &'a str) -> Result<Self, QuantityError> {
        // Go trims the raw JSON, in which any other white space is an escape.
        let text = text.trim_matches(' ');
        let (has_minus, unsigned) = split_sign(text);
        let number = split_decimal(unsigned);
        let (integer, fraction, suffix) = number.unwrap_or(("", "", unsigned.trim_prefix('.')));
        let is_suffix = |known: &&str| known.len() == suffix.len() && known.bytes().eq(suffix.bytes());
        let suffix = if let Some(position) = SI_SUFFIXES.iter().position(is_suffix) {
            Suffix::Si(position as i32 * 3 - 9)
        } else if let Some(power) = BINARY_SUFFIXES.iter().position(is_suffix) {
            Suffix::Binary(power)
        } else {
            let exponent = suffix.strip_prefix(['e', 'E']).and_then(|digits| digits.parse::<i64>().ok());
            // Go wraps the exponent to 32 bits.
            Suffix::Exponent(exponent.ok_or(QuantityError::Malformed)? as i32)
        };
        // Go's fast path reads a number without digits, as in `Gi`, as 0.
        if number.is_none() && (text.is_empty() || matches!(suffix, Suffix::Binary(5..) | Suffix::Exponent(..-9))) {
            return Err(QuantityError::Malformed);
        }
        let integer = &integer[integer.bytes().take_while(|digit| *digit == b'0').count()..];
        if integer.len() + fraction.len() > MAX_DIGITS
            || matches!(suffix, Suffix::Exponent(power) if power.unsigned_abs() > MAX_EXPONENT)
        {
            return Err(QuantityError::Stalls);
        }
        Ok(Self { text, has_minus, integer, fraction, suffix })
    }

    /// Lends the quantity that a string or number holds. `None` for any other field.
    #[inline]
    pub fn with_parsed<T>(field: Json<'_>, read: impl FnOnce(Result<Quantity<'_>, QuantityError>) -> T) -> Option<T> {
        match field.shape() {
            Shape::String(text) => Some(read(Quantity::parse(text))),
            Shape::Number(number) => Some(number.with_text(|text| read(Quantity::parse(text)))),
            _ => None,
        }
    }

    /// Whether a schema's pattern is the one that CRD generators write for a quantity.
    pub fn is_described_by(pattern: &str) -> bool {
        pattern.contains("[KMGTPE]i")
    }

    /// The words for `typed`, which is no quantity.
    pub fn complaint(problem: impl Into<String>, typed: &str) -> Text {
        let meanings = Self::meanings(typed).unwrap_or_default();
        let remedy = match &meanings[..] {
            [] => "use a quantity such as 500m or 2Gi".into(),
            _ => format!("write {}", meanings.join(" or ")),
        };
        Text::new(problem, remedy).fixed_by(<[_; 1]>::try_from(meanings).ok().map(|[only]| Fix::Text(only)))
    }

    /// What a size in everyday spelling may stand for, such as `1GB`, `512 mib` or `2 cores`.
    fn meanings(typed: &str) -> Option<Vec<String>> {
        let typed = typed.trim();
        let (_, _, unit) = split_decimal(typed).filter(|_| typed.len() <= 40)?;
        let (number, unit) = (&typed[..typed.len() - unit.len()], unit.trim_start());
        let lowered = unit.to_ascii_lowercase();
        let suffixes = match lowered.as_bytes() {
            _ if SI_SUFFIXES.contains(&unit) => vec![unit.to_owned()],
            b"b" | b"bytes" | b"cpu" | b"cpus" | b"core" | b"cores" => vec![String::new()],
            [prefix, rest @ ..] => {
                let power = b"kmgtpe".iter().position(|known| known == prefix)? + 1;
                let (decimal, binary) = (SI_SUFFIXES[power + 3].to_owned(), BINARY_SUFFIXES[power].to_owned());
                match rest {
                    b"" | b"b" => vec![decimal, binary],
                    b"i" | b"ib" => vec![binary],
                    _ => return None,
                }
            }
            [] => return None,
        };
        Some(suffixes.iter().map(|suffix| format!("{number}{suffix}")).collect())
    }

    fn digits(&self) -> impl DoubleEndedIterator<Item = u8> {
        self.integer.bytes().chain(self.fraction.bytes()).map(|digit| digit - b'0')
    }

    pub fn is_negative(&self) -> bool {
        self.has_minus && self.digits().any(|digit| digit != 0)
    }

    /// Compares sizes rounded up to thousandths, as a Pod's resources are.
    pub fn exceeds(&self, other: &Quantity<'_>) -> bool {
        if let Some((ours, theirs)) = self.plain_thousandths().zip(other.plain_thousandths()) {
            return ours > theirs;
        }
        let order = |size: &Magnitude| (!size.digits.is_empty(), size.digits.len() as i32 + size.exponent);
        let (ours, theirs) = (self.magnitude(-3), other.magnitude(-3));
        (order(&ours), &ours.digits) > (order(&theirs), &theirs.digits)
    }

    /// The size in thousandths of a usual quantity, such as `250m` or `2Gi`, which needs no rounding.
    fn plain_thousandths(&self) -> Option<u128> {
        let unit = match self.suffix {
            Suffix::Si(power @ -3..=9) => 10u128.pow((power + 3) as u32),
            Suffix::Binary(power @ ..=3) => 1_000 << (10 * power),
            _ => return None,
        };
        self.fraction.is_empty().then(|| Some(u128::from(self.integer.parse::<u32>().ok()?) * unit))?
    }

    /// The size in thousandths, rounded up. It saturates.
    pub fn thousandths(&self) -> i128 {
        let size = self.magnitude(-3);
        let digits = size.digits.iter().try_fold(0i128, |sum, digit| sum.checked_mul(10)?.checked_add((*digit).into()));
        digits
            .and_then(|digits| digits.checked_mul(10i128.checked_pow((size.exponent + 3) as u32)?))
            .unwrap_or(i128::MAX)
    }

    /// The size, rounded up to a multiple of 10^`precision`.
    fn magnitude(&self, precision: i32) -> Magnitude {
        let mut size = Magnitude { digits: self.digits().collect(), exponent: -(self.fraction.len() as i32) };
        match self.suffix {
            Suffix::Si(power) | Suffix::Exponent(power) => size.exponent += power,
            Suffix::Binary(power) => size.multiply_add(1 << (10 * power), 0),
        }
        size.trim();
        if size.exponent < precision && !size.digits.is_empty() {
            size.digits.truncate(size.digits.len().saturating_sub((precision - size.exponent) as usize));
            size.exponent = precision;
            size.multiply_add(1, 1);
            size.trim();
        }
        if matches!(self.suffix, Suffix::Binary(_)) && size.whole_part().is_none_or(|whole| whole >= i64::MAX as u64) {
            size = Magnitude { digits: i64::MAX.to_string().bytes().map(|digit| digit - b'0').collect(), exponent: 0 };
        }
        size
    }

    /// Go keeps the input when its fast path believes that it is canonical already.
    fn keeps_its_text(&self) -> bool {
        match self.suffix {
            Suffix::Si(power) | Suffix::Exponent(power) => {
                let scale = power - self.fraction.len() as i32;
                !self.integer.is_empty()
                    && self.integer.len() + self.fraction.len() <= 18
                    && scale >= -9
                    && scale % 3 == 0
                    && !self.digits().rev().take(3).eq([0; 3])
            }
            Suffix::Binary(power) => {
                self.fraction.is_empty()
                    && self.integer.len() + 3 * power <= 14
                    && self.integer.parse::<u64>().is_ok_and(|whole| whole % 8 != 0)
            }
        }
    }
}

impl Magnitude {
    fn multiply_add(&mut self, factor: u64, mut carry: u64) {
        self.digits.reverse();
        for digit in &mut self.digits {
            carry += u64::from(*digit) * factor;
            (*digit, carry) = ((carry % 10) as u8, carry / 10);
        }
        while carry > 0 {
            self.digits.push((carry % 10) as u8);
            carry /= 10;
        }
        self.digits.reverse();
    }

    fn trim(&mut self) {
        if let leading @ 1.. = self.digits.iter().take_while(|digit| **digit == 0).count() {
            self.digits.drain(..leading);
        }
        while self.digits.last() == Some(&0) {
            self.digits.pop();
            self.exponent += 1;
        }
        if self.digits.is_empty() {
            self.exponent = 0;
        }
    }

    fn whole_part(&self) -> Option<u64> {
        let length = usize::try_from(self.digits.len() as i32 + self.exponent).unwrap_or(0);
        let mut digits = self.digits.iter().copied().chain(std::iter::repeat(0)).take(length);
        digits.try_fold(0u64, |sum, digit| sum.checked_mul(10)?.checked_add(digit.into()))
    }
}

impl fmt::Display for Quantity<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.keeps_its_text() {
            return out.write_str(self.text);
        }
        let size = self.magnitude(-9);
        if size.digits.is_empty() {
            return out.write_str("0");
        } else if self.has_minus {
            out.write_str("-")?;
        }
        if let (Suffix::Binary(_), 0.., Some(whole @ 1024..)) = (self.suffix, size.exponent, size.whole_part()) {
            let power = whole.trailing_zeros() / 10;
            return write!(out, "{}{}", whole >> (10 * power), BINARY_SUFFIXES[power as usize]);
        }
        let padding = size.exponent.rem_euclid(3);
        let digits: String =
            size.digits.iter().chain(&[0, 0][..padding as usize]).map(|digit| char::from(b'0' + digit)).collect();
        match (self.suffix, size.exponent - padding) {
            (_, 0) => out.write_str(&digits),
            (Suffix::Exponent(_), power) => write!(out, "{digits}e{power}"),
            // Past exa, Go drops the suffix and with it the size.
            (_, power) => write!(out, "{digits}{}", SI_SUFFIXES.get((power + 9) as usize / 3).unwrap_or(&"")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn exceeds(a: &str, b: &str) -> bool {
        Quantity::parse(a).unwrap().exceeds(&Quantity::parse(b).unwrap())
    }

    #[test]
    fn sizes_compare_across_suffixes_in_thousandths() {
        assert!(exceeds("1Gi", "1G") && exceeds("1001m", "1") && exceeds("1n", "0") && exceeds("1e3", "999.9"));
        assert!(
            !exceeds("1024Mi", "1Gi") && !exceeds("0", "1m") && !exceeds("1.0002", "1.0001") && !exceeds("9Ei", "8Ei")
        );
    }

    #[test]
    fn everyday_spellings_get_the_value_to_write() {
        let remedies = ["1GB", "512 mib", "64K", "2 cores", "500 m", "1e1.5", "lots"]
            .map(|typed| Quantity::meanings(typed).map(|all| format!("write {}", all.join(" or "))));
        let expected = ["write 1G or 1Gi", "write 512Mi", "write 64k or 64Ki", "write 2", "write 500m", "", ""];
        assert_eq!(remedies.map(Option::unwrap_or_default), expected);
    }

    #[test]
    fn only_spaces_may_surround_it() {
        assert!(Quantity::parse(" 1Gi ").is_ok());
        assert_eq!(Quantity::parse("1Gi\n").unwrap_err(), QuantityError::Malformed);
    }

    #[test]
    fn what_would_stall_go_is_refused_without_arithmetic() {
        for text in ["1e-10000000", "1e-999999999", "1.0000000000000000000e1000000", "0e2147483648", &"9".repeat(2_000)]
        {
            assert_eq!(Quantity::parse(text).unwrap_err(), QuantityError::Stalls);
        }
    }
}
