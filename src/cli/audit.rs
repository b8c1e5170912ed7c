//! `admitd audit`.

use std::path::PathBuf;

use anyhow::Context;
use kube::config::{KubeConfigOptions, Kubeconfig};

use super::config::ConfigFlag;
use super::output::{Progress, ReportFlags};
use crate::cluster::client;
use crate::offline::audit::Audit;

#[derive(clap::Args)]
pub struct Flags {
    /// The kubeconfig file [default: as kubectl finds it]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig context
    #[arg(long)]
    context: Option<String>,
    /// The namespace to audit [default: the context's]
    #[arg(short, long, value_parser = super::check::namespace)]
    namespace: Option<String>,
    /// Audit every namespace
    #[arg(short = 'A', long)]
    all_namespaces: bool,
    #[command(flatten)]
    config: ConfigFlag,
    #[command(flatten)]
    report: ReportFlags,
}

impl Flags {
    async fn find_cluster(&self) -> anyhow::Result<kube::Config> {
        let options = KubeConfigOptions { context: self.context.clone(), ..KubeConfigOptions::default() };
        Ok(match (&self.kubeconfig, &self.context) {
            (Some(path), _) => {
                kube::Config::from_custom_kubeconfig(Kubeconfig::read_from(path).map_err(without_source)?, &options)
                    .await
                    .map_err(without_source)?
            }
            (None, Some(_)) => kube::Config::from_kubeconfig(&options).await.map_err(without_source)?,
            (None, None) => kube::Config::infer().await.map_err(without_source)?,
        })
    }
}

/// The first line only: a parser's error goes on to quote the kubeconfig, credentials included.
pub fn without_source(error: impl std::fmt::Display) -> anyhow::Error {
    anyhow::anyhow!("{}", error.to_string().lines().next().unwrap_or_default())
}

pub fn run(flags: Flags) -> anyhow::Result<u8> {
    let config = flags.config.load()?;
    let progress = Progress::start();
    let outcomes = tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let cluster = flags.find_cluster().await.context("cannot find the cluster")?;
        let namespace = if flags.all_namespaces {
            String::new()
        } else {
            flags.namespace.clone().unwrap_or(cluster.default_namespace.clone())
        };
        let address = cluster.cluster_url.clone();
        let audit =
            Audit { client: &client::connect(cluster)?, config: &config, namespace: &namespace, progress: &progress.0 };
        audit.run().await.with_context(|| format!("cannot audit {address}"))
    });
    drop(progress);
    flags.report.print(&outcomes?)
}
