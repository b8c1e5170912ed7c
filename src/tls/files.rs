//! Certificates from mounted files. Reading them again follows kubelet's swaps of a symbolic link,
//! which file notifications miss.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;

use super::Serving;
use super::identity::Identity;
use crate::retry::FailureLog;

const POLL: Duration = Duration::from_secs(1);

pub struct Files {
    pub certificate: PathBuf,
    pub key: PathBuf,
    /// Without one, someone else writes `caBundle`.
    pub ca: Option<PathBuf>,
}

impl Files {
    pub(super) fn load(&self, serving: &Serving) -> anyhow::Result<()> {
        load_pair(&self.certificate, &self.key, serving)?;
        self.ca.iter().try_for_each(|path| load_ca(path, serving))
    }
}

fn read(path: &Path) -> anyhow::Result<Vec<u8>> {
    std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

fn load_pair(certificate: &Path, key: &Path, serving: &Serving) -> anyhow::Result<()> {
    let identity = Identity::from_pem(&read(certificate)?, &read(key)?);
    serving.offer(
        identity.with_context(|| format!("{} and {} are no usable pair", certificate.display(), key.display()))?,
    );
    Ok(())
}

fn load_ca(path: &Path, serving: &Serving) -> anyhow::Result<()> {
    serving
        .publish(&String::from_utf8_lossy(&read(path)?))
        .with_context(|| format!("{} holds no usable CA", path.display()))
}

pub fn load_client_ca(path: &Path, serving: &Serving) -> anyhow::Result<()> {
    serving.trust_clients_of(read(path)?).with_context(|| format!("{} holds no usable CA", path.display()))
}

/// What was loaded last stays in use while `load` fails. Never returns.
pub async fn poll(activity: &str, load: impl Fn() -> anyhow::Result<()>) {
    let failures = FailureLog::new(activity);
    loop {
        tokio::time::sleep(POLL).await;
        failures.record(&load());
    }
}
