//! Decides whether a write may take a target, in the steps of `docs/guarantees.md`. The order of the reads is
//! what makes it safe.

use std::time::Duration;

use compact_str::CompactString;
use k8s_openapi::api::coordination::v1::Lease;
use kube::api::PostParams;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::awaited::Full;
use super::lease::{self, Attempt, Claim};
use super::{Claims, Holding};
use crate::cluster::client::{ApiError, call};
use crate::kinds::{ObjectName, Target};
use crate::names;
use crate::pipeline::Uniqueness;

/// How long a write waits for a rival's before its client is told to retry.
const PATIENCE: Duration = Duration::from_secs(2);
/// A frozen watch reports no rival's end, but a live read does.
const RECHECK: Duration = Duration::from_millis(500);
/// In one Lease. More are merged into one, which is waited out from then on.
const MAX_ATTEMPTS: usize = 32;
/// Of stored duplicates, a few are enough to find one that still holds the target.
const MAX_CACHED_RIVALS: usize = 8;

/// A write that asks for a target.
pub struct ClaimRequest {
    pub target: Target,
    pub name: CompactString,
    /// A creation that will fail if its name is taken. A server-side apply turns into an update instead.
    pub needs_free_name: bool,
    pub attempt: Attempt,
    /// Asks for the answer only, and claims nothing.
    pub is_read_only: bool,
    pub uniqueness: Uniqueness,
}

#[derive(Debug)]
pub enum Availability {
    Free,
    TakenBy(CompactString),
    NameTaken,
    /// With the reason for a retry.
    Busy(&'static str),
    Unknown(ApiError),
}

const CONTENDED: Availability =
    Availability::Busy("another write for this target is still in flight, or failed less than 45 s ago");

/// How one pass through the steps ends.
enum Pass {
    Decided(Availability),
    /// This claim has attempts that are unfinished.
    RivalInFlight(Claim),
    /// The Lease or a rival changed between two of the steps.
    LostRace,
}

impl ClaimRequest {
    /// The API server stores no object with other names, and a forged review must not fill a Lease with them.
    fn is_possible(&self) -> bool {
        names::is_dns_subdomain(&self.name)
            && names::is_dns_label(&self.target.namespace)
            && self.target.is_possible()
            && self.attempt.uid.len() <= names::MAX_NAME_BYTES
    }
}

impl Claims {
    pub async fn claim(&self, request: &ClaimRequest, deadline: Instant) -> Availability {
        if !request.is_possible() {
            return Availability::Free;
        }
        match timeout_at(deadline, self.decide(request)).await.unwrap_or(Err(ApiError::Timeout)) {
            Err(error) if error.code() == Some(429) => Availability::Busy("the API server is throttling admitd"),
            result => {
                self.failures.record(&result);
                result.unwrap_or_else(Availability::Unknown)
            }
        }
    }

    async fn decide(&self, request: &ClaimRequest) -> Result<Availability, ApiError> {
        let give_up = Instant::now() + PATIENCE;
        // Objects older than their Lease are known only from the index.
        if timeout_at(give_up, self.tracked.wait_until_complete()).await.is_err() {
            return Ok(Availability::Busy("admitd is still listing the stored objects"));
        }
        let mut lost_races = 0;
        loop {
            let pass = self.pass(request).await;
            let has_time = Instant::now() < give_up;
            match pass {
                Ok(Pass::Decided(availability)) => return Ok(availability),
                // 4. Otherwise wait for the rival, and in the end tell the client to retry.
                Ok(_) if !has_time => return Ok(CONTENDED),
                Ok(Pass::RivalInFlight(rival)) => self.wait_for(&request.target, &rival).await,
                Ok(Pass::LostRace) => {
                    sleep(Duration::from_millis(fastrand::u64(0..=lost_races.min(10) * 10))).await;
                    lost_races += 1;
                }
                Err(error) if error.code() == Some(429) && has_time => sleep(RECHECK).await,
                Err(error) => return Err(error),
            }
        }
    }

