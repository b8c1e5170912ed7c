//! `cargo xtask bench`: the release binary beside its peers. It prints Markdown tables. Linux only.

mod command;
mod kubeconform;
mod load;
mod manifests;
mod offline;
mod overrides;
mod peers;
mod plot;
mod policy;
mod reports;
mod repository;
mod reviews;
mod scale;
mod status;
mod worst;
mod writes;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use xtask::cluster::Cluster;
use xtask::objects;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Part {
    /// Status reviews, beside Go, controller-runtime and OPA
    Status,
    /// Every other review, beside the floor
    Reviews,
    /// A review with up to 1,000 overrides
    Overrides,
    /// The reviews that cost most for their size
    Worst,
    /// Writes through the API server
    Writes,
    /// Status writes through the API server, beside a MutatingAdmissionPolicy
    Policy,
    /// OpenReports' Reports for 1,000 and 10,000 apps
    Reports,
    /// Up to 100,000 SPDs: memory, start-up, repair and audit
    Scale,
    /// The start of a replica with 100,000 SPDs that all wait for repair
    Start,
    /// check, beside kubeconform
    Check,
    /// The other ways to run check, and mutate
    Offline,
    /// check on charts and overlays
    Repository,
}

#[derive(clap::Args)]
pub struct Flags {
    /// The parts to run [default: all]
    parts: Vec<Part>,
    /// Rounds of each measurement, of which the median counts
    #[arg(long, default_value_t = 7)]
    rounds: usize,
    /// How many shapes to generate in the hunt for the worst
    #[arg(long, default_value_t = 3_000)]
    shapes: usize,
    /// Also draw docs/performance.svg
    #[arg(long)]
    plot: bool,
    /// Of the other reviews and the shapes, only those whose name contains this
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    matching: String,
    /// Measure this admitd, such as the image's, instead of building one
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,
    /// Also measure this admitd, such as the last release's, on the other reviews
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
}

pub struct Bench {
    admitd: PathBuf,
    floor: PathBuf,
    flags: Flags,
}

pub fn run(flags: Flags) -> Result<()> {
    let admitd = flags.binary.clone().map_or_else(|| crate::build("admitd", "release"), Ok)?;
    let bench = Bench { admitd, floor: crate::build("floor", "release")?, flags };
    let parts = [
        (Part::Status, status::run as fn(&Bench)),
        (Part::Reviews, reviews::run),
        (Part::Overrides, overrides::run),
        (Part::Worst, worst::run),
        (Part::Writes, writes::run),
        (Part::Policy, policy::run),
        (Part::Reports, reports::run),
        (Part::Scale, scale::run),
        (Part::Start, scale::start_with_many),
        (Part::Check, kubeconform::run),
        (Part::Offline, offline::run),
        (Part::Repository, repository::run),
    ];
    parts
        .into_iter()
        .filter(|(part, _)| bench.flags.parts.is_empty() || bench.flags.parts.contains(part))
        .for_each(|(_, run)| run(&bench));
    Ok(())
}

impl Bench {
    /// With admitd installed, and not yet running.
    fn cluster(&self) -> Cluster {
        let cluster = Cluster::empty(&self.admitd, &[]);
        cluster.add_crds(&objects::crds());
        cluster.install();
        cluster
    }
}

fn in_parallel(range: std::ops::Range<usize>, write: impl Fn(usize) + Sync) {
    xtask::at_once(8, |lane| range.clone().skip(lane).step_by(8).for_each(&write));
}

fn table(columns: &[&str]) {
    println!("\n| {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len()));
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn timed<T>(work: impl FnOnce() -> T) -> (Duration, T) {
    let started = std::time::Instant::now();
    let result = work();
    (started.elapsed(), result)
}

fn milliseconds(work: impl FnOnce()) -> f64 {
    timed(work).0.as_secs_f64() * 1e3
}
