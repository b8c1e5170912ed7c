//! A cluster that an offline command reads from. Nothing here writes.

use std::path::Path;

use anyhow::Context;
use foldhash::HashMap;
use k8s_openapi::api::admissionregistration::v1::ValidatingWebhookConfiguration;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::ListParams;
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Api, Client};
use parking_lot::Mutex;
use tokio::runtime::Runtime;

use super::source::Source;
use crate::cluster::client::{self, ApiError, call, without_source};
use crate::cluster::crd::{self, Installed};
use crate::cluster::list::{Detail, list};
use crate::cluster::lookup;
use crate::cluster::raw_object::RawObject;
use crate::kinds::{Fact, Kind, Question};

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
    errors: Vec<ApiError>,
}

impl Live {
    /// What is not given is found as kubectl finds it.
    pub fn connect(kubeconfig: Option<&Path>, context: Option<&str>) -> anyhow::Result<Self> {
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

    /// An empty namespace stands for all. A kind that is not installed has no objects.
    pub fn each_object(&self, kind: &Kind, namespace: &str, visit: impl FnMut(RawObject)) -> Result<(), ApiError> {
        let api = RawObject::api(&self.client, &kind.resource(), namespace);
        match self.runtime.block_on(list(&api, &ListParams::default(), Detail::Whole, visit)) {
            Err(error) if error.code() != Some(404) => Err(error),
            _ => Ok(()),
        }
    }

    /// `None` if that fails. [`Self::take_errors`] then says why.
    pub fn answer(&self, question: &Question) -> Option<Fact> {
        let Asked { answers, errors } = &mut *self.asked.lock();
        // A cluster that is down would have every question wait in turn.
        if !answers.contains_key(question) && errors.last().is_none_or(|error| error.code() == Some(403)) {
            let fact = self.runtime.block_on(lookup::fetch(&self.client, question));
            answers.insert(question.clone(), fact.map_err(|error| errors.push(error)).ok());
        }
        answers.get(question)?.clone()
    }

    pub fn take_errors(&self) -> Vec<ApiError> {
        std::mem::take(&mut self.asked.lock().errors)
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
