//! Answers the rules' questions from the API server.

use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::core::v1::Namespace;
use kube::api::{GetParams, ListParams};
use kube::core::Request;
use kube::{Api, Client};
use tokio::time::{Instant, timeout_at};

use super::cache::Cache;
use super::client::{ApiError, call};
use super::list::{Detail, list};
use super::raw_object::RawObject;
use crate::kinds::{Fact, Found, Query, Question, ServedKind};
use crate::names;
use crate::quota::Quota;
use crate::retry::FailureLog;

/// Of objects, at once in one namespace. Each may be megabytes.
const MAX_READS: usize = 4;

pub struct Lookups {
    client: Client,
    about_objects: Cache<Question, Fact>,
    /// Apart, so that no number of objects can push these out.
    about_cluster: Cache<Question, Fact>,
    reads: Arc<Quota>,
    failures: Arc<FailureLog>,
}

impl Lookups {
    pub fn new(client: Client) -> Self {
        let failures = FailureLog::new("look up referenced objects").into();
        let reads = Quota::new(MAX_READS).into();
        Self { client, about_objects: Cache::default(), about_cluster: Cache::default(), reads, failures }
    }

    fn cache(&self, question: &Question) -> &Cache<Question, Fact> {
        match question {
            Question::Objects(_) | Question::NamespaceLabels(_) => &self.about_objects,
            Question::ServedKinds | Question::KubernetesMinor => &self.about_cluster,
        }
    }

    /// An answer that needs no call.
    pub fn remembered(&self, question: &Question, max_age: Duration) -> Option<Fact> {
        self.cache(question).get(question, max_age)
    }

    /// `None` if the API server cannot tell by the deadline.
    pub async fn ask(&self, question: &Question, max_age: Duration, deadline: Instant) -> Option<Fact> {
        let (client, reads, failures) = (self.client.clone(), self.reads.clone(), self.failures.clone());
        let asked = question.clone();
        let logged_fetch = async move {
            let _share = match &asked {
                Question::Objects(query) => Some(timeout_at(deadline, reads.take(&query.namespace, 1)).await.ok()?),
                _ => None,
            };
            let result = fetch(&client, &asked).await;
            failures.record(&result);
            result.ok()
        };
        let answer = match max_age {
            Duration::ZERO => timeout_at(deadline, logged_fetch).await,
            _ => timeout_at(deadline, self.cache(question).get_or_fetch(question, max_age, logged_fetch)).await,
        };
        // What the cluster serves hardly changes, and a default that is missed is missed for good.
        answer.unwrap_or_default().or_else(|| self.about_cluster.get(question, Duration::MAX))
    }
}

pub async fn fetch(client: &Client, question: &Question) -> Result<Fact, ApiError> {
    match question {
        Question::Objects(query) => Ok(Fact::Objects(fetch_objects(client, query).await?.into())),
        Question::NamespaceLabels(name) if !names::is_dns_label(name) => Ok(Fact::NamespaceLabels(Arc::default())),
        Question::NamespaceLabels(name) => {
            let namespace = call(Api::<Namespace>::all(client.clone()).get_metadata_opt(name)).await?;
            Ok(Fact::NamespaceLabels(
                namespace.and_then(|namespace| namespace.metadata.labels).unwrap_or_default().into(),
            ))
        }
        Question::ServedKinds => served_kinds(client).await.map(Fact::ServedKinds),
        Question::KubernetesMinor => {
            // Managed clusters write it as `34+`.
            let minor = call(client.apiserver_version()).await?.minor.trim_end_matches('+').parse();
            Ok(Fact::KubernetesMinor(minor.map_err(|_| ApiError::Undecodable)?))
        }
    }
}

pub async fn served_kinds(client: &Client) -> Result<Arc<[ServedKind]>, ApiError> {
    let mut served = Vec::new();
    for group in call(client.list_api_groups_aggregated()).await?.items {
        let name = group.metadata.and_then(|metadata| metadata.name).unwrap_or_default();
        let kinds = group
            .versions
            .into_iter()
            .flat_map(|version| version.resources)
            .filter_map(|resource| resource.response_kind?.kind);
        served.extend(kinds.map(|kind| ServedKind { kind, group: name.clone() }));
    }
    Ok(served.into())
}

async fn fetch_objects(client: &Client, query: &Query) -> Result<Vec<Found>, ApiError> {
    // Names come from reviews, and must not lead to another path.
    if !names::is_dns_label(&query.namespace)
        || query.name.as_deref().is_some_and(|name| !names::is_dns_subdomain(name))
    {
        return Ok(Vec::new());
    }
    let api = RawObject::api(client, &query.resource, &query.namespace);
    let detail =
        if query.fields.iter().all(|keys| keys[0] == "metadata") { Detail::MetadataOnly } else { Detail::Whole };
    let mut found = Vec::new();
    let keep = |object: RawObject| found.push(query.extract(object.json()));
    let fetched = match &query.name {
        None => list(&api, &ListParams::default(), detail, keep).await.map(drop),
        Some(name) => {
            let (requests, params) =
                (Request::new(api.resource_url()), if query.may_lag { GetParams::any() } else { GetParams::default() });
            let request = match detail {
                Detail::Whole => requests.get(name, &params),
                Detail::MetadataOnly => requests.get_metadata(name, &params),
            };
            call(client.request(request.map_err(ApiError::transport)?)).await.map(keep)
        }
    };
    if let Err(error) = fetched
        && error.code() != Some(404)
    {
        return Err(error);
    }
    found.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(found)
}

#[cfg(test)]
mod tests;
