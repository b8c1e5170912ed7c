//! One repair: read the object afresh, and write what admission would have, unless it changed meanwhile.

use std::time::Duration;

use anyhow::{Context as _, bail};
use kube::api;
use serde_json::json;
use tokio::time::Instant;

use super::Repair;
use super::lane::JobEnd;
use super::queue::Job;
use crate::cluster::client::{call, patch_params};
use crate::cluster::raw_object::RawObject;
use crate::cluster::tracked::Tracked;
use crate::json::Patch;
use crate::kinds::{Context, Kind, Write};
use crate::pipeline::{self, Next, Stage};

/// Namespaces are not watched, so an unselected one is asked about again this often.
const NAMESPACE_RECHECK: Duration = Duration::from_secs(20);
const LOOKUP_TIME: Duration = Duration::from_secs(15);
/// An API server may serve by the old schema a moment longer, and a write then would erase a field.
const SCHEMA_SETTLING: Duration = Duration::from_secs(1);

pub enum Mending {
    /// Written directly: a touch would pass unmended whenever the hook for it fails open.
    Metadata(Patch),
    /// An empty write, which admission fills in from what is really stored.
    TouchStatus,
}

impl Repair {
    /// What a stored object needs next, as far as that can be told without its namespace's labels.
    pub(super) fn find_mending(&self, kind: &Kind, object: &RawObject, context: &Context<'_>) -> Option<Mending> {
        let evaluation = pipeline::evaluate(kind, Stage::Repair, &Write::touch(object.json()), context);
        let mending = match evaluation.next {
            Next::TouchStatus => Mending::TouchStatus,
            _ if evaluation.patch.is_empty() => return None,
            _ => Mending::Metadata(evaluation.patch),
        };
        let coverage = self.cluster.registration.borrow().coverage(kind)?;
        coverage.may_select(object.json(), context.namespace).then_some(mending)
    }

    async fn selects_namespace(&self, kind: &Kind, namespace: &str) -> anyhow::Result<bool> {
        let coverage = self.cluster.registration.borrow().coverage(kind);
        let Some(coverage) = coverage.filter(|coverage| coverage.needs_namespace_labels) else { return Ok(true) };
        let labels =
            self.cluster.with_facts(Instant::now() + LOOKUP_TIME, |facts| facts.namespace_labels(namespace)).await;
        Ok(coverage.selects_namespace(&*labels.context("the labels of a namespace cannot be read")?))
    }

    pub(super) async fn mend(&self, tracked: &Tracked, job: &Job) -> anyhow::Result<JobEnd> {
        let (kind, namespace, name) = (tracked.kind, &*job.namespace, &*job.name);
        if !self.selects_namespace(kind, namespace).await? {
            return Ok(JobEnd::Deferred(NAMESPACE_RECHECK));
        }
        self.pace.lock().await.tick().await;
        let objects = RawObject::api(&self.cluster.client, &kind.resource(), namespace);
        let Some((object, installed)) = call(objects.get_opt(name)).await?.zip(tracked.installed()) else {
            return Ok(JobEnd::NotNeeded);
        };
        if let Some(left) = SCHEMA_SETTLING.checked_sub(installed.seen.elapsed()) {
            return Ok(JobEnd::Deferred(left + SCHEMA_SETTLING.mul_f64(fastrand::f64() / 2.0)));
        }
        let context = Context { schema: Some(&installed.schema), ..Context::new(&self.cluster.config, namespace) };
        let Some(mending) = self.find_mending(kind, &object, &context) else { return Ok(JobEnd::NotNeeded) };
        let (version, tried) = (Box::<str>::from(object.version()), std::mem::discriminant(&mending));
        // The write may take seconds, and a parsed object many times its size.
        drop(object);

        let written = match mending {
            Mending::TouchStatus => {
                let touch = api::Patch::Merge(json!({"metadata": {"resourceVersion": version}}));
                call(objects.patch_status(name, &patch_params(), &touch)).await
            }
            Mending::Metadata(mut patch) => {
                patch.add(&["metadata", "resourceVersion"], json!(version));
                call(objects.patch(name, &patch_params(), &patch.into_request())).await
            }
        };
        match written {
            Ok(stored)
                if self
                    .find_mending(kind, &stored, &context)
                    .is_some_and(|next| std::mem::discriminant(&next) == tried) =>
            {
                bail!("a write left its object unmended; is another webhook undoing it?")
            }
            Ok(_) => Ok(JobEnd::Mended),
            Err(error) if error.is_lost_race() => Ok(JobEnd::Conflict),
            Err(error) if error.is_denial() => {
                tracing::warn!(kind = kind.kind, namespace, name, %error, "repair was denied, and waits until the object changes");
                Ok(JobEnd::Denied { version })
            }
            Err(error) => Err(error.into()),
        }
    }
}
