//! A replica's view of its cluster: watches, the target index, claims and look-ups.

mod cache;
pub mod claims;
pub mod client;
pub mod crd;
#[cfg(test)]
pub mod fake;
mod faults;
pub mod hook_path;
mod index;
pub mod inquiry;
pub mod list;
pub mod lookup;
pub mod raw_object;
pub mod registration;
pub mod tracked;
pub mod watch;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use claims::Claims;
use futures_util::future::join_all;
use kube::Client;
use lookup::Lookups;
use raw_object::RawObject;
use registration::Registration;
use tracked::Tracked;
use watch::Watches;

use crate::config::Config;
use crate::kinds::{self, Context, Kind, ObjectName};

/// Reviews look at the date themselves.
const CALENDAR_PERIOD: Duration = Duration::from_secs(60);

/// Told of every stored object that a watch brings.
pub trait Subscriber: Sync {
    /// `is_fresh` tells a change that just happened from an entry of a list.
    fn stored(&self, kind: &'static Kind, object: &RawObject, context: &Context<'_>, is_fresh: bool);
    fn removed(&self, kind: &'static Kind, name: &ObjectName);
}

pub struct Cluster {
    pub client: Client,
    pub config: Config,
    /// admitd's own.
    pub namespace: String,
    pub watches: Watches,
    pub lookups: Lookups,
    pub registration: tokio::sync::watch::Sender<Registration>,
    pub kinds: Vec<Arc<Tracked>>,
    pub claims: Vec<Claims>,
    /// How many overrides are past their date.
    pub lapsed: tokio::sync::watch::Sender<usize>,
}

impl Cluster {
    pub fn new(client: Client, config: Config, namespace: String) -> Self {
        let kinds: Vec<_> = kinds::custom(&config).map(|kind| Arc::new(Tracked::new(kind))).collect();
        Self {
            claims: kinds
                .iter()
                .filter_map(|tracked| Claims::new(&client, tracked.clone(), &namespace, &config))
                .collect(),
            watches: Watches::default(),
            lookups: Lookups::new(client.clone()),
            registration: tokio::sync::watch::Sender::default(),
            lapsed: tokio::sync::watch::Sender::new(0),
            client,
            config,
            namespace,
            kinds,
        }
    }

    pub fn tracked(&self, kind: &Kind) -> Option<&Tracked> {
        self.kinds.iter().map(|tracked| &**tracked).find(|tracked| tracked.kind == kind)
    }

    pub fn claims(&self, kind: &Kind) -> Option<&Claims> {
        self.claims.iter().find(|claims| claims.tracked.kind == kind)
    }

    /// Keeps the view current. Never returns.
    pub async fn follow(&self, subscriber: &dyn Subscriber) {
        tokio::join!(
            self.follow_calendar(),
            registration::follow(self),
            join_all(self.kinds.iter().map(|tracked| tracked.follow_crd(self))),
            join_all(self.kinds.iter().map(|tracked| tracked.follow_objects(self, subscriber))),
            join_all(self.claims.iter().map(|claims| claims.follow(&self.watches))),
        );
    }

    /// Says so once when an override lapses. Never returns.
    async fn follow_calendar(&self) {
        let mut known = BTreeSet::new();
        loop {
            for (position, entry) in self.config.lapsed_overrides().filter(|(position, _)| known.insert(*position)) {
                tracing::warn!(position, until = entry.until, reason = entry.reason, "an override has lapsed");
            }
            self.lapsed.send_if_modified(|count| std::mem::replace(count, known.len()) != known.len());
            tokio::time::sleep(CALENDAR_PERIOD).await;
        }
    }

    /// Why the caches are not synced yet, if they are not.
    pub fn unsynced(&self) -> Option<String> {
        match self
            .watches
            .health()
            .into_iter()
            .filter(|(_, health)| !health.is_synced)
            .max_by_key(|(_, health)| health.error.is_some())
        {
            Some((name, health)) => Some(format!(
                "{name} is not synced: {}",
                health.error.as_deref().unwrap_or("the first list is under way")
            )),
            None => self
                .kinds
                .iter()
                .find(|tracked| !tracked.is_complete())
                .map(|tracked| format!("{} is not synced", tracked.kind.plural)),
        }
    }
}