    async fn pass(&self, request: &ClaimRequest) -> Result<Pass, ApiError> {
        use Pass::{Decided, LostRace, RivalInFlight};
        let target = &request.target;
        let _share = self.passes.take(&target.namespace, 1).await;
        for name in self.cached_rivals(request) {
            if let Some(taken) = self.find_obstacle(&name, request).await? {
                return Ok(Decided(taken));
            } else if request.uniqueness == Uniqueness::Mixed && name != request.name {
                // The cache is behind, and may lack a waived duplicate, which has no claim.
                return Ok(LostRace);
            }
        }
        if request.uniqueness == Uniqueness::Advised {
            return Ok(Decided(Availability::Free));
        }

        // 1. Create the Lease.
        if !request.is_read_only {
            if let Err(full) = self.with_ledger(|ledger, index| ledger.reserve(index, target)) {
                return Ok(Decided(Availability::Busy(match full {
                    Full::Namespace => "too many claimed targets in this namespace wait for their object to appear",
                    Full::Cluster => "too many claimed targets in the cluster wait for their object to appear",
                })));
            }
            match call(self.leases.create(&PostParams::default(), &self.lease_for(request, None, Vec::new()))).await {
                Ok(_) => return Ok(Decided(Availability::Free)),
                Err(error) if error.code() == Some(409) => {}
                Err(error) => return Err(error),
            }
        }

        // 2. It exists. Read it, work out its unfinished attempts, and only then read its holder. The other way
        // round, a write could be stored in between, and be missed by both.
        let lease_name = lease::name(self.prefix, target);
        let Some(claim) = call(self.leases.get_opt(&lease_name)).await?.as_ref().map(Claim::read) else {
            return Ok(if request.is_read_only { Decided(Availability::Free) } else { LostRace });
        };
        let unfinished = self.with_ledger(|ledger, index| ledger.unfinished(index, target, &claim));
        if let Some(taken) = self.find_obstacle(&claim.holder, request).await? {
            return Ok(Decided(taken));
        } else if request.is_read_only {
            return Ok(Decided(Availability::Free));
        }

        // 3. Take it over if no attempt is unfinished, or this write has the holder's own name.
        if !unfinished.is_empty() && claim.holder != request.name {
            return Ok(RivalInFlight(claim));
        }
        let lease = self.lease_for(request, Some(&claim), unfinished);
        match call(self.leases.replace(&lease_name, &PostParams::default(), &lease)).await {
            Ok(_) => Ok(Decided(Availability::Free)),
            Err(error) if error.is_lost_race() => Ok(LostRace),
            Err(error) => Err(error),
        }
    }

    /// With the request's attempt after the `earlier` ones, and conditional on what it `replaces`.
    fn lease_for(&self, request: &ClaimRequest, replaces: Option<&Claim>, mut earlier: Vec<Attempt>) -> Lease {
        if earlier.len() >= MAX_ATTEMPTS {
            earlier = vec![Attempt::unknown(format!("before-{}", request.attempt.review).into())];
        }
        earlier.push(request.attempt.clone());
        let (uid, resource_version) = replaces.map_or_default(|old| (old.uid.clone(), old.resource_version.clone()));
        Claim { holder: request.name.clone(), attempts: earlier.into(), uid, resource_version }
            .to_lease(self.prefix, &request.target)
    }

    /// The cached objects that have the request's name or target. The cache only says where to look.
    fn cached_rivals(&self, request: &ClaimRequest) -> Vec<CompactString> {
        let index = self.tracked.index.lock();
        let own = ObjectName::new(&request.target.namespace, &request.name);
        let namesake = index.get(&own).map(|_| &own);
        let others = index.targeting(&request.target).filter(|name| **name != own).take(MAX_CACHED_RIVALS);
        namesake.into_iter().chain(others).map(|name| name.name.clone()).collect()
    }

    /// How the object of that name stands in the request's way, if by a live read it does.
    async fn find_obstacle(&self, name: &str, request: &ClaimRequest) -> Result<Option<Availability>, ApiError> {
        let is_own_name = *name == *request.name;
        if is_own_name && !request.needs_free_name {
            return Ok(None);
        }
        Ok(match self.read_holding(name, &request.target).await? {
            Holding::NoSuchObject => None,
            _ if is_own_name => Some(Availability::NameTaken),
            Holding::HasTarget => Some(Availability::TakenBy(name.into())),
            Holding::HasAnotherTarget => None,
        })
    }

    async fn wait_for(&self, target: &Target, rival: &Claim) {
        let mut changes = self.tracked.index_changes.subscribe();
        let finished = async {
            while !self.with_ledger(|ledger, index| ledger.unfinished(index, target, rival)).is_empty() {
                changes.changed().await.ok();
            }
        };
        timeout(RECHECK, finished).await.ok();
    }
}
