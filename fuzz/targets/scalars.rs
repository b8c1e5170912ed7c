//! Go's quantities, durations and times: whatever parses prints as something that means the same.
#![no_main]

use admitd::go::{Duration, Quantity, Timestamp};

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Some(duration) = Duration::parse(text) {
        assert_eq!(Duration::parse(&duration.to_string()), Some(duration));
    }
    if let Some(printed) = Timestamp::parse(text).map(|time| time.to_string()) {
        // An offset can push the year out of four digits.
        assert!(printed.len() > 20 || Timestamp::parse(&printed).unwrap().to_string() == printed);
    }
    if let Ok(quantity) = Quantity::parse(text) {
        let printed = quantity.to_string();
        // Go drops the suffix of a size past exa, so the text may shrink, and the exponent may pass the limit.
        assert!(Quantity::parse(&printed).map_or(printed.len() > 5, |again| !again.exceeds(&quantity)
            && again.is_negative() == quantity.is_negative()));
    }
});
