//! References to the Pod's own fields and resources, from env entries and from files.

use super::Faults;
use super::formats::LABEL_KEY;
use super::resources::NEGATIVE;
use crate::findings::Text;
use crate::go::Quantity;
use crate::json::Json;
use crate::{names, text};

const ENV_FIELDS: [&str; 9] = [
    "metadata.name",
    "metadata.namespace",
    "metadata.uid",
    "spec.nodeName",
    "spec.serviceAccountName",
    "status.hostIP",
    "status.hostIPs",
    "status.podIP",
    "status.podIPs",
];
/// An early name of `spec.nodeName`, which still works.
const OLD_NODE_NAME: &str = "spec.host";
const FILE_FIELDS: [&str; 5] =
    ["metadata.name", "metadata.namespace", "metadata.uid", "metadata.labels", "metadata.annotations"];
const RESOURCES: [&str; 6] = [
    "limits.cpu",
    "limits.memory",
    "limits.ephemeral-storage",
    "requests.cpu",
    "requests.memory",
    "requests.ephemeral-storage",
];
const CPU_DIVISORS: [&str; 2] = ["1m", "1"];
const SIZE_DIVISORS: [&str; 13] = ["1", "1k", "1M", "1G", "1T", "1P", "1E", "1Ki", "1Mi", "1Gi", "1Ti", "1Pi", "1Ei"];

pub fn check_env_field<'a>(reference: Json<'a>, faults: &mut Faults<'_, 'a>) {
    let is_old_name = reference.get("fieldPath").text() == OLD_NODE_NAME;
    check_field(reference, if is_old_name { &[OLD_NODE_NAME] } else { &ENV_FIELDS }, faults);
}

pub fn check_file_field<'a>(reference: Json<'a>, faults: &mut Faults<'_, 'a>) {
    check_field(reference, &FILE_FIELDS, faults);
}

fn check_field<'a>(reference: Json<'a>, supported: &[&str], faults: &mut Faults<'_, 'a>) {
    if !reference.is_map() {
        return;
    }
    let [version, path] = reference.pick(["apiVersion", "fieldPath"]);
    faults.one_of(version.non_empty(), &["v1"]);
    let is_valid_key = match path.text().strip_suffix("']").and_then(|subscripted| subscripted.split_once("['")) {
        Some(("metadata.labels", key)) => names::is_qualified_name(key),
        Some(("metadata.annotations", key)) => names::is_annotation_key(key),
        _ => match with_proper_subscript(path.text()) {
            Some(meant) => return faults.add(path, || Text::new("is not a field path", text::did_you_mean(&meant))),
            None => return faults.one_of(path, supported),
        },
    };
    if !is_valid_key {
        faults.deny(path, "has an invalid key", LABEL_KEY.remedy);
    }
}

/// For `metadata.labels.app` or `metadata.labels["app"]`.
fn with_proper_subscript(path: &str) -> Option<String> {
    ["metadata.labels", "metadata.annotations"].into_iter().find_map(|map| {
        let key = path.strip_prefix(map)?.strip_prefix(['.', '['])?.trim_matches(['"', '\'', ']']);
        names::is_qualified_name(key).then(|| format!("{map}['{key}']"))
    })
}

pub fn check_resource<'a>(reference: Json<'a>, faults: &mut Faults<'_, 'a>) {
    if !reference.is_map() {
        return;
    }
    let [resource, divisor] = reference.pick(["resource", "divisor"]);
    if !["limits.hugepages-", "requests.hugepages-"].iter().any(|prefix| resource.text().starts_with(prefix)) {
        faults.one_of(resource, &RESOURCES);
    }
    let allowed = if resource.text().ends_with(".cpu") { &CPU_DIVISORS[..] } else { &SIZE_DIVISORS };
    match Quantity::with_parsed(divisor, |parsed| parsed.ok().map(|quantity| quantity.to_string())).flatten() {
        Some(canonical) if canonical.starts_with('-') => faults.under(&NEGATIVE).add(divisor, || "is negative"),
        Some(canonical) if canonical != "0" && !allowed.contains(&canonical.as_str()) => faults
            .add(divisor, || Text::new("is no divisor for this resource", format!("use {}", text::listed(allowed)))),
        _ => {}
    }
}
