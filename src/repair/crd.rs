//! Sends the CodecoApp CRD through admission again when it was stored without `avgServiceFailure`.

use std::time::Duration;

use kube::api::Patch;
use serde_json::json;

use crate::cluster::client::{call, patch_params};
use crate::cluster::{Cluster, crd};
use crate::kinds::{codeco, codeco_crd};
use crate::pipeline;
use crate::retry::{FailureLog, backoff};

/// The hook fails open, and the Service routes to a replica only some seconds after it is ready.
const QUICK_TRIES: u32 = 20;

pub async fn keep_complete(cluster: &Cluster) {
    let is_wanted = (codeco_crd::KIND.enabled)(&cluster.config) && pipeline::changes_objects(&cluster.config);
    let Some(tracked) = cluster.tracked(&codeco::KIND).filter(|_| is_wanted) else { return };
    let (failures, mut changes, mut tries) =
        (FailureLog::new("add avgServiceFailure to the CodecoApp CRD"), tracked.crd.subscribe(), 0);
    loop {
        if tracked.schema_fault(&cluster.config).is_none() {
            failures.succeeded();
            tries = 0;
            changes.changed().await.ok();
            continue;
        }
        if cluster.registration.borrow().coverage(&codeco_crd::KIND).is_some() {
            let touch = Patch::Merge(json!({}));
            match call(crd::api(&cluster.client).patch_metadata(&codeco::KIND.crd_name(), &patch_params(), &touch))
                .await
            {
                Err(error) => failures.failed(&error),
                Ok(_) if tries > QUICK_TRIES => {
                    failures.failed(&"the API server does not reach admitd's hook for the CRD")
                }
                Ok(_) => {}
            }
        }
        tries += 1;
        let longest = Duration::from_secs(if tries > QUICK_TRIES { 30 } else { 2 });
        tokio::time::timeout(backoff(tries, longest), changes.changed()).await.ok();
    }
}
