//! Fetches what rules ask about other objects, with one call for many who ask the same.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{Instant, timeout_at};

use super::api::{Api, ApiError, Url};
use crate::kinds::{Answer, Query};
use crate::retry::Trouble;

const MAX_REMEMBERED: usize = 2_048;
/// Also how long a failure is remembered, so that a burst does not repeat a call that fails.
const DISCOVERY_AGE: Duration = Duration::from_secs(1);
const VERSION_AGE: Duration = Duration::from_secs(600);
const DISCOVERY: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";

type Slot<T> = tokio::sync::Mutex<Option<(Instant, Option<T>)>>;
/// Each kind with its group.
pub type ServedKinds = Arc<[(String, String)]>;

pub struct Lookups {
    api: Api,
    remembered: Mutex<HashMap<Query, Arc<Slot<Answer>>>>,
    served_kinds: Slot<ServedKinds>,
    kubernetes_minor: Slot<Option<u32>>,
    last_served_kinds: Mutex<Option<ServedKinds>>,
    trouble: Mutex<Trouble>,
}

impl Lookups {
    pub fn new(api: Api) -> Self {
        Self {
            api,
            remembered: Mutex::default(),
            served_kinds: Slot::default(),
            kubernetes_minor: Slot::default(),
            last_served_kinds: Mutex::default(),
            trouble: Mutex::default(),
        }
    }

    /// `None` if the API server cannot tell.
    pub async fn objects(&self, query: &Query) -> Option<Answer> {
        if query.max_age.is_zero() {
            return self.noted(fetch(&self.api, query).await);
        }
        let slot = {
            let mut remembered = self.remembered.lock();
            if remembered.len() >= MAX_REMEMBERED {
                remembered.clear();
            }
            remembered.entry(Query { max_age: Duration::ZERO, ..query.clone() }).or_default().clone()
        };
        self.reuse_or(&slot, query.max_age, fetch(&self.api, query)).await
    }

    /// Falls back on the last answer, since a default that is missed is missed for good.
    pub async fn served_kinds(&self, deadline: Instant) -> Option<ServedKinds> {
        let discover = async {
            let discovery = self.api.get_as(&Url::root("/apis"), DISCOVERY).await?;
            let mut kinds = Vec::new();
            for group in discovery.root().get("items").items() {
                let name = group.at(&["metadata", "name"]).text();
                group.each(&["versions", "*", "resources", "*", "responseKind", "kind"], &mut |kind| {
                    kinds.push((kind.text().into(), name.into()))
                });
            }
            Ok(kinds.into())
        };
        let fresh = timeout_at(deadline, self.reuse_or(&self.served_kinds, DISCOVERY_AGE, discover)).await;
        let mut last = self.last_served_kinds.lock();
        *last = fresh.ok().flatten().or(last.take());
        last.clone()
    }

    pub async fn kubernetes_minor(&self) -> Option<u32> {
        self.reuse_or(&self.kubernetes_minor, VERSION_AGE, kubernetes_minor(&self.api)).await?
    }

    async fn reuse_or<T: Clone>(
        &self,
        slot: &Slot<T>,
        max_age: Duration,
        fetch: impl Future<Output = Result<T, ApiError>>,
    ) -> Option<T> {
        let asked = Instant::now();
        let mut slot = slot.lock().await;
        match &*slot {
            Some((fetched, answer)) if asked - *fetched < if answer.is_some() { max_age } else { DISCOVERY_AGE } => {
                answer.clone()
            }
            _ => {
                let answer = self.noted(fetch.await);
                slot.insert((Instant::now(), answer)).1.clone()
            }
        }
    }

    fn noted<T>(&self, result: Result<T, ApiError>) -> Option<T> {
        const ACTIVITY: &str = "look up referenced objects";
        match &result {
            Ok(_) => self.trouble.lock().clear(ACTIVITY),
            Err(error) => self.trouble.lock().report(ACTIVITY, error),
        }
        result.ok()
    }
}

pub async fn fetch(api: &Api, query: &Query) -> Result<Answer, ApiError> {
    let url = Url::collection(&query.resource, &query.namespace)
        .metadata_only(query.fields.iter().all(|keys| keys[0] == "metadata"));
    let url = if query.may_lag { url.with("resourceVersion", "0") } else { url };
    let mut found = Vec::new();
    match &query.name {
        Some(name) => found.extend(api.get(&url.join(name)).await?.map(|object| query.extract(object.root()))),
        None => match api.list(&url, |object| found.push(query.extract(object))).await {
            Err(error) if error.code() != Some(404) => return Err(error),
            _ => found.sort_by(|a, b| a.name.cmp(&b.name)),
        },
    }
    Ok(found.into())
}

pub async fn kubernetes_minor(api: &Api) -> Result<Option<u32>, ApiError> {
    let version = api.get_as(&Url::root("/version"), "application/json").await?;
    // Managed clusters write it as `34+`.
    Ok(version.root().get("minor").text().trim_end_matches('+').parse().ok())
}
