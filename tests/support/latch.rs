//! A point at which one call stalls until the test lets it go on.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use xtask::wait_until;

#[derive(Default)]
pub struct Stall {
    is_reached: AtomicBool,
    is_released: AtomicBool,
}

/// Releases when dropped, so that a failed test does not hang.
#[derive(Default)]
pub struct Latch(pub Arc<Stall>);

impl Stall {
    pub fn pass(&self) {
        self.is_reached.store(true, SeqCst);
        wait_until("a stalled call to be released", || self.is_released.load(SeqCst));
    }
}

impl Latch {
    #[track_caller]
    pub fn wait_until_reached(&self) {
        wait_until("a call to reach its stall point", || self.0.is_reached.load(SeqCst));
    }
}

impl Drop for Latch {
    fn drop(&mut self) {
        self.0.is_released.store(true, SeqCst);
    }
}
