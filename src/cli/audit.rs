//! `admitd audit`.

use std::path::PathBuf;

use anyhow::Context;

use super::config::ConfigFlag;
use super::output::{Progress, ReportFlags};
use crate::offline::audit::Audit;
use crate::offline::live::Live;

#[derive(clap::Args)]
pub struct Flags {
    /// The kubeconfig file [default: as kubectl finds it]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig context
    #[arg(long)]
    context: Option<String>,
    /// The namespace to audit [default: the context's]
    #[arg(short, long, value_parser = super::input::namespace)]
    namespace: Option<String>,
    /// Audit every namespace
    #[arg(short = 'A', long)]
    all_namespaces: bool,
    #[command(flatten)]
    config: ConfigFlag,
    #[command(flatten)]
    report: ReportFlags,
}

pub fn run(flags: Flags) -> anyhow::Result<u8> {
    let (config, progress) = (&flags.config.load()?, Progress::start());
    let live = &Live::connect(flags.kubeconfig.as_deref(), flags.context.as_deref())?;
    let namespace = if flags.all_namespaces { "" } else { flags.namespace.as_ref().unwrap_or(&live.namespace) };
    let outcomes = Audit { live, config, namespace, progress: &progress.0 }.run();
    drop(progress);
    flags.report.print(&outcomes.with_context(|| format!("cannot audit {}", live.address))?)
}
