//! Bounds the open connections, so that strangers cannot use up those that the API server needs.
//!
//! A connection is unproven until a review on it has been accepted as the API server's. Proven ones are counted apart and
//! never closed to make room. Among the unproven, the address that has most makes way.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use foldhash::{HashMap, HashSet};
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep};

pub const MAX_UNPROVEN: usize = 512;
/// More than the 600 requests that an API server has in flight.
pub const MAX_PROVEN: usize = 1_024;
const MAX_PROVEN_SOURCES: usize = 64;
const RETRY: Duration = Duration::from_millis(10);

pub struct Connections {
    /// Time for an honest client to send its first request.
    grace: Duration,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    next_id: u64,
    /// By id, and so the oldest first.
    unproven: BTreeMap<u64, Unproven>,
    proven_count: usize,
    /// Where the API server has called from. Behind a masquerading proxy, strangers may share such an address.
    proven_sources: HashSet<IpAddr>,
}

struct Unproven {
    source: IpAddr,
    opened: Instant,
    evicted: Arc<Notify>,
}

/// Holds its place until it is dropped.
pub struct Connection {
    connections: Arc<Connections>,
    id: u64,
    is_proven: AtomicBool,
    pub has_client_certificate: AtomicBool,
    pub evicted: Arc<Notify>,
}

enum Capacity {
    Available,
    /// Once a connection has used up its grace.
    Later,
    Refused,
}

impl Connections {
    pub fn new(grace: Duration) -> Arc<Self> {
        Arc::new(Self { grace, state: Mutex::default() })
    }

    /// `None` if the connection is to be closed at once.
    pub async fn open(self: &Arc<Self>, source: IpAddr) -> Option<Connection> {
        loop {
            let capacity = self.state.lock().make_room(source, self.grace);
            match capacity {
                Capacity::Available => break,
                Capacity::Later => sleep(RETRY).await,
                Capacity::Refused => return None,
            }
        }
        let (mut state, evicted) = (self.state.lock(), Arc::new(Notify::new()));
        state.next_id += 1;
        let id = state.next_id;
        state.unproven.insert(id, Unproven { source, opened: Instant::now(), evicted: evicted.clone() });
        let (is_proven, has_client_certificate) = Default::default();
        Some(Connection { connections: self.clone(), id, is_proven, has_client_certificate, evicted })
    }
}

impl State {
    fn make_room(&mut self, newcomer: IpAddr, grace: Duration) -> Capacity {
        if self.unproven.len() < MAX_UNPROVEN {
            return Capacity::Available;
        }
        let mut counts = HashMap::<IpAddr, usize>::default();
        for open in self.unproven.values().filter(|open| !self.proven_sources.contains(&open.source)) {
            *counts.entry(open.source).or_default() += 1;
        }
        let count_of = |source| counts.get(&source).copied().unwrap_or_default();
        let (&id, victim) = self
            .unproven
            .iter()
            .min_by_key(|(_, open)| std::cmp::Reverse(count_of(open.source)))
            .expect("the limit is above zero");
        if count_of(victim.source) > count_of(newcomer) + 1 || victim.opened.elapsed() > grace {
            victim.evicted.notify_one();
            self.unproven.remove(&id);
            Capacity::Available
        } else if self.proven_sources.is_empty() || self.proven_sources.contains(&newcomer) {
            Capacity::Later
        } else {
            // Waiting would hold up the API server's connections behind it.
            Capacity::Refused
        }
    }
}

impl Connection {
    pub fn prove(&self) {
        if self.is_proven.load(Relaxed) {
            return;
        }
        let mut state = self.connections.state.lock();
        if state.proven_count < MAX_PROVEN
            && let Some(Unproven { source, .. }) = state.unproven.remove(&self.id)
        {
            state.proven_count += 1;
            if state.proven_sources.len() >= MAX_PROVEN_SOURCES {
                state.proven_sources.clear();
            }
            state.proven_sources.insert(source);
            self.is_proven.store(true, Relaxed);
        }
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        let mut state = self.connections.state.lock();
        state.unproven.remove(&self.id);
        state.proven_count -= usize::from(*self.is_proven.get_mut());
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    const GRACE: Duration = Duration::from_millis(500);
    const API_SERVER: IpAddr = IpAddr::V4(std::net::Ipv4Addr::new(192, 0, 2, 1));
    const STRANGER: IpAddr = IpAddr::V4(std::net::Ipv4Addr::new(192, 0, 2, 2));

    /// With one proven connection, and all other places taken from `source`.
    async fn full(source: IpAddr) -> (Arc<Connections>, Connection, Vec<Connection>) {
        let connections = Connections::new(GRACE);
        let proven = connections.open(API_SERVER).await.unwrap();
        proven.prove();
        let unproven = (0..MAX_UNPROVEN).map(|_| connections.open(source).now_or_never().flatten().unwrap()).collect();
        (connections, proven, unproven)
    }

    fn is_evicted(connection: &Connection) -> bool {
        connection.evicted.notified().now_or_never().is_some()
    }

    #[tokio::test(start_paused = true)]
    async fn the_address_that_has_most_is_refused_and_makes_way_for_any_other() {
        let (connections, proven, unproven) = full(STRANGER).await;
        assert!(matches!(connections.open(STRANGER).now_or_never(), Some(None)));
        let others =
            [API_SERVER, [192, 0, 2, 3].into()].map(|source| connections.open(source).now_or_never().flatten());
        assert!(others.iter().all(|other| other.as_ref().is_some_and(|other| !is_evicted(other))));
        assert_eq!([&proven, &unproven[0], &unproven[1], &unproven[2]].map(is_evicted), [false, true, true, false]);
    }

    #[tokio::test(start_paused = true)]
    async fn on_a_shared_address_the_oldest_unproven_one_makes_way_after_its_grace() {
        let (started, (connections, proven, unproven)) = (Instant::now(), full(API_SERVER).await);
        assert!(connections.open(API_SERVER).await.is_some() && started.elapsed() > GRACE);
        assert_eq!([&proven, &unproven[0], &unproven[1]].map(is_evicted), [false, true, false]);
    }
}
