//! Users' text on its way into a message, where it must stay one line of plain text.

use std::borrow::Cow;

const MAX_QUOTED_CHARS: usize = 80;

/// In quotes, escaped and shortened.
pub fn quoted(text: &str) -> String {
    format!("{:?}", shortened(text, MAX_QUOTED_CHARS))
}

/// At most `max_chars` characters, with dots where some were cut.
pub fn shortened(text: &str, max_chars: usize) -> Cow<'_, str> {
    if text.len() <= max_chars || text.chars().nth(max_chars).is_none() {
        return text.into();
    }
    text.chars().take(max_chars - 3).chain("...".chars()).collect()
}

/// Whether a terminal would act on the character, or reorder text around it, instead of showing it.
pub fn is_disruptive(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

/// With disruptive characters escaped.
pub fn plain(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for character in text.chars() {
        if is_disruptive(character) { out.extend(character.escape_default()) } else { out.push(character) }
    }
    out
}

/// The candidate that `typed` is most likely a slip of.
pub fn closest<'c>(typed: &str, candidates: impl IntoIterator<Item = &'c str>) -> Option<&'c str> {
    closest_within(typed, candidates, &mut { usize::MAX })
}

/// The same, unless it would compare more pairs of letters than are left in `budget`.
pub fn closest_within<'c>(
    typed: &str,
    candidates: impl IntoIterator<Item = &'c str>,
    budget: &mut usize,
) -> Option<&'c str> {
    if typed.is_empty() || typed.len() > MAX_QUOTED_CHARS {
        return None;
    }
    let tolerated = (typed.len() / 3).min(3);
    let is_possible = |candidate: &&str| candidate.len().abs_diff(typed.len()) <= tolerated && *candidate != typed;
    let affordable = *budget / typed.len().pow(2);
    let possible = Vec::from_iter(candidates.into_iter().filter(is_possible).take(affordable.saturating_add(1)));
    *budget = budget.checked_sub(possible.len() * typed.len().pow(2))?;
    let lowered = typed.to_lowercase();
    possible
        .into_iter()
        .map(|candidate| (strsim::osa_distance(&lowered, &candidate.to_lowercase()), candidate))
        .filter(|(distance, _)| *distance <= tolerated)
        .min()
        .map(|(_, candidate)| candidate)
}

/// The known name that `typed` differs from only by letter case and one slip. It is stricter than [`closest`], for
/// where an unknown name may well be right.
pub fn slip_of<'k>(typed: &str, known: impl IntoIterator<Item = &'k str>) -> Option<&'k str> {
    known.into_iter().find(|known| *known != typed && is_slip(typed.as_bytes(), known.as_bytes()))
}

/// The same, if it can be no other. White space around `typed` is no slip of its own.
pub fn only_slip_of<'k>(typed: &str, known: impl IntoIterator<Item = &'k str>) -> Option<&'k str> {
    let is_near = |known: &&str| *known != typed && is_slip(typed.trim().as_bytes(), known.as_bytes());
    let mut near = Vec::from_iter(known.into_iter().filter(is_near));
    if near.len() > 1 {
        near.retain(|known| known.eq_ignore_ascii_case(typed.trim()));
    }
    near.pop().filter(|_| near.is_empty())
}

fn is_slip(typed: &[u8], known: &[u8]) -> bool {
    if typed.len().abs_diff(known.len()) > 1 {
        return false;
    }
    let is_same = |(a, b): &(&u8, &u8)| a.eq_ignore_ascii_case(b);
    let start = typed.iter().zip(known).take_while(is_same).count();
    let end = typed[start..].iter().rev().zip(known[start..].iter().rev()).take_while(is_same).count();
    match (&typed[start..typed.len() - end], &known[start..known.len() - end]) {
        ([], []) => true,
        // In a very short name one letter makes another word, and another number makes a sibling.
        (ours, theirs) if known.len() < 4 || ours.iter().chain(theirs).all(u8::is_ascii_digit) => false,
        ([] | [_], [] | [_]) => true,
        ([a, b], [c, d]) => is_same(&(a, d)) && is_same(&(b, c)),
        _ => false,
    }
}

/// As in "a, b or c".
pub fn listed(choices: &[&str]) -> String {
    match choices {
        [first @ .., last] if !first.is_empty() => format!("{} or {last}", first.join(", ")),
        _ => choices.concat(),
    }
}

/// As in "1 file" and "2 files".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn did_you_mean(candidate: &str) -> String {
    format!("did you mean {}?", quoted(candidate))
}

/// A remedy that names the closest candidate, if one is close.
pub fn suggestion<'c>(typed: &str, candidates: impl IntoIterator<Item = &'c str>) -> Option<String> {
    closest(typed, candidates).map(did_you_mean)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_close_candidates_are_suggested() {
        assert_eq!(closest("upperbound", ["LowerBound", "UpperBound"]), Some("UpperBound"));
        assert_eq!(closest("bakcend", ["frontend", "backend"]), Some("backend"));
        assert_eq!(closest("database", ["frontend", "backend"]), None);
        assert_eq!(closest("a", ["b", "A"]), Some("A"));
    }

    #[test]
    fn a_search_that_is_over_its_budget_is_not_begun() {
        let mut budget = 120;
        let mut search = || closest_within("bakcend", ["frontend", "db", "backend"], &mut budget);
        assert_eq!([search(), search()], [Some("backend"), None]);
    }

    #[test]
    fn one_slip_is_one_edit_that_makes_no_sibling() {
        let known = ["RPCLatency", "cpi", "shop-1"];
        for (typed, meant) in [
            ("RPCLatancy", 0),
            ("rpclatency", 0),
            ("RPCLatnecy", 0),
            ("RPC_Latency", 0),
            ("RPCLatenc", 0),
            ("CPI", 1),
            ("shpo-1", 2),
        ] {
            assert_eq!(slip_of(typed, known), Some(known[meant]));
        }
        assert_eq!(
            ["RPCLatency", "DBLatency", "RPCLatency2", "cpu", "shop-2", ""].map(|typed| slip_of(typed, known)),
            [None; 6]
        );
    }

    #[test]
    fn a_slip_that_could_be_for_either_of_two_names_is_for_neither() {
        let meant = ["http", " HTTPS", "HTTPX"].map(|typed| only_slip_of(typed, ["HTTP", "HTTPS"]));
        assert_eq!(meant, [Some("HTTP"), Some("HTTPS"), None]);
    }

    #[test]
    fn escapes_and_line_breaks_become_text() {
        assert_eq!(quoted("a\n\u{1b}[2J\u{202e}"), r#""a\n\u{1b}[2J\u{202e}""#);
        assert_eq!(plain("é\r\u{9b}"), r"é\r\u{9b}");
        assert_eq!(shortened("ééééééé", 5), "éé...");
    }
}
