//! What an admin sets: one YAML file, the same for the server and the offline commands. The file's schema and the
//! chart's defaults are generated from these types.

mod delay;
mod overrides;
mod parse;

use std::collections::BTreeMap;
use std::time::Duration;

use delay::Delay;
pub use overrides::{Glob, Override, Overrides, today};
pub use parse::{ConfigError, defaults, parse, read_settings, schema, schema_of};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::findings::{Level, Rule};
use crate::json::Json;
use crate::kinds::spd::Generation;

#[derive(Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Config {
    /// Reports every denial as a warning, and adds nothing that was not stored.
    pub warn_only: bool,
    #[schemars(inner(pattern("^[a-z0-9]([-a-z0-9]*[a-z0-9])?$")))]
    pub exempt_namespaces: Vec<String>,
    /// Levels by rule id.
    #[schemars(with = "BTreeMap<String, String>")]
    pub rules: BTreeMap<String, Level>,
    pub overrides: Vec<Override>,
    pub codeco_app: CodecoApp,
    pub spd: Spd,
    pub pods: Pods,
    pub ido: Ido,
    pub repair: Repair,
    pub reports: Reports,
}

impl Config {
    pub fn level(&self, rule: &Rule) -> Level {
        self.rules.get(rule.id).copied().unwrap_or(rule.level)
    }

    /// Those that bear on `object` today. Only a review has a `user`.
    pub fn overrides_for(&self, namespace: &str, object: Json<'_>, user: Option<Json<'_>>) -> Overrides<'_> {
        if self.overrides.is_empty() {
            return Overrides::default();
        }
        let [name, prefix] = object.get("metadata").pick(["name", "generateName"]);
        Overrides::select(&self.overrides, namespace, name.non_empty().unwrap_or(prefix).text(), user, today())
    }

    /// With their positions.
    pub fn lapsed_overrides(&self) -> impl Iterator<Item = (usize, &Override)> {
        let today = today();
        self.overrides.iter().enumerate().filter(move |(_, entry)| entry.has_lapsed(today))
    }
}

#[derive(Debug, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct CodecoApp {
    pub spec_defaults: SpecDefaults,
    pub avg_service_failure: String,
    pub status_defaults: StatusDefaults,
    pub crd_hook: bool,
}

impl Default for CodecoApp {
    fn default() -> Self {
        Self {
            spec_defaults: SpecDefaults::default(),
            avg_service_failure: "0".into(),
            status_defaults: StatusDefaults::default(),
            crd_hook: true,
        }
    }
}

/// An empty value turns that default off.
#[derive(Debug, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct SpecDefaults {
    #[schemars(extend("enum" = ["Gold", "Silver", "BestEffort", ""]))]
    qos_class: String,
    #[schemars(extend("enum" = ["High", "Good", "Medium", "Low", "None", ""]))]
    security_class: String,
    #[schemars(extend("enum" = ["High", "Medium", "Low", ""]))]
    compliance_class: String,
    performance_profile: String,
    app_energy_limit: String,
    app_failure_tolerance: String,
}

impl Default for SpecDefaults {
    fn default() -> Self {
        Self {
            qos_class: "BestEffort".into(),
            security_class: "None".into(),
            compliance_class: String::new(),
            performance_profile: String::new(),
            app_energy_limit: String::new(),
            app_failure_tolerance: String::new(),
        }
    }
}

impl SpecDefaults {
    /// Those that are on, each under its key in the spec.
    pub fn iter(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let all = [
            ("qosClass", &self.qos_class),
            ("securityClass", &self.security_class),
            ("complianceClass", &self.compliance_class),
            ("performanceProfile", &self.performance_profile),
            ("appEnergyLimit", &self.app_energy_limit),
            ("appFailureTolerance", &self.app_failure_tolerance),
        ];
        all.into_iter().filter(|(_, value)| !value.is_empty()).map(|(key, value)| (key, value.as_str()))
    }
}

#[derive(Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct StatusDefaults {
    pub app_metrics: BTreeMap<String, String>,
    pub service_metrics: BTreeMap<String, String>,
    pub node_metrics: BTreeMap<String, String>,
}

#[derive(Debug, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Spd {
    /// A Katalyst release that names a hash layout, or `auto` to tell it from the CRD.
    #[schemars(with = "String", extend("enum" = HashGeneration::all()))]
    pub hash_generation: HashGeneration,
    pub default_target_api_version: bool,
    /// How long Katalyst's empty SPD waits for the author's, such as `500ms`. 0 turns that off.
    pub placeholder_delay: Delay,
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum HashGeneration {
    Auto,
    #[serde(untagged)]
    Fixed(Generation),
}

impl HashGeneration {
    fn all() -> Vec<Self> {
        [Self::Auto].into_iter().chain(Generation::all().map(Self::Fixed)).collect()
    }
}

impl Default for Spd {
    fn default() -> Self {
        Self {
            hash_generation: HashGeneration::Auto,
            default_target_api_version: true,
            placeholder_delay: Delay(Duration::from_millis(500)),
        }
    }
}

#[derive(Debug, Deserialize, Serialize, JsonSchema)]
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
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Resource {
    #[schemars(pattern("^([a-z0-9][-.a-z0-9]*/)?[a-z0-9]+$"))]
    pub api_version: String,
    #[schemars(pattern("^[A-Za-z][-A-Za-z0-9]*$"))]
    pub kind: String,
    #[schemars(pattern("^[a-z][-a-z0-9]*$"))]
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

#[derive(Debug, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Ido {
    pub enabled: bool,
    /// The `namespace/name` keys of the planner's queries file.
    #[schemars(inner(pattern("^[-a-z0-9]+/[-.a-z0-9]+$")))]
    pub built_in_profiles: Vec<String>,
}

impl Default for Ido {
    fn default() -> Self {
        let shipped = ["p50latency", "p95latency", "p99latency", "throughput", "availability"];
        Self { enabled: true, built_in_profiles: shipped.map(|name| format!("default/{name}")).into() }
    }
}

#[derive(Debug, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Repair {
    pub enabled: bool,
    #[schemars(range(min = 1, max = 1_000))]
    pub writes_per_second: u32,
}

impl Default for Repair {
    fn default() -> Self {
        Self { enabled: true, writes_per_second: 50 }
    }
}

#[derive(Debug, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct Reports {
    pub enabled: bool,
}

impl Default for Reports {
    fn default() -> Self {
        Self { enabled: true }
    }
}
