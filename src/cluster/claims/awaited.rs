//! The targets that were claimed for an object that may not have appeared. Each stands for a Lease, and a write that
//! fails after admission leaves one behind, so their number is capped.

use std::collections::HashMap;

use compact_str::CompactString;
use tokio::time::Instant;

use crate::kinds::Target;

const MAX_IN_NAMESPACE: usize = 500;
/// Against forged reviews, which can name any namespace.
const MAX_IN_ALL: usize = 5_000;

#[derive(Debug, PartialEq)]
pub enum Full {
    Namespace,
    Cluster,
}

#[derive(Default)]
pub struct Awaited {
    /// By namespace, each with the time of its claim.
    targets: HashMap<CompactString, HashMap<Target, Instant>>,
    count: usize,
}

impl Awaited {
    pub fn count(&self) -> usize {
        self.count
    }

    pub fn insert(&mut self, target: &Target) {
        let targets = self.targets.entry(target.namespace.clone()).or_default();
        self.count += usize::from(targets.insert(target.clone(), Instant::now()).is_none());
    }

    pub fn remove(&mut self, target: &Target) {
        let removed = self.targets.get_mut(&target.namespace).and_then(|targets| targets.remove(target));
        self.count -= usize::from(removed.is_some());
    }

    /// Inserts `target` unless a cap is reached by those that `is_awaited` confirms.
    pub fn reserve(&mut self, target: &Target, is_awaited: impl Fn(&Target, Instant) -> bool) -> Result<(), Full> {
        if let Some(targets) = self.targets.get_mut(&target.namespace) {
            if let Some(since) = targets.get_mut(target) {
                *since = Instant::now();
                return Ok(());
            }
            if targets.len() >= MAX_IN_NAMESPACE {
                self.count -= targets.extract_if(|target, since| !is_awaited(target, *since)).count();
            }
            if targets.len() >= MAX_IN_NAMESPACE {
                return Err(Full::Namespace);
            }
        }
        if self.count >= MAX_IN_ALL {
            self.retain(is_awaited);
        }
        (self.count < MAX_IN_ALL).then(|| self.insert(target)).ok_or(Full::Cluster)
    }

    pub fn retain(&mut self, is_awaited: impl Fn(&Target, Instant) -> bool) {
        self.targets.values_mut().for_each(|targets| targets.retain(|target, since| is_awaited(target, *since)));
        self.targets.retain(|_, targets| !targets.is_empty());
        self.count = self.targets.values().map(HashMap::len).sum();
    }
}
