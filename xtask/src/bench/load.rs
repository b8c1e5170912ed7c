//! Measures a server's CPU time for one review, on 16 connections.

use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;
use xtask::objects::serialize;
use xtask::process::Process;
use xtask::wire::{self, Link, Message, Peer};

const CONNECTIONS: usize = 16;
const ROUND: Duration = Duration::from_millis(300);

pub struct Contestant<'a> {
    pub process: &'a Process,
    pub peer: &'a Peer,
    pub path: &'a str,
}

impl Contestant<'_> {
    /// The response, and the object once its patch is applied.
    pub fn ask(&self, review: &Value) -> (Value, Value) {
        let response = self.peer.post(self.path, serialize(review)).json()["response"].take();
        assert_eq!(response["uid"], review["request"]["uid"]);
        let mut object = review["request"]["object"].clone();
        if let Some(patch) = response["patch"].as_str() {
            let patch: json_patch::Patch = serde_json::from_slice(&BASE64_STANDARD.decode(patch).unwrap()).unwrap();
            json_patch::patch(&mut object, &patch).unwrap();
        }
        (response, object)
    }

    /// Microseconds of CPU for each review in one round. One thread drives all connections, as in h2load. With a thread
    /// for each, a quarter of a small review's cost is the kernel waking the client.
    fn round(&self, links: &mut [Link], request: &[u8]) -> f64 {
        let (before, end) = (self.process.cpu(), Instant::now() + ROUND);
        let mut count = 0;
        while count == 0 || Instant::now() < end {
            links.iter_mut().for_each(|link| link.send(request).unwrap());
            links.iter_mut().for_each(|link| assert_eq!(Message::read(&mut link.0).unwrap().code(), 200));
            count += links.len();
        }
        (self.process.cpu() - before).as_secs_f64() * 1e6 / count as f64
    }
}

/// Each one's median over interleaved rounds, after one round to warm up.
pub fn cpu_per_review(contestants: &[Contestant<'_>], review: &Value, rounds: usize) -> Vec<f64> {
    let mut runs = Vec::from_iter(contestants.iter().map(|contestant| {
        let links = Vec::from_iter((0..CONNECTIONS).map(|_| contestant.peer.connect().unwrap()));
        (contestant, links, wire::post(contestant.path, serialize(review).as_bytes()), Vec::new())
    }));
    for _ in 0..=rounds {
        runs.iter_mut()
            .for_each(|(contestant, links, request, results)| results.push(contestant.round(links, request)));
    }
    runs.into_iter().map(|(.., results)| super::median(results[1..].to_vec())).collect()
}
