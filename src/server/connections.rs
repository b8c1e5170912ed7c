//! Bounds the open connections. At the limit, the one that has been quiet longest makes way, so that
//! half-open connections cannot lock the API server out.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, timeout};

/// Time for an honest client to shake hands and send its request.
const GRACE: Duration = Duration::from_millis(500);

pub struct Connection {
    opened: Instant,
    /// Milliseconds from `opened` to the last complete request, plus one. Zero before the first.
    last_request: AtomicU64,
    is_working: AtomicBool,
    pub has_client_certificate: AtomicBool,
    pub evicted: Notify,
}

/// Shields a connection from eviction while its request is judged.
pub struct Working<'a>(&'a Connection);

impl Connection {
    pub fn work(&self, now: Instant) -> Working<'_> {
        self.last_request.store((now - self.opened).as_millis() as u64 + 1, Relaxed);
        self.is_working.store(true, Relaxed);
        Working(self)
    }

    pub fn is_proven(&self) -> bool {
        self.last_request.load(Relaxed) > 0
    }

    fn quiet_since(&self) -> Instant {
        self.opened + Duration::from_millis(self.last_request.load(Relaxed))
    }
}

impl Drop for Working<'_> {
    fn drop(&mut self) {
        self.0.is_working.store(false, Relaxed);
    }
}

pub struct Connections {
    slots: Arc<Semaphore>,
    open: Mutex<HashMap<usize, Arc<Connection>>>,
}

pub struct Slot {
    pub connection: Arc<Connection>,
    connections: Arc<Connections>,
    _permit: OwnedSemaphorePermit,
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.connections.open.lock().remove(&Arc::as_ptr(&self.connection).addr());
    }
}

impl Connections {
    pub fn new(limit: usize) -> Arc<Self> {
        Arc::new(Self { slots: Semaphore::new(limit).into(), open: Mutex::default() })
    }

    pub async fn open_slot(self: &Arc<Self>) -> Slot {
        let permit = loop {
            if self.slots.available_permits() == 0 {
                self.evict_one();
            }
            if let Ok(Ok(permit)) = timeout(GRACE / 10, self.slots.clone().acquire_owned()).await {
                break permit;
            }
        };
        let connection = Arc::new(Connection {
            opened: Instant::now(),
            last_request: AtomicU64::new(0),
            is_working: AtomicBool::new(false),
            has_client_certificate: AtomicBool::new(false),
            evicted: Notify::new(),
        });
        self.open.lock().insert(Arc::as_ptr(&connection).addr(), connection.clone());
        Slot { connection, connections: self.clone(), _permit: permit }
    }

    fn evict_one(&self) {
        let (open, now) = (self.open.lock(), Instant::now());
        let quiet = open
            .values()
            .filter(|connection| !connection.is_working.load(Relaxed) && now - connection.quiet_since() > GRACE);
        if let Some(victim) = quiet.min_by_key(|connection| (connection.is_proven(), connection.quiet_since())) {
            victim.evicted.notify_one();
        }
    }
}
