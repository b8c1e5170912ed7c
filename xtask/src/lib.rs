//! A real control plane with admitd in its write path, all on loopback. The tests, the demo and the
//! benchmark stand on it.

pub mod client;
pub mod cluster;
pub mod fixtures;
pub mod objects;
pub mod pki;
pub mod plane;
pub mod process;
pub mod release;
pub mod replica;
pub mod service;
pub mod shapes;
pub mod stop;
pub mod tools;
pub mod wire;
pub mod writers;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// A path below the repository's root.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is below the root").join(path)
}

/// Polls until `probe` gives something, and panics if it has not after two minutes.
#[track_caller]
pub fn wait_for<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(started.elapsed() < Duration::from_secs(120), "timed out waiting for {what}");
        std::thread::sleep((started.elapsed() / 10).clamp(Duration::from_millis(5), Duration::from_millis(250)));
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    wait_for(what, || holds().then_some(()));
}

/// The results of `count` calls that start together.
pub fn at_once<T: Send>(count: usize, call: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let (barrier, call) = (&std::sync::Barrier::new(count), &call);
    std::thread::scope(|scope| {
        let threads = Vec::from_iter((0..count).map(|index| scope.spawn(move || (barrier.wait(), call(index)).1)));
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}
