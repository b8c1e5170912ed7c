//! Lists that take the memory of one object. kube's own hold a whole page, which may be gigabytes.

use std::time::Duration;

use futures_util::AsyncBufReadExt;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ListMeta;
use kube::api::{ListParams, ObjectList};
use kube::core::Request;
use kube::{Api, Resource};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use tokio::time::timeout;

use super::client::{ApiError, call};
use crate::json::{Byte, Nesting};

const PAGE_SIZE: u32 = 1_000;
/// While objects are small. etcd counts all remaining keys for each page, so many pages take quadratic time.
const LONG_PAGE_SIZE: u32 = 10_000;
/// On average. A page's size costs only the API server memory.
const SMALL_OBJECT_BYTES: usize = 4 << 10;
/// The API server's own limit. It reads a whole page from etcd before it sends the first byte.
const SILENCE: Duration = Duration::from_secs(60);
/// Of an object in `{"items": [{…}]}`.
const ITEM_DEPTH: usize = 3;

#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    Whole,
    MetadataOnly,
}

/// Visits every object that `selection` selects, and returns the list's resourceVersion.
pub async fn list<K: Resource + Clone + DeserializeOwned>(
    api: &Api<K>,
    selection: &ListParams,
    detail: Detail,
    mut visit: impl FnMut(K),
) -> Result<String, ApiError> {
    let mut params = selection.clone().limit(PAGE_SIZE);
    loop {
        let (page, bytes) = read_page(api, &params, detail, &mut visit).await?;
        let are_small = bytes <= SMALL_OBJECT_BYTES * params.limit.unwrap_or_default() as usize;
        params.limit = Some(if are_small { LONG_PAGE_SIZE } else { PAGE_SIZE });
        params.continue_token = page.continue_.filter(|token| !token.is_empty());
        if params.continue_token.is_none() {
            return Ok(page.resource_version.unwrap_or_default());
        }
    }
}

/// The resourceVersion that a list would have now.
pub async fn current_version<K: Resource + Clone>(api: &Api<K>, selection: &ListParams) -> Result<String, ApiError> {
    let request =
        Request::new(api.resource_url()).list_metadata(&selection.clone().limit(1)).map_err(ApiError::transport)?;
    let page: ObjectList<IgnoredAny> = call(api.clone().into_client().request(request)).await?;
    Ok(page.metadata.resource_version.unwrap_or_default())
}

/// Returns its metadata, and its size in bytes.
async fn read_page<K: Resource + Clone + DeserializeOwned>(
    api: &Api<K>,
    params: &ListParams,
    detail: Detail,
    visit: &mut impl FnMut(K),
) -> Result<(ListMeta, usize), ApiError> {
    let requests = Request::new(api.resource_url());
    let request = match detail {
        Detail::Whole => requests.list(params),
        Detail::MetadataOnly => requests.list_metadata(params),
    };
    let client = api.clone().into_client();
    let opened = timeout(SILENCE, client.request_stream(request.map_err(ApiError::transport)?)).await;
    let (mut body, mut page) = (std::pin::pin!(opened.map_err(|_| ApiError::Timeout)??), Page::default());
    let mut bytes = 0;
    loop {
        let chunk =
            timeout(SILENCE, body.fill_buf()).await.map_err(|_| ApiError::Timeout)?.map_err(ApiError::transport)?;
        if chunk.is_empty() {
            return Ok((page.finish().map_err(|_| ApiError::Undecodable)?, bytes));
        }
        page.feed(chunk, visit).map_err(|_| ApiError::Undecodable)?;
        let length = chunk.len();
        bytes += length;
        body.consume_unpin(length);
    }
}

/// Cuts the text of a list into its items, as it arrives.
#[derive(Default)]
struct Page {
    nesting: Nesting,
    /// The item under way.
    item: Vec<u8>,
    /// All but the items, each of which leaves a `0`.
    envelope: Vec<u8>,
}

impl Page {
    fn feed<K: DeserializeOwned>(&mut self, chunk: &[u8], visit: &mut impl FnMut(K)) -> serde_json::Result<()> {
        let mut copied = 0;
        for (position, byte) in chunk.iter().enumerate() {
            match self.nesting.feed(*byte) {
                Byte::Opens(ITEM_DEPTH) => {
                    self.envelope.extend_from_slice(&chunk[copied..position]);
                    copied = position;
                }
                Byte::Closes(ITEM_DEPTH) => {
                    self.item.extend_from_slice(&chunk[copied..=position]);
                    copied = position + 1;
                    visit(serde_json::from_slice(&self.item)?);
                    self.item.clear();
                    self.envelope.push(b'0');
                }
                _ => {}
            }
        }
        let rest = if self.nesting.depth() >= ITEM_DEPTH { &mut self.item } else { &mut self.envelope };
        rest.extend_from_slice(&chunk[copied..]);
        Ok(())
    }

    /// Fails if the text was cut off.
    fn finish(self) -> serde_json::Result<ListMeta> {
        #[derive(Deserialize)]
        struct Envelope {
            metadata: ListMeta,
        }
        Ok(serde_json::from_slice::<Envelope>(&self.envelope)?.metadata)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::cluster::fake::{self, spd};

    #[test]
    fn items_come_out_whole_wherever_the_text_is_cut() {
        let items = json!([{"a": "}]\\\"{", "b": [[{}]]}, {}, {"c": "\\"}]);
        let text = json!({"apiVersion": "[{", "items": items, "metadata": {"resourceVersion": "7"}}).to_string();
        for length in 1..=text.len() {
            let (mut page, mut seen) = (Page::default(), Vec::<Value>::new());
            text.as_bytes().chunks(length).for_each(|chunk| page.feed(chunk, &mut |item| seen.push(item)).unwrap());
            assert_eq!((json!(seen), page.finish().unwrap().resource_version), (items.clone(), Some("7".into())));
        }
    }

    #[test]
    fn a_list_that_is_cut_off_is_an_error() {
        let mut page = Page::default();
        page.feed(br#"{"metadata":{"resourceVersion":"7"},"items":[{},"#, &mut |_: Value| {}).unwrap();
        assert!(page.finish().is_err());
    }

    #[tokio::test(start_paused = true)]
    async fn every_page_is_read_and_no_object_is_too_deep() {
        let (client, mut server) = fake::start();
        let (api, mut names) = (fake::spds(&client), Vec::new());
        let deep =
            spd("deep", "web").to_string().replace("\"web\"", &format!("{}{}", "[".repeat(5_000), "]".repeat(5_000)));
        let serve = async {
            server
                .expect("GET", "limit=1000")
                .await
                .answer_text(200, format!(r#"{{"items":[{deep}],"metadata":{{"continue":"next"}}}}"#));
            server.expect("GET", "limit=10000&continue=next").await.list("9", [spd("last", "web")]);
        };
        let all = ListParams::default();
        let (version, ()) =
            tokio::join!(list(&api, &all, Detail::Whole, |object| names.push(object.name().name)), serve);
        assert_eq!((version.unwrap(), names), ("9".into(), vec!["deep".into(), "last".into()]));
    }
}
