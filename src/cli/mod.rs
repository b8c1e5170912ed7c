//! Flags and exit codes.

mod audit;
mod check;
mod config;
mod input;
mod output;
mod rules;
mod schema;
mod serve;

use std::io::Write;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

/// An admission webhook for CODECO's CodecoApp and Katalyst's ServiceProfileDescriptor, and the same
/// rules as a command
#[derive(Parser)]
#[command(name = "admitd", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the webhook. It finds its cluster as kubectl or a Pod does
    Serve(serve::Flags),
    /// Give the server's verdict on manifests, charts and kustomizations
    #[command(after_help = "Exit codes: 0 admitted, 1 denied, 2 some input could not be read.")]
    Check(check::CheckFlags),
    /// Print manifests as the cluster would store them
    #[command(
        after_help = "Other kinds are printed unchanged, and denied objects are left out. Findings go to standard error.\n\nExit codes: 0 admitted, 1 denied, 2 some input could not be read."
    )]
    Mutate(input::InputFlags),
    /// Check what a live cluster has stored, by its own admitd's configuration. It only reads
    #[command(
        after_help = "Exit codes: 0 nothing would be denied, 1 something would, 2 the cluster could not be read."
    )]
    Audit(audit::Flags),
    /// List the rules, or explain one
    Rules(rules::Flags),
    /// Print a kind's JSON Schema, for editors and kubeconform
    Schema(schema::Flags),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Print the configuration file's JSON schema, from which the chart's is generated
    #[command(hide = true)]
    ConfigSchema,
    /// Print the default of every setting, for the chart
    #[command(hide = true)]
    ConfigDefaults,
}

pub fn main() -> ExitCode {
    let result = match Cli::parse().command {
        Command::Serve(flags) => serve::run(flags),
        Command::Check(flags) => check::check(flags),
        Command::Mutate(flags) => check::mutate(flags),
        Command::Audit(flags) => audit::run(flags),
        Command::Rules(flags) => rules::run(flags),
        Command::Schema(flags) => schema::run(flags),
        Command::Completions { shell } => {
            // The generator panics on a closed pipe.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "admitd", &mut script);
            output::to_stdout(|out| out.write_all(&script)).map(|()| 0)
        }
        Command::ConfigDefaults => {
            output::to_stdout(|out| writeln!(out, "{:#}", crate::config::defaults(&crate::kinds::rules()))).map(|()| 0)
        }
        Command::ConfigSchema => {
            output::to_stdout(|out| writeln!(out, "{}", crate::config::schema(&crate::kinds::rules()))).map(|()| 0)
        }
    };
    ExitCode::from(result.unwrap_or_else(|error| {
        let lines: Vec<_> = format!("{error:#}").lines().map(crate::text::plain).collect();
        writeln!(std::io::stderr(), "error: {}", lines.join("\nerror: ")).ok();
        2
    }))
}
