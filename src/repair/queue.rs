//! The objects that wait for repair, by when each is due.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use tokio::time::Instant;

use crate::kinds::ObjectName;

/// A kind's plural and an object's name.
pub type Key = Arc<(&'static str, ObjectName)>;

#[derive(Clone, Copy)]
pub struct Turn {
    pub due: Instant,
    /// A change that just happened goes before any backlog.
    pub is_news: bool,
    pub failures: u32,
}

#[derive(Default)]
pub struct Queue {
    turns: BTreeMap<Key, Turn>,
    /// The backlog, then the news.
    lanes: [BTreeSet<(Instant, Key)>; 2],
    /// Objects whose repair was denied, with the resourceVersion at which it was.
    parked: BTreeMap<Key, Box<str>>,
}

impl Queue {
    /// Keeps an earlier turn, so that an object that never rests is neither starved nor retried early.
    pub fn notice(&mut self, key: Key, resource_version: &str, turn: Turn) {
        let is_parked = self.parked.get(&key).is_some_and(|version| **version == *resource_version);
        if !is_parked
            && self.turns.get(&key).is_none_or(|waiting| waiting.failures == 0 && turn.is_news && !waiting.is_news)
        {
            self.schedule(key, turn);
        }
    }

    pub fn schedule(&mut self, key: Key, turn: Turn) {
        self.remove(&key);
        self.lanes[usize::from(turn.is_news)].insert((turn.due, key.clone()));
        self.turns.insert(key, turn);
    }

    pub fn park(&mut self, key: Key, resource_version: &str) {
        self.parked.insert(key, resource_version.into());
    }

    pub fn remove(&mut self, key: &Key) {
        self.parked.remove(key);
        if let Some(turn) = self.turns.remove(key) {
            self.lanes[usize::from(turn.is_news)].remove(&(turn.due, key.clone()));
        }
    }

    /// The next object that is due, or else when one will be.
    pub fn pop(&mut self, now: Instant) -> Result<(Key, Turn), Option<Instant>> {
        let heads = || self.lanes.iter().rev().filter_map(BTreeSet::first);
        let (_, key) =
            heads().find(|(due, _)| *due <= now).cloned().ok_or_else(|| heads().map(|(due, _)| *due).min())?;
        let turn = self.turns[&key];
        self.remove(&key);
        Ok((key, turn))
    }

    pub fn waiting_count(&self) -> usize {
        self.turns.len()
    }
}
