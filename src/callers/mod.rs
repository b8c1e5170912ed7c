//! Tells the API server from a stranger, with no change to its flags: by a secret in the path of each hook.

mod rotation;
#[cfg(test)]
mod tests;

use std::time::Duration;

use parking_lot::RwLock;
use tokio::time::Instant;

use crate::cluster::Cluster;
use crate::cluster::hook_path::{HookPath, Secret};
use crate::cluster::registration::{ConfigurationKind, NAME, Registration};

/// How long a replaced secret still counts. A write keeps the hooks that it started with, for up to 34 s.
const SECRET_OVERLAP: Duration = Duration::from_secs(40);
/// The same for `/mutate` and `/validate`. It is short, since anyone can call them.
const OPEN_OVERLAP: Duration = Duration::from_secs(2);

pub struct Callers {
    needs_certificate: bool,
    secret_lifetime: Duration,
    grants: RwLock<Vec<Grant>>,
}

/// A path that is served.
struct Grant {
    kind: ConfigurationKind,
    /// `None` for the bare route.
    secret: Option<Secret>,
    /// Set once the registration no longer has it.
    expiry: Option<Instant>,
}

impl Grant {
    fn is_valid(&self) -> bool {
        self.expiry.is_none_or(|expiry| Instant::now() < expiry)
    }
}

impl Callers {
    pub fn new(needs_certificate: bool, secret_lifetime: Duration) -> Self {
        Self { needs_certificate, secret_lifetime, grants: RwLock::default() }
    }

    /// Whether a call to `path`, which starts with the route of `kind`, is taken as the API server's.
    pub fn admits(&self, kind: ConfigurationKind, path: &str, has_certificate: bool) -> bool {
        let rest = path.trim_prefix(kind.route());
        let is_granted = |grant: &Grant| match &grant.secret {
            Some(secret) => rest.strip_prefix('/').is_some_and(|given| secret.is(given)),
            None => rest.is_empty(),
        };
        match self.needs_certificate {
            // A certificate is the better proof, and also serves a registration that admitd does not watch.
            true => has_certificate,
            false => self.grants.read().iter().any(|grant| grant.kind == kind && is_granted(grant) && grant.is_valid()),
        }
    }

    /// Whether anyone who reaches admitd gets verdicts.
    pub fn is_open(&self) -> bool {
        !self.needs_certificate
            && self.grants.read().iter().any(|grant| grant.secret.is_none() && grant.expiry.is_none())
    }

    /// Why the API server's calls would not arrive, if they would not.
    pub fn obstacle(registration: &Registration) -> Option<String> {
        let (kind, _) =
            registration.each().find(|(_, found)| found.is_some_and(|found| found.has_path(&HookPath::Absent)))?;
        Some(format!("a hook of {}/{NAME} has no path yet", kind.plural()))
    }

    /// Never returns.
    pub async fn maintain(&self, cluster: &Cluster) {
        let follow = async {
            let mut registration = cluster.registration.subscribe();
            loop {
                self.update(&registration.borrow_and_update());
                registration.changed().await.ok();
            }
        };
        let rotate = |kind| rotation::run(kind, self.secret_lifetime, cluster);
        tokio::join!(follow, rotate(ConfigurationKind::Mutating), rotate(ConfigurationKind::Validating));
    }

    fn update(&self, registration: &Registration) {
        let was_open = self.is_open();
        let mut current = Vec::new();
        for (kind, configuration) in registration.each().filter_map(|(kind, found)| Some((kind, found?))) {
            let secrets = configuration.secrets().chain(&configuration.next_secret).cloned().map(Some);
            let open = configuration.has_path(&HookPath::Open).then_some(None);
            current.extend(secrets.chain(open).map(|secret| Grant { kind, secret, expiry: None }));
        }
        let is_same = |a: &Grant, b: &Grant| a.kind == b.kind && a.secret == b.secret;
        current.dedup_by(|a, b| is_same(a, b));

        let mut grants = self.grants.write();
        grants.retain(|old| old.is_valid() && !current.iter().any(|new| is_same(old, new)));
        for retired in grants.iter_mut() {
            let overlap = if retired.secret.is_some() { SECRET_OVERLAP } else { OPEN_OVERLAP };
            retired.expiry.get_or_insert(Instant::now() + overlap);
        }
        grants.splice(..0, current);
        drop(grants);
        if self.is_open() && !was_open {
            tracing::warn!(
                "anyone can call admitd, since its registration names /mutate or /validate; remove those paths, or require client certificates"
            );
        }
    }
}
