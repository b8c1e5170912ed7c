//! Certificates: issue, adopt, rotate, reload.

mod bundle;
mod certificate;
mod files;
mod identity;
mod issue;
mod secret;
mod serving;

use std::path::PathBuf;

pub use files::Files;
pub use issue::Plan;
pub use serving::Serving;

use crate::cluster::Cluster;

/// Where the serving certificate comes from.
pub enum Source {
    /// Issued by admitd, and shared by its replicas through a Secret.
    Secret(Plan),
    /// Mounted, as from cert-manager.
    Files(Files),
}

pub struct Settings {
    pub source: Source,
    pub client_ca: Option<PathBuf>,
}

impl Settings {
    /// Reads the files once, so that a wrong path or pair stops start-up.
    pub fn open(&self) -> anyhow::Result<Serving> {
        let serving = Serving::default();
        if let Some(path) = &self.client_ca {
            files::load_client_ca(path, &serving)?;
        }
        if let Source::Files(mounted) = &self.source {
            mounted.load(&serving)?;
        }
        Ok(serving)
    }

    /// Keeps `serving` current. Never returns.
    pub async fn maintain(&self, serving: &Serving, cluster: &Cluster) {
        let certificate = async {
            match &self.source {
                Source::Secret(plan) => secret::maintain(plan, serving, cluster).await,
                Source::Files(mounted) => files::poll("reload the certificate", || mounted.load(serving)).await,
            }
        };
        let client_ca = async {
            if let Some(path) = &self.client_ca {
                files::poll("reload the client CA", || files::load_client_ca(path, serving)).await;
            }
        };
        tokio::join!(certificate, client_ca, bundle::maintain(serving, cluster), serving.adopt_offers(cluster));
    }
}
