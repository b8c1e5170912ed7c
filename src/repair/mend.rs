//! One repair: read the object afresh, and write what admission would have, unless it changed meanwhile.

use std::time::Duration;

use anyhow::anyhow;
use serde_json::json;

use super::Repair;
use crate::cluster::api::{ApiError, PatchType, Url, resource_version};
use crate::cluster::tracked::Tracked;
use crate::config::Resource;
use crate::json::{Json, Patch};
use crate::kinds::{Context, Kind, NoFacts, ObjectName, Query, Write};

/// The label that the API server puts on every namespace.
const NAMESPACE_NAME: &str = "kubernetes.io/metadata.name";
const LABELS: &[&str] = &["metadata", "labels"];
/// Namespaces are not watched, so an unselected one is asked about again this often.
const NAMESPACE_RECHECK: Duration = Duration::from_secs(20);
/// An API server may serve by the old schema a moment longer, and a write then would erase a field.
const SCHEMA_SETTLING: Duration = Duration::from_secs(1);

pub enum Step {
    /// Written directly: a touch would pass unmended whenever the hook for it fails open.
    Metadata(Patch),
    /// An empty write, which admission fills in from what is really stored.
    TouchStatus,
}

pub enum Mended {
    Done,
    NotNeeded,
    NotYet(Duration),
    Overtaken,
    Denied { resource_version: String, error: ApiError },
}

pub fn next_step(kind: &Kind, object: Json<'_>, context: &Context<'_>) -> Option<Step> {
    // While the CRD hides a field, any write erases its stored values.
    if context.schema.is_some_and(|schema| (kind.schema_fault)(schema, context.config).is_some()) {
        return None;
    }
    let patch =
        |to_status| Some(kind.patch(&Write::touch(object, to_status), context)).filter(|patch| !patch.is_empty());
    patch(true).map(|_| Step::TouchStatus).or_else(|| patch(false).map(Step::Metadata))
}

impl Repair {
    /// All that can be told without the labels of the object's namespace.
    pub(super) fn may_be_selected(&self, kind: &Kind, object: Json<'_>) -> bool {
        let namespace = object.at(&["metadata", "namespace"]).text();
        let Some(coverage) = self.cluster.registration.borrow().coverage(kind) else { return false };
        !self.cluster.config.exempts(namespace)
            && coverage.objects.matches(|key| object.at(LABELS).label(key))
            && (coverage.namespaces.keys().any(|key| key != NAMESPACE_NAME)
                || coverage.namespaces.matches(|_| Some(namespace)))
    }

    async fn selects_namespace(&self, kind: &Kind, namespace: &str) -> anyhow::Result<bool> {
        let coverage = self.cluster.registration.borrow().coverage(kind);
        let Some(selector) = coverage
            .map(|coverage| coverage.namespaces)
            .filter(|selector| selector.keys().any(|key| key != NAMESPACE_NAME))
        else {
            return Ok(true);
        };
        let query =
            Query { max_age: Duration::from_secs(1), ..Query::live(Resource::namespaces(), "", namespace, &[LABELS]) };
        let found = self
            .cluster
            .lookups
            .objects(&query)
            .await
            .ok_or_else(|| anyhow!("the labels of a namespace cannot be read"))?;
        Ok(found.first().is_some_and(|found| selector.matches(|key| found.field(LABELS)[key].as_str())))
    }

    pub(super) async fn mend(&self, tracked: &Tracked, name: &ObjectName) -> anyhow::Result<Mended> {
        let (kind, api) = (tracked.kind, &self.cluster.api);
        if !self.selects_namespace(kind, &name.namespace).await? {
            return Ok(Mended::NotYet(NAMESPACE_RECHECK));
        }
        let url = Url::collection(&kind.resource(), &name.namespace).join(&name.name);
        let Some((document, installed)) = api.get(&url).await?.zip(tracked.installed()) else {
            return Ok(Mended::NotNeeded);
        };
        if let Some(left) = SCHEMA_SETTLING.checked_sub(installed.seen.elapsed()) {
            return Ok(Mended::NotYet(left + SCHEMA_SETTLING.mul_f64(fastrand::f64() / 2.0)));
        }
        let context = Context {
            config: &self.cluster.config,
            schema: Some(&installed.schema),
            facts: &NoFacts,
            namespace: &name.namespace,
        };
        let (object, version) = (document.root(), resource_version(document.root()));
        let Some(step) = next_step(kind, object, &context).filter(|_| self.may_be_selected(kind, object)) else {
            return Ok(Mended::NotNeeded);
        };

        let is_touch = matches!(step, Step::TouchStatus);
        let written = match step {
            Step::TouchStatus => {
                api.patch(
                    &url.join("status"),
                    PatchType::Merge,
                    json!({"metadata": {"resourceVersion": version}}).to_string(),
                )
                .await
            }
            Step::Metadata(mut patch) => {
                patch.add(&["metadata", "resourceVersion"], version.into());
                api.patch(&url, PatchType::Json, patch.into_bytes()).await
            }
        };
        match written {
            Ok(stored) => match next_step(kind, stored.root(), &context) {
                Some(step) if matches!(step, Step::TouchStatus) == is_touch => {
                    Err(anyhow!("a write left its object unmended; is another webhook undoing it?"))
                }
                _ => Ok(Mended::Done),
            },
            Err(error) if matches!(error.code(), Some(404 | 409)) => Ok(Mended::Overtaken),
            Err(error) if error.is_denial() => Ok(Mended::Denied { resource_version: version.into(), error }),
            Err(error) => Err(error.into()),
        }
    }
}
