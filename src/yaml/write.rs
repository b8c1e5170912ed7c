//! Prints an object as YAML that kubectl reads back unchanged.

use serde_json::Value;

pub fn write(object: &Value) -> String {
    let text = serde_saphyr::to_string(object).expect("JSON values have a YAML form");
    // Only these keys start a line. YAML lets `---x` go without quotes, but kubectl takes that line for a separator.
    let mut keys = object.as_object().into_iter().flat_map(|fields| fields.keys());
    if !keys.any(|key| key.starts_with("---")) {
        return text;
    }
    text.split_inclusive('\n').flat_map(|line| [if line.starts_with("---") { "!!str " } else { "" }, line]).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::yaml::{parse, split};

    /// What has a meaning in YAML or to kubectl, at the start of a text or within it.
    const PIECES: &[&str] = &[
        "---", "...", "-", "?", ":", "#", "'", "\"", "\\", "/", ",", "[", "{", "!", "&", "|", "%", "<<", " ", "\t",
        "\n", "\r", "\u{85}", "\u{a0}", "\u{2028}", "\u{feff}", "y", "0", "_", ".", "",
    ];

    #[test]
    fn any_text_reads_back_as_a_key_and_as_a_value() {
        let pairs = PIECES.iter().flat_map(|first| PIECES.iter().map(move |second| format!("{first}{second}")));
        // A long text is folded, and one of several lines becomes a block.
        let settings = ["$", "$a", "a$", "$a\nb\n", "a\n$", &format!("$ {}$", "word ".repeat(20))];
        for text in pairs.flat_map(|pair| settings.map(|setting| setting.replace('$', &pair))) {
            let object = json!({&text: text, "nested": [{&text: [text]}, text]});
            let printed = write(&object);
            let read = Vec::from_iter(split(&printed).iter().map(|part| parse(&printed, part, None).ok()));
            assert!(matches!(&read[..], [Some(only)] if only.value == object), "{text:?} in {printed:?}");
        }
    }
}
