//! admitd's two webhook configurations, as the cluster has them. Their selectors bound repair too,
//! their `caBundle` says which certificates the API server trusts, and their paths say how it calls.

use std::collections::BTreeMap;
use std::sync::Arc;

use k8s_openapi::api::admissionregistration::v1::{
    MutatingWebhookConfiguration, ValidatingWebhookConfiguration, WebhookClientConfig,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, ObjectMeta};
use kube::core::{Selector, SelectorExt};
use kube::{Api, Client};

use super::Cluster;
use super::client::{ApiError, call, patch_params};
use super::hook_path::{HookPath, Secret};
use crate::json::{Json, Patch};
use crate::kinds::{Kind, Labels};

pub const NAME: &str = "admitd";
/// The annotation that announces the next secret, so that every replica knows it before the API server uses it.
pub const NEXT_SECRET: &str = "admitd/next-secret";
/// The label that the API server puts on every namespace.
const NAMESPACE_NAME: &str = "kubernetes.io/metadata.name";

#[derive(Clone, Copy, PartialEq)]
pub enum ConfigurationKind {
    Mutating,
    Validating,
}

#[derive(Clone, Default)]
enum Presence {
    /// The first list is under way.
    #[default]
    Unknown,
    Missing,
    Present(Configuration),
}

#[derive(Clone, Default)]
pub struct Registration {
    mutating: Presence,
    validating: Presence,
    /// By resource, the objects that are sent for mutation.
    coverage: BTreeMap<String, Arc<Coverage>>,
}

#[derive(Clone)]
pub struct Configuration {
    resource_version: String,
    pub hooks: Vec<Hook>,
    pub has_annotations: bool,
    pub next_secret: Option<Secret>,
}

#[derive(Clone)]
pub struct Hook {
    pub position: usize,
    /// The name that the API server expects in the certificate.
    pub host: String,
    pub ca_bundle: Vec<u8>,
    /// What precedes the path, where the hook has a URL in place of a Service.
    pub origin: Option<String>,
    pub path: HookPath,
}

/// The objects that a hook is called for.
#[derive(PartialEq)]
pub struct Coverage {
    namespaces: Selector,
    objects: Selector,
    /// Whether the namespace selector looks at more than the name.
    pub needs_namespace_labels: bool,
}

impl ConfigurationKind {
    pub const BOTH: [Self; 2] = [Self::Mutating, Self::Validating];

    /// The start of its hooks' path.
    pub fn route(self) -> &'static str {
        match self {
            Self::Mutating => "/mutate",
            Self::Validating => "/validate",
        }
    }

    /// Its hooks' name in the metrics.
    pub fn label(self) -> &'static str {
        &self.route()[1..]
    }

    pub fn plural(self) -> &'static str {
        match self {
            Self::Mutating => "mutatingwebhookconfigurations",
            Self::Validating => "validatingwebhookconfigurations",
        }
    }

    /// On condition that it is still as it was `seen`.
    pub async fn patch(self, client: &Client, seen: &Configuration, mut patch: Patch) -> Result<(), ApiError> {
        patch.add(&["metadata", "resourceVersion"], seen.resource_version.as_str().into());
        let (client, params) = (client.clone(), patch_params());
        let patch = patch.into_request();
        match self {
            Self::Mutating => {
                call(Api::<MutatingWebhookConfiguration>::all(client).patch(NAME, &params, &patch)).await.map(drop)
            }
            Self::Validating => {
                call(Api::<ValidatingWebhookConfiguration>::all(client).patch(NAME, &params, &patch)).await.map(drop)
            }
        }
    }
}

/// Keeps `cluster.registration` current. Never returns.
pub async fn follow(cluster: &Cluster) {
    let Cluster { client, watches, registration, namespace, .. } = cluster;
    let mutating = watches.run_one(ConfigurationKind::Mutating.plural(), Api::all(client.clone()), NAME, |stored| {
        registration.send_modify(|registration| registration.set_mutating(stored, namespace))
    });
    let validating =
        watches.run_one(ConfigurationKind::Validating.plural(), Api::all(client.clone()), NAME, |stored| {
            registration.send_modify(|registration| registration.set_validating(stored, namespace))
        });
    let log = async {
        let (mut changes, mut known) = (registration.subscribe(), Vec::<ConfigurationKind>::new());
        while changes.changed().await.is_ok() {
            let missing = Vec::from_iter(changes.borrow().missing());
            for kind in missing.iter().filter(|kind| !known.contains(*kind)) {
                tracing::warn!("{}/{NAME} is missing, so writes pass unchecked; install admitd again", kind.plural());
            }
            for kind in known.iter().filter(|kind| !missing.contains(kind)) {
                tracing::info!("{}/{NAME} is back", kind.plural());
            }
            known = missing;
        }
    };
    tokio::join!(mutating, validating, log);
}

impl Registration {
    pub fn set_mutating(&mut self, stored: Option<MutatingWebhookConfiguration>, namespace: &str) {
        self.coverage.clear();
        let Some(stored) = stored else { return self.mutating = Presence::Missing };
        let hooks = stored.webhooks.as_deref().unwrap_or_default();
        let clients = hooks.iter().map(|hook| &hook.client_config);
        let configuration = Configuration::new(ConfigurationKind::Mutating, &stored.metadata, clients, namespace);
        for hook in configuration.hooks.iter().map(|ours| &hooks[ours.position]) {
            let coverage = Arc::new(Coverage::new(hook.namespace_selector.clone(), hook.object_selector.clone()));
            for resource in hook.rules.iter().flatten().flat_map(|rule| rule.resources.iter().flatten()) {
                self.coverage.entry(resource.clone()).or_insert_with(|| coverage.clone());
            }
        }
        self.mutating = Presence::Present(configuration);
    }

