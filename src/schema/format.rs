//! String formats and patterns, in the API server's dialect.

use std::net::{Ipv4Addr, Ipv6Addr};
use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use regex::Regex;

/// Go's `\d`, `\s` and `\w` are ASCII only.
pub fn compile(pattern: &str) -> Option<Regex> {
    let mut translated = String::new();
    let mut characters = pattern.chars();
    while let Some(character) = characters.next() {
        match (character, (character == '\\').then(|| characters.next()).flatten()) {
            (_, Some('d')) => translated.push_str("[0-9]"),
            (_, Some('s')) => translated.push_str(r"[\t\n\f\r ]"),
            (_, Some('w')) => translated.push_str("[0-9A-Za-z_]"),
            (first, second) => translated.extend([first].into_iter().chain(second)),
        }
    }
    Regex::new(&translated).ok()
}

/// Formats that are not listed pass.
pub fn allows(format: &str, value: &str) -> bool {
    match format {
        "date" => is_date(value),
        "date-time" | "datetime" => is_date_time(value),
        "byte" => BASE64_STANDARD.decode(value).is_ok(),
        "ipv4" => value.parse::<Ipv4Addr>().is_ok(),
        "ipv6" => value.parse::<Ipv6Addr>().is_ok(),
        _ => true,
    }
}

fn is_date(value: &str) -> bool {
    crate::go::Timestamp::parse(&format!("{value}T00:00:00Z")).is_some()
}

/// Looser than Go's decoder in letter case, the fraction's separator and what follows a second `t`.
fn is_date_time(value: &str) -> bool {
    static TIME: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^([01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](.[0-9]+)?(z|[+-][0-9]{2}:[0-9]{2})$")
            .expect("a valid pattern")
    });
    let lowered = value.to_lowercase();
    let mut parts = lowered.split('t');
    parts.next().is_some_and(is_date) && parts.next().is_some_and(|time| TIME.is_match(time))
}
