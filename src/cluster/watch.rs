//! List and watch, for ever: through restarts, expired versions, throttling, frozen connections and restores.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::time::Duration;

use futures_util::TryStreamExt;
use kube::api::{ListParams, WatchEvent, WatchParams};
use kube::{Api, Resource, ResourceExt};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use tokio::time::{Instant, sleep, timeout};

use super::client::{ApiError, call};
use super::list::{self, Detail};
use crate::retry::{FailureLog, backoff};

/// The API server is asked to end each watch this soon, so that a frozen one is noticed.
const WATCH_SECONDS: std::ops::Range<u32> = 25..35;
/// How much earlier or later than asked a sound watch may end.
const TOLERANCE: Duration = Duration::from_secs(3);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// A new CRD answers its first calls with 404 or 429, and any version may expire. That many are not logged.
const USUAL_FAILURES: u32 = 4;

pub enum Event<K> {
    /// A full list begins. What it does not bring again is gone.
    ListStarted,
    Listed(K),
    ListEnded,
    Changed(K),
    Deleted(K),
}

#[derive(Clone, Default)]
pub struct WatchHealth {
    /// Whether readiness no longer waits for it.
    pub is_synced: bool,
    pub error: Option<String>,
}

/// Runs the watches, and knows how each is doing.
#[derive(Default)]
pub struct Watches {
    health: Mutex<BTreeMap<String, WatchHealth>>,
}

/// What a watch does next. A version is the last resourceVersion that it has seen.
#[derive(Clone)]
enum State {
    Listing,
    Watching {
        version: String,
    },
    /// A watch brought nothing, not even a bookmark. That is usual for a quiet collection, but it is also how the
    /// API server answers a version from the future, after etcd was restored.
    Verifying {
        version: String,
    },
}

/// Why a step did not lead on.
#[derive(Debug, thiserror::Error)]
enum Interruption {
    #[error(transparent)]
    Api(#[from] ApiError),
    /// kube reports a broken connection as the stream's end.
    #[error("the connection ended early")]
    EndedEarly,
}

impl Watches {
    pub fn health(&self) -> BTreeMap<String, WatchHealth> {
        self.health.lock().clone()
    }

    /// Makes readiness wait for a watch that has not started yet.
    pub fn announce(&self, name: &str) {
        self.update(name, |_| {});
    }

    /// Ends that wait, before the first list has.
    pub fn count_as_synced(&self, name: &str) {
        self.update(name, |health| health.is_synced = true);
    }

    pub fn forget(&self, name: &str) {
        self.health.lock().remove(name);
    }

    fn update(&self, name: &str, change: impl FnOnce(&mut WatchHealth)) {
        change(self.health.lock().entry(name.into()).or_default());
    }

    /// Never returns.
    pub async fn run<K>(&self, name: &str, api: Api<K>, selection: ListParams, handle: impl FnMut(Event<K>))
    where
        K: Resource + Clone + Debug + DeserializeOwned,
    {
        self.announce(name);
        let mut watch = Watch { watches: self, name, api, selection, handle };
        let (log, mut state, mut failures) = (FailureLog::new(format!("watch {name}")), State::Listing, 0);
        loop {
            let started = Instant::now();
            let result = watch.step(state.clone()).await;
            let has_lasted = matches!(state, State::Watching { .. }) && started.elapsed() > LONGEST_PAUSE;
            if has_lasted {
                failures = 0;
            }
            let interruption = match result {
                Ok(next) => {
                    has_lasted.then(|| log.succeeded());
                    state = next;
                    continue;
                }
                Err(interruption) => interruption,
            };
            failures += 1;
            self.update(name, |health| health.error = Some(interruption.to_string()));
            let code = match &interruption {
                Interruption::Api(error) => error.code(),
                Interruption::EndedEarly => Some(410),
            };
            if !matches!(code, Some(404 | 410 | 429)) || failures > USUAL_FAILURES {
                log.failed(&interruption);
            }
            // Whatever is behind a new connection may have another history. Only throttling says that it has not.
            if code != Some(429) {
                state = State::Listing;
            }
            sleep(backoff(failures, LONGEST_PAUSE)).await;
        }
    }

    /// Follows one object of a collection, which takes only the right to that name. Never returns.
    pub async fn run_one<K>(&self, name: &str, api: Api<K>, object_name: &str, mut handle: impl FnMut(Option<K>))
    where
        K: Resource + Clone + Debug + DeserializeOwned,
    {
        let mut is_listed = false;
        let selection = ListParams::default().fields(&format!("metadata.name={object_name}"));
        self.run(name, api, selection, |event| match event {
            Event::ListStarted => is_listed = false,
            Event::Listed(object) | Event::Changed(object) => {
                is_listed = true;
                handle(Some(object));
            }
            Event::ListEnded if is_listed => {}
            Event::ListEnded | Event::Deleted(_) => handle(None),
        })
        .await;
    }
}

struct Watch<'w, K, Handle> {
    watches: &'w Watches,
    name: &'w str,
    api: Api<K>,
    selection: ListParams,
    handle: Handle,
}

impl<K: Resource + Clone + Debug + DeserializeOwned, Handle: FnMut(Event<K>)> Watch<'_, K, Handle> {
    async fn step(&mut self, state: State) -> Result<State, Interruption> {
        match state {
            State::Listing => {
                (self.handle)(Event::ListStarted);
                let visit = |object| (self.handle)(Event::Listed(object));
                let version = list::list(&self.api, &self.selection, Detail::Whole, visit).await?;
                self.watches.count_as_synced(self.name);
                (self.handle)(Event::ListEnded);
                Ok(State::Watching { version })
            }
            State::Watching { version } => {
                let (seconds, started) = (fastrand::u32(WATCH_SECONDS), Instant::now());
                let asked = Duration::from_secs(seconds.into());
                let newest = timeout(asked + TOLERANCE, self.follow(&version, seconds))
                    .await
                    .map_err(|_| ApiError::Timeout)??;
                match newest {
                    _ if started.elapsed() + TOLERANCE < asked => Err(Interruption::EndedEarly),
                    Some(newest) if newest != version => Ok(State::Watching { version: newest }),
                    _ => Ok(State::Verifying { version }),
                }
            }
            State::Verifying { version } => {
                let current = list::current_version(&self.api, &self.selection).await?;
                let went_back = matches!((current.parse::<u64>(), version.parse::<u64>()), (Ok(current), Ok(seen)) if current < seen);
                Ok(if went_back { State::Listing } else { State::Watching { version } })
            }
        }
    }

    /// Hands on events until the stream ends, and returns the version of the last.
    async fn follow(&mut self, version: &str, seconds: u32) -> Result<Option<String>, ApiError> {
        let ListParams { field_selector, label_selector, .. } = self.selection.clone();
        let params = WatchParams { field_selector, label_selector, ..WatchParams::default() }.timeout(seconds);
        let mut events = std::pin::pin!(call(self.api.watch(&params, version)).await?);
        self.watches.update(self.name, |health| health.error = None);
        let mut newest = None;
        while let Some(event) = events.try_next().await? {
            match event {
                WatchEvent::Added(object) | WatchEvent::Modified(object) => {
                    newest = object.resource_version();
                    (self.handle)(Event::Changed(object));
                }
                WatchEvent::Deleted(object) => {
                    newest = object.resource_version();
                    (self.handle)(Event::Deleted(object));
                }
                WatchEvent::Bookmark(bookmark) => newest = Some(bookmark.metadata.resource_version),
                WatchEvent::Error(status) => return Err((*status).into()),
            }
        }
        Ok(newest)
    }
}

#[cfg(test)]
mod tests;
