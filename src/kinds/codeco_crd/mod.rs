//! The CodecoApp CRD itself, which gets the one property that ACM's copy lacks.
//!
//! Doing it in admission leaves no moment without the field, and no field manager to conflict with,
//! when ACM's CRD is applied again.

use serde_json::json;

use super::{Context, Kind, Write, codeco};
use crate::json::Patch;

pub static KIND: Kind = Kind {
    group: "apiextensions.k8s.io",
    version: "v1",
    kind: "CustomResourceDefinition",
    plural: "customresourcedefinitions",
    enabled: |config| config.codeco_app.crd_hook,
    mutate: declare_service_failure,
    ..Kind::PLAIN
};

fn declare_service_failure(write: &Write<'_>, _: &Context<'_>, patch: &mut Patch) {
    if write.to_status || write.object.at(&["metadata", "name"]).text() != codeco::KIND.crd_name() {
        return;
    }
    let (field, list) = codeco::SERVICE_FAILURE_PATH.split_last().expect("the path has keys");
    let mut properties = vec!["schema", "openAPIV3Schema"];
    properties.extend(list.iter().flat_map(|key| ["properties", key]).chain(["items", "properties"]));
    for (position, version) in write.object.at(&["spec", "versions"]).items().enumerate() {
        let declared = version.at(&properties);
        if declared.is_map() && declared.get(field).is_absent() {
            patch.add(
                &[&["spec", "versions", &position.to_string()], &properties[..], &[field]].concat(),
                json!({"type": "string"}),
            );
        }
    }
}
