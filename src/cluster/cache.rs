//! Remembers what was fetched, with one fetch for all who ask the same.

use std::hash::Hash;
use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::Instant;

const MAX_ENTRIES: usize = 2_048;
/// How long a failure is remembered, so that a burst does not repeat a call that fails.
const FAILURE_MEMORY: Duration = Duration::from_secs(1);

pub struct Cache<K, V> {
    entries: Arc<Mutex<HashMap<K, Entry<V>>>>,
}

struct Entry<V> {
    /// The last value, and when it came.
    value: Option<(V, Instant)>,
    fetch: Fetch,
}

enum Fetch {
    Idle,
    /// Its sender is dropped when the fetch is over.
    Running(watch::Receiver<()>),
    Failed(Instant),
}

impl<K, V> Default for Cache<K, V> {
    fn default() -> Self {
        Self { entries: Arc::default() }
    }
}

impl<K: Clone + Eq + Hash + Send + 'static, V: Clone + Send + 'static> Cache<K, V> {
    /// The last value, unless it is older than `max_age`.
    pub fn get(&self, key: &K, max_age: Duration) -> Option<V> {
        let entries = self.entries.lock();
        let (value, fetched) = entries.get(key)?.value.as_ref()?;
        (fetched.elapsed() < max_age).then(|| value.clone())
    }

    /// The same, or else what `fetch` gives. The fetch outlives a caller that gives up, for the sake of the next one.
    pub async fn get_or_fetch(
        &self,
        key: &K,
        max_age: Duration,
        fetch: impl Future<Output = Option<V>> + Send + 'static,
    ) -> Option<V> {
        if let Some(value) = self.get(key, max_age) {
            return Some(value);
        }
        let asked = Instant::now();
        self.join_or_start(key, fetch)?.changed().await.ok();
        self.get(key, asked.elapsed() + max_age)
    }

    /// `None` if the last fetch has just failed, or too many are running.
    fn join_or_start(
        &self,
        key: &K,
        fetch: impl Future<Output = Option<V>> + Send + 'static,
    ) -> Option<watch::Receiver<()>> {
        let mut entries = self.entries.lock();
        match entries.get(key).map(|entry| &entry.fetch) {
            Some(Fetch::Running(end)) => return Some(end.clone()),
            Some(Fetch::Failed(at)) if at.elapsed() < FAILURE_MEMORY => return None,
            None if entries.len() >= MAX_ENTRIES => {
                entries.retain(|_, entry| matches!(entry.fetch, Fetch::Running(_)));
                if entries.len() >= MAX_ENTRIES {
                    return None;
                }
            }
            _ => {}
        }
        let (running, end) = watch::channel(());
        entries.entry(key.clone()).or_insert(Entry { value: None, fetch: Fetch::Idle }).fetch =
            Fetch::Running(end.clone());
        let (entries, key) = (self.entries.clone(), key.clone());
        tokio::spawn(async move {
            let fetched = fetch.await;
            entries.lock().entry(key).and_modify(|entry| match fetched {
                Some(value) => *entry = Entry { value: Some((value, Instant::now())), fetch: Fetch::Idle },
                None => entry.fetch = Fetch::Failed(Instant::now()),
            });
            drop(running);
        });
        Some(end)
    }
}
