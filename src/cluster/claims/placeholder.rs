//! Holds a placeholder back for a moment after its claim, so that only an object of its own name can overtake it.

use std::time::Duration;

use tokio::time::{Instant, timeout_at};

use super::{ClaimRequest, Claims};
use crate::kinds::{ObjectName, Placeholder};

/// For how long a run of placeholders is held whose workloads have no known age. Their creator has few workers.
const LONGEST_RUN: Duration = Duration::from_secs(2);
/// The pause that ends such a run.
const PAUSE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
pub struct Run {
    started: Instant,
    /// When its last placeholder is let go.
    ends: Instant,
}

impl Claims {
    /// Returns early once an object of that name is stored.
    pub async fn give_way(&self, claim: &ClaimRequest, placeholder: Placeholder, deadline: Instant) {
        if !placeholder.is_workload_new && !self.extend_run(placeholder.delay) {
            return;
        }
        let (name, mut changes) =
            (ObjectName::new(&claim.target.namespace, &claim.name), self.tracked.index_changes.subscribe());
        let overtaken = async {
            while self.tracked.index.lock().get(&name).is_none() {
                changes.changed().await.ok();
            }
        };
        timeout_at(deadline.min(Instant::now() + placeholder.delay), overtaken).await.ok();
    }

    /// Whether the run is still young enough for one more to be held.
    fn extend_run(&self, delay: Duration) -> bool {
        let (mut run, now) = (self.placeholder_run.lock(), Instant::now());
        let started = run.filter(|run| now < run.ends + PAUSE).map_or(now, |run| run.started);
        let is_held = now < started + LONGEST_RUN;
        *run = Some(Run { started, ends: if is_held { now + delay } else { now } });
        is_held
    }
}
