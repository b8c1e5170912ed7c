//! Mends stored objects in the background: what a status write, an outage or a late install left undone.
//!
//! There is no leader. Each replica waits a random moment, and drops an object from its queue when
//! its watch shows that another replica, or Katalyst, got there first.

mod crd;
mod lane;
mod mend;
mod queue;

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use lane::{JobEnd, Priority, Schedule};
use parking_lot::Mutex;
use queue::{Job, Poll, Queue};
use tokio::sync::Notify;
use tokio::time::{Instant, Interval, MissedTickBehavior, timeout_at};

use crate::cluster::raw_object::RawObject;
use crate::cluster::{Cluster, Subscriber};
use crate::kinds::{Context, Kind, ObjectName};
use crate::metrics::Metrics;
use crate::retry::FailureLog;

const DELAY_MILLIS: std::ops::Range<u64> = 250..1_000;
/// Twice what one namespace, or all that fail, can occupy.
const WORKERS: usize = 8;

pub struct Repair {
    cluster: Arc<Cluster>,
    metrics: Arc<Metrics>,
    queue: Mutex<Queue>,
    queue_changed: Notify,
    pace: tokio::sync::Mutex<Interval>,
    failures: FailureLog,
}

impl Subscriber for Repair {
    fn stored(&self, kind: &'static Kind, object: &RawObject, context: &Context<'_>, is_fresh: bool) {
        if self.find_mending(kind, object, context).is_none() {
            return self.removed(kind, &object.name());
        }
        let due = Instant::now() + Duration::from_millis(fastrand::u64(DELAY_MILLIS));
        let priority = if is_fresh { Priority::Fresh } else { Priority::Backlog };
        self.queue.lock().notice(kind, &object.name(), object.version(), Schedule { due, priority, failures: 0 });
        self.queue_changed.notify_one();
    }

    fn removed(&self, kind: &'static Kind, name: &ObjectName) {
        self.queue.lock().withdraw(kind, name);
    }
}

impl Repair {
    pub fn new(cluster: Arc<Cluster>, metrics: Arc<Metrics>) -> Self {
        let mut pace = tokio::time::interval(Duration::from_secs(1) / cluster.config.repair.writes_per_second);
        pace.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let failures = FailureLog::new("repair stored objects");
        Self {
            cluster,
            metrics,
            queue: Mutex::new(Queue::new()),
            queue_changed: Notify::new(),
            pace: pace.into(),
            failures,
        }
    }

    pub fn waiting_count(&self) -> usize {
        self.queue.lock().waiting_count()
    }

    /// Never returns.
    pub async fn run(&self) {
        // Only one worker at a time waits on the queue, so that a change wakes only one.
        let first_in_line = tokio::sync::Mutex::new(());
        let worker = async || {
            loop {
                let place = first_in_line.lock().await;
                let job = self.next_job().await;
                drop(place);
                self.work(job).await;
            }
        };
        tokio::join!(join_all((0..WORKERS).map(|_| worker())), crd::keep_complete(&self.cluster));
    }

    async fn next_job(&self) -> Job {
        loop {
            let poll = self.queue.lock().poll();
            match poll {
                Poll::Ready(job) => return job,
                Poll::NotBefore(start) => _ = timeout_at(start, self.queue_changed.notified()).await,
                Poll::Idle => self.queue_changed.notified().await,
            }
        }
    }

    async fn work(&self, job: Job) {
        let tracked = self
            .cluster
            .kinds
            .iter()
            .find(|tracked| tracked.kind.plural == job.plural)
            .expect("only a watched kind is queued");
        let end = self.mend(tracked, &job).await.unwrap_or_else(|error| {
            self.failures.failed(&error);
            JobEnd::Failed
        });
        let outcome = match end {
            JobEnd::Mended => Some("mended"),
            JobEnd::Conflict => Some("conflict"),
            JobEnd::Denied { .. } => Some("denied"),
            JobEnd::Failed => Some("failed"),
            JobEnd::NotNeeded | JobEnd::Deferred(_) => None,
        };
        outcome.inspect(|outcome| self.metrics.count_repair(tracked.kind, outcome));
        let mut queue = self.queue.lock();
        queue.finish(job, end);
        if !queue.has_retries() {
            self.failures.succeeded();
        }
        self.queue_changed.notify_one();
    }
}
