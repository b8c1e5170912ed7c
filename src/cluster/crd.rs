//! A kind's CRD, as far as the hooks need it.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::{
    CustomResourceDefinition, JSONSchemaProps, JSONSchemaPropsOrArray,
};
use kube::{Api, Client};
use tokio::time::Instant;

use super::client::{ApiError, call};
use crate::kinds::Kind;
use crate::schema::Schema;

/// The deepest field that a hook asks about, an SPD's `status.aggMetrics[].items[].annotations`, is this many schemas down.
const OUTLINE_DEPTH: usize = 6;

/// One revision of an established CRD.
pub struct Installed {
    /// Its uid and generation.
    pub revision: (String, i64),
    /// Its upper levels only, without the bulk of a podspec.
    pub schema: Schema,
    pub seen: Instant,
}

pub fn api(client: &Client) -> Api<CustomResourceDefinition> {
    Api::all(client.clone())
}

pub fn is_established(crd: &CustomResourceDefinition) -> bool {
    let mut conditions = crd.status.iter().flat_map(|status| status.conditions.iter().flatten());
    conditions.any(|condition| condition.type_ == "Established" && condition.status == "True")
}

impl Installed {
    pub async fn fetch(client: &Client, kind: &Kind) -> Result<Option<Self>, ApiError> {
        Ok(call(api(client).get_opt(&kind.crd_name())).await?.and_then(|crd| Self::read(kind, crd)))
    }

    /// `None` unless it is established, and serves the kind's version.
    pub fn read(kind: &Kind, crd: CustomResourceDefinition) -> Option<Self> {
        if !is_established(&crd) {
            return None;
        }
        let version = crd.spec.versions.into_iter().find(|version| version.name == kind.version && version.served)?;
        let mut schema = version.schema?.open_api_v3_schema?;
        cut_below(&mut schema, OUTLINE_DEPTH);
        Some(Self {
            revision: (crd.metadata.uid.unwrap_or_default(), crd.metadata.generation.unwrap_or_default()),
            schema: serde_json::to_value(schema).and_then(serde_json::from_value).ok()?,
            seen: Instant::now(),
        })
    }
}

fn cut_below(schema: &mut JSONSchemaProps, depth: usize) {
    if depth == 0 {
        (schema.properties, schema.items) = (None, None);
    }
    let items = match &mut schema.items {
        Some(JSONSchemaPropsOrArray::Schema(items)) => Some(&mut **items),
        _ => None,
    };
    schema
        .properties
        .iter_mut()
        .flat_map(|properties| properties.values_mut())
        .chain(items)
        .for_each(|child| cut_below(child, depth - 1));
}
