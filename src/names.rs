//! Kubernetes' naming rules.

fn is_dns_word(word: &str) -> bool {
    !word.is_empty()
        && !word.starts_with('-')
        && !word.ends_with('-')
        && word.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
}

pub fn is_dns_label(name: &str) -> bool {
    name.len() <= 63 && is_dns_word(name)
}

pub fn is_dns_subdomain(name: &str) -> bool {
    name.len() <= 253 && name.split('.').all(is_dns_word)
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

/// The key of a label or annotation.
pub fn is_qualified_name(key: &str) -> bool {
    key.split_once('/').map_or(is_label_value(key), |(prefix, name)| is_dns_subdomain(prefix) && is_label_value(name))
}

/// The name in lowercase with dashes, as a remedy, if that makes it `valid`.
pub fn suggest_lowercase(name: &str, valid: impl Fn(&str) -> bool) -> Option<String> {
    let dashed = name.to_lowercase().replace(|character: char| !character.is_ascii_alphanumeric(), "-");
    Some(dashed.trim_matches('-')).filter(|candidate| valid(candidate)).map(crate::text::did_you_mean)
}

/// The group of an `apiVersion`, empty for the core group.
pub fn group_of(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}
