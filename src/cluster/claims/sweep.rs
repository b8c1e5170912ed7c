//! Deletes the Leases of targets that nothing holds any more.

use std::time::Duration;

use kube::api::{DeleteParams, Preconditions};
use tokio::time::sleep;

use super::ledger::Ledger;
use super::{Claims, Holding, WINDOW, lease};
use crate::cluster::client::{ApiError, call};
use crate::kinds::Target;
use crate::retry::FailureLog;

const PERIOD_MILLIS: std::ops::Range<u64> = 3_000..6_000;
const BETWEEN_DELETES: Duration = Duration::from_millis(20);
/// So that a fault that all Leases share does not cost 50 calls a second.
const AFTER_FAILURE: Duration = Duration::from_millis(250);

impl Claims {
    pub(super) async fn sweep(&self) {
        let failures = FailureLog::new("delete an abandoned claim");
        loop {
            sleep(Duration::from_millis(fastrand::u64(PERIOD_MILLIS))).await;
            self.tracked.index.lock().forget_departures(2 * WINDOW);
            if !self.tracked.is_complete() {
                continue;
            }
            let mut targets = self.with_ledger(Ledger::tidy);
            // Replicas that sweep at once then rarely meet.
            fastrand::shuffle(&mut targets);
            let mut has_failed = false;
            for target in targets {
                if let Err(error) = self.release(&target).await {
                    has_failed = true;
                    failures.failed(&error);
                    sleep(AFTER_FAILURE).await;
                }
            }
            if !has_failed {
                failures.succeeded();
            }
        }
    }

    /// In the order of a takeover: attempts, then the holder, then a write that fails if either changed.
    async fn release(&self, target: &Target) -> Result<(), ApiError> {
        let Some(claim) = self.with_ledger(|ledger, index| ledger.abandoned(index, target)) else { return Ok(()) };
        if self.read_holding(&claim.holder, target).await? != Holding::HasTarget {
            let unchanged =
                Preconditions { uid: Some(claim.uid.into()), resource_version: Some(claim.resource_version.into()) };
            let params = DeleteParams::default().preconditions(unchanged);
            if let Err(error) = call(self.leases.delete(&lease::name(self.prefix, target), &params)).await
                && !error.is_lost_race()
            {
                return Err(error);
            }
        }
        sleep(BETWEEN_DELETES).await;
        Ok(())
    }
}
