//! What this replica knows of the claims: the watched Leases, and since when it knows each attempt.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use k8s_openapi::api::coordination::v1::Lease;
use tokio::time::Instant;

use super::WINDOW;
use super::lease::{self, Attempt, Claim};
use crate::cluster::index::Index;
use crate::cluster::watch::Event;
use crate::kinds::{ObjectName, Target};

/// Any Pod can send reviews, and each could leave a Lease behind.
const MAX_AWAITED: usize = 1_000;
/// How long an attempt is remembered that only a live read has shown, and the watch has not.
const UNWATCHED_MEMORY: Duration = Duration::from_secs(600);

#[derive(Default)]
pub struct Ledger {
    /// With the list during or after which each was last seen.
    claims: BTreeMap<Target, (Claim, u32)>,
    list: u32,
    /// By review uid, on this replica's monotonic clock. Stored timestamps are never compared.
    first_seen: HashMap<Box<str>, Instant>,
    /// Targets that were claimed for an object that may not have appeared, and since when.
    awaited: HashMap<Target, Instant>,
}

fn is_seen(index: &Index, target: &Target, claim: &Claim, attempt: &Attempt) -> bool {
    index.has_seen(&ObjectName::new(&target.namespace, &claim.holder), &attempt.uid, attempt.generation)
}

fn holder_has(index: &Index, target: &Target, claim: &Claim) -> bool {
    index.targeting(target).any(|name| name.name == claim.holder)
}

fn has_appeared(index: &Index, target: &Target, claim: &Claim) -> bool {
    holder_has(index, target, claim) || claim.attempts.iter().all(|attempt| is_seen(index, target, claim, attempt))
}

impl Ledger {
    pub fn apply(&mut self, event: Event<Lease>, prefix: &str, index: &Index) {
        match &event {
            Event::ListStarted => self.list = self.list.wrapping_add(1),
            Event::Listed(lease) | Event::Changed(lease) => {
                let Some(target) = lease::target(prefix, lease) else { return };
                let claim = Claim::read(lease);
                self.unfinished(index, &target, &claim);
                // A listed claim may be left from an object that is long gone, which is no sign of forgery.
                if matches!(event, Event::Changed(_)) && !has_appeared(index, &target, &claim) {
                    self.awaited.entry(target.clone()).or_insert_with(Instant::now);
                }
                self.claims.insert(target, (claim, self.list));
            }
            Event::Deleted(lease) => {
                if let Some(target) = lease::target(prefix, lease) {
                    self.claims.remove(&target);
                    self.awaited.remove(&target);
                }
            }
            Event::ListEnded => self.claims.retain(|_, (_, list)| *list == self.list),
        }
    }

    /// The attempts whose write may still be stored. Starts the clock of those that are new.
    pub fn unfinished(&mut self, index: &Index, target: &Target, claim: &Claim) -> Vec<Attempt> {
        let unseen = claim.attempts.iter().filter(|attempt| !is_seen(index, target, claim, attempt));
        unseen
            .filter(|attempt| {
                self.first_seen.entry(attempt.review.clone()).or_insert_with(Instant::now).elapsed() <= WINDOW
            })
            .cloned()
            .collect()
    }

    /// Notes that `target` is about to be claimed, unless too many are awaited.
    pub fn reserve(&mut self, index: &Index, target: &Target) -> bool {
        let has_room = self.awaited.len() < MAX_AWAITED
            || self.awaited.contains_key(target)
            || self.count_awaited(index) < MAX_AWAITED;
        if has_room {
            self.awaited.insert(target.clone(), Instant::now());
        }
        has_room
    }

    pub fn count_awaited(&mut self, index: &Index) -> usize {
        self.awaited.retain(|target, since| match self.claims.get(target) {
            Some((claim, _)) => !has_appeared(index, target, claim),
            None => since.elapsed() < WINDOW && index.targeting(target).next().is_none(),
        });
        self.awaited.len()
    }

    /// The claim on `target`, if by the caches its holder lacks the target and no attempt is unfinished.
    pub fn abandoned(&mut self, index: &Index, target: &Target) -> Option<Claim> {
        let claim =
            self.claims.get(target).map(|(claim, _)| claim).filter(|claim| !holder_has(index, target, claim))?.clone();
        self.unfinished(index, target, &claim).is_empty().then_some(claim)
    }

    /// Drops what is no longer needed, and returns the targets whose holder lacks them.
    pub fn tidy(&mut self, index: &Index) -> Vec<Target> {
        let mut unseen = HashSet::new();
        for (target, (claim, _)) in &self.claims {
            for attempt in &claim.attempts {
                if is_seen(index, target, claim, attempt) {
                    self.first_seen.remove(&attempt.review);
                } else {
                    unseen.insert(&attempt.review);
                }
            }
        }
        self.first_seen.retain(|review, since| unseen.contains(review) || since.elapsed() < UNWATCHED_MEMORY);
        self.first_seen.shrink_to_fit();
        self.count_awaited(index);
        self.awaited.shrink_to_fit();
        self.claims
            .iter()
            .filter(|(target, (claim, _))| !holder_has(index, target, claim))
            .map(|(target, _)| target.clone())
            .collect()
    }
}
