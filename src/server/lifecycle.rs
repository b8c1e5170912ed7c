//! Whether a replica should get traffic.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{Instant, sleep};

const POLL: Duration = Duration::from_millis(20);
/// Time for the API server to act on a `caBundle` that was patched a moment ago.
const SETTLING: Duration = Duration::from_millis(200);
const EXPLAIN_AFTER: Duration = Duration::from_secs(5);

pub struct Lifecycle {
    /// What start-up still waits for. It is not set again: when the API server is in trouble, every
    /// replica would leave the Service at once.
    obstacle: Mutex<Option<String>>,
    is_draining: AtomicBool,
}

impl Default for Lifecycle {
    fn default() -> Self {
        Self { obstacle: Mutex::new(Some("starting".into())), is_draining: AtomicBool::new(false) }
    }
}

impl Lifecycle {
    /// Why the replica is not ready, if it is not.
    pub fn obstacle(&self) -> Option<String> {
        if self.is_draining() { Some("shutting down".into()) } else { self.obstacle.lock().clone() }
    }

    pub fn is_draining(&self) -> bool {
        self.is_draining.load(Relaxed)
    }

    pub fn drain(&self) {
        self.is_draining.store(true, Relaxed);
    }

    /// Returns, ready, once `find_obstacle` has found none for a moment.
    pub async fn become_ready(&self, find_obstacle: impl Fn() -> Option<String>) {
        let (started, mut explained) = (Instant::now(), 0);
        let mut last_obstacle = started;
        loop {
            let is_slow = started.elapsed() > EXPLAIN_AFTER;
            sleep(if is_slow { SETTLING } else { POLL }).await;
            match find_obstacle() {
                None if last_obstacle.elapsed() > SETTLING + POLL => break,
                None => {}
                Some(reason) => {
                    if started.elapsed() > EXPLAIN_AFTER + Duration::from_secs(300) * explained {
                        explained += 1;
                        tracing::warn!(reason, "not ready");
                    }
                    last_obstacle = Instant::now() + if is_slow { SETTLING } else { Duration::ZERO };
                    *self.obstacle.lock() = Some(reason);
                }
            }
        }
        *self.obstacle.lock() = None;
        tracing::info!("ready");
    }
}
