//! Runs the user's own renderers, one for each processor at a time, within limits of time and output.

use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use futures_util::future::join_all;
use indicatif::ProgressBar;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::{Child, Command};
use tokio::sync::Semaphore;

use super::failure::{Cause, Failure};
use crate::offline::batch::{Batch, BatchId};
use crate::offline::input::Input;
use crate::offline::origin::Origin;
use crate::offline::source::{self, Source};

/// Only the command line sets these, since the repository may come from a stranger.
pub struct RenderOptions {
    pub allows_remote: bool,
    pub allows_plugins: bool,
    pub time_limit: Duration,
    /// For a chart that the project gives none.
    pub namespace: Option<String>,
}

pub struct Program {
    pub name: &'static str,
    pub arguments: Vec<OsString>,
    pub environment: Vec<(&'static str, &'static str)>,
}

pub struct Job {
    /// The first that is installed runs.
    pub programs: Vec<Program>,
    /// What a person would type for the same.
    pub command_line: String,
    /// The Chart.yaml or kustomization.
    pub file: PathBuf,
    /// All that it is built from.
    pub files: Vec<PathBuf>,
    /// Why it must not run.
    pub obstacle: Option<Cause>,
    pub id: BatchId,
    pub origin: Origin,
    pub namespace: Option<String>,
}

pub fn all(jobs: Vec<Job>, options: &RenderOptions, progress: &ProgressBar) -> Vec<Result<Batch, Failure>> {
    if jobs.is_empty() {
        return Vec::new();
    }
    let (count, turns) = (jobs.len(), Semaphore::new(rayon::current_num_threads()));
    let render = async |(number, mut job): (usize, Job)| {
        let _turn = turns.acquire().await;
        progress.set_message(format!("rendering {} of {count}", number + 1));
        let text = match job.obstacle.take() {
            Some(obstacle) => Err(obstacle),
            None => {
                let in_time = tokio::time::timeout(options.time_limit, run(&job.programs)).await;
                in_time.unwrap_or(Err(Cause::TooSlow(options.time_limit)))
            }
        };
        let Job { command_line, file, files, id, origin, namespace, .. } = job;
        let text = text.map_err(|cause| Failure { cause, command_line, file: file.clone(), files })?;
        let input = Input::new(Source::new(&source::shown(&file), text), origin);
        Ok(Batch { id, members: vec![input.into()], namespace })
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().expect("a runtime");
    runtime.block_on(join_all(jobs.into_iter().enumerate().map(render)))
}

async fn run(programs: &[Program]) -> Result<String, Cause> {
    for Program { name, arguments, environment } in programs {
        let mut command = Command::new(name);
        command.args(arguments).envs(environment.iter().copied()).kill_on_drop(true);
        match command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn() {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            spawned => return collect(spawned).await.map_err(|error| Cause::Interrupted(name, error))?,
        }
    }
    Err(Cause::NotInstalled(programs.iter().map(|program| program.name).collect()))
}

async fn collect(spawned: io::Result<Child>) -> io::Result<Result<String, Cause>> {
    let mut child = spawned?;
    let (output, errors) = tokio::try_join!(read(child.stdout.take()), read(child.stderr.take()))?;
    Ok(if child.wait().await?.success() { Ok(output) } else { Err(Cause::Refused(errors)) })
}

async fn read(pipe: Option<impl AsyncRead + Unpin>) -> io::Result<String> {
    let mut bytes = Vec::new();
    if pipe.expect("it is piped").take(source::MAX_BYTES + 1).read_to_end(&mut bytes).await? as u64 > source::MAX_BYTES
    {
        return Err(io::Error::other(format!("its output is over the limit of {} MiB", source::MAX_BYTES >> 20)));
    }
    Ok(source::decode(&bytes))
}
