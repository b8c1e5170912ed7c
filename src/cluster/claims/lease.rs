//! A claim as it is stored. Later releases must go on reading this form.

use compact_str::CompactString;
use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use kube::ResourceExt;
use kube::api::ObjectMeta;
use serde::{Deserialize, Serialize};
use serde_json::json;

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

impl Attempt {
    /// Stands for writes that may still be in flight. No object finishes it, only time.
    pub fn unknown(review: Box<str>) -> Self {
        Self { review, uid: "".into(), generation: 0 }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Claim {
    pub holder: CompactString,
    pub attempts: Box<[Attempt]>,
    /// The Lease's own, for preconditions. Empty before it is stored.
    pub uid: Box<str>,
    pub resource_version: CompactString,
}

fn key(target: &Target) -> String {
    json!([target.namespace, target.kind, target.name]).to_string()
}

pub fn name(prefix: &str, target: &Target) -> String {
    let digest = aws_lc_rs::digest::digest(&aws_lc_rs::digest::SHA256, key(target).as_bytes());
    format!("{prefix}-{}", hex::encode(&digest.as_ref()[..16]))
}

/// The target of a Lease, if it is a claim under its proper name.
pub fn target(prefix: &str, lease: &Lease) -> Option<Target> {
    let [namespace, kind, object]: [CompactString; 3] = serde_json::from_str(lease.annotations().get(TARGET)?).ok()?;
    Some(Target { namespace, kind, name: object }).filter(|target| Some(name(prefix, target)) == lease.metadata.name)
}

impl Claim {
    pub fn read(lease: &Lease) -> Self {
        let uid = Box::<str>::from(lease.uid().unwrap_or_default());
        let attempts = lease.annotations().get(ATTEMPTS).and_then(|attempts| serde_json::from_str(attempts).ok());
        Self {
            holder: lease.spec.as_ref().and_then(|spec| spec.holder_identity.as_deref()).unwrap_or_default().into(),
            attempts: attempts.unwrap_or_else(|| [Attempt::unknown(uid.clone())].into()),
            uid,
            resource_version: lease.resource_version().unwrap_or_default().into(),
        }
    }

    pub fn to_lease(&self, prefix: &str, target: &Target) -> Lease {
        let metadata = ObjectMeta {
            name: Some(name(prefix, target)),
            uid: Some(self.uid.to_string()),
            resource_version: Some(self.resource_version.to_string()),
            // A restored claim would only make its target wait.
            labels: Some(
                [(LABEL.into(), prefix.into()), ("velero.io/exclude-from-backup".into(), "true".into())].into(),
            ),
            annotations: Some(
                [(TARGET.into(), key(target)), (ATTEMPTS.into(), json!(self.attempts).to_string())].into(),
            ),
            ..ObjectMeta::default()
        };
        Lease {
            metadata,
            spec: Some(LeaseSpec { holder_identity: Some(self.holder.to_string()), ..LeaseSpec::default() }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_stored_form_still_opens_and_is_still_written() {
        let stored = json!({
            "apiVersion": "coordination.k8s.io/v1",
            "kind": "Lease",
            "metadata": {
                "name": "spd-28e853fc6a9d9be6a6b41831db7d7fc0", "uid": "u", "resourceVersion": "7",
                "labels": {"admitd/claim": "spd", "velero.io/exclude-from-backup": "true"},
                "annotations": {
                    "admitd/target": r#"["shop","Deployment","web"]"#,
                    "admitd/attempts": r#"[{"generation":1,"review":"r","uid":"o"}]"#,
                },
            },
            "spec": {"holderIdentity": "web-profile"},
        });
        let (lease, web) = (Lease::deserialize(&stored).unwrap(), Target::new("shop", "Deployment", "web"));
        assert_eq!(target("spd", &lease).as_ref(), Some(&web));
        let claim = Claim::read(&lease);
        assert_eq!(
            (&*claim.holder, &*claim.attempts),
            ("web-profile", &[Attempt { review: "r".into(), uid: "o".into(), generation: 1 }][..])
        );
        assert_eq!(json!(claim.to_lease("spd", &web)), stored);
    }
}
