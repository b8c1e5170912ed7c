//! Child processes that end with their owner, and what they cost.

use std::fs::{self, File};
use std::io::Write;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

pub struct Process {
    child: Child,
    log: PathBuf,
}

impl Process {
    pub fn spawn(command: &mut Command, log: &Path) -> Self {
        let file = File::create(log).unwrap();
        let child = command.stdin(Stdio::null()).stdout(file.try_clone().unwrap()).stderr(file).spawn();
        Self { child: child.unwrap_or_else(|error| panic!("cannot run {command:?}: {error}")), log: log.into() }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy_owned(fs::read(&self.log).unwrap_or_default())
    }

    #[track_caller]
    pub fn assert_running(&mut self) {
        if let Some(status) = self.child.try_wait().unwrap() {
            panic!("{} ended with {status}:\n{}", self.log.display(), self.log());
        }
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    pub fn wait(&mut self) -> ExitStatus {
        crate::wait_for("a process to end", || self.child.try_wait().unwrap())
    }

    pub fn kill(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }

    /// User and system time, also of threads that have ended.
    #[cfg(target_os = "linux")]
    pub fn cpu(&self) -> Duration {
        let clock = nix::time::clock_getcpuclockid(nix::unistd::Pid::from_raw(self.id() as i32));
        clock.and_then(nix::time::ClockId::now).expect("the process is running").into()
    }

    #[cfg(not(target_os = "linux"))]
    pub fn cpu(&self) -> Duration {
        panic!("another process's CPU time can be read only on Linux")
    }

    /// `VmRSS` for now or `VmHWM` for the peak, in MiB. Linux only.
    pub fn memory(&self, field: &str) -> f64 {
        memory_of(self.id(), field).expect("the process is running")
    }
}

/// User and system time of all children that have been waited for.
#[cfg(target_os = "linux")]
pub fn cpu_of_children() -> Duration {
    use nix::sys::time::TimeValLike;
    let usage = nix::sys::resource::getrusage(nix::sys::resource::UsageWho::RUSAGE_CHILDREN).expect("it cannot fail");
    Duration::from_micros((usage.user_time() + usage.system_time()).num_microseconds().unsigned_abs())
}

#[cfg(not(target_os = "linux"))]
pub fn cpu_of_children() -> Duration {
    panic!("the benchmark runs only on Linux")
}

pub fn memory_of(id: u32, field: &str) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{id}/status")).ok()?;
    Some(status.lines().find(|line| line.starts_with(field))?.split_whitespace().nth(1)?.parse::<f64>().ok()? / 1024.0)
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

/// A free port below those that the system hands out, so that no connection takes it meanwhile.
pub fn free_port() -> u16 {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    let candidates = std::iter::repeat_with(|| {
        10_000 + ((std::process::id() % 40 * 500 + NEXT.fetch_add(1, Ordering::Relaxed)) % 20_000) as u16
    });
    candidates.take(20_000).find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).expect("a free port")
}

/// A command that has run.
#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn new(command: &mut Command, input: impl AsRef<[u8]>) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (mut stdin, input) = (child.stdin.take().unwrap(), input.as_ref());
        let output = std::thread::scope(|scope| {
            scope.spawn(move || stdin.write_all(input));
            child.wait_with_output().unwrap()
        });
        let [stdout, stderr] = [output.stdout, output.stderr].map(String::from_utf8_lossy_owned);
        Self { code: output.status.code(), stdout, stderr }
    }

    /// Its output, if it succeeded.
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, Some(0), "the command failed:\n{}{}", self.stdout, self.stderr);
        self.stdout
    }

    /// Its errors, if it failed.
    #[track_caller]
    pub fn failed(self) -> String {
        assert_ne!(self.code, Some(0), "the command succeeded:\n{}{}", self.stdout, self.stderr);
        self.stderr
    }
}
