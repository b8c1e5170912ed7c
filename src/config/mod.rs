//! What an admin sets: one YAML file, the same for the server and the offline commands.

mod parse;

use std::collections::BTreeMap;

pub use parse::{ConfigError, parse, schema};
use serde::Deserialize;

use crate::findings::{Level, Rule};

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Config {
    /// Reports every denial as a warning, and changes nothing.
    pub warn_only: bool,
    pub exempt_namespaces: Vec<String>,
    pub rules: BTreeMap<String, Level>,
    pub codeco_app: CodecoApp,
    pub spd: Spd,
    pub pods: Pods,
    pub ido: Ido,
    pub repair: Repair,
}

impl Config {
    pub fn exempts(&self, namespace: &str) -> bool {
        self.exempt_namespaces.iter().any(|exempt| exempt == namespace)
    }

    pub fn level(&self, rule: &Rule) -> Level {
        self.rules.get(rule.id).copied().unwrap_or(rule.level)
    }
}

#[derive(Debug, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CodecoApp {
    /// An empty value turns that default off.
    pub spec_defaults: BTreeMap<String, String>,
    pub avg_service_failure: String,
    pub status_defaults: StatusDefaults,
    pub crd_hook: bool,
}

impl Default for CodecoApp {
    fn default() -> Self {
        Self {
            spec_defaults: [("qosClass", "BestEffort"), ("securityClass", "None")]
                .map(|(key, value)| (key.into(), value.into()))
                .into(),
            avg_service_failure: "0".into(),
            status_defaults: StatusDefaults::default(),
            crd_hook: true,
        }
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct StatusDefaults {
    pub app_metrics: BTreeMap<String, String>,
    pub service_metrics: BTreeMap<String, String>,
    pub node_metrics: BTreeMap<String, String>,
}

#[derive(Debug, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Spd {
    /// A Katalyst release that names a hash layout, or `auto` to tell it from the CRD.
    pub hash_generation: String,
    pub default_target_api_version: bool,
}

impl Default for Spd {
    fn default() -> Self {
        Self { hash_generation: "auto".into(), default_target_api_version: true }
    }
}

#[derive(Debug, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Pods {
    pub enabled: bool,
    pub workloads: Vec<Resource>,
}

impl Default for Pods {
    fn default() -> Self {
        Self { enabled: false, workloads: Resource::all_apps() }
    }
}

pub const APPS_KINDS: [&str; 4] = ["Deployment", "StatefulSet", "DaemonSet", "ReplicaSet"];

/// A type of object, and where the API serves it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Resource {
    pub api_version: String,
    pub kind: String,
    #[serde(rename = "resource")]
    pub plural: String,
}

impl Resource {
    pub fn new(api_version: &str, kind: &str, plural: &str) -> Self {
        Self { api_version: api_version.into(), kind: kind.into(), plural: plural.into() }
    }

    pub fn namespaces() -> Self {
        Self::new("v1", "Namespace", "namespaces")
    }

    pub fn all_apps() -> Vec<Self> {
        APPS_KINDS.into_iter().filter_map(Self::apps).collect()
    }

    /// One of the four built-in workload kinds.
    pub fn apps(kind: &str) -> Option<Self> {
        APPS_KINDS.contains(&kind).then(|| Self::new("apps/v1", kind, &(kind.to_lowercase() + "s")))
    }
}

#[derive(Debug, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Ido {
    pub enabled: bool,
    /// The `namespace/name` keys of the planner's queries file.
    pub built_in_profiles: Vec<String>,
}

impl Default for Ido {
    fn default() -> Self {
        let shipped = ["p50latency", "p95latency", "p99latency", "throughput", "availability"];
        Self { enabled: true, built_in_profiles: shipped.map(|name| format!("default/{name}")).into() }
    }
}

#[derive(Debug, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Repair {
    pub enabled: bool,
    pub writes_per_second: u32,
}

impl Default for Repair {
    fn default() -> Self {
        Self { enabled: true, writes_per_second: 50 }
    }
}
