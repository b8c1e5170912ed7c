//! What every background loop needs when it fails: a growing pause, and a log that does not flood.

use std::fmt::Display;
use std::time::Duration;

use tokio::time::Instant;

/// The pause after this many failures in a row, with jitter so that replicas drift apart.
pub fn backoff(failures: u32, longest: Duration) -> Duration {
    Duration::from_millis(200)
        .mul_f64(1.6f64.powi(failures.min(30) as i32 - 1))
        .min(longest)
        .mul_f64(0.75 + fastrand::f64() / 4.0)
}

/// Logs the first of a run of failures, then one every five minutes, and then the recovery.
#[derive(Default)]
pub struct Trouble {
    pub failures: u32,
    logged: Option<Instant>,
    is_reported: bool,
}

impl Trouble {
    const REMINDER: Duration = Duration::from_secs(300);
    /// Keeps a fault that comes and goes from filling the log.
    const QUIET: Duration = Duration::from_secs(10);

    pub fn report(&mut self, activity: &str, error: &dyn Display) {
        self.failures += 1;
        if self
            .logged
            .is_none_or(|logged| logged.elapsed() > if self.is_reported { Self::REMINDER } else { Self::QUIET })
        {
            (self.logged, self.is_reported) = (Some(Instant::now()), true);
            tracing::warn!(%error, "cannot {activity}");
        }
    }

    pub fn clear(&mut self, activity: &str) {
        self.failures = 0;
        if std::mem::take(&mut self.is_reported) {
            tracing::info!("can {activity} again");
        }
    }

    pub async fn pause(&self, longest: Duration) {
        tokio::time::sleep(backoff(self.failures, longest)).await;
    }
}
