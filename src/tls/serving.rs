//! The certificate in use. A new one takes over only once the API server trusts it.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use parking_lot::RwLock;
use rustls::ServerConfig;
use rustls::server::WebPkiClientVerifier;
use rustls::server::danger::ClientCertVerifier;
use rustls::sign::SingleCertAndKey;
use tokio::sync::watch;
use tokio::time::{Instant, sleep};

use super::certificate::Certificate;
use super::identity::{Identity, PROVIDER, now, roots};
use crate::cluster::Cluster;
use crate::cluster::registration::{NAME, Registration};

/// Time for every API server to act on a `caBundle` that this replica has seen.
const SETTLING: Duration = Duration::from_secs(2);
/// A certificate with less life than this is not held on to.
const EXPIRY_MARGIN: i64 = 1;

#[derive(Default)]
pub struct Serving {
    offered: watch::Sender<Option<Identity>>,
    /// What this replica keeps in `caBundle`. Empty where someone else writes that.
    pub(super) authorities: watch::Sender<Vec<Certificate>>,
    state: RwLock<State>,
}

#[derive(Default)]
struct State {
    identity: Option<Identity>,
    /// With the PEM that it was made from.
    clients: Option<(Vec<u8>, Arc<dyn ClientCertVerifier>)>,
    config: Option<Arc<ServerConfig>>,
}

impl State {
    fn rebuild(&mut self) {
        let Some(identity) = &self.identity else { return };
        let clients =
            self.clients.as_ref().map_or_else(WebPkiClientVerifier::no_client_auth, |(_, verifier)| verifier.clone());
        let mut config = ServerConfig::builder_with_provider(PROVIDER.clone())
            .with_safe_default_protocol_versions()
            .expect("the provider supports the default versions")
            .with_client_cert_verifier(clients)
            .with_cert_resolver(Arc::new(SingleCertAndKey::from(identity.certified.clone())));
        config.alpn_protocols = vec![b"http/1.1".into()];
        self.config = Some(config.into());
    }
}

impl Serving {
    /// `None` until there is a certificate.
    pub fn config(&self) -> Option<Arc<ServerConfig>> {
        self.state.read().config.clone()
    }

    pub fn expiry(&self) -> Option<i64> {
        self.state.read().identity.as_ref().map(|identity| identity.expiry)
    }

    /// Why the API server would not accept the certificate in use, if it would not.
    pub fn distrust(&self, cluster: &Cluster) -> Option<String> {
        check_trust(self.identity().as_ref(), &cluster.registration.borrow(), now())
            .err()
            .map(|error| format!("{error:#}"))
    }

    pub(super) fn identity(&self) -> Option<Identity> {
        self.state.read().identity.clone()
    }

    pub(super) fn publish(&self, bundle: &str) -> anyhow::Result<()> {
        let next = Vec::from_iter(Certificate::read_all(bundle));
        anyhow::ensure!(!next.is_empty(), "there is no certificate in PEM form");
        self.authorities.send_if_modified(|known| std::mem::replace(known, next) != *known);
        Ok(())
    }

    pub(super) fn offer(&self, identity: Identity) {
        self.offered.send_if_modified(|offered| offered.replace(identity.clone()) != Some(identity));
    }

    /// A client without a certificate may still connect: Karmada sends none, so routes decide.
    pub(super) fn trust_clients_of(&self, bundle: Vec<u8>) -> anyhow::Result<()> {
        let mut state = self.state.write();
        if state.clients.as_ref().is_none_or(|(known, _)| *known != bundle) {
            let verifier = WebPkiClientVerifier::builder_with_provider(roots(&bundle), PROVIDER.clone())
                .allow_unauthenticated()
                .build()?;
            state.clients = Some((bundle, verifier));
            state.rebuild();
        }
        Ok(())
    }

    pub(super) async fn adopt_offers(&self, cluster: &Cluster) {
        let mut offers = self.offered.subscribe();
        let (mut trusted_since, mut is_explained) = (None, false);
        loop {
            let (offered, current) = (offers.borrow_and_update().clone(), self.identity());
            if offered == current {
                (trusted_since, is_explained) = (None, false);
                offers.changed().await.ok();
                continue;
            }
            let registration = cluster.registration.borrow().clone();
            match check_trust(offered.as_ref(), &registration, now()) {
                Ok(()) => _ = trusted_since.get_or_insert_with(Instant::now),
                Err(_) if is_explained => trusted_since = None,
                Err(error) => {
                    (trusted_since, is_explained) = (None, true);
                    if current.is_some() {
                        tracing::info!(reason = format!("{error:#}"), "a new certificate waits to be trusted");
                    }
                }
            }
            let still_works = check_trust(current.as_ref(), &registration, now() + EXPIRY_MARGIN).is_ok();
            if still_works && trusted_since.is_none_or(|since| since.elapsed() < SETTLING) {
                sleep(Duration::from_millis(250)).await;
                continue;
            }
            let mut state = self.state.write();
            state.identity = offered;
            state.rebuild();
            tracing::info!(
                expiry = state.identity.as_ref().map(|identity| identity.expiry),
                "serving a new certificate"
            );
        }
    }
}

fn check_trust(identity: Option<&Identity>, registration: &Registration, at: i64) -> anyhow::Result<()> {
    for (kind, configuration) in registration.each() {
        let plural = kind.plural();
        let hooks = &configuration.with_context(|| format!("{plural}/{NAME} does not exist"))?.hooks;
        let identity = identity.context("there is no certificate yet")?;
        anyhow::ensure!(!hooks.is_empty(), "no hook of {plural}/{NAME} leads to this namespace; check --namespace");
        for (bundle, host) in hooks.iter().map(|hook| (&hook.ca_bundle, &hook.host)).collect::<BTreeSet<_>>() {
            identity
                .verify(bundle, host, at)
                .with_context(|| format!("{plural}/{NAME} does not trust the certificate"))?;
        }
    }
    Ok(())
}
