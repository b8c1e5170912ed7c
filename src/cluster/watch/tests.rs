use std::sync::Arc;

use serde_json::json;

use super::*;
use crate::cluster::fake::{self, Server, spd};
use crate::cluster::raw_object::RawObject;

struct Running {
    server: Server,
    watches: Arc<Watches>,
    events: Arc<Mutex<Vec<String>>>,
}

/// A watch that has listed the object `a` at version 10.
async fn listed() -> Running {
    let ((client, server), watches) = (fake::start(), Arc::<Watches>::default());
    let mut running = Running { server, watches: watches.clone(), events: Arc::default() };
    let events = running.events.clone();
    let record = move |event: Event<RawObject>| {
        events.lock().push(match event {
            Event::ListStarted => "start".into(),
            Event::ListEnded => "end".into(),
            Event::Listed(object) => object.name().name.into(),
            Event::Changed(object) => format!("+{}", object.name().name),
            Event::Deleted(object) => format!("-{}", object.name().name),
        })
    };
    tokio::spawn(async move { watches.run("spds", fake::spds(&client), ListParams::default(), record).await });
    running.expect_list().await.list("10", [spd("a", "web")]);
    running
}

impl Running {
    async fn expect_list(&mut self) -> fake::Call {
        self.server.expect("GET", "limit=1000").await
    }

    async fn expect_watch(&mut self, version: u32) -> fake::Call {
        self.server.expect("GET", &format!("resourceVersion={version}")).await
    }

    /// Serves a watch that ends when it was asked to.
    async fn serve_watch(&mut self, version: u32, events: impl FnOnce(&fake::Stream)) {
        let call = self.expect_watch(version).await;
        let (timeout, stream) = (call.timeout(), call.open(200));
        events(&stream);
        sleep(timeout).await;
    }

    fn is_healthy(&self) -> bool {
        self.watches.health()["spds"].error.is_none()
    }
}

#[tokio::test(start_paused = true)]
async fn a_watch_resumes_from_its_last_bookmark_and_no_object_stalls_it() {
    let mut running = listed().await;
    let bookmark = json!({"apiVersion": "v1", "kind": "Any", "metadata": {"resourceVersion": "15"}});
    let events = |stream: &fake::Stream| {
        stream.event("ADDED", json!({"metadata": {"name": "odd", "labels": 7}, "spec": [true]}));
        stream.event("DELETED", spd("a", "web"));
        stream.event("BOOKMARK", bookmark);
    };
    running.serve_watch(10, events).await;
    running.expect_watch(15).await;
    assert_eq!(*running.events.lock(), ["start", "a", "end", "+odd", "-a"]);
    assert!(running.is_healthy());
}

#[tokio::test(start_paused = true)]
async fn an_object_of_any_depth_comes_through_a_watch() {
    let mut running = listed().await;
    let deep =
        spd("deep", "web").to_string().replace("\"web\"", &format!("{}{}", "[".repeat(5_000), "]".repeat(5_000)));
    running.expect_watch(10).await.answer_text(200, format!("{{\"type\":\"ADDED\",\"object\":{deep}}}\n"));
    running.expect_list().await;
    assert_eq!(running.events.lock()[3], "+deep");
}

#[tokio::test(start_paused = true)]
async fn an_expired_version_leads_to_a_list() {
    let mut running = listed().await;
    let stream = running.expect_watch(10).await.open(200);
    stream.event("ERROR", fake::status(410));
    running.expect_list().await.list("20", [spd("b", "web")]);
    running.expect_watch(20).await;
    assert_eq!(*running.events.lock(), ["start", "a", "end", "start", "b", "end"]);
}

#[tokio::test(start_paused = true)]
async fn a_broken_connection_leads_to_a_list_and_throttling_does_not() {
    let mut running = listed().await;
    running.expect_watch(10).await.fail(429);
    drop(running.expect_watch(10).await.open(200));
    running.expect_list().await;
    assert!(!running.is_healthy());
}

#[tokio::test(start_paused = true)]
async fn a_frozen_connection_is_given_up() {
    let mut running = listed().await;
    let (_frozen, opened) = (running.expect_watch(10).await.open(200), Instant::now());
    running.expect_list().await;
    assert!((25..40).contains(&opened.elapsed().as_secs()) && !running.is_healthy());
}

#[tokio::test(start_paused = true)]
async fn a_silent_watch_leads_to_a_list_only_if_the_store_went_back() {
    let mut running = listed().await;
    for current in ["12", "7"] {
        running.serve_watch(10, |_| {}).await;
        running.server.expect("GET", "limit=1").await.list(current, []);
    }
    running.expect_list().await.list("7", []);
    running.expect_watch(7).await;
}

#[tokio::test(start_paused = true)]
async fn a_list_that_keeps_failing_is_repeated_ever_more_slowly() {
    let mut running = listed().await;
    running.expect_watch(10).await.fail(500);
    let started = Instant::now();
    for _ in 0..20 {
        running.expect_list().await.fail(500);
    }
    assert!((50..100).contains(&started.elapsed().as_secs()), "{:?}", started.elapsed());
}
