//! `admitd schema`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, bail};

use super::output::to_stdout;
use crate::config::Config;
use crate::offline::{Crds, repository};
use crate::schema::json_schema;
use crate::{kinds, text, yaml};

#[derive(clap::Args)]
pub struct Flags {
    /// CodecoApp, ServiceProfileDescriptor (spd), Intent or KPIProfile
    kind: String,
    /// A file with the cluster's CRDs, in place of the built-in schemas; repeatable
    #[arg(long, value_name = "FILE")]
    crd: Vec<PathBuf>,
}

pub fn run(flags: Flags) -> anyhow::Result<u8> {
    let config = &Config::default();
    let is_meant = |name: &str| !name.is_empty() && name.eq_ignore_ascii_case(&flags.kind);
    let kind = kinds::custom(config).find(|kind| [kind.kind, kind.plural, kind.short_name].into_iter().any(is_meant));
    let kind = kind.with_context(|| {
        let known = Vec::from_iter(kinds::custom(config).map(|kind| kind.kind));
        format!("{} is not {}", text::quoted(&flags.kind), text::listed(&known))
    })?;
    let (crds, outcomes) = Crds::load(flags.crd.iter().flat_map(|path| repository::read_plain(path)), config);
    if let Some(found) =
        outcomes.iter().filter(|outcome| outcome.is_unreadable()).flat_map(|bad| &bad.diagnostics).next()
    {
        bail!("{}: {}", found.file.as_deref().unwrap_or_default(), found.headline());
    }
    let crd = crds.of(kind, config);
    anyhow::ensure!(crd.is_given || flags.crd.is_empty(), "--crd has no CRD of {}", kind.kind);
    let descriptions = yaml::parse_built_in(kind.descriptions);
    let schema = json_schema(crd.openapi.parse()?, &kind.api_version(), kind.kind, &descriptions);
    to_stdout(|out| writeln!(out, "{schema:#}")).map(|()| 0)
}
