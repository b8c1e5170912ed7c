//! `cargo xtask`: the project's own commands.

mod bench;
mod demo;
mod dist;
mod generate;
mod podspec;

use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Show kubectl going through a real API server and admitd, all on loopback
    Demo {
        /// Stay up until Ctrl-C, and print a kubeconfig
        #[arg(long)]
        keep: bool,
        /// Run this admitd instead of building one
        #[arg(long, value_name = "FILE")]
        binary: Option<PathBuf>,
    },
    /// Write the files that are generated from the chart and the binary
    Generate {
        /// Only fail if one is stale
        #[arg(long)]
        check: bool,
    },
    /// Write the built-in podspec schema from the API server's own
    Podspec,
    /// Build the last release, which the tests of an upgrade otherwise do first
    LastRelease,
    /// Make a release's files in target/dist
    Dist(dist::Flags),
    /// Measure admitd beside its peers
    Bench(bench::Flags),
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Demo { keep, binary } => demo::run(keep, &binary.map_or_else(|| build("admitd", "dev"), Ok)?),
        Task::Generate { check } => generate::run(check),
        Task::Podspec => podspec::run(),
        Task::LastRelease => {
            println!("{}", xtask::release::last().binary.display());
            Ok(())
        }
        Task::Dist(flags) => dist::run(flags),
        Task::Bench(flags) => bench::run(flags),
    }
}

/// Cargo, in the repository's root.
fn cargo() -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    // Build scripts watch the variables that `cargo run` has set for this program, and would run again.
    for (key, _) in std::env::vars_os().filter(|(key, _)| {
        ["CARGO_PKG_", "CARGO_MANIFEST_"].iter().any(|prefix| key.to_string_lossy().starts_with(prefix))
    }) {
        cargo.env_remove(key);
    }
    cargo.current_dir(xtask::repository(""));
    cargo
}

/// Builds one binary of the workspace, and returns its path.
fn build(name: &str, profile: &str) -> Result<PathBuf> {
    let mut cargo = cargo();
    cargo.args(["build", "--workspace", "--message-format=json-render-diagnostics"]);
    let output = cargo.args(["--bin", name, "--profile", profile]).stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "cannot build {name}");
    let messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<serde_json::Value>();
    messages
        .flatten()
        .find_map(|message| message["executable"].as_str().map(PathBuf::from))
        .context("cargo built no executable")
}
