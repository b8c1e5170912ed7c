//! Keeps the one Secret that all replicas share current, and its CA in both webhook configurations.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;
use tokio::sync::Notify;

use super::identity::now;
use super::issue::Material;
use super::{Plan, Serving};
use crate::cluster::api::{ApiError, PatchType, Url, resource_version};
use crate::cluster::{Cluster, registration};
use crate::config::Resource;
use crate::json::Patch;
use crate::retry::Trouble;

const NAME: &str = "admitd-tls";
const ACTIVITY: &str = "keep the certificate and its caBundle current";

pub async fn maintain(plan: &Plan, serving: &Serving, cluster: &Cluster) {
    let secrets = Url::collection(&Resource::new("v1", "Secret", "secrets"), &cluster.namespace);
    let (url, changed) = (secrets.join(NAME), Notify::new());
    let keep = async {
        let (mut known, mut trouble, mut registration) =
            (Material::default(), Trouble::default(), cluster.registration.subscribe());
        loop {
            registration.mark_unchanged();
            match reconcile(plan, &url, &mut known, serving, cluster).await {
                Ok(()) => trouble.clear(ACTIVITY),
                Err(error) => {
                    // A conflict means that another replica was quicker.
                    match error.downcast_ref().and_then(ApiError::code) {
                        Some(409) => trouble.failures += 1,
                        _ => trouble.report(ACTIVITY, &error),
                    }
                    tokio::select! {
                        () = trouble.pause(Duration::from_secs(5)) => continue,
                        _ = registration.changed() => continue,
                    }
                }
            }
            let due = async {
                loop {
                    tokio::time::sleep((plan.lifetime / 30).min(Duration::from_secs(60))).await;
                    if !known.renewed(plan, "", now()).is_ok_and(|next| next == known) {
                        break;
                    }
                }
            };
            tokio::select! {
                () = due => {}
                () = changed.notified() => {}
                _ = registration.changed() => {}
            }
        }
    };
    tokio::join!(cluster.watches.run_one("secret", secrets, NAME, |_| changed.notify_one()), keep);
}

async fn reconcile(
    plan: &Plan,
    url: &Url,
    known: &mut Material,
    serving: &Serving,
    cluster: &Cluster,
) -> anyhow::Result<()> {
    // Read before the Secret, and patched only if unchanged, so that a slow replica cannot put an old
    // bundle back.
    let registration = cluster.registration.borrow().clone();
    let secret = match cluster.api.get(url).await? {
        Some(secret) => secret,
        // Nothing may outlive an uninstall.
        None if registration.each().all(|(_, configuration)| configuration.is_none()) => return Ok(()),
        // RBAC can limit an apply to one name, which it cannot do for a plain create.
        None => {
            let empty = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": NAME, "labels": {"app.kubernetes.io/name": "admitd"}}});
            cluster.api.patch(url, PatchType::Apply, empty.to_string()).await?
        }
    };
    let [bundle, ca_key, certificate, key] =
        secret.root().get("data").pick(["ca.crt", "ca.key", "tls.crt", "tls.key"]).map(|encoded| {
            String::from_utf8_lossy(&BASE64_STANDARD.decode(encoded.text()).unwrap_or_default()).into_owned()
        });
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
    let next = stored.renewed(&plan, &known.bundle, now())?;
    if next != stored {
        let [bundle, ca_key, certificate, key] =
            [&next.bundle, &next.ca_key, &next.certificate, &next.key].map(|pem| BASE64_STANDARD.encode(pem));
        let data = json!({"ca.crt": bundle, "ca.key": ca_key, "tls.crt": certificate, "tls.key": key});
        let patch = json!({"metadata": {"resourceVersion": resource_version(secret.root())}, "data": data});
        cluster.api.patch(url, PatchType::Merge, patch.to_string()).await?;
        tracing::info!(
            new_ca = next.ca_key != stored.ca_key,
            new_certificate = next.key != stored.key,
            "updated the Secret {NAME}"
        );
    }
    serving.offer(next.identity()?);
    *known = next;

    for (plural, configuration) in
        registration.each().filter_map(|(plural, configuration)| Some((plural, configuration?)))
    {
        let mut patch = Patch::default();
        for hook in configuration.hooks.iter().filter(|hook| hook.ca_bundle != known.bundle.as_bytes()) {
            patch.add(
                &["webhooks", &hook.position.to_string(), "clientConfig", "caBundle"],
                BASE64_STANDARD.encode(&known.bundle).into(),
            );
        }
        if !patch.is_empty() {
            patch.add(&["metadata", "resourceVersion"], configuration.resource_version.as_str().into());
            cluster
                .api
                .patch(&registration::collection(plural).join(registration::NAME), PatchType::Json, patch.into_bytes())
                .await?;
        }
    }
    Ok(())
}
