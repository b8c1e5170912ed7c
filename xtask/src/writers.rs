//! Writes that go on while something happens to admitd.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

use crate::client::Reply;
use crate::stop::Stop;
use crate::wait_until;

const MAX_ROUNDS: usize = 100_000;

/// Takes the number of its round, and returns the reply of a write that has failed.
pub type Writer<'a> = &'a (dyn Fn(usize) -> Option<Reply> + Sync);

pub struct Written {
    pub count: usize,
    /// Each with the time of its reply.
    pub failures: Vec<(Instant, Reply)>,
}

/// Repeats each of `writers` on a thread of its own, from before `action` until after it.
pub fn during(writers: &[Writer<'_>], action: impl FnOnce()) -> Written {
    let (stop, count) = (Stop::default(), AtomicUsize::new(0));
    let repeat = |write: Writer<'_>| {
        let results = stop.rounds(MAX_ROUNDS).map(write).inspect(|_| _ = count.fetch_add(1, Relaxed));
        Vec::from_iter(results.flatten().map(|reply| (Instant::now(), reply)))
    };
    let wait_for_more = || {
        let goal = count.load(Relaxed) + 10;
        wait_until("more writes", || count.load(Relaxed) >= goal);
    };
    let failures = std::thread::scope(|scope| {
        let threads = Vec::from_iter(writers.iter().map(|writer| scope.spawn(|| repeat(*writer))));
        stop.after(|| (wait_for_more(), action(), wait_for_more()));
        Vec::from_iter(threads.into_iter().flat_map(|thread| thread.join().unwrap()))
    });
    Written { count: count.into_inner(), failures }
}
