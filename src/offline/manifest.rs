//! Tells what a document is: one of admitd's kinds, nearly one, some other object, or none.

use serde_json::Value;

use crate::config::Config;
use crate::findings::{Finding, Text, general};
use crate::json::Path;
use crate::kinds::{self, Kind};
use crate::yaml::{self, Parsed, Section, SyntaxError};
use crate::{names, text};

pub enum Identity {
    Known(&'static Kind),
    NearMiss(Finding),
    Other,
    /// Such as Helm's values or a kustomize patch, which share folders with manifests.
    NoObject,
    /// Meant as an object, but kubectl would not take it.
    Broken(&'static str),
}

/// Visits each object of one document, which are many if it is a `List`.
pub fn each_object<'a>(text: &'a str, section: &Section, mut visit: impl FnMut(Parsed<'a>)) -> Result<(), SyntaxError> {
    let document = yaml::parse(text, section, Some(&mut |item| flatten(item, &mut visit)))?;
    flatten(document, &mut visit);
    Ok(())
}

fn flatten<'a>(mut document: Parsed<'a>, visit: &mut dyn FnMut(Parsed<'a>)) {
    match document.value.get_mut("items").and_then(Value::as_array_mut) {
        Some(items) => {
            for (value, spans) in items.drain(..).zip(document.spans.into_items("items")) {
                flatten(Parsed { value, spans, repeated_keys: Vec::new() }, visit);
            }
        }
        None => visit(document),
    }
}

pub fn identify(object: &Value, config: &Config) -> Identity {
    let [api_version, kind] = ["apiVersion", "kind"].map(|key| object[key].as_str().unwrap_or_default());
    match object {
        Value::Null => return Identity::NoObject,
        Value::Array(items) if items.iter().all(|item| item.get("apiVersion").is_none()) => return Identity::NoObject,
        Value::Array(_) => {
            return Identity::Broken("this is a bare list; separate its objects with --- or put them in a List");
        }
        Value::Object(_) => {}
        _ => return Identity::Broken("this is a single value, not a Kubernetes object"),
    }
    let (group, version) = (names::group_of(api_version), api_version.rsplit('/').next().unwrap_or_default());
    if let Some(known) = kinds::find(group, version, kind, config).filter(|known| known.crd.is_some()) {
        return Identity::Known(known);
    }
    if api_version.is_empty() || kind.is_empty() {
        let is_meant_as_object = object.get("metadata").is_some()
            || kinds::custom(config).any(|known| known.kind == kind || known.group == group);
        return if is_meant_as_object {
            Identity::Broken("this object needs both apiVersion and kind")
        } else {
            Identity::NoObject
        };
    }
    let is_close = |typed: &str, known: &str| typed == known || text::closest(typed, [known]).is_some();
    let is_meant = |known: &&Kind| {
        let group_is_close = is_close(group, known.group) || is_close(api_version, known.group);
        let kind_is_close = is_close(kind, known.kind) || kind.eq_ignore_ascii_case(known.short_name);
        // A plain word such as Intent is a kind in other groups too.
        let is_distinctive = kind == known.kind
            && (!group.contains('.') || known.kind.chars().filter(char::is_ascii_uppercase).count() > 1);
        (group_is_close && kind_is_close) || is_distinctive
    };
    let Some(meant) = kinds::custom(config).find(is_meant) else { return Identity::Other };
    let (key, typed, right) = if kind == meant.kind {
        ("apiVersion", api_version, meant.api_version())
    } else {
        ("kind", kind, meant.kind.into())
    };
    let words = Text::new(format!("{} is not one that admitd checks", text::quoted(typed)), text::did_you_mean(&right));
    Identity::NearMiss(Finding::new(
        &general::UNKNOWN_KIND,
        config.level(&general::UNKNOWN_KIND),
        Path::of(&[key]),
        words,
    ))
}
