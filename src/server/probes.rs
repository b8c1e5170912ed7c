//! The routes of the plain HTTP port: probes and metrics.

use axum::Router;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::Response;
use axum::routing::get;
use hyper::Request;
use hyper::body::Incoming;
use hyper::service::Service;
use hyper_util::service::TowerToHyperService;

use super::Replica;
use super::connections::Connection;
use super::listener::Routes;
use crate::metrics::Readings;

pub fn router(replica: &'static Replica) -> Router {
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

impl Routes for Router {
    async fn respond(&self, request: Request<Incoming>, _: &Connection) -> Response {
        let Ok(response) = TowerToHyperService::new(self.clone()).call(request).await;
        response
    }
}
