//! The `--config` flag that every command shares.

use std::path::{Path, PathBuf};

use crate::config::{self, Config, ConfigError};
use crate::kinds;
use crate::offline::source::Source;

#[derive(clap::Args)]
pub struct ConfigFlag {
    /// The configuration file; see docs/configuration.md
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
}

impl ConfigFlag {
    pub fn load(&self) -> anyhow::Result<Config> {
        Ok(self.given()?.unwrap_or_default())
    }

    pub fn given(&self) -> anyhow::Result<Option<Config>> {
        self.config.as_deref().map(read).transpose()
    }
}

pub fn read(path: &Path) -> anyhow::Result<Config> {
    parse(&Source::read(path)?)
}

pub fn parse(source: &Source) -> anyhow::Result<Config> {
    config::parse(&source.text, &kinds::rules()).map_err(|errors| ConfigError::in_file(&errors, &source.name))
}
