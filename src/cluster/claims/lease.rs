//! A claim as it is stored. Later releases must go on reading this form.

use std::fmt::Write;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::cluster::api::resource_version;
use crate::json::Json;
use crate::kinds::Target;

pub const LABEL: &str = "admitd/claim";
const TARGET: &str = "admitd/target";
const ATTEMPTS: &str = "admitd/attempts";

/// One admitted write that gives the holder the target.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    pub review: Box<str>,
    pub uid: Box<str>,
    pub generation: i64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Claim {
    pub holder: Box<str>,
    pub attempts: Box<[Attempt]>,
    /// The Lease's own, for preconditions. Empty before it is stored.
    pub uid: Box<str>,
    pub resource_version: Box<str>,
}

fn key(target: &Target) -> String {
    json!([target.namespace, target.kind, target.name]).to_string()
}

pub fn name(prefix: &str, target: &Target) -> String {
    let digest = aws_lc_rs::digest::digest(&aws_lc_rs::digest::SHA256, key(target).as_bytes());
    digest.as_ref()[..16].iter().fold(format!("{prefix}-"), |mut name, byte| {
        write!(name, "{byte:02x}").expect("writing to memory cannot fail");
        name
    })
}

/// The target of a Lease, if it is a claim under its proper name.
pub fn target(prefix: &str, lease: Json<'_>) -> Option<Target> {
    let [namespace, kind, object]: [Box<str>; 3] =
        serde_json::from_str(lease.at(&["metadata", "annotations", TARGET]).text()).ok()?;
    Some(Target { namespace, kind, name: object })
        .filter(|target| name(prefix, target) == lease.at(&["metadata", "name"]).text())
}

impl Claim {
    pub fn read(lease: Json<'_>) -> Self {
        let uid = lease.at(&["metadata", "uid"]).text();
        // Attempts that cannot be read may still be in flight, so they are waited out as one.
        let unknown = |_| [Attempt { review: uid.into(), uid: "".into(), generation: 0 }].into();
        Self {
            holder: lease.at(&["spec", "holderIdentity"]).text().into(),
            attempts: serde_json::from_str(lease.at(&["metadata", "annotations", ATTEMPTS]).text())
                .unwrap_or_else(unknown),
            uid: uid.into(),
            resource_version: resource_version(lease).into(),
        }
    }

    pub fn to_lease(&self, prefix: &str, target: &Target) -> Value {
        json!({
            "apiVersion": "coordination.k8s.io/v1",
            "kind": "Lease",
            "metadata": {
                "name": name(prefix, target),
                "uid": self.uid,
                "resourceVersion": self.resource_version,
                // A restored claim would only make its target wait.
                "labels": {LABEL: prefix, "velero.io/exclude-from-backup": "true"},
                "annotations": {TARGET: key(target), ATTEMPTS: json!(self.attempts).to_string()},
            },
            "spec": {"holderIdentity": self.holder},
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::json::Document;

    #[test]
    fn the_first_stored_form_still_opens() {
        let stored = Document::from_value(&json!({
            "metadata": {"name": "spd-28e853fc6a9d9be6a6b41831db7d7fc0", "uid": "u", "resourceVersion": "7", "annotations": {
                "admitd/target": r#"["shop","Deployment","web"]"#,
                "admitd/attempts": r#"[{"generation":1,"review":"r","uid":"o"}]"#,
            }},
            "spec": {"holderIdentity": "web-profile"},
        }));
        assert_eq!(target("spd", stored.root()), Some(Target::new("shop", "Deployment", "web")));
        let claim = Claim::read(stored.root());
        assert_eq!(
            (&*claim.holder, &*claim.attempts),
            ("web-profile", &[Attempt { review: "r".into(), uid: "o".into(), generation: 1 }][..])
        );
    }
}
