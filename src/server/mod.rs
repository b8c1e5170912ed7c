//! One replica: routes, limits, readiness and shutdown.

mod admission;
pub mod allocator;
mod connections;
mod examiner;
mod intake;
mod lifecycle;
mod listener;
mod probes;
mod routes;
mod turns;

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use intake::Intake;
use lifecycle::Lifecycle;
use listener::Listener;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::net::{TcpListener, TcpSocket};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;
use turns::Turns;

use crate::callers::Callers;
use crate::cluster::Cluster;
use crate::metrics::Metrics;
use crate::quota::Quota;
use crate::repair::Repair;
use crate::reports::Reports;
use crate::tls::{self, Serving};

/// For a TLS handshake and a review's head.
const REVIEW_GRACE: Duration = Duration::from_millis(500);
/// Short enough for a full backlog to pass within a probe's timeout.
const PROBE_GRACE: Duration = Duration::from_millis(250);
/// For both listeners' connections, and as many again for calls to the API server.
const OPEN_FILES: usize = 2 * (connections::MAX_PROVEN + 2 * connections::MAX_UNPROVEN);
/// Of one namespace's findings and patches that are not sent yet.
const VERDICT_BYTES: usize = 8 << 20;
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
    turns: Turns,
    verdict_bytes: Quota,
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

/// Some container runtimes start with 1,024, which strangers' connections alone could use up.
fn allow_open_files() {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let wanted = maximum.unwrap_or(u64::MAX).min(OPEN_FILES as u64);
    if current.is_some_and(|current| current < wanted) {
        setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), maximum }).ok();
    }
}

/// On a thread of its own, so that no review or list can make a probe late, and no scrape a review.
fn run_apart(listener: Listener<axum::Router>, socket: TcpListener) -> std::io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let socket = {
        let _context = runtime.enter();
        TcpListener::from_std(socket.into_std()?)?
    };
    std::thread::Builder::new().spawn(move || runtime.block_on(listener.run(socket, CancellationToken::new())))?;
    Ok(())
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
        turns: Turns::default(),
        verdict_bytes: Quota::new(VERDICT_BYTES),
        callers: Callers::new(settings.tls.client_ca.is_some(), settings.secret_lifetime),
        cluster,
        metrics,
    }));
    let (socket, ops_socket) = (bind(settings.listen)?, bind(settings.ops_listen)?);
    let (listen, ops_listen) = (socket.local_addr()?, ops_socket.local_addr()?);
    tracing::info!(version = env!("CARGO_PKG_VERSION"), %listen, %ops_listen, warn_only = replica.cluster.config.warn_only, "listening");

    allow_open_files();
    let (stop, lifecycle) = (CancellationToken::new(), || replica.lifecycle.clone());
    let reviews =
        Listener { routes: replica, tls: Some(replica.serving.clone()), grace: REVIEW_GRACE, lifecycle: lifecycle() };
    let reviews = tokio::spawn(reviews.run(socket, stop.clone()));
    run_apart(
        Listener { routes: probes::router(replica), tls: None, grace: PROBE_GRACE, lifecycle: lifecycle() },
        ops_socket,
    )?;

    let background = async {
        let once_ready = async {
            replica.lifecycle.become_ready(|| replica.find_obstacle()).await;
            let reports = Reports::new(replica.cluster.clone());
            tokio::join!(replica.repair.run(), reports.run());
        };
        tokio::join!(
            replica.cluster.follow(&replica.repair),
            replica.callers.maintain(&replica.cluster),
            settings.tls.maintain(&replica.serving, &replica.cluster),
            allocator::return_free_memory(),
            once_ready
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
