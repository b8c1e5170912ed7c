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
        let extended = |text: String| PIECES.iter().map(move |piece| format!("{text}{piece}"));
        for text in extended(String::new()).flat_map(extended).flat_map(extended) {
            let object = json!({&text: text, "nested": [{&text: [text]}, text]});
            let printed = write(&object);
            let read = Vec::from_iter(split(&printed).iter().map(|part| parse(&printed, part, None).ok()));
            assert!(matches!(&read[..], [Some(only)] if only.value == object), "{text:?} in {printed:?}");
        }
    }
}
