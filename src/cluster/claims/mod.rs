//! Keeps one object per target across replicas, with one Lease per target.
//!
//! A cache can be stale, and a live list races with writes that were admitted but are not stored yet.
//! So every write that takes a target records its attempt in that target's Lease, and a rival may take
//! the Lease only once those attempts are finished and the holder, read afterwards, lacks the target.
//! `docs/guarantees.md` gives the limits.

mod admit;
mod lease;
mod ledger;
mod sweep;

use std::sync::Arc;
use std::time::Duration;

pub use admit::{Bid, Outcome};
pub use lease::Attempt;
use ledger::Ledger;
use parking_lot::Mutex;

use super::api::{Api, ApiError, Url};
use super::tracked::Tracked;
use super::watch::{Event, Watches};
use crate::config::{Config, Resource};
use crate::findings::Level;
use crate::kinds::Target;
use crate::retry::Trouble;

/// How long an admitted write may still be stored. The API server gives up on it after 34 s.
const WINDOW: Duration = Duration::from_secs(45);

pub struct Claims {
    api: Api,
    pub tracked: Arc<Tracked>,
    prefix: &'static str,
    leases: Url,
    /// Where a duplicate is not denied, nothing needs to be claimed.
    pub is_enforced: bool,
    /// Locked before the index, where both are.
    ledger: Mutex<Ledger>,
    trouble: Mutex<Trouble>,
}

impl Claims {
    pub fn new(api: Api, tracked: Arc<Tracked>, namespace: &str, config: &Config) -> Option<Self> {
        let exclusive = tracked.kind.exclusive.as_ref()?;
        Some(Self {
            api,
            prefix: exclusive.lease_prefix,
            leases: Url::collection(&Resource::new("coordination.k8s.io/v1", "Lease", "leases"), namespace),
            is_enforced: !config.warn_only && config.level(exclusive.rule) == Level::Deny,
            ledger: Mutex::default(),
            trouble: Mutex::default(),
            tracked,
        })
    }

    /// Watches the Leases, and deletes those that are no longer needed. Never returns.
    pub async fn follow(&self, watches: &Watches) {
        let url = self.leases.clone().with("labelSelector", format!("{}={}", lease::LABEL, self.prefix));
        let handle = |event: Event<'_>| self.ledger.lock().apply(event, self.prefix, &self.tracked.index.lock());
        let watch = async {
            if self.is_enforced {
                // Listed before the objects, every claim would look abandoned for a while.
                watches.announce("leases");
                self.tracked.phase.subscribe().wait_for(|phase| phase.is_complete()).await.ok();
                watches.run("leases", url, handle).await;
            }
        };
        tokio::join!(watch, self.sweep());
    }

    /// The claims whose object has not appeared.
    pub fn awaited_count(&self) -> usize {
        self.ledger.lock().count_awaited(&self.tracked.index.lock())
    }

    /// A live read of an object in the target's namespace: `None` if it does not exist, else whether
    /// it has the target.
    async fn holds(&self, name: &str, target: &Target) -> Result<Option<bool>, ApiError> {
        let kind = self.tracked.kind;
        let object = self.api.get(&Url::collection(&kind.resource(), &target.namespace).join(name)).await?;
        Ok(object.map(|object| (kind.target)(object.root(), &target.namespace).as_ref() == Some(target)))
    }
}
