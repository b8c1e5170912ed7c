//! The `--config` flag that every command shares.

use std::path::PathBuf;

use anyhow::anyhow;

use crate::config::{self, Config};
use crate::kinds;
use crate::offline::input::Source;

#[derive(clap::Args)]
pub struct ConfigFlag {
    /// The configuration file; see docs/configuration.md
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

impl ConfigFlag {
    pub fn load(&self) -> anyhow::Result<Config> {
        let Some(path) = &self.config else { return Ok(Config::default()) };
        let Source { name, text } = Source::read(path);
        config::parse(&text.map_err(|problem| anyhow!("{name}: {problem}"))?, &kinds::rules()).map_err(|errors| {
            let lines: Vec<_> = errors
                .iter()
                .map(|error| format!("{name}:{}:{}: {}", error.position.line, error.position.column, error.message))
                .collect();
            anyhow!(lines.join("\n"))
        })
    }
}
