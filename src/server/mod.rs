//! One replica: routes, limits, readiness and shutdown.

mod admission;
mod connections;
mod intake;
mod lifecycle;
mod listener;
mod routes;

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use intake::Intake;
use lifecycle::Lifecycle;
use listener::Listener;
use tokio::net::{TcpListener, TcpSocket};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::callers::Callers;
use crate::cluster::Cluster;
use crate::metrics::Metrics;
use crate::repair::Repair;
use crate::tls::{self, Serving};

const MAX_CONNECTIONS: usize = 512;
const MAX_OPS_CONNECTIONS: usize = 64;
/// The longest that the shipped registration lets a review take.
const CLOSING_TIME: Duration = Duration::from_secs(10);

pub struct Settings {
    pub listen: SocketAddr,
    pub ops_listen: SocketAddr,
    pub tls: tls::Settings,
    pub secret_lifetime: Duration,
    pub shutdown_delay: Duration,
}

struct Replica {
    cluster: Arc<Cluster>,
    metrics: Arc<Metrics>,
    repair: Repair,
    serving: Arc<Serving>,
    lifecycle: Arc<Lifecycle>,
    intake: Intake,
    large_turn: tokio::sync::Mutex<()>,
    callers: Callers,
}

impl Replica {
    /// What start-up still waits for.
    fn find_obstacle(&self) -> Option<String> {
        let without_path = || Callers::obstacle(&self.cluster.registration.borrow());
        self.cluster.unsynced().or_else(|| self.serving.distrust(&self.cluster)).or_else(without_path)
    }
}

fn bind(address: SocketAddr) -> anyhow::Result<TcpListener> {
    let listen = |address: SocketAddr| {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        // A burst of writes opens one connection each.
        socket.listen(2048)
    };
    // Every address means IPv4 too, also on a node without IPv6.
    let without_ipv6 = |error| {
        if address.ip() == Ipv6Addr::UNSPECIFIED {
            listen((Ipv4Addr::UNSPECIFIED, address.port()).into())
        } else {
            Err(error)
        }
    };
    listen(address).or_else(without_ipv6).with_context(|| format!("cannot listen on {address}"))
}

/// Serves until SIGTERM or SIGINT.
pub async fn run(settings: Settings, cluster: Cluster) -> anyhow::Result<()> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let (cluster, metrics) = (Arc::new(cluster), Arc::new(Metrics::default()));
    // It lives as long as the process, and so spares every request the counting of references.
    let replica: &Replica = Box::leak(Box::new(Replica {
        repair: Repair::new(cluster.clone(), metrics.clone()),
        serving: settings.tls.open()?.into(),
        lifecycle: Arc::default(),
        intake: Intake::default(),
        large_turn: tokio::sync::Mutex::new(()),
        callers: Callers::new(settings.tls.client_ca.is_some(), settings.secret_lifetime),
        cluster,
        metrics,
    }));
    let (socket, ops_socket) = (bind(settings.listen)?, bind(settings.ops_listen)?);
    let (listen, ops_listen) = (socket.local_addr()?, ops_socket.local_addr()?);
    tracing::info!(version = env!("CARGO_PKG_VERSION"), %listen, %ops_listen, warn_only = replica.cluster.config.warn_only, "listening");

    let listener =
        |router, tls, max_connections| Listener { router, tls, max_connections, lifecycle: replica.lifecycle.clone() };
    let stop = CancellationToken::new();
    let reviews = tokio::spawn(
        listener(routes::reviews(replica), Some(replica.serving.clone()), MAX_CONNECTIONS).run(socket, stop.clone()),
    );
    tokio::spawn(
        listener(routes::operations(replica), None, MAX_OPS_CONNECTIONS).run(ops_socket, CancellationToken::new()),
    );

    let background = async {
        let repair = async {
            replica.lifecycle.become_ready(|| replica.find_obstacle()).await;
            replica.repair.run().await;
        };
        tokio::join!(
            replica.cluster.follow(&replica.repair),
            replica.callers.maintain(&replica.cluster),
            settings.tls.maintain(&replica.serving, &replica.cluster),
            repair
        );
    };
    let shutdown = async {
        let delay = tokio::select! {
            _ = terminate.recv() => settings.shutdown_delay,
            _ = interrupt.recv() => Duration::ZERO,
        };
        tracing::info!("shutting down");
        // The Service goes on routing here until its endpoints have caught up.
        replica.lifecycle.drain();
        tokio::time::sleep(delay).await;
        stop.cancel();
        tokio::time::timeout(CLOSING_TIME, reviews).await.ok();
    };
    // A panic in the background ends the process, which is better than serving from frozen caches.
    tokio::select! {
        () = background => anyhow::bail!("the background work ended"),
        () = shutdown => Ok(()),
    }
}
