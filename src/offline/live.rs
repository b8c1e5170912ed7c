//! A cluster that an offline command reads from. Nothing here writes.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use anyhow::Context;
use foldhash::HashMap;
use k8s_openapi::api::admissionregistration::v1::ValidatingWebhookConfiguration;
use k8s_openapi::api::core::v1::{ConfigMap, Namespace};
use kube::api::ListParams;
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Api, Client};
use parking_lot::Mutex;
use tokio::runtime::Runtime;

use super::source::Source;
use super::{Outcome, client_key};
use crate::cluster::client::{self, ApiError, call, without_source};
use crate::cluster::crd::{self, Installed};
use crate::cluster::list::{Detail, list};
use crate::cluster::lookup;
use crate::cluster::raw_object::RawObject;
use crate::config::{Config, Resource};
use crate::findings::{Text, general};
use crate::kinds::{Fact, Kind, Question, ServedKind};
use crate::text;

/// Of the chart's registration, and of its ConfigMap in the namespace that the registration calls.
const INSTALLED_NAME: &str = "admitd";

pub struct Live {
    client: Client,
    runtime: Runtime,
    pub address: String,
    /// The context's.
    pub namespace: String,
    asked: Mutex<Asked>,
}

#[derive(Default)]
struct Asked {
    answers: HashMap<Question, Option<Fact>>,
    /// The types of object that this user may not read.
    forbidden: BTreeSet<String>,
    /// The first other error of a question.
    failure: Option<ApiError>,
}

impl Live {
    /// What is not given is found as kubectl finds it.
    pub fn connect(kubeconfig: Option<&Path>, context: Option<&str>) -> anyhow::Result<Self> {
        client_key::accept_any_certificate();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let cluster = runtime.block_on(find_cluster(kubeconfig, context)).context("cannot find the cluster")?;
        let (address, namespace) = (cluster.cluster_url.to_string(), cluster.default_namespace.clone());
        let client = runtime.block_on(async { client::connect(cluster) })?;
        Ok(Self { client, runtime, address, namespace, asked: Mutex::default() })
    }

    /// The configuration file of the admitd that is installed there.
    pub fn config(&self) -> Result<Option<Source>, ApiError> {
        self.runtime.block_on(async {
            let registrations = Api::<ValidatingWebhookConfiguration>::all(self.client.clone());
            let hooks = call(registrations.get_opt(INSTALLED_NAME)).await?.and_then(|found| found.webhooks);
            let Some(service) = hooks.into_iter().flatten().find_map(|hook| hook.client_config.service) else {
                return Ok(None);
            };
            let maps = Api::<ConfigMap>::namespaced(self.client.clone(), &service.namespace);
            let text = call(maps.get_opt(INSTALLED_NAME)).await?.and_then(|map| map.data?.remove("config.yaml"));
            Ok(text.map(|text| Source::new(&format!("ConfigMap {}/{INSTALLED_NAME}", service.namespace), text)))
        })
    }

    /// Whole, as a file would hold it.
    pub fn crd(&self, kind: &Kind) -> Result<Option<Source>, ApiError> {
        let found = self.runtime.block_on(call(crd::api(&self.client).get_opt(&kind.crd_name())))?;
        Ok(found.map(|crd| Source::new(&kind.crd_name(), serde_json::json!(crd).to_string())))
    }

    pub fn installed(&self, kind: &Kind) -> Result<Option<Installed>, ApiError> {
        self.runtime.block_on(Installed::fetch(&self.client, kind))
    }

    /// Any user may ask.
    pub fn served_kinds(&self) -> Result<Arc<[ServedKind]>, ApiError> {
        self.runtime.block_on(lookup::served_kinds(&self.client))
    }

    /// False also where this user may not know.
    pub fn lacks_namespace(&self, name: &str) -> Result<bool, ApiError> {
        match self.runtime.block_on(call(Api::<Namespace>::all(self.client.clone()).get_metadata_opt(name))) {
            Err(error) if error.code() == Some(403) => Ok(false),
            found => Ok(found?.is_none()),
        }
    }

    /// An empty namespace stands for all. A kind that is not installed has no objects.
    pub fn each_object(&self, kind: &Kind, namespace: &str, visit: impl FnMut(RawObject)) -> Result<(), ApiError> {
        self.list(&kind.resource(), namespace, Detail::Whole, visit)
    }

    pub fn each_metadata(
        &self,
        resource: &Resource,
        namespace: &str,
        visit: impl FnMut(RawObject),
    ) -> Result<(), ApiError> {
        self.list(resource, namespace, Detail::MetadataOnly, visit)
    }

    fn list(
        &self,
        resource: &Resource,
        namespace: &str,
        detail: Detail,
        visit: impl FnMut(RawObject),
    ) -> Result<(), ApiError> {
        let api = RawObject::api(&self.client, resource, namespace);
        match self.runtime.block_on(list(&api, &ListParams::default(), detail, visit)) {
            Err(error) if error.code() != Some(404) => Err(error),
            _ => Ok(()),
        }
    }

    /// `None` for a read of `what` that this user has no right to, which [`Self::finish`] then names.
    pub fn unless_forbidden<T>(&self, what: &str, result: Result<T, ApiError>) -> Result<Option<T>, ApiError> {
        match result {
            Err(error) if error.code() == Some(403) => {
                self.asked.lock().forbidden.insert(what.into());
                Ok(None)
            }
            other => other.map(Some),
        }
    }

    /// `None` if that fails. [`Self::finish`] then says why.
    pub fn answer(&self, question: &Question) -> Option<Fact> {
        let asked = self.asked.lock();
        // A cluster that is down would have every question wait in turn.
        if asked.answers.contains_key(question) || asked.failure.is_some() {
            return asked.answers.get(question)?.clone();
        }
        drop(asked);
        let what = match question {
            Question::Objects(query) => &query.resource.plural,
            Question::NamespaceLabels(_) => "namespaces",
            Question::ServedKinds | Question::KubernetesMinor => "the API's description",
        };
        let result = self.unless_forbidden(what, self.runtime.block_on(lookup::fetch(&self.client, question)));
        let mut asked = self.asked.lock();
        let fact = result.map_err(|error| asked.failure = Some(error)).unwrap_or_default();
        asked.answers.insert(question.clone(), fact.clone());
        fact
    }

    /// The error that has left a question open, or else a warning about what was left out.
    pub fn finish(&self, config: &Config) -> Result<Option<Outcome>, ApiError> {
        let Asked { forbidden, failure, .. } = std::mem::take(&mut *self.asked.lock());
        failure.map_or(Ok(()), Err)?;
        Ok((!forbidden.is_empty()).then(|| {
            let names = text::listed(&Vec::from_iter(forbidden.iter().map(String::as_str)));
            let problem = format!("this user may not read {names}, so whatever needs those is left out");
            Outcome::general(&general::UNCHECKED, config, None, Text::new(problem, "grant those rights".to_owned()))
        }))
    }
}

async fn find_cluster(kubeconfig: Option<&Path>, context: Option<&str>) -> anyhow::Result<kube::Config> {
    let options = KubeConfigOptions { context: context.map(String::from), ..KubeConfigOptions::default() };
    match (kubeconfig, context) {
        (Some(path), _) => {
            let file = Kubeconfig::read_from(path).map_err(without_source)?;
            kube::Config::from_custom_kubeconfig(file, &options).await.map_err(without_source)
        }
        (None, Some(_)) => kube::Config::from_kubeconfig(&options).await.map_err(without_source),
        (None, None) => kube::Config::infer().await.map_err(without_source),
    }
}
