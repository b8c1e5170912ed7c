//! Calls to the API server. Objects stay untyped, so that none can fail to decode and stall the rest.

use std::time::Duration;

use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::{Method, Request, Response};
use kube::client::Body;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use crate::config::Resource;
use crate::json::{Document, Json};
use crate::text;

pub const CALL_TIMEOUT: Duration = Duration::from_secs(15);
/// Pages are sized to about this many bytes, so that a list of large objects needs little memory.
const PAGE_BYTES: usize = 1 << 20;
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.');

#[derive(Debug, thiserror::Error)]
pub enum ApiError {
    #[error("the API server answered {code}: {message}")]
    Status { code: u16, message: String },
    #[error("cannot reach the API server: {0}")]
    Transport(String),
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

    pub fn of_status(code: u16, status: Json<'_>) -> Self {
        // The message of a 422 quotes the object, which must stay out of logs.
        let message = if code == 422 { "the object is invalid" } else { status.get("message").text() };
        Self::Status { code, message: text::plain(&text::shortened(message, 400)) }
    }

    pub fn transport(error: impl std::error::Error + Send + Sync + 'static) -> Self {
        Self::Transport(text::plain(&anyhow::Error::new(error).root_cause().to_string()))
    }

    /// Whether the object was rejected, rather than admitd's right to write it.
    pub fn is_denial(&self) -> bool {
        matches!(self, Self::Status { code: 400 | 403 | 413 | 422, message } if !message.contains(" cannot patch resource "))
    }
}

/// The address of a collection or of one object.
#[derive(Clone)]
pub struct Url {
    path: String,
    query: String,
    metadata_only: bool,
}

impl Url {
    pub fn root(path: &str) -> Self {
        Self { path: path.into(), query: String::new(), metadata_only: false }
    }

    /// An empty namespace stands for all, or for none.
    pub fn collection(resource: &Resource, namespace: &str) -> Self {
        let prefix = if resource.api_version.contains('/') { "apis" } else { "api" };
        let url = Self::root(&format!("/{prefix}/{}", resource.api_version));
        if namespace.is_empty() { url } else { url.join("namespaces").join(namespace) }.join(&resource.plural)
    }

    /// Names come from reviews, and must not lead anywhere else.
    pub fn join(&self, name: &str) -> Self {
        let name = if name.bytes().all(|byte| byte == b'.') { "-" } else { name };
        Self { path: format!("{}/{}", self.path, utf8_percent_encode(name, ESCAPED)), ..self.clone() }
    }

    pub fn with(mut self, key: &str, value: impl AsRef<str>) -> Self {
        let separator = if self.query.is_empty() { '?' } else { '&' };
        self.query += &format!("{separator}{key}={}", utf8_percent_encode(value.as_ref(), ESCAPED));
        self
    }

    pub fn metadata_only(self, metadata_only: bool) -> Self {
        Self { metadata_only, ..self }
    }
}

#[derive(Clone, Copy)]
pub enum PatchType {
    Json,
    Merge,
    Apply,
}

#[derive(Clone)]
pub struct Api {
    client: kube::Client,
}

impl Api {
    pub fn new(mut config: kube::Config) -> Result<Self, kube::Error> {
        // Each caller has its own deadline and back-off.
        config.default_retry = false;
        config.headers.push((
            hyper::header::USER_AGENT,
            concat!("admitd/", env!("CARGO_PKG_VERSION")).parse().expect("a header value"),
        ));
        Ok(Self { client: config.try_into()? })
    }

