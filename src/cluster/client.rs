//! kube's client, with admitd's time limit and with errors that are safe to log.

use std::time::Duration;

use kube::api::PatchParams;
use kube::core::Status;
use kube::{Client, Config};

use super::hook_path::redact;
use crate::text;

const CALL_TIMEOUT: Duration = Duration::from_secs(15);

#[derive(Debug, thiserror::Error)]
pub enum ApiError {
    #[error("the API server answered {code}: {message}")]
    Status { code: u16, message: String },
    #[error("cannot reach the API server: {0}")]
    Transport(String),
    /// The decoder's own message would quote the object.
    #[error("the API server's answer cannot be decoded")]
    Undecodable,
    #[error("the API server did not answer in time")]
    Timeout,
}

impl ApiError {
    pub fn code(&self) -> Option<u16> {
        match self {
            Self::Status { code, .. } => Some(*code),
            _ => None,
        }
    }

    /// Whether a conditional write lost to another write or a deletion.
    pub fn is_lost_race(&self) -> bool {
        matches!(self.code(), Some(404 | 409))
    }

    /// Whether the object was rejected, rather than admitd's right to write it.
    pub fn is_denial(&self) -> bool {
        matches!(self, Self::Status { code: 400 | 403 | 413 | 422, message } if !message.contains(" cannot patch resource "))
    }

    pub fn transport(error: impl std::error::Error + Send + Sync + 'static) -> Self {
        Self::Transport(text::plain(&anyhow::Error::new(error).root_cause().to_string()))
    }
}

impl From<Status> for ApiError {
    fn from(Status { code, message, .. }: Status) -> Self {
        // The message of a 422 quotes the object, which must stay out of logs.
        let message = if code == 422 { "the object is invalid".into() } else { redact(&message) };
        Self::Status { code, message: text::plain(&text::shortened(&message, 400)) }
    }
}

impl From<kube::Error> for ApiError {
    fn from(error: kube::Error) -> Self {
        match error {
            kube::Error::Api(status) => (*status).into(),
            kube::Error::SerdeError(_) => Self::Undecodable,
            other => Self::transport(other),
        }
    }
}

/// The first line only: a parser's error goes on to quote the kubeconfig, credentials included.
pub fn without_source(error: impl std::fmt::Display) -> anyhow::Error {
    anyhow::anyhow!("{}", error.to_string().lines().next().unwrap_or_default())
}

pub fn connect(mut config: Config) -> Result<Client, kube::Error> {
    // Each caller has its own deadline and back-off.
    config.default_retry = false;
    let agent = concat!("admitd/", env!("CARGO_PKG_VERSION")).parse().expect("a header value");
    config.headers.push((hyper::header::USER_AGENT, agent));
    config.try_into()
}

/// Every call to the API server goes through here.
pub async fn call<T>(request: impl Future<Output = kube::Result<T>>) -> Result<T, ApiError> {
    Ok(tokio::time::timeout(CALL_TIMEOUT, request).await.map_err(|_| ApiError::Timeout)??)
}

pub fn patch_params() -> PatchParams {
    PatchParams::apply("admitd")
}
