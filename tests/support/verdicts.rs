//! admitd's findings, as the API server passes them on.

use super::*;

/// Each denial as its rule id and field.
pub fn denials(reply: &Reply) -> Vec<(&str, &str)> {
    let causes = reply.body["details"]["causes"].as_array().into_iter().flatten();
    causes
        .filter_map(|cause| {
            Some((text(&cause["message"]).strip_prefix('[')?.split_once(']')?.0, text(&cause["field"])))
        })
        .collect()
}

/// Each of admitd's warnings as its rule id and field.
pub fn warnings(reply: &Reply) -> Vec<(&str, &str)> {
    reply
        .warnings
        .iter()
        .filter_map(|warning| {
            warning.split_once(": [").and_then(|(field, rest)| Some((rest.split_once(']')?.0, field)))
        })
        .collect()
}

#[track_caller]
pub fn assert_denied(reply: &Reply, rule: &str, field: &str) {
    assert_eq!(denials(reply), [(rule, field)], "{reply:?}");
    assert!(!reply.is_ok() && reply.message().contains(&format!("{field}: [{rule}]")), "{reply:?}");
}

#[track_caller]
pub fn assert_taken(reply: &Reply, holder: &str) {
    assert_denied(reply, "spd-duplicate-target", "spec.targetRef");
    assert!(reply.code == 403 && reply.message().contains(&format!("already has the SPD \"{holder}\"")), "{reply:?}");
}

#[track_caller]
pub fn assert_told_to_retry(reply: &Reply) {
    assert_eq!((reply.code, &reply.body["details"]["retryAfterSeconds"]), (429, &json!(3)), "{reply:?}");
}
