//! Keeps one object per target across replicas, with one Lease per target.
//!
//! A cache can be stale, and a live list races with writes that were admitted but are not stored yet.
//! So every write that takes a target records its attempt in that target's Lease, and a rival may take
//! the Lease only once those attempts are finished and the holder, read afterwards, lacks the target.
//! `docs/guarantees.md` gives the steps and the limits.

mod awaited;
mod lease;
mod ledger;
mod placeholder;
mod protocol;
mod sweep;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::coordination::v1::Lease;
use kube::api::ListParams;
use kube::{Api, Client};
pub use lease::Attempt;
use ledger::Ledger;
use parking_lot::Mutex;
pub use protocol::{Availability, ClaimRequest};

use super::client::{ApiError, call};
use super::index::Index;
use super::raw_object::RawObject;
use super::tracked::Tracked;
use super::watch::{Event, Watches};
use crate::config::Config;
use crate::kinds::Target;
use crate::quota::Quota;
use crate::retry::FailureLog;
use crate::{names, pipeline};

/// How long an admitted write may still be stored. The API server gives up on it after 34 s.
const WINDOW: Duration = Duration::from_secs(45);
/// At once for one namespace. All Leases share admitd's seats at the API server.
const MAX_PASSES: usize = 16;
/// The same for reads of a holder, which may be megabytes.
const MAX_READS: usize = 4;

pub struct Claims {
    client: Client,
    leases: Api<Lease>,
    pub tracked: Arc<Tracked>,
    prefix: &'static str,
    /// In any namespace. Otherwise there are no Leases to watch.
    is_enforced: bool,
    /// Whether a rule about references may still deny a write, which must then claim nothing.
    pub must_follow_references: bool,
    ledger: Mutex<Ledger>,
    placeholder_run: Mutex<Option<placeholder::Run>>,
    passes: Quota,
    reads: Quota,
    failures: FailureLog,
}

/// What a live read says of one object.
#[derive(PartialEq)]
enum Holding {
    NoSuchObject,
    HasTarget,
    HasAnotherTarget,
}

impl Claims {
    pub fn new(client: &Client, tracked: Arc<Tracked>, namespace: &str, config: &Config) -> Option<Self> {
        Some(Self {
            prefix: tracked.kind.exclusive.as_ref()?.lease_prefix,
            client: client.clone(),
            leases: Api::namespaced(client.clone(), namespace),
            is_enforced: pipeline::enforces_uniqueness(tracked.kind, config),
            must_follow_references: pipeline::references_may_deny(tracked.kind, config),
            ledger: Mutex::default(),
            placeholder_run: Mutex::default(),
            passes: Quota::new(MAX_PASSES),
            reads: Quota::new(MAX_READS),
            failures: FailureLog::new("claim a target"),
            tracked,
        })
    }

    /// Watches the Leases, and deletes those that are no longer needed. Never returns.
    pub async fn follow(&self, watches: &Watches) {
        let watch = async {
            if self.is_enforced {
                // Listed before the objects, every claim would look abandoned for a while.
                watches.announce("leases");
                self.tracked.wait_until_complete().await;
                let selection = ListParams::default().labels(&format!("{}={}", lease::LABEL, self.prefix));
                let mut is_first = true;
                let handle = |event| {
                    // A claim reads its Lease live, so readiness needs only the proof that they can be read.
                    if matches!(event, Event::Listed(_)) && std::mem::take(&mut is_first) {
                        watches.count_as_synced("leases");
                    }
                    self.with_ledger(|ledger, index| ledger.apply(event, self.prefix, index));
                };
                watches.run("leases", self.leases.clone(), selection, handle).await;
            }
        };
        tokio::join!(watch, self.sweep());
    }

    /// The claims whose object has not appeared.
    pub fn awaited_count(&self) -> usize {
        self.with_ledger(Ledger::count_awaited)
    }

    /// The one place that takes both locks, and so fixes their order.
    fn with_ledger<T>(&self, access: impl FnOnce(&mut Ledger, &Index) -> T) -> T {
        access(&mut self.ledger.lock(), &self.tracked.index.lock())
    }

    /// Reads an object in the target's namespace, live.
    async fn read_holding(&self, name: &str, target: &Target) -> Result<Holding, ApiError> {
        // Anyone may have written a Lease, and the API server refuses to look such a name up.
        if !names::is_dns_subdomain(name) || !names::is_dns_label(&target.namespace) {
            return Ok(Holding::NoSuchObject);
        }
        let (kind, _share) = (self.tracked.kind, self.reads.take(&target.namespace, 1).await);
        Ok(match call(RawObject::api(&self.client, &kind.resource(), &target.namespace).get_opt(name)).await? {
            None => Holding::NoSuchObject,
            Some(object) if (kind.target)(object.json(), &target.namespace).as_ref() == Some(target) => {
                Holding::HasTarget
            }
            Some(_) => Holding::HasAnotherTarget,
        })
    }
}
