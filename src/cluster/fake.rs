//! An API server that a test scripts call by call, in process, so that time can be paused.

use futures_util::stream;
use http_body_util::StreamBody;
use hyper::body::{Bytes, Frame};
use hyper::{Request, Response};
use kube::client::Body;
use kube::{Api, Client};
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

use super::raw_object::RawObject;
use crate::kinds::spd;

pub struct Server(mpsc::UnboundedReceiver<Call>);

/// A request that waits for its answer.
pub struct Call {
    /// The method and the URL.
    line: String,
    pub body: Value,
    answer: oneshot::Sender<(u16, mpsc::UnboundedReceiver<String>)>,
}

/// A response's body, which ends when this is dropped.
pub struct Stream(mpsc::UnboundedSender<String>);

pub fn start() -> (Client, Server) {
    let (calls, received) = mpsc::unbounded_channel();
    let service = tower::service_fn(move |request: Request<Body>| {
        let calls = calls.clone();
        async move {
            let (line, (answer, answered)) = (format!("{} {}", request.method(), request.uri()), oneshot::channel());
            let body = serde_json::from_slice(&request.into_body().collect_bytes().await?).unwrap_or_default();
            calls.send(Call { line, body, answer }).ok();
            let (code, mut chunks) = answered.await?;
            let frame = |chunk| Ok::<_, !>(Frame::data(Bytes::from(chunk)));
            let frames = stream::poll_fn(move |context| chunks.poll_recv(context).map(|chunk| chunk.map(frame)));
            Ok::<_, tower::BoxError>(Response::builder().status(code).body(StreamBody::new(frames))?)
        }
    });
    (Client::new(service, "default"), Server(received))
}

pub fn spds(client: &Client) -> Api<RawObject> {
    RawObject::api(client, &spd::KIND.resource(), "")
}

/// In the namespace `shop`.
pub fn spd(name: &str, deployment: &str) -> Value {
    let metadata = json!({"namespace": "shop", "name": name, "uid": name, "generation": 1, "resourceVersion": "1"});
    json!({"metadata": metadata, "spec": {"targetRef": {"kind": "Deployment", "name": deployment}}})
}

pub fn status(code: u16) -> Value {
    let reason = if code == 404 { "NotFound" } else { "Other" };
    json!({"kind": "Status", "status": "Failure", "code": code, "reason": reason, "message": "scripted"})
}

impl Server {
    /// The next call, which must have this method and this part in its URL.
    pub async fn expect(&mut self, method: &str, part: &str) -> Call {
        let next = tokio::time::timeout(std::time::Duration::from_secs(3_600), self.0.recv()).await;
        let call = next.ok().flatten().unwrap_or_else(|| panic!("no {method} of {part} came"));
        assert!(
            call.line.starts_with(method) && call.line.contains(part),
            "expected {method} {part}, got {}",
            call.line
        );
        call
    }

    pub fn assert_no_call(&mut self) {
        assert_eq!(self.0.try_recv().ok().map(|call| call.line), None);
    }
}

impl Call {
    pub fn open(self, code: u16) -> Stream {
        let (chunks, body) = mpsc::unbounded_channel();
        self.answer.send((code, body)).ok();
        Stream(chunks)
    }

    pub fn answer_text(self, code: u16, text: String) {
        self.open(code).0.send(text).ok();
    }

    pub fn answer(self, object: Value) {
        self.answer_text(200, object.to_string());
    }

    pub fn fail(self, code: u16) {
        self.answer_text(code, status(code).to_string());
    }

    pub fn list(self, version: &str, items: impl IntoIterator<Item = Value>) {
        self.answer(json!({"metadata": {"resourceVersion": version}, "items": Vec::from_iter(items)}));
    }

    /// How long a watch asks to last.
    pub fn timeout(&self) -> std::time::Duration {
        let seconds = self.line.split(['?', '&']).find_map(|pair| pair.strip_prefix("timeoutSeconds=")).unwrap();
        std::time::Duration::from_secs(seconds.parse().unwrap())
    }
}

impl Stream {
    pub fn event(&self, kind: &str, object: Value) {
        self.0.send(format!("{{\"type\":\"{kind}\",\"object\":{object}}}\n")).ok();
    }
}
