//! Tells what a document is: one of admitd's kinds, nearly one, some other object, or none.

use serde_json::Value;

use crate::config::Config;
use crate::findings::{Finding, Fix, Text, general};
use crate::json::Path;
use crate::kinds::{self, Kind, ObjectName, ServedKind};
use crate::yaml::{self, Parsed, Section, SyntaxError};
use crate::{names, text};

pub enum Identity {
    Known(&'static Kind),
    NearMiss(Finding),
    Other,
    /// Such as Helm's values or a patch, which share folders with manifests.
    NoObject,
    /// Meant as an object, but kubectl would not take it.
    Broken(&'static str),
}

/// Visits each object of one document, which are many if it is a `List`.
pub fn each_object(text: &str, section: &Section, mut visit: impl FnMut(Parsed)) -> Result<(), SyntaxError> {
    let document = yaml::parse(text, section, Some(&mut |item| flatten(item, &mut visit)))?;
    flatten(document, &mut visit);
    Ok(())
}

/// The same for all documents of a file.
pub fn each_object_of_file(text: &str, mut visit: impl FnMut(Parsed)) -> Result<(), SyntaxError> {
    yaml::split(text).iter().map(|section| each_object(text, section, &mut visit)).fold(Ok(()), Result::and)
}

fn flatten(mut document: Parsed, visit: &mut dyn FnMut(Parsed)) {
    let Some(list_kind) = document.value["kind"].as_str().filter(|_| document.value["items"].is_array()) else {
        return visit(document);
    };
    let inherited =
        [("kind", list_kind.trim_end_matches("List").into()), ("apiVersion", document.value["apiVersion"].clone())];
    let items = document.value["items"].as_array_mut().into_iter().flat_map(|items| items.drain(..));
    for (mut value, spans) in items.zip(document.spans.items("items")) {
        let is_bare = inherited.iter().all(|(key, _)| value.get(key).is_none());
        if let Some(fields) = value.as_object_mut().filter(|_| is_bare) {
            fields.extend(inherited.iter().map(|(key, value): &(&str, Value)| (key.to_string(), value.clone())));
        }
        flatten(Parsed { value, spans, ignored: Vec::new() }, visit);
    }
}

/// `namespace` is for an object that names none.
pub fn name_of(object: &Value, namespace: Option<&str>) -> ObjectName {
    let field = |key: &str| object["metadata"][key].as_str().filter(|text| !text.is_empty());
    let namespace = field("namespace").or(namespace).unwrap_or("default");
    ObjectName::new(namespace, field("name").or(field("generateName")).unwrap_or_default())
}

/// `served` are further kinds that the cluster is known to have.
pub fn identify(object: &Value, config: &Config, served: &[ServedKind]) -> Identity {
    let has_type = |object: &Value| ["apiVersion", "kind"].iter().any(|key| object.get(key).is_some());
    match object {
        Value::Array(items) if items.iter().any(|item| item.get("apiVersion").is_some()) => {
            return Identity::Broken("this is a bare list; separate its objects with --- or put them in a List");
        }
        Value::String(text) if text.starts_with("apiVersion:\u{a0}") => {
            return Identity::Broken("a no-break space (U+00A0) follows apiVersion; write an ordinary one");
        }
        Value::String(text) if text.starts_with("apiVersion") => {
            return Identity::Broken("this is a single value, not an object; put a space after each colon");
        }
        _ if !has_type(object) => return Identity::NoObject,
        _ => {}
    }
    let [api_version, kind] = ["apiVersion", "kind"].map(|key| object[key].as_str().unwrap_or_default());
    let (group, version) = (names::group_of(api_version), api_version.rsplit('/').next().unwrap_or_default());
    if let Some(known) = kinds::find(group, version, kind, config).filter(|known| known.crd.is_some()) {
        return Identity::Known(known);
    }
    if api_version.is_empty() || kind.is_empty() {
        return Identity::Broken("this object needs both apiVersion and kind");
    }
    let is_own = kinds::custom(config).any(|known| known.kind == kind);
    if !is_own && served.iter().any(|served| served.kind == kind && served.group == group) {
        return Identity::Other;
    }
    near_miss(api_version, kind, config).map_or(Identity::Other, |(key, words)| {
        let rule = &general::UNKNOWN_KIND;
        Identity::NearMiss(Finding::new(rule, config.level(rule), Path::of(&[key]), words))
    })
}

/// The key at fault, and the finding's words.
fn near_miss(api_version: &str, kind: &str, config: &Config) -> Option<(&'static str, Text)> {
    let group = names::group_of(api_version);
    let is_close = |typed: &str, known: &str| typed == known || text::closest(typed, [known]).is_some();
    let is_meant = |known: &&Kind| {
        let group_is_close = is_close(group, known.group) || is_close(api_version, known.group);
        let kind_is_close = is_close(kind, known.kind) || kind.eq_ignore_ascii_case(known.short_name);
        // A plain word such as Intent is a kind in other groups too.
        let is_distinctive = kind == known.kind
            && (!group.contains('.') || known.kind.chars().filter(char::is_ascii_uppercase).count() > 1);
        (group_is_close && kind_is_close) || is_distinctive
    };
    if let Some(meant) = kinds::custom(config).find(is_meant) {
        let (key, typed, right) = match kind == meant.kind {
            true => ("apiVersion", api_version, meant.api_version()),
            false => ("kind", kind, meant.kind.into()),
        };
        let problem = format!("{} is not one that admitd checks", text::quoted(typed));
        // Another version may be one that admitd does not know yet.
        let fix = Fix::choice(typed, [right.as_str()]).filter(|_| key == "kind");
        return Some((key, Text::new(problem, text::did_you_mean(&right)).fixed_by(fix)));
    }
    let siblings = Vec::from_iter(kinds::custom(config).filter(|known| known.group == group).map(|known| known.kind));
    (!siblings.is_empty()).then(|| {
        let remedy = format!("use {}, or pass this kind's CRD with --crd", text::listed(&siblings));
        ("kind", Text::new(format!("{} is no known kind of {group}", text::quoted(kind)), remedy))
    })
}
