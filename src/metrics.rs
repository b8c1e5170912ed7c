//! Prometheus metrics. Every label's values come from a fixed set.

use std::collections::BTreeMap;
use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;

use crate::cluster::Cluster;
use crate::cluster::registration::ConfigurationKind;
use crate::cluster::tracked::Tracked;
use crate::findings::Finding;
use crate::kinds::Kind;

type Labels<const N: usize> = [(&'static str, &'static str); N];

const LATENCY_BUCKETS: [f64; 11] = [0.0001, 0.00025, 0.001, 0.0025, 0.01, 0.025, 0.1, 0.25, 1.0, 2.5, 10.0];

pub struct Metrics {
    reviews: Family<Labels<4>, Counter>,
    latency: Family<Labels<2>, Histogram, fn() -> Histogram>,
    findings: Family<Labels<2>, Counter>,
    repairs: Family<Labels<2>, Counter>,
    refusals: Family<Labels<1>, Counter>,
}

/// What is read off other parts at each scrape.
pub struct Readings<'a> {
    pub cluster: &'a Cluster,
    pub certificate_expiry: Option<i64>,
    pub repair_queue: usize,
    pub is_open: bool,
    pub is_ready: bool,
}

impl Default for Metrics {
    fn default() -> Self {
        Self {
            reviews: Family::default(),
            latency: Family::new_with_constructor(|| Histogram::new(LATENCY_BUCKETS)),
            findings: Family::default(),
            repairs: Family::default(),
            refusals: Family::default(),
        }
    }
}

impl Metrics {
    pub fn count_review(
        &self,
        hook: &'static str,
        kind: Option<&Kind>,
        operation: &'static str,
        outcome: &'static str,
        took: Duration,
    ) {
        let (hook, kind) = (("hook", hook), ("kind", kind.map_or("other", |kind| kind.kind)));
        self.reviews.get_or_create(&[hook, kind, ("operation", operation), ("outcome", outcome)]).inc();
        self.latency.get_or_create(&[hook, kind]).observe(took.as_secs_f64());
    }

    pub fn count_finding(&self, finding: &Finding) {
        self.findings.get_or_create(&[("rule", finding.rule.id), ("level", finding.level.name())]).inc();
    }

    pub fn count_repair(&self, kind: &Kind, outcome: &'static str) {
        self.repairs.get_or_create(&[("kind", kind.kind), ("outcome", outcome)]).inc();
    }

    pub fn count_refusal(&self, reason: &'static str) {
        self.refusals.get_or_create(&[("reason", reason)]).inc();
    }

    pub fn render(&self, readings: &Readings<'_>) -> String {
        let mut registry = Registry::with_prefix("admitd");
        registry.register("reviews", "Reviews answered", self.reviews.clone());
        registry.register(
            "review_duration_seconds",
            "Time from a review's last byte to its verdict",
            self.latency.clone(),
        );
        registry.register("findings", "Findings reported to writers", self.findings.clone());
        registry.register("repairs", "Writes that repair tried", self.repairs.clone());
        registry.register(
            "refused_requests",
            "Requests and connections turned away before any verdict",
            self.refusals.clone(),
        );

        let cluster = readings.cluster;
        let mut labelled = |name: &str, help: &str, label: &'static str, values: Vec<(&str, usize)>| {
            let family = Family::<[(&'static str, String); 1], Gauge>::default();
            for (key, value) in values {
                family.get_or_create(&[(label, key.into())]).set(value as i64);
            }
            registry.register(name, help, family);
        };
        let mut by_kind = |name, help, read: &dyn Fn(&Tracked) -> Option<usize>| {
            labelled(
                name,
                help,
                "kind",
                cluster.kinds.iter().filter_map(|tracked| Some((tracked.kind.kind, read(tracked)?))).collect(),
            );
        };
        by_kind("stored_objects", "Objects in the index", &|tracked| Some(tracked.index.lock().object_count()));
        by_kind("stored_undecodable", "Stored objects that their consumers cannot decode", &|tracked| {
            Some(tracked.index.lock().undecodable_count())
        });
        by_kind("stored_duplicates", "Targets that more than one stored object has", &|tracked| {
            tracked.kind.exclusive.as_ref().map(|_| tracked.index.lock().shared_target_count())
        });
        by_kind("claims_awaited", "Claims whose object has not appeared", &|tracked| {
            Some(cluster.claims(tracked.kind)?.awaited_count())
        });
        by_kind("crd_installed", "Whether the kind's CRD is established", &|tracked| {
            Some(tracked.installed().is_some().into())
        });
        by_kind(
            "crd_lacks_field",
            "Whether the installed CRD drops a field that admitd keeps, as ACM's does avgServiceFailure",
            &|tracked| tracked.installed().map(|_| tracked.schema_fault(&cluster.config).is_some().into()),
        );
        let missing = cluster.registration.borrow().missing().collect::<Vec<_>>();
        let by_hook = ConfigurationKind::BOTH.map(|kind| (kind.label(), usize::from(missing.contains(&kind))));
        labelled(
            "registration_missing",
            "Whether a webhook configuration of admitd's is absent",
            "hook",
            by_hook.into(),
        );
        let watches = cluster.watches.health();
        let health =
            watches.iter().map(|(name, state)| (name.as_str(), usize::from(state.is_synced && state.error.is_none())));
        labelled("watch_healthy", "Whether a watch is synced and connected", "watch", health.collect());

        registry.register("stored_findings", "Stored objects that break a rule", stored_findings(cluster));
        registry.register(
            "repair_queue",
            "Objects that wait for repair",
            ConstGauge::new(readings.repair_queue as i64),
        );
        registry.register(
            "open_to_strangers",
            "Whether callers other than the API server get verdicts",
            ConstGauge::new(i64::from(readings.is_open)),
        );
        registry.register(
            "overrides_lapsed",
            "Overrides that are past their date",
            ConstGauge::new(*cluster.lapsed.borrow() as i64),
        );
        registry.register("ready", "Whether this replica is ready", ConstGauge::new(i64::from(readings.is_ready)));
        if let Some(expiry) = readings.certificate_expiry {
            registry.register(
                "certificate_expiry_timestamp_seconds",
                "When the served certificate expires",
                ConstGauge::new(expiry),
            );
        }
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &registry).expect("writing to memory cannot fail");
        text
    }
}

fn stored_findings(cluster: &Cluster) -> Family<Labels<3>, Gauge> {
    let family = Family::<Labels<3>, Gauge>::default();
    for tracked in &cluster.kinds {
        let mut counts = BTreeMap::new();
        tracked
            .index
            .lock()
            .each_fault(None, tracked.kind, |_, _, rule, level| *counts.entry((rule.id, level)).or_default() += 1);
        for ((rule, level), count) in counts {
            family.get_or_create(&[("kind", tracked.kind.kind), ("rule", rule), ("level", level.name())]).set(count);
        }
    }
    family
}
