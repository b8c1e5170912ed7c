//! RFC 8785 canonical JSON, and the short hash that both annotations carry.

use std::cmp::Ordering;

use super::{Json, Number, Shape};

/// The first 12 hex digits of SHA-256.
pub fn short_hash(bytes: &[u8]) -> String {
    let digest = aws_lc_rs::digest::digest(&aws_lc_rs::digest::SHA256, bytes);
    hex::encode(&digest.as_ref()[..6])
}

fn write_canonical(value: Json<'_>, out: &mut Vec<u8>) {
    match value.shape() {
        Shape::Null => out.extend_from_slice(b"null"),
        Shape::Bool(flag) => out.extend_from_slice(if flag { b"true" } else { b"false" }),
        Shape::Number(number) => {
            // The RFC knows only doubles, which hold integers exactly up to 2^53.
            let rounded = if number.as_f64().abs() < 2f64.powi(53) { number } else { Number::Float(number.as_f64()) };
            rounded.with_text(|text| out.extend_from_slice(text.as_bytes()));
        }
        Shape::String(text) => write_string(text, out),
        Shape::List => {
            out.push(b'[');
            for (index, item) in value.items().enumerate() {
                out.extend((index > 0).then_some(b','));
                write_canonical(item, out);
            }
            out.push(b']');
        }
        Shape::Map => {
            let mut separator = None;
            out.push(b'{');
            value.sorted_entries(utf16_order, |key, child| {
                out.extend(separator.replace(b','));
                write_string(key, out);
                out.push(b':');
                write_canonical(child, out);
            });
            out.push(b'}');
        }
    }
}

enum Member<'a> {
    Kept(Json<'a>),
    Added(&'a str),
}

/// Writes `map` as it will be once the strings in `added` are set on it.
pub fn write_canonical_with(map: Json<'_>, added: &[(&str, &str)], out: &mut Vec<u8>) {
    let kept = map
        .entries()
        .filter(|(key, _)| added.iter().all(|(other, _)| other != key))
        .map(|(key, value)| (key, Member::Kept(value)));
    let mut entries: Vec<_> = kept.chain(added.iter().map(|(key, text)| (*key, Member::Added(text)))).collect();
    entries.sort_by(|a, b| utf16_order(a.0, b.0));
    out.push(b'{');
    for (index, (key, value)) in entries.into_iter().enumerate() {
        out.extend((index > 0).then_some(b','));
        write_string(key, out);
        out.push(b':');
        match value {
            Member::Kept(value) => write_canonical(value, out),
            Member::Added(text) => write_string(text, out),
        }
    }
    out.push(b'}');
}

fn utf16_order(a: &str, b: &str) -> Ordering {
    // UTF-8 and UTF-16 order differ only where both sides go beyond ASCII.
    match a.bytes().zip(b.bytes()).find(|(a, b)| a != b) {
        Some((0x80.., 0x80..)) => a.encode_utf16().cmp(b.encode_utf16()),
        Some((a, b)) => a.cmp(&b),
        None => a.len().cmp(&b.len()),
    }
}

/// serde_json escapes exactly what RFC 8785 asks for.
#[inline]
pub fn write_string(text: &str, out: &mut Vec<u8>) {
    if !is_verbatim(text) {
        return serde_json::to_writer(out, text).expect("writing to memory cannot fail");
    }
    out.reserve(text.len() + 2);
    out.push(b'"');
    out.extend_from_slice(text.as_bytes());
    out.push(b'"');
}

/// Whether no JSON writer would escape any of it, which holds for nearly all names and values.
#[inline]
pub fn is_verbatim(text: &str) -> bool {
    const NEVER_ESCAPED: [bool; 256] = {
        let (mut table, mut byte) = ([false; 256], b' ');
        while byte < 0x7f {
            table[byte as usize] = !matches!(byte, b'"' | b'\\' | b'<' | b'>' | b'&');
            byte += 1;
        }
        table
    };
    text.bytes().fold(true, |all, byte| all & NEVER_ESCAPED[usize::from(byte)])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::json::Document;

    #[test]
    fn numbers_strings_and_key_order_follow_rfc_8785() {
        let input = r#"{"\ufb33":1e30,"\ud83d\ude00":[4.50,-0.0,2e-7,9007199254740993],"a":"\u000f\b</\u00e9"}"#;
        let mut out = Vec::new();
        write_canonical(Document::parse(input.as_bytes()).unwrap().root(), &mut out);
        let expected = "{\"a\":\"\\u000f\\b</é\",\"😀\":[4.5,0,2e-7,9007199254740992],\"\u{fb33}\":1e+30}";
        assert_eq!(String::from_utf8(out).unwrap(), expected);
    }

    #[test]
    fn the_short_hash_keeps_leading_zeros() {
        assert_eq!(short_hash(b"abc"), "ba7816bf8f01");
        assert_eq!(short_hash(b"286"), "00328ce57bbc");
    }
}
