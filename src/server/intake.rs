//! Reads request bodies within fixed bounds of size, time and memory.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use axum::body::{Body, HttpBody};
use bytes::Bytes;
use http_body_util::BodyExt;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::{Instant, sleep, timeout};

/// An update of the largest object that the API server takes is about 7 MiB.
const MAX_BYTES: usize = 8 << 20;
/// Each value takes memory beyond its text. Real objects have one in some 20 bytes.
const MAX_VALUES: usize = 1_000_000;
/// Up to here a body needs no reservation, so that no flood can hold up an ordinary review.
const FREE_BYTES: usize = 64 << 10;
/// Larger bodies have their own budget, and are judged one at a time.
const LARGE_BYTES: usize = 1 << 20;
const BUDGET_BYTES: usize = 24 << 20;
const READ_TIME: Duration = Duration::from_secs(10);
const WAIT_FOR_MEMORY: Duration = Duration::from_secs(3);
/// How long a sender may keep memory that another waits for.
const HOGGING_TIME: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum Rejection {
    #[error("the body is over the limit of 8 MiB")]
    TooLarge,
    #[error("the body is over the limit of 1,000,000 values")]
    TooManyValues,
    #[error("the body did not arrive in time")]
    TooSlow,
    #[error("the body was cut off")]
    Broken,
    #[error("too many large reviews are in progress; retry")]
    Overloaded,
}

struct MemoryBudget {
    bytes: Semaphore,
    waiting: AtomicUsize,
}

/// Counts as a waiter until dropped, which a closed connection can cause at any await.
struct Waiter<'a>(&'a AtomicUsize);

impl Drop for Waiter<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Relaxed);
    }
}

pub struct Intake {
    medium: MemoryBudget,
    large: MemoryBudget,
}

pub struct Received<'a> {
    pub bytes: Bytes,
    _reservation: Option<SemaphorePermit<'a>>,
}

impl Received<'_> {
    pub fn is_large(&self) -> bool {
        self.bytes.len() > LARGE_BYTES
    }
}

impl Default for Intake {
    fn default() -> Self {
        let budget = || MemoryBudget { bytes: Semaphore::new(BUDGET_BYTES), waiting: AtomicUsize::new(0) };
        Self { medium: budget(), large: budget() }
    }
}

impl Intake {
    pub async fn receive(&self, mut body: Body) -> Result<Received<'_>, Rejection> {
        let declared = body.size_hint().exact().map(|length| usize::try_from(length).unwrap_or(usize::MAX));
        let expected = declared.unwrap_or(MAX_BYTES);
        if expected > MAX_BYTES {
            // A client that is cut off while it sends sees a reset, not the refusal.
            tokio::spawn(timeout(HOGGING_TIME, async move { while let Some(Ok(_)) = body.frame().await {} }));
            return Err(Rejection::TooLarge);
        }
        timeout(READ_TIME, async {
            let Some(first) = next_chunk(&mut body).await? else {
                return Ok(Received { bytes: Bytes::new(), _reservation: None });
            };
            if first.len() == expected {
                return Ok(Received { bytes: first, _reservation: None });
            }
            let mut bytes = Vec::with_capacity(expected.min(FREE_BYTES));
            bytes.extend_from_slice(&first);
            drop(first);
            // Memory is reserved only by a sender that has shown it means to send.
            match read_past(&mut body, &mut bytes, FREE_BYTES).await? {
                false => Ok(Received { bytes: bytes.into(), _reservation: None }),
                true => Box::pin(self.receive_rest(body, bytes, expected)).await,
            }
        })
        .await
        .unwrap_or(Err(Rejection::TooSlow))
    }

    async fn receive_rest(
        &self,
        mut body: Body,
        mut bytes: Vec<u8>,
        expected: usize,
    ) -> Result<Received<'_>, Rejection> {
        let budget = if expected > LARGE_BYTES { &self.large } else { &self.medium };
        budget.waiting.fetch_add(1, Relaxed);
        let waiter = Waiter(&budget.waiting);
        let permit = timeout(WAIT_FOR_MEMORY, budget.bytes.acquire_many(expected as u32))
            .await
            .ok()
            .and_then(Result::ok)
            .ok_or(Rejection::Overloaded)?;
        drop(waiter);

        bytes.reserve_exact(expected.saturating_sub(bytes.len()));
        let entered = Instant::now();
        let evicted = async {
            while entered.elapsed() < HOGGING_TIME || budget.waiting.load(Relaxed) == 0 {
                sleep(HOGGING_TIME / 4).await;
            }
        };
        let has_more = tokio::select! {
            biased;
            has_more = read_past(&mut body, &mut bytes, MAX_BYTES) => has_more?,
            () = evicted => return Err(Rejection::TooSlow),
        };
        if has_more {
            return Err(Rejection::TooLarge);
        } else if bytes.len() > MAX_VALUES
            && bytes.iter().filter(|byte| matches!(byte, b',' | b'[' | b'{')).count() > MAX_VALUES
        {
            return Err(Rejection::TooManyValues);
        }
        Ok(Received { bytes: bytes.into(), _reservation: Some(permit) })
    }
}

async fn next_chunk(body: &mut Body) -> Result<Option<Bytes>, Rejection> {
    Ok(body
        .frame()
        .await
        .transpose()
        .map_err(|_| Rejection::Broken)?
        .map(|frame| frame.into_data().unwrap_or_default()))
}

/// Reads until the body ends or passes `limit`, and says whether it passed it.
async fn read_past(body: &mut Body, bytes: &mut Vec<u8>, limit: usize) -> Result<bool, Rejection> {
    while bytes.len() <= limit {
        let Some(chunk) = next_chunk(body).await? else { return Ok(false) };
        bytes.extend_from_slice(&chunk);
    }
    Ok(true)
}
