//! Decides whether a write may take a target. The order of the reads is what makes it safe.

use std::ops::ControlFlow::{self, Break, Continue};
use std::time::Duration;

use hyper::Method;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::Claims;
use super::lease::{self, Attempt, Claim};
use crate::cluster::api::ApiError;
use crate::kinds::{ObjectName, Target};

/// How long a write waits for a rival's before its client is told to retry.
const PATIENCE: Duration = Duration::from_secs(2);
/// A frozen watch reports no rival's end, but a live read does.
const RECHECK: Duration = Duration::from_millis(500);
const MAX_UNFINISHED: usize = 32;
/// Of stored duplicates, a few are enough to find one that still holds the target.
const MAX_SUSPECTS: usize = 8;

/// A write that asks for a target.
pub struct Bid<'a> {
    pub target: Target,
    pub name: &'a str,
    /// A creation that will fail if its name is taken. A server-side apply turns into an update instead.
    pub needs_free_name: bool,
    pub attempt: Attempt,
    /// Asks for the verdict only, and claims nothing.
    pub is_probe: bool,
}

pub enum Outcome {
    Free,
    TakenBy(Box<str>),
    NameTaken,
    Busy(&'static str),
    Failed(ApiError),
}

const CONTENDED: Outcome =
    Outcome::Busy("another write for this target is still in flight, or failed less than 45 s ago");

impl Claims {
    pub async fn admit(&self, bid: &Bid<'_>, deadline: Instant) -> Outcome {
        const ACTIVITY: &str = "claim a target";
        match timeout_at(deadline, self.decide(bid)).await.unwrap_or(Err(ApiError::Timeout)) {
            Ok(outcome) => {
                self.trouble.lock().clear(ACTIVITY);
                outcome
            }
            Err(error) if error.code() == Some(429) => Outcome::Busy("the API server is throttling admitd"),
            Err(error) => {
                self.trouble.lock().report(ACTIVITY, &error);
                Outcome::Failed(error)
            }
        }
    }

    async fn decide(&self, bid: &Bid<'_>) -> Result<Outcome, ApiError> {
        let give_up = Instant::now() + PATIENCE;
        // Objects older than their Lease are known only from the index.
        let mut phase = self.tracked.phase.subscribe();
        if timeout_at(give_up, phase.wait_for(|phase| phase.is_complete())).await.is_err() {
            return Ok(Outcome::Busy("admitd is still listing the stored objects"));
        }
        let mut round = 0;
        loop {
            let has_time = || Instant::now() < give_up;
            match self.try_once(bid, round).await {
                Ok(Break(outcome)) => return Ok(outcome),
                Ok(Continue(_)) if !has_time() => return Ok(CONTENDED),
                Ok(Continue(Some(rival))) => self.wait_for(&bid.target, &rival).await,
                Ok(Continue(None)) => sleep(Duration::from_millis(fastrand::u64(0..=round.min(10) * 10))).await,
                Err(error) if error.code() == Some(429) && has_time() => sleep(RECHECK).await,
                Err(error) => return Err(error),
            }
            round += 1;
        }
    }

    /// Continues with the rival's claim to wait for, or with none after losing a race for the Lease.
    async fn try_once(&self, bid: &Bid<'_>, round: u64) -> Result<ControlFlow<Outcome, Option<Claim>>, ApiError> {
        for suspect in self.suspects(bid) {
            if let Some(outcome) = self.check(&suspect, bid).await? {
                return Ok(Break(outcome));
            }
        }
        let ours = |mut attempts: Vec<Attempt>, replaced: Option<&Claim>| {
            attempts.push(bid.attempt.clone());
            let (uid, resource_version) =
                replaced.map(|old| (old.uid.clone(), old.resource_version.clone())).unwrap_or_default();
            Claim { holder: bid.name.into(), attempts: attempts.into(), uid, resource_version }
                .to_lease(self.prefix, &bid.target)
        };
        if !self.is_enforced {
            return Ok(Break(Outcome::Free));
        } else if !bid.is_probe {
            if round == 0 && !self.ledger.lock().reserve(&self.tracked.index.lock(), &bid.target) {
                return Ok(Break(Outcome::Busy("too many claimed targets are waiting for their object to appear")));
            }
            match self.api.write(Method::POST, &self.leases, &ours(Vec::new(), None)).await {
                Err(error) if error.code() == Some(409) => {}
                created => return created.map(|_| Break(Outcome::Free)),
            }
        }

        // First the attempts, then the holder. The other way round, a write could be stored in between,
        // and be missed by both.
        let url = self.leases.join(&lease::name(self.prefix, &bid.target));
        let Some(claim) = self.api.get(&url).await?.map(|lease| Claim::read(lease.root())) else {
            return Ok(if bid.is_probe { Break(Outcome::Free) } else { Continue(None) });
        };
        let unfinished = self.ledger.lock().unfinished(&self.tracked.index.lock(), &bid.target, &claim);
        if let Some(outcome) = self.check(&claim.holder, bid).await? {
            return Ok(Break(outcome));
        } else if bid.is_probe {
            return Ok(Break(Outcome::Free));
        } else if *claim.holder != *bid.name && !unfinished.is_empty() {
            return Ok(Continue(Some(claim)));
        } else if unfinished.len() >= MAX_UNFINISHED {
            return Ok(Break(CONTENDED));
        }
        match self.api.write(Method::PUT, &url, &ours(unfinished, Some(&claim))).await {
            Err(error) if matches!(error.code(), Some(404 | 409)) => Ok(Continue(None)),
            replaced => replaced.map(|_| Break(Outcome::Free)),
        }
    }

    /// The cached objects that have the bid's name or target. The cache only says where to look.
    fn suspects(&self, bid: &Bid<'_>) -> Vec<Box<str>> {
        let index = self.tracked.index.lock();
        let own = ObjectName::new(&bid.target.namespace, bid.name);
        let namesake = index.get(&own).map(|_| &own);
        namesake
            .into_iter()
            .chain(index.targeting(&bid.target).filter(|name| **name != own).take(MAX_SUSPECTS))
            .map(|name| name.name.clone())
            .collect()
    }

    async fn check(&self, name: &str, bid: &Bid<'_>) -> Result<Option<Outcome>, ApiError> {
        Ok(match name == bid.name {
            true if bid.needs_free_name => self.holds(name, &bid.target).await?.map(|_| Outcome::NameTaken),
            true => None,
            false => (self.holds(name, &bid.target).await? == Some(true)).then(|| Outcome::TakenBy(name.into())),
        })
    }

    async fn wait_for(&self, target: &Target, rival: &Claim) {
        let mut changes = self.tracked.phase.subscribe();
        let finished = async {
            while !self.ledger.lock().unfinished(&self.tracked.index.lock(), target, rival).is_empty() {
                changes.changed().await.ok();
            }
        };
        timeout(RECHECK, finished).await.ok();
    }
}
