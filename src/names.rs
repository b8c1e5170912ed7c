//! Kubernetes' naming rules.

/// Of any object.
pub const MAX_NAME_BYTES: usize = 253;

fn is_dns_word(word: &str) -> bool {
    !word.is_empty()
        && !word.starts_with('-')
        && !word.ends_with('-')
        && word.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
}

/// A part of a sysctl or of a search domain.
pub fn is_word_with_underscores(word: &str) -> bool {
    is_dns_word(&word.replace('_', "-"))
}

pub fn is_dns_label(name: &str) -> bool {
    name.len() <= 63 && is_dns_word(name)
}

pub fn is_dns_subdomain(name: &str) -> bool {
    name.len() <= MAX_NAME_BYTES && name.split('.').all(is_dns_word)
}

/// An IANA service name.
pub fn is_port_name(name: &str) -> bool {
    name.len() <= 15 && is_dns_word(name) && !name.contains("--") && name.bytes().any(|byte| byte.is_ascii_lowercase())
}

pub fn is_label_value(value: &str) -> bool {
    let alphanumeric = |character: char| character.is_ascii_alphanumeric();
    value.len() <= 63
        && value.starts_with(alphanumeric)
        && value.ends_with(alphanumeric)
        && value.chars().all(|character| alphanumeric(character) || "-_.".contains(character))
}

/// The key of a label.
pub fn is_qualified_name(key: &str) -> bool {
    key.split_once('/').map_or(is_label_value(key), |(prefix, name)| is_dns_subdomain(prefix) && is_label_value(name))
}

/// Of an object's annotations together, keys included.
pub const MAX_ANNOTATION_BYTES: usize = 256 * 1024;

pub fn is_annotation_key(key: &str) -> bool {
    is_qualified_name(&key.to_lowercase())
}

/// Whether `name` is `domain` or lies below it.
pub fn is_in_domain(name: &str, domain: &str) -> bool {
    name.strip_suffix(domain).is_some_and(|start| start.is_empty() || start.ends_with('.'))
}

/// In lowercase, with dashes in place of all but letters and digits.
pub fn dashed(name: &str) -> String {
    name.to_lowercase().replace(|character: char| !character.is_ascii_alphanumeric(), "-").trim_matches('-').into()
}

/// The name in lowercase with dashes, as a remedy, if that makes it `valid`.
pub fn suggest_lowercase(name: &str, valid: impl Fn(&str) -> bool) -> Option<String> {
    Some(dashed(name)).filter(|candidate| valid(candidate)).map(|candidate| crate::text::did_you_mean(&candidate))
}

/// The group of an `apiVersion`, empty for the core group.
pub fn group_of(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}
