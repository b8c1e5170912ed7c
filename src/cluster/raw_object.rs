//! An object of any kind, which cannot fail to decode and so stall a whole list or watch.

use std::borrow::Cow;
use std::fmt;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::core::DynamicResourceScope;
use kube::{Api, Client};
use serde::de::{Deserialize, Deserializer, Error};
use serde_json::value::RawValue;

use crate::config::Resource;
use crate::json::{Document, Json};
use crate::kinds::ObjectName;
use crate::names;

#[derive(Clone)]
pub struct RawObject {
    /// Only what identifies the object and its version.
    metadata: ObjectMeta,
    body: Document,
}

impl RawObject {
    /// An empty namespace stands for all, or for none.
    pub fn api(client: &Client, resource: &Resource, namespace: &str) -> Api<Self> {
        match namespace {
            "" => Api::all_with(client.clone(), resource),
            _ => Api::namespaced_with(client.clone(), namespace, resource),
        }
    }

    pub fn json(&self) -> Json<'_> {
        self.body.root()
    }

    pub fn name(&self) -> ObjectName {
        let ObjectMeta { namespace, name, .. } = &self.metadata;
        ObjectName::new(namespace.as_deref().unwrap_or_default(), name.as_deref().unwrap_or_default())
    }

    pub fn uid(&self) -> &str {
        self.metadata.uid.as_deref().unwrap_or_default()
    }

    pub fn generation(&self) -> i64 {
        self.metadata.generation.unwrap_or_default()
    }

    pub fn version(&self) -> &str {
        self.metadata.resource_version.as_deref().unwrap_or_default()
    }
}

impl<'de> Deserialize<'de> for RawObject {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // serde_json stops at 128 levels, but skips a raw value of any depth.
        let text = <&RawValue>::deserialize(deserializer)?.get();
        let body = Document::parse(text.as_bytes()).map_err(D::Error::custom)?;
        let [name, namespace, uid, version, generation] =
            body.root().get("metadata").pick(["name", "namespace", "uid", "resourceVersion", "generation"]);
        let [name, namespace, uid, resource_version] =
            [name, namespace, uid, version].map(|field| field.as_str().map(String::from));
        let metadata = ObjectMeta {
            name,
            namespace,
            uid,
            resource_version,
            generation: generation.as_i64(),
            ..ObjectMeta::default()
        };
        Ok(Self { metadata, body })
    }
}

/// Without the body, which may hold secrets.
impl fmt::Debug for RawObject {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.name().fmt(out)
    }
}

impl kube::Resource for RawObject {
    type DynamicType = Resource;
    type Scope = DynamicResourceScope;

    fn kind(resource: &Resource) -> Cow<'_, str> {
        Cow::from(&resource.kind)
    }

    fn group(resource: &Resource) -> Cow<'_, str> {
        names::group_of(&resource.api_version).into()
    }

    fn version(resource: &Resource) -> Cow<'_, str> {
        resource.api_version.rsplit('/').next().unwrap_or_default().into()
    }

    fn plural(resource: &Resource) -> Cow<'_, str> {
        Cow::from(&resource.plural)
    }

    fn meta(&self) -> &ObjectMeta {
        &self.metadata
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.metadata
    }
}
