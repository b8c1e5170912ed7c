//! admitd's two webhook configurations, as the cluster has them. Their selectors bound repair too,
//! and their `caBundle` says which certificates the API server trusts.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::api::{Url, resource_version};
use crate::config::Resource;
use crate::json::Json;
use crate::kinds::Kind;
use crate::selector::Selector;

pub const NAME: &str = "admitd";
pub const PLURALS: [&str; 2] = ["mutatingwebhookconfigurations", "validatingwebhookconfigurations"];

pub fn collection(plural: &str) -> Url {
    Url::collection(&Resource::new("admissionregistration.k8s.io/v1", "", plural), "")
}

#[derive(Clone, Default)]
pub struct Registration {
    /// In the order of [`PLURALS`]. The outer `None` is "not yet known".
    pub configurations: [Option<Option<Configuration>>; 2],
}

#[derive(Clone)]
pub struct Configuration {
    pub resource_version: String,
    pub hooks: Vec<Hook>,
}

#[derive(Clone)]
pub struct Hook {
    pub position: usize,
    /// The name that the API server expects in the certificate.
    pub host: String,
    pub ca_bundle: Vec<u8>,
    resources: Vec<String>,
    coverage: Coverage,
}

/// The objects that a hook is called for.
#[derive(Clone, PartialEq)]
pub struct Coverage {
    pub namespaces: Selector,
    pub objects: Selector,
}

impl Configuration {
    /// Hooks that lead to a Service in another namespace belong to another installation.
    pub fn read(configuration: Json<'_>, namespace: &str) -> Self {
        let hooks = configuration.get("webhooks").items().enumerate().filter_map(|(position, hook)| {
            let [service, url, ca_bundle] = hook.get("clientConfig").pick(["service", "url", "caBundle"]);
            let host = match url.as_str() {
                Some(url) => url::Url::parse(url).ok()?.host_str()?.trim_matches(['[', ']']).to_owned(),
                None => (service.get("namespace").text() == namespace)
                    .then(|| format!("{}.{namespace}.svc", service.get("name").text()))?,
            };
            let [namespaces, objects] = hook
                .pick(["namespaceSelector", "objectSelector"])
                .map(|selector| selector.decode().unwrap_or_default());
            Some(Hook {
                position,
                host,
                ca_bundle: BASE64_STANDARD.decode(ca_bundle.text()).unwrap_or_default(),
                resources: hook
                    .get("rules")
                    .items()
                    .flat_map(|rule| rule.get("resources").items())
                    .map(|name| name.text().into())
                    .collect(),
                coverage: Coverage { namespaces, objects },
            })
        });
        Self { resource_version: resource_version(configuration).into(), hooks: hooks.collect() }
    }
}

impl Registration {
    pub fn is_known(&self) -> bool {
        self.configurations.iter().all(Option::is_some)
    }

    /// Each configuration with its plural, or `None` where it does not exist.
    pub fn each(&self) -> impl Iterator<Item = (&'static str, Option<&Configuration>)> {
        PLURALS.into_iter().zip(self.configurations.iter().map(|configuration| configuration.as_ref()?.as_ref()))
    }

    /// Which objects of a kind are sent for mutation. `None` if the kind is not registered.
    pub fn coverage(&self, kind: &Kind) -> Option<Coverage> {
        let hooks = &self.configurations[0].as_ref()?.as_ref()?.hooks;
        hooks
            .iter()
            .find(|hook| hook.resources.iter().any(|resource| resource == kind.plural))
            .map(|hook| hook.coverage.clone())
    }
}
