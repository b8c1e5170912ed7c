//! Keeps this replica's CAs in every hook's `caBundle`, beside those of replicas that have other certificates.
//!
//! A replica marks each CA that it does not need with the time of its removal, an hour on. One that needs it takes the
//! mark off in good time. So no change of CA or of its source has a moment in which a running replica is distrusted.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;
use tokio::time::sleep;

use super::Serving;
use super::certificate::{Certificate, OVERLAP};
use super::identity::now;
use crate::cluster::Cluster;
use crate::cluster::client::ApiError;
use crate::json::Patch;
use crate::retry::ContestedWrite;

/// A line before the certificate, which readers of PEM pass over. A Unix time follows.
const MARK: &str = "admitd removes this CA at ";
const RECHECK: Duration = Duration::from_secs(10);

#[derive(Clone, PartialEq)]
struct Entry {
    ca: Certificate,
    removal: Option<i64>,
}

fn read(bundle: &str) -> Vec<Entry> {
    let entry = |block: &str| {
        let removal = block.lines().find_map(|line| line.strip_prefix(MARK)?.parse().ok());
        Some(Entry { ca: Certificate::read_all(block).next()?, removal })
    };
    bundle.split_inclusive("-----END CERTIFICATE-----").filter_map(entry).collect()
}

fn write(entries: &[Entry]) -> String {
    let mark = |entry: &Entry| entry.removal.map_or_default(|time| format!("{MARK}{time}\n"));
    entries.iter().map(|entry| mark(entry) + &entry.ca.pem()).collect()
}

/// What a hook's `caBundle` should become, or `None` if it is right. `is_in_use` tells the CA of the served certificate.
fn revised(stored: &str, own: &[Certificate], is_in_use: impl Fn(&Certificate) -> bool, now: i64) -> Option<String> {
    let revise = |Entry { ca, removal }: Entry| {
        if own.contains(&ca) || is_in_use(&ca) {
            // Not at once, or two replicas would mark and unmark without pause.
            return Some(Entry { ca, removal: removal.filter(|time| *time > now + OVERLAP / 2) });
        }
        // Twice the overlap leaves room for another replica's clock.
        let time = removal.filter(|time| *time <= now + 2 * OVERLAP).unwrap_or(now + OVERLAP);
        (now < time.min(ca.expiry)).then_some(Entry { ca, removal: Some(time) })
    };
    let stored = read(stored);
    let mut entries = Vec::from_iter(stored.iter().cloned().filter_map(revise));
    for ca in own {
        if entries.iter().all(|entry| entry.ca != *ca) {
            entries.push(Entry { ca: ca.clone(), removal: None });
        }
    }
    (entries != stored).then(|| write(&entries))
}

/// Never returns, and writes nothing until `serving` has CAs to publish.
pub async fn maintain(serving: &Serving, cluster: &Cluster) {
    let (mut authorities, mut registration) = (serving.authorities.subscribe(), cluster.registration.subscribe());
    let mut write = ContestedWrite::new("keep caBundle current");
    authorities.wait_for(|own| !own.is_empty()).await.ok();
    loop {
        registration.mark_unchanged();
        let own = authorities.borrow_and_update().clone();
        let pause = write.pause_after(&publish(&own, serving, cluster).await, ApiError::is_lost_race);
        tokio::select! {
            () = sleep(pause.unwrap_or(RECHECK)) => {}
            _ = authorities.changed() => {}
            _ = registration.changed() => {}
        }
    }
}

async fn publish(own: &[Certificate], serving: &Serving, cluster: &Cluster) -> Result<(), ApiError> {
    let (registration, served, now) = (cluster.registration.borrow().clone(), serving.identity(), now());
    for (kind, configuration) in registration.each().filter_map(|(kind, configuration)| Some((kind, configuration?))) {
        let mut patch = Patch::default();
        for hook in &configuration.hooks {
            let is_in_use = |ca: &Certificate| {
                served.as_ref().is_some_and(|served| served.verify(ca.pem().as_bytes(), &hook.host, now).is_ok())
            };
            if let Some(bundle) = revised(&String::from_utf8_lossy(&hook.ca_bundle), own, is_in_use, now) {
                let field = ["webhooks", &hook.position.to_string(), "clientConfig", "caBundle"];
                patch.add(&field, json!(BASE64_STANDARD.encode(bundle)));
            }
        }
        if !patch.is_empty() {
            kind.patch(&cluster.client, configuration, patch).await?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    const START: i64 = 1_800_000_000;

    fn authority() -> Certificate {
        Certificate::read_all(&xtask::pki::Authority::generate().pem()).next().unwrap()
    }

    /// Lets each replica revise the bundle until all are content, and counts the writes.
    fn settle(bundle: &mut String, replicas: &[&Certificate], now: i64) -> usize {
        for writes in 0..10 {
            match replicas.iter().find_map(|own| revised(bundle, &[(*own).clone()], |_| false, now)) {
                Some(next) => *bundle = next,
                None => return writes,
            }
        }
        panic!("the replicas fight over {bundle}");
    }

    fn holds(bundle: &str, ca: &Certificate) -> bool {
        Certificate::read_all(bundle).any(|each| each == *ca)
    }

    #[test]
    fn replicas_with_different_cas_stay_trusted_for_as_long_as_they_run() {
        let (old, new) = (authority(), authority());
        let (mut bundle, mut writes) = (old.pem(), 0);
        let day = (0..24 * 60).map(|minute| START + 60 * minute);
        for now in day.clone() {
            // Whichever looks first.
            assert!(revised(&bundle, std::slice::from_ref(&new), |_| false, now).is_none_or(|next| holds(&next, &old)));
            writes += settle(&mut bundle, &[&old, &new], now);
            assert!(holds(&bundle, &old) && holds(&bundle, &new));
        }
        assert!(writes <= 24 * 8 + 2, "{writes}");

        let end = day.max().unwrap();
        (0..=60).for_each(|minute| _ = settle(&mut bundle, &[&new], end + 60 * minute));
        assert_eq!(bundle, new.pem());
    }

    #[test]
    fn the_ca_of_the_served_certificate_stays_after_its_file_has_changed() {
        let (served, own) = (authority(), [authority()]);
        let bundle = revised(&served.pem(), &own, |ca| *ca == served, START).unwrap();
        assert_eq!(bundle, served.pem() + &own[0].pem());
        assert_eq!(revised(&bundle, &own, |ca| *ca == served, START + 10 * OVERLAP), None);
    }

    #[test]
    fn no_mark_keeps_a_foreign_ca_for_long_and_damage_is_replaced() {
        let (own, foreign) = (authority(), authority());
        let mut bundle = write(&[Entry { ca: foreign, removal: Some(i64::MAX) }]) + "-----BEGIN CERTIFICATE-----\n?";
        settle(&mut bundle, &[&own], START);
        settle(&mut bundle, &[&own], START + OVERLAP);
        assert_eq!(bundle, own.pem());
    }
}
