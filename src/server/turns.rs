//! Shares the processor between namespaces: each has one review parsed at a time, and none while it waits for anything.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::Mutex;

use super::intake::Received;
use crate::quota::Quota;

/// Beyond either, a review may take over 10 ms or 10 MiB.
const LIGHT_BYTES: usize = 512 << 10;
const LIGHT_COMMAS: usize = 32 << 10;
/// After work of this length, whatever has arrived meanwhile goes first.
const NOTICEABLE: Duration = Duration::from_micros(500);

pub struct Turns {
    of_namespace: Quota,
    /// One heavy review at a time, which bounds memory. A namespace has one in line at most, so they take turns.
    heavy: Arc<Mutex<()>>,
}

impl Default for Turns {
    fn default() -> Self {
        Self { of_namespace: Quota::new(1), heavy: Arc::default() }
    }
}

fn is_heavy(bytes: &[u8]) -> bool {
    bytes.len() > LIGHT_BYTES
        || (bytes.len() > 2 * LIGHT_COMMAS && memchr::memchr_iter(b',', bytes).count() > LIGHT_COMMAS)
}

impl Turns {
    /// Heavy work runs on a thread of its own, beside the other reviews.
    pub async fn run<T: Send + 'static>(&self, body: &Received, work: impl FnOnce(&[u8]) -> T + Send + 'static) -> T {
        let turn = self.of_namespace.take(&body.tenant, 1).await;
        if is_heavy(&body.bytes) {
            // They go with the work, which outlasts a caller that hangs up.
            let (turns, bytes) = ((turn, self.heavy.clone().lock_owned().await), body.bytes.clone());
            let done = tokio::task::spawn_blocking(move || (work(&bytes), turns)).await;
            return done.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic())).0;
        }
        let started = Instant::now();
        let result = work(&body.bytes);
        if started.elapsed() > NOTICEABLE {
            tokio::task::yield_now().await;
        }
        result
    }
}
