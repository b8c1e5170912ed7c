//! An allowance that each namespace has for itself, so that one that uses it up makes only itself wait.

use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// Up to this many unused allowances are kept, which spares a review their allocation.
const KEPT: usize = 64;

pub struct Quota {
    units: usize,
    namespaces: Mutex<HashMap<Box<str>, Arc<Semaphore>>>,
}

/// Gives its units back when it is dropped.
pub type Share = OwnedSemaphorePermit;

impl Quota {
    pub fn new(units: usize) -> Self {
        Self { units, namespaces: Mutex::default() }
    }

    /// First come, first served within the namespace.
    pub async fn take(&self, namespace: &str, units: usize) -> Share {
        self.allowance(namespace).acquire_many_owned(units as u32).await.expect("the semaphore is never closed")
    }

    pub fn try_take(&self, namespace: &str, units: usize) -> Option<Share> {
        self.allowance(namespace).try_acquire_many_owned(units as u32).ok()
    }

    fn allowance(&self, namespace: &str) -> Arc<Semaphore> {
        let mut namespaces = self.namespaces.lock();
        if let Some(allowance) = namespaces.get(namespace) {
            return allowance.clone();
        }
        if namespaces.len() >= KEPT {
            namespaces.retain(|_, allowance| Arc::strong_count(allowance) > 1);
        }
        namespaces.entry(namespace.into()).or_insert(Semaphore::new(self.units).into()).clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_namespace_uses_up_only_its_own_and_idle_ones_are_forgotten() {
        let quota = Quota::new(2);
        let held = quota.try_take("busy", 2).unwrap();
        assert!((0..1_000).all(|number| quota.try_take(&format!("other-{number}"), 2).is_some()));
        assert!(quota.try_take("busy", 1).is_none() && quota.namespaces.lock().len() <= KEPT);
        drop(held);
        assert!(quota.try_take("busy", 2).is_some());
    }
}