    fn set_validating(&mut self, stored: Option<ValidatingWebhookConfiguration>, namespace: &str) {
        self.validating = stored.map_or(Presence::Missing, |stored| {
            let clients = stored.webhooks.iter().flatten().map(|hook| &hook.client_config);
            Presence::Present(Configuration::new(ConfigurationKind::Validating, &stored.metadata, clients, namespace))
        });
    }

    pub fn is_known(&self) -> bool {
        !matches!(self.mutating, Presence::Unknown) && !matches!(self.validating, Presence::Unknown)
    }

    /// Those that do not exist, or have no hook that calls this installation.
    pub fn missing(&self) -> impl Iterator<Item = ConfigurationKind> {
        let is_missing =
            |found: &Option<&Configuration>| self.is_known() && found.is_none_or(|found| found.hooks.is_empty());
        self.each().filter(move |(_, found)| is_missing(found)).map(|(kind, _)| kind)
    }

    /// `None` where it is not known to exist.
    pub fn get(&self, kind: ConfigurationKind) -> Option<&Configuration> {
        let presence = match kind {
            ConfigurationKind::Mutating => &self.mutating,
            ConfigurationKind::Validating => &self.validating,
        };
        match presence {
            Presence::Present(configuration) => Some(configuration),
            Presence::Unknown | Presence::Missing => None,
        }
    }

    pub fn each(&self) -> impl Iterator<Item = (ConfigurationKind, Option<&Configuration>)> {
        ConfigurationKind::BOTH.into_iter().map(|kind| (kind, self.get(kind)))
    }

    /// Which objects of a kind are sent for mutation. `None` if the kind is not registered.
    pub fn coverage(&self, kind: &Kind) -> Option<Arc<Coverage>> {
        self.coverage.get(kind.plural).cloned()
    }
}

impl Configuration {
    fn new<'h>(
        kind: ConfigurationKind,
        metadata: &ObjectMeta,
        clients: impl Iterator<Item = &'h WebhookClientConfig>,
        namespace: &str,
    ) -> Self {
        let annotations = metadata.annotations.as_ref();
        Self {
            resource_version: metadata.resource_version.clone().unwrap_or_default(),
            hooks: clients
                .enumerate()
                .filter_map(|(position, client)| Hook::new(kind, position, client, namespace))
                .collect(),
            has_annotations: annotations.is_some(),
            next_secret: annotations.and_then(|annotations| Secret::parse(annotations.get(NEXT_SECRET)?)),
        }
    }

    pub fn has_path(&self, path: &HookPath) -> bool {
        self.hooks.iter().any(|hook| hook.path == *path)
    }

    /// Those in its hooks' paths. They differ only if someone has put an old path back.
    pub fn secrets(&self) -> impl Iterator<Item = &Secret> {
        self.hooks.iter().filter_map(|hook| match &hook.path {
            HookPath::Secret(secret) => Some(secret),
            _ => None,
        })
    }
}

impl Hook {
    /// `None` for one that leads to a Service in another namespace, and so to another installation.
    fn new(kind: ConfigurationKind, position: usize, client: &WebhookClientConfig, namespace: &str) -> Option<Self> {
        let (host, origin, path) = match (&client.url, &client.service) {
            (Some(url), _) => {
                let parsed = url.parse::<hyper::Uri>().ok()?;
                let origin = format!("https://{}", parsed.authority()?);
                let path = url.get(origin.len()..)?;
                (parsed.host()?.trim_matches(['[', ']']).to_lowercase(), Some(origin), path)
            }
            (None, Some(service)) if service.namespace == namespace => {
                (format!("{}.{namespace}.svc", service.name), None, service.path.as_deref().unwrap_or_default())
            }
            _ => return None,
        };
        let ca_bundle = client.ca_bundle.clone().unwrap_or_default().0;
        Some(Self { position, host, ca_bundle, origin, path: HookPath::read(path, kind.route()) })
    }
}

impl Coverage {
    fn new(namespaces: Option<LabelSelector>, objects: Option<LabelSelector>) -> Self {
        let [namespaces, objects] = [namespaces, objects].map(Option::unwrap_or_default);
        let expression_keys = namespaces.match_expressions.iter().flatten().map(|expression| &expression.key);
        let needs_namespace_labels = namespaces
            .match_labels
            .iter()
            .flat_map(BTreeMap::keys)
            .chain(expression_keys)
            .any(|key| key != NAMESPACE_NAME);
        // The API server stores no selector that is invalid.
        let [namespaces, objects] = [namespaces, objects].map(|selector| selector.try_into().unwrap_or_default());
        Self { namespaces, objects, needs_namespace_labels }
    }

    /// All that can be told without the labels of the object's namespace.
    pub fn may_select(&self, object: Json<'_>, namespace: &str) -> bool {
        let labels = || object.at(&["metadata", "labels"]).decode().unwrap_or_default();
        (self.objects.selects_all() || self.objects.matches(&labels()))
            && (self.needs_namespace_labels
                || self.selects_namespace(&Labels::from([(NAMESPACE_NAME.into(), namespace.into())])))
    }

    pub fn selects_namespace(&self, labels: &Labels) -> bool {
        self.namespaces.matches(labels)
    }
}
