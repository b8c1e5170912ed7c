//! The routes of the TLS port: reviews, and Karmada's questions.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use axum::body::Body;
use axum::http::header::{CONTENT_TYPE, HeaderValue, RETRY_AFTER};
use axum::http::{Method, Request, StatusCode};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use hyper::body::Incoming;
use tokio::time::Instant;

use super::Replica;
use super::admission::{self, Decided};
use super::connections::Connection;
use super::intake::{self, Received, Rejection};
use super::listener::Routes;
use crate::cluster::registration::ConfigurationKind;
use crate::findings::Level;
use crate::json::Document;
use crate::quota::Share;
use crate::review::{self, Decision, Malformed, Refusal, Summary};
use crate::{go, text};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone, Copy)]
enum Route {
    Admission(ConfigurationKind),
    Interpret,
}

/// A reply that holds its share of memory until it is sent.
struct Reply {
    text: Vec<u8>,
    _memory: Share,
}

impl AsRef<[u8]> for Reply {
    fn as_ref(&self) -> &[u8] {
        &self.text
    }
}

impl Route {
    fn of(path: &str) -> Option<Self> {
        let is_below = |route| path.strip_prefix(route).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
        let hook = ConfigurationKind::BOTH.into_iter().find(|hook| is_below(hook.route()));
        hook.map(Self::Admission).or((path == "/interpret").then_some(Self::Interpret))
    }
}

/// The caller's `?timeout=10s`, less the time that the answer needs to get back.
fn time_allowed(query: Option<&str>) -> Duration {
    let asked = query.and_then(|query| go::Duration::parse_unsigned(query.strip_prefix("timeout=")?));
    asked.unwrap_or(DEFAULT_TIMEOUT).min(3 * DEFAULT_TIMEOUT) * 4 / 5
}

impl Routes for &'static Replica {
    async fn respond(&self, request: Request<Incoming>, connection: &Connection) -> Response {
        let (parts, body) = request.into_parts();
        let route = match Route::of(parts.uri.path()) {
            Some(route) if parts.method == Method::POST => route,
            other => {
                intake::discard(body);
                return other.map_or(StatusCode::NOT_FOUND, |_| StatusCode::METHOD_NOT_ALLOWED).into_response();
            }
        };
        let deadline = Instant::now() + time_allowed(parts.uri.query());
        if let Route::Admission(hook) = route {
            if !self.callers.admits(hook, parts.uri.path(), connection.has_client_certificate.load(Relaxed)) {
                intake::discard(body);
                return self.refuse(StatusCode::UNAUTHORIZED, "unauthenticated", &"only the API server may call this");
            }
            connection.prove();
        }
        // The headers pin the connection's read buffer.
        drop(parts);
        let tenant_of: fn(&[u8]) -> &str = match route {
            Route::Admission(_) => review::namespace,
            // Anyone can call it, so all who do share one tenant that no namespace can be named as.
            Route::Interpret => |_| "/interpret",
        };
        let body = match self.intake.receive(body, tenant_of, deadline).await {
            Ok(received) => received,
            Err(rejection) => return self.reject(rejection),
        };
        let started = Instant::now();
        let reply = match route {
            Route::Admission(hook) => {
                let decided = admission::decide(self, hook, body, started, deadline).await;
                decided.map(|decided| self.reply(hook, decided, started))
            }
            Route::Interpret => self.interpret(body, started).await,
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
}

impl Replica {
    fn reply(&self, hook: ConfigurationKind, Decided { summary, verdict, memory }: Decided, started: Instant) -> Bytes {
        let decision = verdict.decision();
        match decision {
            Decision::Denied => {
                let cause = verdict.refusal.as_ref().filter(|_| !verdict.findings.denies()).map(Refusal::cause);
                log_denial("denied", &summary, &verdict.rule_ids(Level::Deny), cause);
            }
            Decision::WouldDeny => {
                let cause = if self.cluster.config.warn_only { "warnOnly" } else { "override" };
                log_denial("would be denied", &summary, &verdict.lifted_rule_ids(), Some(cause));
            }
            Decision::Allowed | Decision::Patched | Decision::Retry => {}
        }
        verdict.findings.listed.iter().for_each(|finding| self.metrics.count_finding(finding));
        let text = verdict.into_reply(&summary);
        self.metrics.count_review(
            hook.label(),
            summary.kind,
            summary.operation.name(),
            decision.label(),
            started.elapsed(),
        );
        match memory {
            Some(memory) => Bytes::from_owner(Reply { text, _memory: memory }),
            None => text.into(),
        }
    }

    async fn interpret(&'static self, body: Received, started: Instant) -> Result<Bytes, Malformed> {
        let work = |bytes: &[u8]| {
            let document = Document::parse(bytes)?;
            let answer = review::interpret(document.root(), &self.cluster.config)?;
            if let Some(reason) = &answer.reason {
                let names = document.root().get("request").pick(["namespace", "name"]);
                let [namespace, name] = names.map(|field| text::plain(&text::shortened(field.text(), 253)));
                tracing::info!(kind = answer.kind.map(|kind| kind.kind), namespace, name, reason, "unhealthy");
            }
            Ok::<_, Malformed>(answer)
        };
        let answer = self.turns.run(&body, work).await?;
        self.metrics.count_review("interpret", answer.kind, "health", answer.outcome, started.elapsed());
        Ok(answer.reply.into())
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

/// Names and rule ids only: values come from the object's body.
fn log_denial(outcome: &str, request: &Summary, rules: &str, cause: Option<&str>) {
    tracing::info!(
        user = text::plain(&request.username),
        operation = request.operation.name(),
        kind = request.kind.map(|kind| kind.kind),
        namespace = text::plain(&request.namespace),
        name = text::plain(&request.name),
        rules,
        cause,
        dry_run = request.dry_run,
        review = text::plain(&request.uid),
        "{outcome}"
    );
}
