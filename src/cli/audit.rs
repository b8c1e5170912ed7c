//! `admitd audit`.

use std::path::PathBuf;

use anyhow::Context;

use super::config::{self, ConfigFlag};
use super::output::{Progress, ReportFlags};
use crate::config::{Config, Glob};
use crate::findings::Finding;
use crate::kinds;
use crate::offline::Outcome;
use crate::offline::audit::Audit;
use crate::offline::live::Live;
use crate::offline::report::Layout;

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
    /// Report only the rules that match this pattern, such as 'spd-*'; repeatable
    #[arg(long, value_name = "GLOB", value_parser = rule_pattern)]
    rule: Vec<Glob>,
    /// Report only this level. deny includes what only warnOnly or an override lets through
    #[arg(long, value_parser = ["deny", "warn"])]
    level: Option<String>,
    /// Print only the summary by rule
    #[arg(long, conflicts_with = "format")]
    summary: bool,
    #[command(flatten)]
    config: ConfigFlag,
    #[command(flatten)]
    report: ReportFlags,
}

fn rule_pattern(text: &str) -> Result<Glob, String> {
    let glob = Glob::from(text.to_owned());
    let complaint = glob.misses(kinds::rules().into_iter());
    complaint.map_or(Ok(glob), |words| Err(format!("{}; {}", words.problem, words.remedy.unwrap_or_default())))
}

impl Flags {
    fn audit(&self, given: Option<Config>, live: &Live, progress: &Progress) -> anyhow::Result<Vec<Outcome>> {
        let config = &match given {
            Some(config) => config,
            None => {
                let installed = live.unless_forbidden("admitd's configuration", live.config())?.flatten();
                installed.map(|source| config::parse(&source)).transpose()?.unwrap_or_default()
            }
        };
        let namespace = if self.all_namespaces { "" } else { self.namespace.as_ref().unwrap_or(&live.namespace) };
        Audit { live, config, namespace, progress: &progress.0 }.run()
    }

    fn is_wanted(&self, finding: &Finding) -> bool {
        let has_level = |level: &String| level == finding.level.name() || (level == "deny" && finding.would_deny);
        Glob::select(&self.rule, finding.rule.id) && self.level.as_ref().is_none_or(has_level)
    }
}

pub fn run(flags: Flags) -> anyhow::Result<u8> {
    let given = flags.config.given()?;
    let live = &Live::connect(flags.kubeconfig.as_deref(), flags.context.as_deref())?;
    let mut outcomes =
        flags.audit(given, live, &Progress::start()).with_context(|| format!("cannot audit {}", live.address))?;
    // What is said of the audit as a whole always shows.
    for outcome in outcomes.iter_mut().filter(|outcome| outcome.subject.is_some()) {
        outcome.diagnostics.retain(|diagnostic| flags.is_wanted(&diagnostic.finding));
    }
    flags.report.print(&outcomes, if flags.summary { Layout::ByRule } else { Layout::FindingsAndByRule })
}
