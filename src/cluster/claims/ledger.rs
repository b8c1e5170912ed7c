//! What this replica knows of the claims: the watched Leases, and since when it knows each attempt.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::coordination::v1::Lease;
use tokio::time::Instant;

use super::WINDOW;
use super::awaited::{Awaited, Full};
use super::lease::{self, Attempt, Claim};
use crate::cluster::index::Index;
use crate::cluster::watch::Event;
use crate::kinds::{ObjectName, Target};

/// How long an attempt is remembered that only a live read has shown, and the watch has not.
const UNWATCHED_MEMORY: Duration = Duration::from_secs(600);

/// Each with the list during or after which it was last seen. Attempts that the index has seen stored are left out.
type Watched = BTreeMap<Arc<Target>, (Claim, u32)>;

#[derive(Default)]
pub struct Ledger {
    claims: Watched,
    list: u32,
    /// By review uid, on this replica's monotonic clock. Stored timestamps are never compared.
    first_seen: HashMap<Box<str>, Instant>,
    awaited: Awaited,
}

fn is_seen(index: &Index, target: &Target, claim: &Claim, attempt: &Attempt) -> bool {
    index.has_seen(&ObjectName::new(&target.namespace, &claim.holder), &attempt.uid, attempt.generation)
}

/// Returns the attempts that it has taken out.
fn take_seen(index: &Index, target: &Target, claim: &mut Claim) -> Vec<Attempt> {
    let attempts = std::mem::take(&mut claim.attempts).into_iter();
    let (seen, unseen): (Vec<_>, Vec<_>) = attempts.partition(|attempt| is_seen(index, target, claim, attempt));
    claim.attempts = unseen.into();
    seen
}

fn holder_has(index: &Index, target: &Target, claim: &Claim) -> bool {
    index.targeting(target).any(|name| name.name == claim.holder)
}

fn has_appeared(index: &Index, target: &Target, claim: &Claim) -> bool {
    holder_has(index, target, claim) || claim.attempts.iter().all(|attempt| is_seen(index, target, claim, attempt))
}

fn is_awaited(claims: &Watched, index: &Index, target: &Target, since: Instant) -> bool {
    match claims.get(target) {
        Some((claim, _)) => !has_appeared(index, target, claim),
        None => since.elapsed() < WINDOW && index.targeting(target).next().is_none(),
    }
}

impl Ledger {
    pub fn apply(&mut self, event: Event<Lease>, prefix: &str, index: &Index) {
        match &event {
            Event::ListStarted => self.list = self.list.wrapping_add(1),
            Event::Listed(lease) | Event::Changed(lease) => {
                let Some(target) = lease::target(prefix, lease) else { return };
                let mut claim = Claim::read(lease);
                take_seen(index, &target, &mut claim);
                self.unfinished(index, &target, &claim);
                // A listed claim may be left from an object that is long gone, which is no sign of forgery.
                if matches!(event, Event::Changed(_)) && !has_appeared(index, &target, &claim) {
                    self.awaited.insert(&target);
                }
                self.claims.insert(index.share(target), (claim, self.list));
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
    pub fn reserve(&mut self, index: &Index, target: &Target) -> Result<(), Full> {
        self.awaited.reserve(target, |target, since| is_awaited(&self.claims, index, target, since))
    }

    pub fn count_awaited(&mut self, index: &Index) -> usize {
        self.awaited.retain(|target, since| is_awaited(&self.claims, index, target, since));
        self.awaited.count()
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
        for (target, (claim, _)) in self.claims.iter_mut().filter(|(_, (claim, _))| !claim.attempts.is_empty()) {
            for attempt in take_seen(index, target, claim) {
                self.first_seen.remove(&attempt.review);
            }
            unseen.extend(claim.attempts.iter().map(|attempt| &attempt.review));
        }
        self.first_seen.retain(|review, since| unseen.contains(review) || since.elapsed() < UNWATCHED_MEMORY);
        self.first_seen.shrink_to_fit();
        self.count_awaited(index);
        self.claims
            .iter()
            .filter(|(target, (claim, _))| !holder_has(index, target, claim))
            .map(|(target, _)| Target::clone(target))
            .collect()
    }
}
