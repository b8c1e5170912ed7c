//! Ends a test's background threads, also when the test fails.

use std::mem::DropGuard;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

#[derive(Default)]
pub struct Stop(AtomicBool);

impl Stop {
    pub fn is_due(&self) -> bool {
        self.0.load(Relaxed)
    }

    /// Numbers the rounds of a background loop, until the stop is due or `limit` is reached.
    pub fn rounds(&self, limit: usize) -> impl Iterator<Item = usize> {
        (0..limit).take_while(|_| !self.is_due())
    }

    /// The stop is due once `action` has returned or panicked.
    pub fn after<T>(&self, action: impl FnOnce() -> T) -> T {
        let _stop = DropGuard::new(&self.0, |is_due| is_due.store(true, Relaxed));
        action()
    }
}
