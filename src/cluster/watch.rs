//! List and watch, for ever: through restarts, expired versions, throttling and frozen connections.

use std::collections::BTreeMap;
use std::time::Duration;

use futures_util::TryStreamExt;
use http_body_util::BodyExt;
use hyper::Method;
use parking_lot::Mutex;
use tokio::io::AsyncBufReadExt;
use tokio::time::{Instant, timeout};

use super::api::{Api, ApiError, Url, resource_version};
use crate::json::{Document, Json};
use crate::retry::Trouble;

/// The API server is asked to end each watch this soon, so that a frozen one is noticed.
const WATCH_SECONDS: std::ops::Range<u64> = 25..35;
const GRACE: Duration = Duration::from_secs(5);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

pub enum Event<'a> {
    /// A full list begins. What it does not bring again is gone.
    ListStarted,
    Listed(Json<'a>),
    ListEnded,
    Changed(Json<'a>),
    Deleted(Json<'a>),
}

#[derive(Clone, Default)]
pub struct WatchState {
    /// Whether a first list has completed.
    pub is_synced: bool,
    pub error: Option<String>,
}

/// Runs the watches, and knows how each is doing.
pub struct Watches {
    api: Api,
    states: Mutex<BTreeMap<String, WatchState>>,
}

impl Watches {
    pub fn new(api: Api) -> Self {
        Self { api, states: Mutex::default() }
    }

    pub fn states(&self) -> BTreeMap<String, WatchState> {
        self.states.lock().clone()
    }

    /// Makes readiness wait for a watch that has not started yet.
    pub fn announce(&self, name: &str) {
        self.update(name, |_| {});
    }

    pub fn forget(&self, name: &str) {
        self.states.lock().remove(name);
    }

    fn update(&self, name: &str, change: impl FnOnce(&mut WatchState)) {
        change(self.states.lock().entry(name.into()).or_default());
    }

    /// Never returns.
    pub async fn run(&self, name: &str, url: Url, mut handle: impl FnMut(Event<'_>)) {
        let (activity, mut trouble, mut version) = (format!("watch {name}"), Trouble::default(), String::new());
        self.announce(name);
        loop {
            let started = Instant::now();
            let result = async {
                if version.is_empty() {
                    handle(Event::ListStarted);
                    version = self.api.list(&url, |object| handle(Event::Listed(object))).await?;
                    self.update(name, |state| state.is_synced = true);
                    handle(Event::ListEnded);
                }
                let seconds = fastrand::u64(WATCH_SECONDS);
                let follow = self.follow(name, &url, seconds, &mut version, &mut handle);
                timeout(Duration::from_secs(seconds) + GRACE, follow).await.unwrap_or(Err(ApiError::Timeout))
            };
            let result = result.await;
            if started.elapsed() > LONGEST_PAUSE {
                trouble.failures = 0;
            }
            match result {
                Ok(()) if started.elapsed() > LONGEST_PAUSE => trouble.clear(&activity),
                Ok(()) => trouble.failures += 1,
                Err(error) => {
                    // 504 is the answer to a version from the future, as after a restore of etcd.
                    if matches!(error.code(), Some(410 | 504)) {
                        version.clear();
                    }
                    self.update(name, |state| state.error = Some(error.to_string()));
                    // A new CRD answers its first watches with 429, and any version may expire.
                    match error.code() {
                        Some(404 | 410 | 429) if trouble.failures < 4 => trouble.failures += 1,
                        _ => trouble.report(&activity, &error),
                    }
                }
            }
            if trouble.failures > 0 {
                trouble.pause(LONGEST_PAUSE).await;
            }
        }
    }

    async fn follow(
        &self,
        name: &str,
        url: &Url,
        seconds: u64,
        version: &mut String,
        handle: &mut impl FnMut(Event<'_>),
    ) -> Result<(), ApiError> {
        let url = url.clone().with("watch", "true").with("allowWatchBookmarks", "true");
        let url = url.with("timeoutSeconds", seconds.to_string()).with("resourceVersion", &version);
        let response = self.api.open(Method::GET, &url, ("accept", "application/json"), Vec::new()).await?;
        self.update(name, |state| state.error = None);
        let mut lines =
            tokio_util::io::StreamReader::new(response.into_body().into_data_stream().map_err(std::io::Error::other));
        loop {
            let mut line = Vec::new();
            if lines.read_until(b'\n', &mut line).await.map_err(ApiError::transport)? == 0 {
                return Ok(());
            }
            let event = Document::parse(&line).map_err(ApiError::transport)?;
            let [kind, object] = event.root().pick(["type", "object"]);
            match kind.text() {
                "ADDED" | "MODIFIED" => handle(Event::Changed(object)),
                "DELETED" => handle(Event::Deleted(object)),
                "BOOKMARK" => {}
                _ => return Err(ApiError::of_status(object.get("code").as_i64().unwrap_or(500) as u16, object)),
            }
            *version = resource_version(object).into();
        }
    }

    /// Follows one object of a collection, which takes only the right to that name. Never returns.
    pub async fn run_one(
        &self,
        name: &str,
        collection: Url,
        object_name: &str,
        mut handle: impl FnMut(Option<Json<'_>>),
    ) {
        let mut is_listed = false;
        let url = collection.with("fieldSelector", format!("metadata.name={object_name}"));
        self.run(name, url, |event| match event {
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
