//! Deletes the Leases of targets that nothing holds any more.

use std::time::Duration;

use hyper::Method;
use serde_json::json;
use tokio::time::sleep;

use super::{Claims, WINDOW, lease};
use crate::cluster::api::ApiError;
use crate::kinds::Target;
use crate::retry::Trouble;

const PERIOD_MILLIS: std::ops::Range<u64> = 3_000..6_000;
const BETWEEN_DELETES: Duration = Duration::from_millis(20);
const ACTIVITY: &str = "delete an abandoned claim";

impl Claims {
    pub(super) async fn sweep(&self) {
        let mut trouble = Trouble::default();
        loop {
            sleep(Duration::from_millis(fastrand::u64(PERIOD_MILLIS))).await;
            self.tracked.index.lock().forget_departures(2 * WINDOW);
            if !self.tracked.is_complete() {
                continue;
            }
            let mut candidates = self.ledger.lock().tidy(&self.tracked.index.lock());
            // Replicas that sweep at once then rarely meet.
            fastrand::shuffle(&mut candidates);
            for target in candidates {
                match self.release(&target).await {
                    Ok(()) => trouble.clear(ACTIVITY),
                    Err(error) => {
                        trouble.report(ACTIVITY, &error);
                        break;
                    }
                }
            }
        }
    }

    /// In the order of a takeover: attempts, then the holder, then a write that fails if either changed.
    async fn release(&self, target: &Target) -> Result<(), ApiError> {
        let Some(claim) = self.ledger.lock().abandoned(&self.tracked.index.lock(), target) else { return Ok(()) };
        if self.holds(&claim.holder, target).await? != Some(true) {
            let options = json!({"preconditions": {"uid": claim.uid, "resourceVersion": claim.resource_version}});
            match self.api.write(Method::DELETE, &self.leases.join(&lease::name(self.prefix, target)), &options).await {
                Err(error) if !matches!(error.code(), Some(404 | 409)) => return Err(error),
                _ => {}
            }
        }
        sleep(BETWEEN_DELETES).await;
        Ok(())
    }
}
