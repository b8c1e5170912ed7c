//! Values as Go's Kubernetes libraries read and print them. The SPD hash depends on every quirk.

mod duration;
mod quantity;
mod timestamp;
mod types;
mod url;

pub use duration::Duration;
pub use quantity::{Quantity, QuantityError};
pub use timestamp::Timestamp;
pub use types::{Mismatch, Type};
pub use url::is_http_url;

/// Splits off the leading ASCII digits.
fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

/// Splits off a sign, and says whether it is a minus.
fn split_sign(text: &str) -> (bool, &str) {
    (text.starts_with('-'), text.trim_prefix(['+', '-']))
}

/// Splits `12.5rest` into integer digits, fraction digits and the rest. One digit is required.
fn split_decimal(text: &str) -> Option<(&str, &str, &str)> {
    let (integer, rest) = split_digits(text);
    let (fraction, rest) = rest.strip_prefix('.').map_or(("", rest), split_digits);
    (integer.len() + fraction.len() > 0).then_some((integer, fraction, rest))
}
