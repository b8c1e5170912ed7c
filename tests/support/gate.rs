//! A second webhook. Validating webhooks run side by side, so holding this one keeps a write in flight
//! after admitd has allowed it.

use std::io::{BufReader, Write};
use std::net::TcpListener;
use std::sync::Arc;
use std::thread;

use base64::prelude::{BASE64_STANDARD, Engine};
use parking_lot::Mutex;
use rustls::{ServerConnection, StreamOwned};
use xtask::wire::{self, Message};

use super::latch::{Latch, Stall};
use super::*;

/// Registers `answer` for CodecoApps and SPDs, after admitd in the order of names.
pub fn register(cluster: &Cluster, configuration: &str, answer: impl Fn(&Value) -> Value + Send + Sync + 'static) {
    let (listener, tls) = (TcpListener::bind("127.0.0.1:0").unwrap(), cluster.authority.issue(&["127.0.0.1"]).server());
    let (url, answer) = (format!("https://{}/", listener.local_addr().unwrap()), Arc::new(answer));
    thread::spawn(move || {
        for caller in listener.incoming().flatten() {
            let (mut stream, answer) =
                (BufReader::new(StreamOwned::new(ServerConnection::new(tls.clone()).unwrap(), caller)), answer.clone());
            thread::spawn(move || {
                let mut review = Message::read(&mut stream)?.json();
                let request = review["request"].take();
                review["response"] = with(answer(&request), "/uid", request["uid"].clone());
                review["response"]["warnings"] = json!(["seen by the second webhook"]);
                stream.get_mut().write_all(wire::response(200, &review).as_bytes())
            });
        }
    });
    let rule = json!({"operations": ["CREATE", "UPDATE"], "apiGroups": ["*"], "apiVersions": ["*"], "resources": ["codecoapps", "serviceprofiledescriptors"]});
    let hook = json!({
        "name": "second.example.com", "admissionReviewVersions": ["v1"], "sideEffects": "None", "timeoutSeconds": 30, "rules": [rule],
        "clientConfig": {"url": url, "caBundle": BASE64_STANDARD.encode(cluster.authority.pem())},
    });
    cluster.api.create(&json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": configuration, "metadata": {"name": "second"}, "webhooks": [hook]})).ok();
    wait_until("the second webhook to be called", || {
        cluster.api.dry_run(&app("default", "probe", 1)).warnings.iter().any(|warning| warning.contains("second"))
    });
}

#[derive(Default)]
struct State {
    held: Vec<(String, Arc<Stall>)>,
    denied: Vec<String>,
}

pub struct Gate(Arc<Mutex<State>>);

impl Gate {
    pub fn register(cluster: &Cluster) -> Self {
        let gate = Self(Arc::default());
        let state = gate.0.clone();
        register(cluster, "ValidatingWebhookConfiguration", move |request| {
            let (name, is_repair) =
                (text(&request["name"]), text(&request["userInfo"]["username"]).ends_with(":admitd"));
            let stall = state.lock().held.extract_if(.., |(held, _)| held == name && !is_repair).next();
            stall.inspect(|(_, stall)| stall.pass());
            json!({"allowed": !state.lock().denied.iter().any(|denied| denied == name)})
        });
        gate
    }

    /// Holds the next write to the object of this name.
    pub fn hold(&self, name: &str) -> Latch {
        let latch = Latch::default();
        self.0.lock().held.push((name.into(), latch.0.clone()));
        latch
    }

    pub fn deny(&self, names: &[&str]) {
        self.0.lock().denied = names.iter().map(|name| name.to_string()).collect();
    }
}
