//! The transport floor: it reads a review over TLS, and allows it unread.
//!
//! Usage: floor ADDRESS CERTIFICATE KEY

use http_body_util::{BodyExt, Full};
use hyper::body::{Bytes, Incoming};
use hyper::{Request, Response};
use xtask::pki::Pair;

/// On `/patch`. It changes nothing that matters, and shows what any patch costs the API server.
/// In base64: `[{"op":"add","path":"/metadata/labels","value":{"a":"b"}}]`.
const PATCH: &str = r#","patchType":"JSONPatch","patch":"W3sib3AiOiJhZGQiLCJwYXRoIjoiL21ldGFkYXRhL2xhYmVscyIsInZhbHVlIjp7ImEiOiJiIn19XQ==""#;

async fn answer(request: Request<Incoming>) -> hyper::Result<Response<Full<Bytes>>> {
    let patch = if request.uri().path() == "/patch" { PATCH } else { "" };
    let body = request.into_body().collect().await?.to_bytes();
    // The API server puts the uid first, and needs it back.
    let start = String::from_utf8_lossy(&body[..body.len().min(160)]);
    let uid = start.split(r#""uid":""#).nth(1).and_then(|rest| rest.split('"').next()).unwrap_or_default();
    let reply = format!(
        r#"{{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","response":{{"uid":"{uid}","allowed":true{patch}}}}}"#
    );
    Ok(Response::builder().header("content-type", "application/json").body(reply.into()).unwrap())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let [_, address, certificate, key] = &Vec::from_iter(std::env::args())[..] else {
        anyhow::bail!("usage: floor ADDRESS CERTIFICATE KEY")
    };
    let pair = Pair { certificate: std::fs::read_to_string(certificate)?, key: std::fs::read_to_string(key)? };
    let (listener, acceptor) =
        (tokio::net::TcpListener::bind(address).await?, tokio_rustls::TlsAcceptor::from(pair.server()));
    loop {
        let (stream, _) = listener.accept().await?;
        stream.set_nodelay(true)?;
        let handshake = acceptor.accept(tokio::io::BufReader::with_capacity(16 << 10, stream));
        tokio::spawn(async move {
            let stream = hyper_util::rt::TokioIo::new(handshake.await.ok()?);
            hyper::server::conn::http1::Builder::new()
                .serve_connection(stream, hyper::service::service_fn(answer))
                .await
                .ok()
        });
    }
}
