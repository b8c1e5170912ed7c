//! Keeps the one Secret that all replicas share current.

use std::time::Duration;

use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use kube::api::{self, Api, ObjectMeta};
use tokio::sync::Notify;
use tokio::time::sleep;

use super::identity::now;
use super::issue::Material;
use super::{Plan, Serving};
use crate::cluster::Cluster;
use crate::cluster::client::{ApiError, call, patch_params};
use crate::retry::ContestedWrite;

const NAME: &str = "admitd-tls";
const KEYS: [&str; 4] = ["ca.crt", "ca.key", "tls.crt", "tls.key"];

pub async fn maintain(plan: &Plan, serving: &Serving, cluster: &Cluster) {
    let (secrets, changed) = (Api::namespaced(cluster.client.clone(), &cluster.namespace), Notify::new());
    let keep = async {
        let mut registration = cluster.registration.subscribe();
        let mut write = ContestedWrite::new("keep the certificate current");
        loop {
            registration.mark_unchanged();
            let stored = reconcile(plan, &secrets, serving, cluster).await;
            let pause = write.pause_after(&stored, |error| error.downcast_ref().and_then(ApiError::code) == Some(409));
            let due = async {
                match &stored {
                    Ok(material) => wait_until_due(material, plan).await,
                    Err(_) => sleep(pause.unwrap_or_default()).await,
                }
            };
            tokio::select! {
                () = due => {}
                () = changed.notified() => {}
                _ = registration.changed() => {}
            }
        }
    };
    tokio::join!(cluster.watches.run_one("secret", secrets.clone(), NAME, |_| changed.notify_one()), keep);
}

async fn wait_until_due(material: &Material, plan: &Plan) {
    loop {
        sleep((plan.lifetime / 30).min(Duration::from_secs(60))).await;
        if !material.renewed(plan, now()).is_ok_and(|next| next == *material) {
            return;
        }
    }
}

/// Returns what the Secret now holds.
async fn reconcile(
    plan: &Plan,
    secrets: &Api<Secret>,
    serving: &Serving,
    cluster: &Cluster,
) -> anyhow::Result<Material> {
    let registration = cluster.registration.borrow().clone();
    let secret = match call(secrets.get_opt(NAME)).await? {
        Some(secret) => secret,
        // Nothing may outlive an uninstall.
        None if registration.each().all(|(_, configuration)| configuration.is_none()) => return Ok(Material::default()),
        // RBAC can limit an apply to one name, which it cannot do for a plain create.
        None => {
            let labels = [("app.kubernetes.io/name".into(), "admitd".into())].into();
            let metadata = ObjectMeta { name: Some(NAME.into()), labels: Some(labels), ..ObjectMeta::default() };
            call(secrets.patch(NAME, &patch_params(), &api::Patch::Apply(Secret { metadata, ..Secret::default() })))
                .await?
        }
    };
    let data = secret.data.unwrap_or_default();
    let [bundle, ca_key, certificate, key] =
        KEYS.map(|key| data.get(key).map_or_default(|pem| String::from_utf8_lossy(&pem.0).into_owned()));
    let stored = Material { bundle, ca_key, certificate, key };
    let mut plan = plan.clone();
    plan.names.extend(
        registration
            .each()
            .flat_map(|(_, configuration)| configuration)
            .flat_map(|configuration| &configuration.hooks)
            .map(|hook| hook.host.clone()),
    );
    plan.names.sort();
    plan.names.dedup();
    let next = stored.renewed(&plan, now())?;
    if next != stored {
        let values =
            [&next.bundle, &next.ca_key, &next.certificate, &next.key].map(|pem| ByteString(pem.clone().into()));
        let update = Secret {
            metadata: ObjectMeta { resource_version: secret.metadata.resource_version, ..ObjectMeta::default() },
            data: Some(KEYS.into_iter().map(String::from).zip(values).collect()),
            ..Secret::default()
        };
        call(secrets.patch(NAME, &patch_params(), &api::Patch::Merge(update))).await?;
        tracing::info!(
            new_ca = next.ca_key != stored.ca_key,
            new_certificate = next.key != stored.key,
            "updated the Secret {NAME}"
        );
    }
    serving.publish(&next.bundle)?;
    serving.offer(next.identity()?);
    Ok(next)
}
