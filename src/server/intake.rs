//! Reads request bodies within fixed bounds of size, time and memory. Each namespace has its own share of that memory.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, timeout, timeout_at};

use crate::quota::{Quota, Share};
use crate::review::HEAD_BYTES;

/// An update of the largest object that the API server takes is about 7 MiB.
const MAX_BYTES: usize = 8 << 20;
/// Each value takes memory beyond its text. Real objects have one in some 20 bytes.
const MAX_VALUES: usize = 1_000_000;
/// Up to here a body needs no share, since it takes no more than its connection does.
pub const FREE_BYTES: usize = 16 << 10;
const BYTES_IN_ALL: usize = 3 * MAX_BYTES;
/// In one namespace. Each holds its connection's buffers.
const MAX_WAITING: usize = 64;
const DRAINING_TIME: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Rejection {
    #[error("the body is over the limit of 8 MiB")]
    TooLarge,
    #[error("the body is over the limit of 1,000,000 values")]
    TooManyValues,
    #[error("the body did not arrive in time")]
    TooSlow,
    #[error("the body was cut off")]
    Broken,
    #[error("too many large reviews are in progress in this namespace; retry")]
    Overloaded,
}

pub struct Intake {
    bytes: Quota,
    bytes_in_all: Arc<Semaphore>,
    waiting: Quota,
}

pub struct Received {
    pub bytes: Bytes,
    /// The namespace whose quotas it uses.
    pub tenant: Box<str>,
    _memory: Option<(Share, OwnedSemaphorePermit)>,
}

impl Default for Intake {
    fn default() -> Self {
        Self {
            bytes: Quota::new(MAX_BYTES),
            bytes_in_all: Semaphore::new(BYTES_IN_ALL).into(),
            waiting: Quota::new(MAX_WAITING),
        }
    }
}

impl Intake {
    /// `tenant_of` gets the start of the body.
    pub async fn receive(
        &self,
        mut body: Incoming,
        tenant_of: fn(&[u8]) -> &str,
        deadline: Instant,
    ) -> Result<Received, Rejection> {
        let received = self.read(&mut body, tenant_of, deadline).await;
        if received.is_err() {
            discard(body);
        }
        received
    }

    async fn read(
        &self,
        body: &mut Incoming,
        tenant_of: fn(&[u8]) -> &str,
        deadline: Instant,
    ) -> Result<Received, Rejection> {
        let declared = body.size_hint().exact().map(|length| usize::try_from(length).unwrap_or(usize::MAX));
        let expected = declared.unwrap_or(MAX_BYTES);
        if expected > MAX_BYTES {
            return Err(Rejection::TooLarge);
        }
        let first = next_chunk(body, deadline).await?.unwrap_or_default();
        if first.len() == expected {
            return Ok(Received { tenant: tenant_of(&first).into(), bytes: first, _memory: None });
        }
        let mut bytes = Vec::with_capacity(expected.min(FREE_BYTES));
        bytes.extend_from_slice(&first);
        drop(first);
        let has_more =
            read_past(body, &mut bytes, if expected > FREE_BYTES { HEAD_BYTES } else { expected }, deadline).await?;
        let (tenant, mut memory) = (Box::from(tenant_of(&bytes)), None);
        if has_more {
            memory = Some(self.reserve(&tenant, expected, deadline).await.ok_or(Rejection::Overloaded)?);
            bytes.reserve_exact(expected.saturating_sub(bytes.len()));
            if read_past(body, &mut bytes, MAX_BYTES, deadline).await? {
                return Err(Rejection::TooLarge);
            } else if bytes.len() > MAX_VALUES && count_values(&bytes) > MAX_VALUES {
                return Err(Rejection::TooManyValues);
            }
        }
        Ok(Received { bytes: bytes.into(), tenant, _memory: memory })
    }

    async fn reserve(&self, tenant: &str, bytes: usize, deadline: Instant) -> Option<(Share, OwnedSemaphorePermit)> {
        let reservation = async {
            let own = match self.bytes.try_take(tenant, bytes) {
                Some(own) => own,
                None => {
                    let _place = self.waiting.try_take(tenant, 1)?;
                    self.bytes.take(tenant, bytes).await
                }
            };
            Some((own, self.bytes_in_all.clone().acquire_many_owned(bytes as u32).await.ok()?))
        };
        timeout_at(deadline, reservation).await.ok()?
    }
}

/// Lets a refused client finish sending for a moment. One that is cut off sees a reset, not the refusal.
pub fn discard(mut body: Incoming) {
    tokio::spawn(timeout(DRAINING_TIME, async move { while let Some(Ok(_)) = body.frame().await {} }));
}

fn count_values(bytes: &[u8]) -> usize {
    b",[{".iter().map(|start| memchr::memchr_iter(*start, bytes).count()).sum()
}

async fn next_chunk(body: &mut Incoming, deadline: Instant) -> Result<Option<Bytes>, Rejection> {
    let frame = timeout_at(deadline, body.frame()).await.map_err(|_| Rejection::TooSlow)?;
    Ok(frame.transpose().map_err(|_| Rejection::Broken)?.map(|frame| frame.into_data().unwrap_or_default()))
}

/// Reads until the body ends or passes `limit`, and says whether it passed it.
async fn read_past(
    body: &mut Incoming,
    bytes: &mut Vec<u8>,
    limit: usize,
    deadline: Instant,
) -> Result<bool, Rejection> {
    while bytes.len() <= limit {
        let Some(chunk) = next_chunk(body, deadline).await? else { return Ok(false) };
        bytes.extend_from_slice(&chunk);
    }
    Ok(true)
}
