//! Sends the CodecoApp CRD through admission again when it was stored without `avgServiceFailure`.

use std::time::Duration;

use crate::cluster::Cluster;
use crate::cluster::api::PatchType;
use crate::cluster::tracked::crds;
use crate::kinds::{codeco, codeco_crd};
use crate::retry::{Trouble, backoff};

const ACTIVITY: &str = "add avgServiceFailure to the CodecoApp CRD";
/// The hook fails open, and the Service routes to a replica only some seconds after it is ready.
const QUICK_TRIES: u32 = 20;

pub async fn keep_complete(cluster: &Cluster) {
    let is_wanted = (codeco_crd::KIND.enabled)(&cluster.config) && !cluster.config.warn_only;
    let Some(tracked) = cluster.tracked(&codeco::KIND).filter(|_| is_wanted) else { return };
    let (mut changes, mut trouble, mut tries) = (tracked.crd_changes.subscribe(), Trouble::default(), 0);
    loop {
        if tracked.installed().is_none_or(|installed| installed.fault.is_none()) {
            trouble.clear(ACTIVITY);
            tries = 0;
            changes.changed().await.ok();
            continue;
        }
        if cluster.registration.borrow().coverage(&codeco_crd::KIND).is_some() {
            match cluster.api.patch(&crds().join(&codeco::KIND.crd_name()), PatchType::Merge, "{}").await {
                Err(error) => trouble.report(ACTIVITY, &error),
                Ok(_) if tries > QUICK_TRIES => {
                    trouble.report(ACTIVITY, &"the API server does not reach admitd's hook for the CRD")
                }
                Ok(_) => {}
            }
        }
        tries += 1;
        let longest = Duration::from_secs(if tries > QUICK_TRIES { 30 } else { 2 });
        tokio::time::timeout(backoff(tries, longest), changes.changed()).await.ok();
    }
}
