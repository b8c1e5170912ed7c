//! The HTTP routes: reviews on the TLS port, probes and metrics on the other.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::http::header::{CONTENT_TYPE, HeaderValue, RETRY_AFTER};
use axum::http::{Request as HttpRequest, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use bytes::Bytes;
use tokio::time::Instant;

use super::Replica;
use super::admission::{self, Hook};
use super::connections::Connection;
use super::intake::Rejection;
use crate::findings::Level;
use crate::json::Document;
use crate::metrics::Readings;
use crate::review::{self, Decision, Malformed, Request, Verdict};
use crate::{go, text};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone, Copy)]
enum Route {
    Admission(Hook),
    Interpret,
}

pub fn reviews(replica: &'static Replica) -> Router {
    let to = |route| post(move |request| replica.handle(route, request));
    Router::new()
        .route("/mutate", to(Route::Admission(Hook::Mutate)))
        .route("/mutate/{*secret}", to(Route::Admission(Hook::Mutate)))
        .route("/validate", to(Route::Admission(Hook::Validate)))
        .route("/validate/{*secret}", to(Route::Admission(Hook::Validate)))
        .route("/interpret", to(Route::Interpret))
        .with_state(())
}

pub fn operations(replica: &'static Replica) -> Router {
    let ready = async move || match replica.lifecycle.obstacle() {
        None => (StatusCode::OK, "ok\n".into()),
        Some(reason) => (StatusCode::SERVICE_UNAVAILABLE, reason + "\n"),
    };
    let metrics = async move || {
        let readings = Readings {
            cluster: &replica.cluster,
            certificate_expiry: replica.serving.expiry(),
            repair_queue: replica.repair.waiting_count(),
            is_open: replica.callers.is_open(),
            is_ready: replica.lifecycle.obstacle().is_none(),
        };
        (
            [(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")],
            replica.metrics.render(&readings),
        )
    };
    Router::new().route("/healthz", get(async || "ok\n")).route("/readyz", get(ready)).route("/metrics", get(metrics))
}

/// The caller's `?timeout=10s`, less the time that the answer needs to get back.
fn time_allowed(query: Option<&str>) -> Duration {
    let asked =
        query.and_then(|query| go::Duration::parse(query.strip_prefix("timeout=")?)?.nanoseconds.try_into().ok());
    asked.map_or(DEFAULT_TIMEOUT, Duration::from_nanos).min(3 * DEFAULT_TIMEOUT) * 4 / 5
}

impl Replica {
    async fn handle(&'static self, route: Route, request: HttpRequest<Body>) -> Response {
        let deadline = Instant::now() + time_allowed(request.uri().query());
        let (mut parts, body) = request.into_parts();
        let connection: Arc<Connection> = parts.extensions.remove().expect("the listener adds it");
        if let Route::Admission(hook) = route
            && !self.callers.admits(
                hook.configuration(),
                parts.uri.path(),
                connection.has_client_certificate.load(Relaxed),
            )
        {
            return self.refuse(StatusCode::UNAUTHORIZED, "unauthenticated", &"only the API server may call this");
        }
        // The headers pin the connection's read buffer.
        drop(parts);
        let received = match self.intake.receive(body).await {
            Ok(received) => received,
            Err(rejection) => return self.reject(rejection),
        };
        let started = Instant::now();
        let (_working, bytes) = (connection.work(started), received.bytes.clone());
        let reply = if received.is_large() {
            // Off the workers, which go on with ordinary reviews, and one at a time, which bounds memory.
            let Ok(turn) = tokio::time::timeout_at(deadline, self.large_turn.lock()).await else {
                return self.reject(Rejection::Overloaded);
            };
            let judged = tokio::task::spawn_blocking(move || {
                let _turn = turn;
                tokio::runtime::Handle::current().block_on(self.answer(route, bytes, started, deadline))
            });
            let Ok(reply) = judged.await else { return StatusCode::INTERNAL_SERVER_ERROR.into_response() };
            reply
        } else {
            self.answer(route, bytes, started, deadline).await
        };
        match reply {
            Ok(reply) => {
                let mut response = Response::new(Body::from(reply));
                response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
                response
            }
            Err(malformed) => self.refuse(StatusCode::BAD_REQUEST, "malformed", &malformed),
        }
    }

    async fn answer(
        &self,
        route: Route,
        bytes: Bytes,
        started: Instant,
        deadline: Instant,
    ) -> Result<Vec<u8>, Malformed> {
        let document = review::parse(&bytes)?;
        let Route::Admission(hook) = route else { return self.interpret(&document, started) };
        let request = Request::read(document.root(), &self.cluster.config)?;
        let verdict = admission::decide(&self.cluster, hook, &request, started, deadline).await;
        let decision = verdict.decision();
        if decision == Decision::Denied {
            log_denial(&request, &verdict);
        }
        verdict.findings.listed.iter().for_each(|finding| self.metrics.count_finding(finding));
        let reply = verdict.into_reply(&request);
        self.metrics.count_review(
            hook.label(),
            request.kind,
            request.operation.name(),
            decision.label(),
            started.elapsed(),
        );
        Ok(reply)
    }

    fn interpret(&self, document: &Document, started: Instant) -> Result<Vec<u8>, Malformed> {
        let answer = review::interpret(document.root(), &self.cluster.config)?;
        if let Some(reason) = &answer.reason {
            let [namespace, name] =
                document.root().get("request").pick(["namespace", "name"]).map(|field| loggable(field.text()));
            tracing::info!(kind = answer.kind.map(|kind| kind.kind), namespace, name, reason, "unhealthy");
        }
        self.metrics.count_review("interpret", answer.kind, "health", answer.outcome, started.elapsed());
        Ok(answer.reply)
    }

    fn reject(&self, rejection: Rejection) -> Response {
        let (status, reason) = match rejection {
            Rejection::TooLarge | Rejection::TooManyValues => (StatusCode::PAYLOAD_TOO_LARGE, "too_large"),
            Rejection::TooSlow => (StatusCode::REQUEST_TIMEOUT, "too_slow"),
            Rejection::Broken => (StatusCode::BAD_REQUEST, "malformed"),
            Rejection::Overloaded => {
                return ([(RETRY_AFTER, "1")], self.refuse(StatusCode::TOO_MANY_REQUESTS, "overloaded", &rejection))
                    .into_response();
            }
        };
        self.refuse(status, reason, &rejection)
    }

    fn refuse(&self, status: StatusCode, reason: &'static str, message: &dyn std::fmt::Display) -> Response {
        self.metrics.count_refusal(reason);
        (status, format!("{message}\n")).into_response()
    }
}

fn loggable(text: &str) -> String {
    text::plain(&text::shortened(text, 253))
}

/// Names and rule ids only: values come from the object's body.
fn log_denial(request: &Request<'_>, verdict: &Verdict) {
    tracing::info!(
        user = loggable(request.username()),
        operation = request.operation.name(),
        kind = request.kind.map(|kind| kind.kind),
        namespace = loggable(request.namespace),
        name = loggable(request.name()),
        rules = verdict.rule_ids(Level::Deny),
        dry_run = request.dry_run,
        review = loggable(request.uid),
        "denied"
    );
}
