//! What every background loop needs when it fails: a growing pause, and a log that does not flood.

use std::fmt::Display;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

const REMINDER: Duration = Duration::from_secs(300);
/// Keeps a fault that comes and goes from filling the log.
const QUIET: Duration = Duration::from_secs(10);

/// The pause after this many failures in a row, with jitter so that replicas drift apart.
pub fn backoff(failures: u32, longest: Duration) -> Duration {
    Duration::from_millis(200)
        .mul_f64(1.6f64.powi(failures.min(30) as i32 - 1))
        .min(longest)
        .mul_f64(0.75 + fastrand::f64() / 4.0)
}

/// Logs the first of a run of failures, then one every five minutes, and then the recovery.
pub struct FailureLog {
    /// Ends the sentence "cannot …".
    activity: String,
    state: Mutex<State>,
}

#[derive(Clone, Copy)]
enum State {
    NeverFailed,
    Failing { logged: Instant },
    Recovered { logged: Instant },
}

impl FailureLog {
    pub fn new(activity: impl Into<String>) -> Self {
        Self { activity: activity.into(), state: Mutex::new(State::NeverFailed) }
    }

    pub fn failed(&self, error: &dyn Display) {
        let mut state = self.state.lock();
        let is_due = match *state {
            State::NeverFailed => true,
            State::Failing { logged } => logged.elapsed() > REMINDER,
            State::Recovered { logged } => logged.elapsed() > QUIET,
        };
        if is_due {
            *state = State::Failing { logged: Instant::now() };
            tracing::warn!(error = format!("{error:#}"), "cannot {}", self.activity);
        }
    }

    pub fn succeeded(&self) {
        let mut state = self.state.lock();
        if let State::Failing { logged } = *state {
            *state = State::Recovered { logged };
            tracing::info!("can {} again", self.activity);
        }
    }

    pub fn record<T>(&self, result: &Result<T, impl Display>) {
        match result {
            Ok(_) => self.succeeded(),
            Err(error) => self.failed(error),
        }
    }
}

/// Paces and logs a conditional write that every replica attempts.
pub struct ContestedWrite {
    log: FailureLog,
    failures: u32,
}

impl ContestedWrite {
    pub fn new(activity: impl Into<String>) -> Self {
        Self { log: FailureLog::new(activity), failures: 0 }
    }

    /// The pause before the next attempt, if this one has failed. That another replica was quicker is not logged.
    pub fn pause_after<T, E: Display>(
        &mut self,
        result: &Result<T, E>,
        is_lost_race: impl FnOnce(&E) -> bool,
    ) -> Option<Duration> {
        if !result.as_ref().is_err_and(is_lost_race) {
            self.log.record(result);
        }
        self.failures = if result.is_ok() { 0 } else { self.failures + 1 };
        result.is_err().then(|| backoff(self.failures, Duration::from_secs(5)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_lost_race_is_retried_unlogged_and_a_success_resets_the_pause() {
        let mut write = ContestedWrite::new("write");
        let mut attempt = |result: Result<(), &str>| {
            let pause = write.pause_after(&result, |error| *error == "lost");
            (pause, matches!(*write.log.state.lock(), State::Failing { .. }))
        };
        let (first, is_logged) = attempt(Err("lost"));
        assert!(first.is_some() && !is_logged);
        let (longest, is_logged) = (0..20).map(|_| attempt(Err("forbidden"))).last().unwrap();
        assert!(is_logged && (3..=5).contains(&longest.unwrap().as_secs()));
        assert_eq!(attempt(Ok(())), (None, false));
        assert!(attempt(Err("lost")).0.unwrap() <= Duration::from_millis(200));
    }
}
