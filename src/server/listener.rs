//! Accepts connections, with or without TLS, and serves HTTP/1.1 on them until told to stop.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use axum::response::Response;
use futures_util::FutureExt;
use hyper::Request;
use hyper::body::Incoming;
use hyper::header::{CONNECTION, HeaderValue};
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::connections::{Connection, Connections};
use super::lifecycle::Lifecycle;
use crate::tls::Serving;

const HANDSHAKE_TIME: Duration = Duration::from_secs(10);
/// Longer than the 90 s for which the API server reuses an idle connection, so that it closes first.
const IDLE_TIME: Duration = Duration::from_secs(120);
/// One TLS record. Every connection has such a buffer.
const BUFFER_BYTES: usize = 16 << 10;
/// The last words on a connection that makes way. It may be a spare one of the API server's, which sends a review that
/// is just setting out again after this answer, but not after a bare close.
const TRY_AGAIN: &[u8] =
    b"HTTP/1.1 429 Too Many Requests\r\nretry-after: 0\r\nconnection: close\r\ncontent-length: 0\r\n\r\n";

pub trait Routes: Send + Sync + 'static {
    fn respond(&self, request: Request<Incoming>, connection: &Connection) -> impl Future<Output = Response> + Send;
}

pub struct Listener<R> {
    pub routes: R,
    pub tls: Option<Arc<Serving>>,
    /// Time for an honest client to send its first request, before it may have to make way.
    pub grace: Duration,
    pub lifecycle: Arc<Lifecycle>,
}

impl<R: Routes> Listener<R> {
    /// Returns once `stop` has fired and every connection has closed.
    pub async fn run(self, socket: TcpListener, stop: CancellationToken) {
        let (connections, tasks, this) = (Connections::new(self.grace), TaskTracker::new(), Arc::new(self));
        let accept = async {
            loop {
                let Ok((stream, source)) = socket.accept().await else {
                    // Out of file descriptors, most likely.
                    sleep(Duration::from_millis(100)).await;
                    continue;
                };
                let Some(connection) = connections.open(source.ip()).await else { continue };
                let (this, stop) = (this.clone(), stop.child_token());
                tasks.spawn(async move { this.connect(stream, &connection, &stop).await });
            }
        };
        stop.run_until_cancelled(accept).await;
        drop(socket);
        tasks.close();
        tasks.wait().await;
    }

    /// Failed handshakes and early closes are probes and scanners, and get no log line.
    async fn connect(&self, stream: TcpStream, connection: &Connection, stop: &CancellationToken) {
        stream.set_nodelay(true).ok();
        let Some(serving) = &self.tls else { return self.serve(stream, connection, stop).await };
        let Some(config) = serving.config() else { return };
        // rustls alone would make a system call for every 4 KiB.
        let stream = BufReader::with_capacity(BUFFER_BYTES, stream);
        let handshake = tokio::select! {
            biased;
            handshake = timeout(HANDSHAKE_TIME, TlsAcceptor::from(config).accept(stream)) => handshake,
            () = connection.evicted.notified() => return,
        };
        if let Ok(Ok(stream)) = handshake {
            connection.has_client_certificate.store(stream.get_ref().1.peer_certificates().is_some(), Relaxed);
            self.serve(stream, connection, stop).await;
        }
    }

    async fn serve(
        &self,
        mut stream: impl AsyncRead + AsyncWrite + Unpin,
        connection: &Connection,
        stop: &CancellationToken,
    ) {
        tokio::select! {
            biased;
            () = self.exchange(&mut stream, connection, stop) => return,
            () = connection.evicted.notified() => {}
        }
        stream.write_all(TRY_AGAIN).now_or_never();
    }

    async fn exchange(
        &self,
        stream: impl AsyncRead + AsyncWrite + Unpin,
        connection: &Connection,
        stop: &CancellationToken,
    ) {
        let service = service_fn(|request| async {
            let mut response = self.routes.respond(request, connection).await;
            // The API server then opens its next connection through the Service, to another replica.
            if self.lifecycle.is_draining() {
                response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
            }
            Ok::<_, !>(response)
        });
        let mut http = hyper::server::conn::http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(IDLE_TIME).max_buf_size(BUFFER_BYTES).auto_date_header(false);
        let mut exchange = std::pin::pin!(http.serve_connection(TokioIo::new(stream), service));
        tokio::select! {
            biased;
            _ = exchange.as_mut() => return,
            () = stop.cancelled() => exchange.as_mut().graceful_shutdown(),
        }
        exchange.await.ok();
    }
}
