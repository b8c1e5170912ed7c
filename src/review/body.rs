//! Parses as much of a review as its hook reads.

use crate::json::{Document, Excerpt, ParseError};

/// The namespace comes within this many.
pub const HEAD_BYTES: usize = 2 << 10;

/// Only mutation reads annotations, of which kubectl's copy of the object is half of a review.
#[derive(Clone, Copy, PartialEq)]
pub enum Annotations {
    Needed,
    Unread,
}

pub fn parse(body: &[u8], annotations: Annotations) -> Result<Document, ParseError> {
    Document::parse(excerpt(body, annotations).as_deref().unwrap_or(body))
}

/// The request's namespace, from the start of a body. The API server writes it before the objects.
pub fn namespace(start: &[u8]) -> &str {
    let mut found = None;
    Excerpt::peek(&start[..start.len().min(HEAD_BYTES)], |review, key| match key {
        b"request" => review.enter(key, |request, key| {
            let value = request.skip()?;
            found = (key == b"namespace").then_some(value);
            // Stops here once it is found.
            found.is_none().then_some(())
        }),
        _ => review.skip().map(drop),
    });
    found.and_then(|quoted| str::from_utf8(quoted).ok()).unwrap_or_default().trim_matches('"')
}

/// Most reviews are of a status, and most of their text is two copies of a spec that no hook reads then. The API server
/// writes `subResource` before the objects. `None` where there is nothing to leave out.
fn excerpt(body: &[u8], annotations: Annotations) -> Option<Vec<u8>> {
    let (mut is_status, mut skipped) = (false, Skipped::default());
    Excerpt::of(body, |review, key| match key {
        b"request" => review.enter(key, |request, key| match key {
            b"subResource" => request.keep(key).map(|value| is_status = value == br#""status""#),
            b"object" if is_status => request.enter(key, |new, key| match key {
                // With so small a spec, finding this status's end would cost more than it saves.
                b"status" if new.offset() < body.len() / 8 => None,
                _ => name_and_status(new, key, &mut skipped),
            }),
            // Little follows this status, so its end need not be found first.
            b"oldObject" if is_status => request.enter(key, |old, key| match key {
                b"status" => old.keep_with_rest(key),
                _ => name_and_status(old, key, &mut skipped),
            }),
            b"resource" | b"requestKind" | b"requestResource" => request.skip().map(drop),
            b"object" if annotations == Annotations::Unread => request.enter(key, without_annotations),
            b"object" | b"oldObject" => None,
            _ => request.keep(key).map(drop),
        }),
        _ => review.keep(key).map(drop),
    })
}

/// The API server sorts the keys, so they come at the very start or not at all.
fn without_annotations(object: &mut Excerpt<'_>, key: &[u8]) -> Option<()> {
    match key {
        b"apiVersion" | b"kind" => object.keep(key).map(drop),
        b"metadata" => {
            object.enter(key, |metadata, key| (key == b"annotations").then(|| metadata.blank_and_keep_rest(key))?)
        }
        _ => None,
    }
}

/// The large parts of one object, which a status write leaves as they are in the other.
#[derive(Default)]
struct Skipped<'t> {
    annotations: &'t [u8],
    spec: &'t [u8],
}

fn name_and_status<'t>(object: &mut Excerpt<'t>, key: &[u8], skipped: &mut Skipped<'t>) -> Option<()> {
    match key {
        b"status" => object.keep(key).map(drop),
        b"spec" => object.skip_likely(skipped.spec).map(|spec| skipped.spec = spec),
        b"metadata" => object.enter(key, |metadata, key| match key {
            b"name" => metadata.keep(key).map(drop),
            b"annotations" => metadata.skip_likely(skipped.annotations).map(|text| skipped.annotations = text),
            _ => metadata.skip().map(drop),
        }),
        _ => object.skip().map(drop),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    const OBJECT: &str =
        r#"{"metadata": {"labels": {"a": "}\"{"}, "name": "shop"}, "spec": [{"status": 1}], "status": {"b": [2]}}"#;

    fn parse(body: &[u8]) -> Result<Document, ParseError> {
        super::parse(body, Annotations::Unread)
    }

    fn request_of(members: &str) -> Value {
        let document = parse(format!(r#"{{"kind": "x", "request": {{{members}}}}}"#).as_bytes()).unwrap();
        document.root().get("request").decode().unwrap()
    }

    #[test]
    fn of_a_status_write_only_the_name_and_the_status_are_parsed() {
        let kept = json!({"metadata": {"name": "shop"}, "status": {"b": [2]}});
        assert_eq!(
            request_of(&format!(
                r#""subResource": "status", "object": {OBJECT}, "oldObject": {OBJECT}, "dryRun": true"#
            )),
            json!({"subResource": "status", "object": kept, "oldObject": kept, "dryRun": true})
        );
    }

    #[test]
    fn the_old_status_is_found_whether_or_not_the_specs_are_alike() {
        let specs = [json!({"a": "}"}), json!({"a": "}", "b": 1}), json!({}), json!(1), json!(12)];
        for (new, old) in specs.iter().flat_map(|new| specs.iter().map(move |old| (new, old))) {
            let object = |spec, status| json!({"metadata": {"annotations": spec}, "spec": spec, "status": status});
            let (new, old) = (object(new, "new"), object(old, "old"));
            let request = request_of(&format!(r#""subResource":"status","object":{new},"oldObject":{old}"#));
            assert_eq!(request["oldObject"], json!({"metadata": {}, "status": "old"}));
        }
    }

    #[test]
    fn annotations_are_left_out_only_where_they_are_unread() {
        let review = |annotations| json!({"request": {"object": {"kind": "x", "metadata": {"annotations": annotations, "name": "shop"}, "spec": 1}, "uid": "u"}});
        let (whole, blanked) = (review(json!({"a": "}"})), review(Value::Null));
        let parsed = |annotations| {
            super::parse(whole.to_string().as_bytes(), annotations).unwrap().root().decode::<Value>().unwrap()
        };
        assert_eq!([&parsed(Annotations::Needed), &parsed(Annotations::Unread)], [&whole, &blanked]);
    }

    #[test]
    fn any_other_form_is_parsed_whole() {
        let whole: Value = serde_json::from_str(OBJECT).unwrap();
        for members in [
            format!(r#""object": {OBJECT}"#),
            format!(r#""subResource": "scale", "object": {OBJECT}"#),
            format!(r#""object": {OBJECT}, "subResource": "status""#),
            format!(r#""subResource": "status", "object": {OBJECT}, "oldObject": null"#),
        ] {
            assert_eq!(request_of(&members)["object"], whole, "{members}");
        }
    }

    #[test]
    fn the_namespace_is_read_from_a_body_that_has_only_begun() {
        let start =
            r#"{"kind":"x","request":{"kind":{"namespace":"no"},"namespace":"shop","object":{"metadata":{"namespace":"#;
        assert_eq!(namespace(start.as_bytes()), "shop");
        assert!((0..start.len()).all(|length| ["", "shop"].contains(&namespace(&start.as_bytes()[..length]))));
    }

    #[test]
    fn a_status_review_that_is_cut_off_or_goes_on_is_refused() {
        let body = format!(r#"{{"request": {{"subResource": "status", "object": {OBJECT}}}}}"#);
        assert!((0..body.len()).all(|length| parse(&body.as_bytes()[..length]).is_err()));
        assert!(parse(format!("{body}]").as_bytes()).is_err());
    }
}
