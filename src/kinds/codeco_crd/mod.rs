//! The CodecoApp CRD itself, which gets the one property that ACM's copy lacks.
//!
//! Doing it in admission leaves no moment without the field, and no field manager to conflict with,
//! when ACM's CRD is applied again.

use serde_json::json;

use super::{Kind, Write, codeco};
use crate::json::{Json, Patch};

const FIELD: &str = codeco::SERVICE_FAILURE_PATH.last().expect("the path has keys");

pub static KIND: Kind = Kind {
    group: "apiextensions.k8s.io",
    version: "v1",
    kind: "CustomResourceDefinition",
    plural: "customresourcedefinitions",
    enabled: |config| config.codeco_app.crd_hook,
    mutate: |write, _, patch| declare_service_failure(write, patch),
    preserve: |write, patch| {
        if write.old.is_some_and(|old| entry_properties(old).any(|(_, declared)| !declared.get(FIELD).is_absent())) {
            declare_service_failure(write, patch);
        }
    },
    ..Kind::PLAIN
};

/// The keys from a version to the properties of a `serviceMetrics` entry.
fn properties_path() -> Vec<&'static str> {
    let list = codeco::SERVICE_FAILURE_PATH.iter().take_while(|key| **key != FIELD).flat_map(|key| ["properties", key]);
    ["schema", "openAPIV3Schema"].into_iter().chain(list).chain(["items", "properties"]).collect()
}

/// Those properties in each version that has them, with the version's position.
fn entry_properties(crd: Json<'_>) -> impl Iterator<Item = (usize, Json<'_>)> {
    let path = properties_path();
    let versions = crd.at(&["spec", "versions"]).items();
    versions.map(move |version| version.at(&path)).enumerate().filter(|(_, declared)| declared.is_map())
}

fn declare_service_failure(write: &Write<'_>, patch: &mut Patch) {
    if write.to_status || write.object.at(&["metadata", "name"]).text() != codeco::KIND.crd_name() {
        return;
    }
    for (position, _) in entry_properties(write.object).filter(|(_, declared)| declared.get(FIELD).is_absent()) {
        let version = ["spec", "versions", &position.to_string()];
        patch.add(&[&version, &properties_path()[..], &[FIELD]].concat(), json!({"type": "string"}));
    }
}
