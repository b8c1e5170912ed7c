//! Mends stored objects in the background: what a status write, an outage or a late install left undone.
//!
//! There is no leader. Each replica waits a random moment, and drops an object from its queue when
//! its watch shows that another replica, or Katalyst, got there first.

mod crd;
mod mend;
mod queue;

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use mend::Mended;
use parking_lot::Mutex;
use queue::{Key, Queue, Turn};
use tokio::sync::Notify;
use tokio::time::{Instant, MissedTickBehavior};

use crate::cluster::api::resource_version;
use crate::cluster::{Cluster, Listener};
use crate::json::Json;
use crate::kinds::{Context, Kind, ObjectName};
use crate::metrics::Metrics;
use crate::retry::{Trouble, backoff};

const DELAY_MILLIS: std::ops::Range<u64> = 250..1_000;
/// So that one write that hangs in another webhook does not hold up the rest.
const WORKERS: usize = 4;
const LONGEST_RETRY: Duration = Duration::from_secs(30);
const ACTIVITY: &str = "repair stored objects";

pub struct Repair {
    cluster: Arc<Cluster>,
    metrics: Arc<Metrics>,
    queue: Mutex<Queue>,
    wake: Notify,
    trouble: Mutex<Trouble>,
}

impl Listener for Repair {
    fn stored(&self, kind: &'static Kind, object: Json<'_>, context: &Context<'_>, is_news: bool) {
        let key = Arc::new((kind.plural, ObjectName::of(object)));
        if context.config.repair.enabled
            && mend::next_step(kind, object, context).is_some()
            && self.may_be_selected(kind, object)
        {
            let due = Instant::now() + Duration::from_millis(fastrand::u64(DELAY_MILLIS));
            self.queue.lock().notice(key, resource_version(object), Turn { due, is_news, failures: 0 });
            self.wake.notify_one();
        } else {
            self.queue.lock().remove(&key);
        }
    }

    fn removed(&self, kind: &'static Kind, name: &ObjectName) {
        self.queue.lock().remove(&Arc::new((kind.plural, name.clone())));
    }
}

impl Repair {
    pub fn new(cluster: Arc<Cluster>, metrics: Arc<Metrics>) -> Self {
        Self { cluster, metrics, queue: Mutex::default(), wake: Notify::new(), trouble: Mutex::default() }
    }

    pub fn waiting_count(&self) -> usize {
        self.queue.lock().waiting_count()
    }

    /// Never returns.
    pub async fn run(&self) {
        let mut pace = tokio::time::interval(Duration::from_secs(1) / self.cluster.config.repair.writes_per_second);
        pace.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let pace = tokio::sync::Mutex::new(pace);
        let worker = async || {
            loop {
                // Only the worker that holds the pace waits on the queue.
                let (key, turn) = self.next(&mut *pace.lock().await).await;
                self.attend(key, turn).await;
            }
        };
        tokio::join!(join_all((0..WORKERS).map(|_| worker())), crd::keep_complete(&self.cluster));
    }

    async fn next(&self, pace: &mut tokio::time::Interval) -> (Key, Turn) {
        // A fault that all writes share, such as a missing permission, slows all of them down.
        let shared_failures = self.trouble.lock().failures.saturating_sub(WORKERS as u32);
        if shared_failures > 0 {
            tokio::time::sleep(backoff(shared_failures, Duration::from_secs(2))).await;
        }
        loop {
            pace.tick().await;
            let popped = self.queue.lock().pop(Instant::now());
            match popped {
                Ok(next) => return next,
                Err(Some(due)) => drop(tokio::time::timeout_at(due, self.wake.notified()).await),
                Err(None) => self.wake.notified().await,
            }
        }
    }

    async fn attend(&self, key: Key, turn: Turn) {
        let (plural, name) = &*key;
        let Some(tracked) = self.cluster.kinds.iter().find(|tracked| tracked.kind.plural == *plural) else { return };
        let retry = |after: Duration, failures: u32| {
            self.queue.lock().schedule(key.clone(), Turn { due: Instant::now() + after, failures, ..turn });
            self.wake.notify_one();
        };
        let outcome = match self.mend(tracked, name).await {
            Ok(Mended::NotNeeded) => return self.trouble.lock().clear(ACTIVITY),
            Ok(Mended::NotYet(after)) => return retry(after, turn.failures),
            Ok(Mended::Done) => "mended",
            // The write that won brings an event of its own.
            Ok(Mended::Overtaken) => "conflict",
            Ok(Mended::Denied { resource_version, error }) => {
                tracing::warn!(kind = tracked.kind.kind, namespace = &*name.namespace, name = &*name.name, %error, "repair was denied, and waits until the object changes");
                self.queue.lock().park(key.clone(), &resource_version);
                "denied"
            }
            Err(error) => {
                self.trouble.lock().report(ACTIVITY, &error);
                retry(backoff(turn.failures + 3, LONGEST_RETRY), turn.failures + 1);
                return self.metrics.count_repair(tracked.kind, "failed");
            }
        };
        self.trouble.lock().clear(ACTIVITY);
        self.metrics.count_repair(tracked.kind, outcome);
    }
}
