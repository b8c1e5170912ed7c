//! A container's image.

use super::faults::string;
use super::{Faults, REJECTED};
use crate::findings::{Fix, Level, Report, Rule, Text};
use crate::json::Json;
use crate::text;

const MAX_NAME_BYTES: usize = 255;
const MAX_TAG_BYTES: usize = 128;

pub static MISSING: Rule = Rule {
    id: "codeco-image",
    level: Level::Deny,
    summary: "A container has no image, or white space around it",
    why: REJECTED,
    remedy: "name the container's image",
};

pub static UNPARSABLE: Rule = Rule {
    id: "codeco-image-reference",
    level: Level::Warn,
    summary: "No container runtime can parse an image's name",
    why: "The Pod is created and stays at InvalidImageName, unless another webhook replaces the name.",
    remedy: "write registry/path:tag, with the path in lowercase",
};

pub fn check<'a>(field: Json<'a>, report: &mut Report<'a>) {
    let Some(image) = string(field).filter(|image| !is_reference(image)) else { return };
    match image.trim() {
        "" => Faults::new(report, &MISSING).add(field, || "names no image"),
        trimmed if trimmed != image => Faults::new(report, &MISSING).add(field, || {
            Text::new("has white space around it", text::did_you_mean(trimmed)).fixed_by(Fix::Text(trimmed.into()))
        }),
        _ => Faults::new(report, &UNPARSABLE).add(field, || Text::new("is not an image reference", remedy(image))),
    }
}

fn remedy(image: &str) -> Option<String> {
    if image.contains(['$', '{']) {
        return Some("fill in the variable before applying: Kubernetes expands none here".into());
    }
    let bare = image.split_once("://").map_or(image, |(_, rest)| rest).trim_end_matches([':', '@', '/']);
    let (name, tag) = split_tag(bare);
    let lowered = name.to_lowercase() + &tag.map_or_default(|tag| format!(":{tag}"));
    is_reference(&lowered).then(|| text::did_you_mean(&lowered))
}

/// `[host[:port]/]path[:tag][@digest]`, as the OCI distribution specification has it.
fn is_reference(image: &str) -> bool {
    let (tagged, digest) = split_at_byte(image, image.bytes().position(|byte| byte == b'@'));
    let (name, tag) = split_tag(tagged);
    let path = match split_at_byte(name, name.bytes().position(|byte| byte == b'/')) {
        (first, Some(rest)) if is_registry(first) => rest,
        _ => name,
    };
    path.len() <= MAX_NAME_BYTES && is_path(path) && tag.is_none_or(is_tag) && digest.is_none_or(is_digest)
}

/// What is before and after a separator, if there is one.
fn split_at_byte(text: &str, separator: Option<usize>) -> (&str, Option<&str>) {
    separator.map_or((text, None), |position| (&text[..position], Some(&text[position + 1..])))
}

fn split_tag(image: &str) -> (&str, Option<&str>) {
    let last = image.bytes().rposition(|byte| matches!(byte, b':' | b'/'));
    split_at_byte(image, last.filter(|position| image.as_bytes()[*position] == b':'))
}

fn is_registry(address: &str) -> bool {
    let is_port = |port: &str| !port.is_empty() && port.bytes().all(|byte| byte.is_ascii_digit());
    let host = match split_at_byte(address, address.bytes().rposition(|byte| byte == b':')) {
        (host, Some(port)) if is_port(port) => host,
        _ => address,
    };
    match host.as_bytes() {
        [b'[', inner @ .., b']'] => {
            !inner.is_empty() && inner.iter().all(|byte| byte.is_ascii_hexdigit() || *byte == b':')
        }
        name => is_joined(name, u8::is_ascii_alphanumeric, |gap| gap == b"." || is_dashes(gap)),
    }
}

fn is_path(path: &str) -> bool {
    let is_letter = |byte: &u8| matches!(byte, b'a'..=b'z' | b'0'..=b'9');
    is_joined(path.as_bytes(), is_letter, |gap| matches!(gap, b"/" | b"." | b"_" | b"__") || is_dashes(gap))
}

fn is_dashes(gap: &[u8]) -> bool {
    gap.iter().all(|byte| *byte == b'-')
}

/// Whether it is words, with an allowed gap between each two.
fn is_joined(text: &[u8], is_letter: impl Fn(&u8) -> bool, is_gap: impl Fn(&[u8]) -> bool) -> bool {
    text.first().is_some_and(&is_letter)
        && text.last().is_some_and(&is_letter)
        && text.split(&is_letter).all(|gap| gap.is_empty() || is_gap(gap))
}

fn is_tag(tag: &str) -> bool {
    (1..=MAX_TAG_BYTES).contains(&tag.len())
        && !tag.starts_with(['.', '-'])
        && tag.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'-'))
}

fn is_digest(digest: &str) -> bool {
    digest.split_once(':').is_some_and(|(algorithm, hex)| {
        matches!((algorithm, hex.len()), ("sha256", 64) | ("sha384", 96) | ("sha512", 128))
            && hex.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_runtimes_parse_is_a_reference() {
        let digest = format!("web:V1_a.b-c@sha256:{}", "0a".repeat(32));
        for image in ["web", "a__b/c--d.e", "localhost:5000/web", "Example.COM/web", "[::1]:5000/web:1", &digest] {
            assert!(is_reference(image), "{image}");
        }
    }

    #[test]
    fn slips_are_not_and_get_the_name_that_was_meant() {
        for (image, meant) in [
            ("web:", "web"),
            ("https://example.com/web:1", "example.com/web:1"),
            ("example.com/Shop/Web:V1", "example.com/shop/web:V1"),
        ] {
            assert_eq!((is_reference(image), remedy(image)), (false, Some(text::did_you_mean(meant))));
        }
        for image in ["${IMAGE}", "web:1:2", "a//b", "web@sha256:abc", "a___b", "web:-1", "my web", "é"] {
            assert!(!is_reference(image), "{image}");
        }
    }
}