    /// Sends a request, and returns a successful response with its body unread.
    pub async fn open(
        &self,
        method: Method,
        url: &Url,
        header: (&str, &str),
        body: Vec<u8>,
    ) -> Result<Response<Body>, ApiError> {
        let request =
            Request::builder().method(method).uri([url.path.as_str(), &url.query].concat()).header(header.0, header.1);
        let response = self
            .client
            .send(request.body(body.into()).map_err(ApiError::transport)?)
            .await
            .map_err(ApiError::transport)?;
        if response.status().is_success() {
            return Ok(response);
        }
        let code = response.status();
        let status = Document::parse(&read(response).await?).ok().filter(|status| status.root().is_map());
        let bare =
            || ApiError::Status { code: code.as_u16(), message: code.canonical_reason().unwrap_or_default().into() };
        Err(status.map_or_else(bare, |status| ApiError::of_status(code.as_u16(), status.root())))
    }

    async fn call(
        &self,
        method: Method,
        url: &Url,
        header: (&str, &str),
        body: Vec<u8>,
    ) -> Result<(Document, usize), ApiError> {
        let exchange = async { read(self.open(method, url, header, body).await?).await };
        let bytes = tokio::time::timeout(CALL_TIMEOUT, exchange).await.map_err(|_| ApiError::Timeout)??;
        Ok((Document::parse(&bytes).map_err(ApiError::transport)?, bytes.len()))
    }

    pub async fn get_as(&self, url: &Url, media_type: &str) -> Result<Document, ApiError> {
        Ok(self.call(Method::GET, url, ("accept", media_type), Vec::new()).await?.0)
    }

    /// A live read. `None` if there is no such object.
    pub async fn get(&self, url: &Url) -> Result<Option<Document>, ApiError> {
        let media_type = if url.metadata_only {
            "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"
        } else {
            "application/json"
        };
        match self.get_as(url, media_type).await {
            Err(error) if error.code() == Some(404) => Ok(None),
            other => other.map(Some),
        }
    }

    /// Visits every object page by page, and returns the list's resourceVersion.
    pub async fn list(&self, url: &Url, mut visit: impl FnMut(Json<'_>)) -> Result<String, ApiError> {
        let media_type = if url.metadata_only {
            "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
        } else {
            "application/json"
        };
        let (mut limit, mut token) = (16, String::new());
        loop {
            let page_url = url.clone().with("limit", limit.to_string()).with("continue", &token);
            let (page, bytes) = self.call(Method::GET, &page_url, ("accept", media_type), Vec::new()).await?;
            let [metadata, items] = page.root().pick(["metadata", "items"]);
            items.items().for_each(&mut visit);
            token = metadata.get("continue").text().into();
            if token.is_empty() {
                return Ok(metadata.get("resourceVersion").text().into());
            }
            limit = (limit * PAGE_BYTES / bytes.max(1)).clamp(4, 500);
        }
    }

    pub async fn write(&self, method: Method, url: &Url, body: &Value) -> Result<Document, ApiError> {
        Ok(self.call(method, url, ("content-type", "application/json"), body.to_string().into()).await?.0)
    }

    pub async fn patch(
        &self,
        url: &Url,
        patch_type: PatchType,
        body: impl Into<Vec<u8>>,
    ) -> Result<Document, ApiError> {
        let media_type = match patch_type {
            PatchType::Json => "application/json-patch+json",
            PatchType::Merge => "application/merge-patch+json",
            PatchType::Apply => "application/apply-patch+yaml",
        };
        Ok(self
            .call(Method::PATCH, &url.clone().with("fieldManager", "admitd"), ("content-type", media_type), body.into())
            .await?
            .0)
    }
}

async fn read(response: Response<Body>) -> Result<Bytes, ApiError> {
    Ok(response.into_body().collect().await.map_err(ApiError::transport)?.to_bytes())
}

pub fn resource_version(object: Json<'_>) -> &str {
    object.at(&["metadata", "resourceVersion"]).text()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_leave_its_collection() {
        let url = Url::collection(&Resource::apps("Deployment").unwrap(), "..").join("../secrets?watch");
        assert_eq!(url.path, "/apis/apps/v1/namespaces/-/deployments/..%2Fsecrets%3Fwatch");
    }
}
