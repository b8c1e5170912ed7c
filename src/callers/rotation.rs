//! Writes the secret into a webhook configuration, and replaces it when it is due.
//!
//! Every replica does so, on condition of the resourceVersion that it has seen. A secret is announced in an annotation
//! for a whole lifetime before it enters the paths, so no replica can be surprised by it.

use std::time::Duration;

use serde_json::json;
use tokio::time::{Instant, timeout_at};

use crate::cluster::Cluster;
use crate::cluster::client::ApiError;
use crate::cluster::hook_path::{HookPath, Secret};
use crate::cluster::registration::{Configuration, ConfigurationKind, NEXT_SECRET};
use crate::json::Patch;
use crate::retry::ContestedWrite;

/// Never returns.
pub async fn run(kind: ConfigurationKind, lifetime: Duration, cluster: &Cluster) {
    let mut write = ContestedWrite::new(format!("write the secret path into {}", kind.plural()));
    let mut registration = cluster.registration.subscribe();
    let (mut announced, mut due) = (None, Instant::now() + lifetime);
    loop {
        let configuration = registration.borrow_and_update().get(kind).cloned();
        let next = configuration.as_ref().and_then(|configuration| configuration.next_secret.clone());
        if next != announced {
            (announced, due) = (next, Instant::now() + lifetime);
        }
        let is_due = Instant::now() >= due;
        let mut wake = if is_due { Instant::now() + lifetime } else { due };
        if let Some(configuration) = configuration
            && let Some(patch) = plan(kind, &configuration, is_due)
        {
            let written = kind.patch(&cluster.client, &configuration, patch).await;
            if let Some(pause) = write.pause_after(&written, ApiError::is_lost_race) {
                wake = Instant::now() + pause;
            }
        }
        timeout_at(wake, registration.changed()).await.ok();
    }
}

/// `None` where nothing needs to change.
fn plan(kind: ConfigurationKind, configuration: &Configuration, is_due: bool) -> Option<Patch> {
    let (current, next) = (configuration.secrets().next(), configuration.next_secret.as_ref());
    if current.is_none() && !configuration.has_path(&HookPath::Absent) {
        return None;
    }
    let secret = if is_due { next.or(current) } else { current.or(next) }.cloned().unwrap_or_else(Secret::generate);
    let path = format!("{}/{}", kind.route(), secret.expose());

    let mut patch = Patch::default();
    for hook in &configuration.hooks {
        if hook.path == HookPath::Absent || matches!(&hook.path, HookPath::Secret(old) if *old != secret) {
            let position = hook.position.to_string();
            match &hook.origin {
                Some(origin) => {
                    patch.add(&["webhooks", &position, "clientConfig", "url"], json!(format!("{origin}{path}")))
                }
                None => patch.add(&["webhooks", &position, "clientConfig", "service", "path"], json!(path)),
            }
        }
    }
    if next.is_none_or(|next| *next == secret) {
        let next = json!(Secret::generate().expose());
        match configuration.has_annotations {
            true => patch.add(&["metadata", "annotations", NEXT_SECRET], next),
            false => patch.add(&["metadata", "annotations"], json!({NEXT_SECRET: next})),
        }
    }
    (!patch.is_empty()).then_some(patch)
}
