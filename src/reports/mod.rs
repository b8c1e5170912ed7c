//! Keeps an OpenReports `Report` in each namespace whose stored objects break a rule, if that CRD is installed.
//!
//! As in repair, there is no leader. Each replica waits a random moment, and has nothing to write if its watch shows
//! that another was first.

mod content;
mod schedule;

use std::sync::Arc;
use std::time::Duration;

use kube::api::{DeleteParams, ListParams, Patch, Preconditions};
use parking_lot::Mutex;
use schedule::{PATIENCE, Schedule, Stored};
use serde_json::json;
use tokio::time::sleep;

use crate::cluster::client::{ApiError, call, patch_params};
use crate::cluster::raw_object::RawObject;
use crate::cluster::watch::{Event, Watches};
use crate::cluster::{Cluster, crd};
use crate::config::Resource;
use crate::json::Document;
use crate::retry::FailureLog;

const NAME: &str = "admitd";
const CRD_NAME: &str = "reports.openreports.io";
const OWNER_LABEL: &str = "app.kubernetes.io/managed-by";
/// Also gathers a burst of changes into one write.
const PERIOD_MILLIS: std::ops::Range<u64> = 1_000..5_000;
const BETWEEN_WRITES: Duration = Duration::from_millis(50);

pub struct Reports {
    cluster: Arc<Cluster>,
    /// Apart from the cluster's, since no replica's readiness may depend on them.
    watches: Watches,
    resource: Resource,
    schedule: Mutex<Schedule>,
    failures: FailureLog,
}

impl Reports {
    pub fn new(cluster: Arc<Cluster>) -> Self {
        Self {
            cluster,
            watches: Watches::default(),
            resource: Resource::new("openreports.io/v1alpha1", "Report", "reports"),
            schedule: Mutex::default(),
            failures: FailureLog::new("write a Report"),
        }
    }

    /// Returns only if Reports are turned off.
    pub async fn run(&self) {
        if !self.cluster.config.reports.enabled {
            return;
        }
        let (sender, mut is_installed) = tokio::sync::watch::channel(false);
        let follow_crd = self.watches.run_one("crd/reports", crd::api(&self.cluster.client), CRD_NAME, |found| {
            sender.send_replace(found.is_some_and(|found| crd::is_established(&found)));
        });
        let keep = async {
            loop {
                is_installed.wait_for(|is| *is).await.ok();
                tokio::select! {
                    _ = async { tokio::join!(self.follow(), self.write_due()) } => {}
                    () = async { drop(is_installed.wait_for(|is| !is).await) } => *self.schedule.lock() = Schedule::default(),
                }
            }
        };
        tokio::join!(follow_crd, keep);
    }

    async fn follow(&self) {
        let api = RawObject::api(&self.cluster.client, &self.resource, "");
        let selection = ListParams::default().fields(&format!("metadata.name={NAME}"));
        let handle = |event: Event<RawObject>| match event {
            Event::ListStarted => self.schedule.lock().start_list(),
            Event::Listed(report) | Event::Changed(report) => self.observe(&report),
            Event::Deleted(report) => self.schedule.lock().observe(report.name().namespace, None),
            Event::ListEnded => {
                let namespaces =
                    self.cluster.kinds.iter().flat_map(|tracked| tracked.index.lock().namespaces()).collect();
                self.schedule.lock().end_list(namespaces);
            }
        };
        self.watches.run("reports", api, selection, handle).await;
    }

    fn observe(&self, report: &RawObject) {
        let stored = match report.json().at(&["metadata", "labels", OWNER_LABEL]).text() {
            NAME => Stored::Own { version: report.version().into(), digest: content::digest(report.json()) },
            _ => Stored::Foreign,
        };
        self.schedule.lock().observe(report.name().namespace, Some(stored));
    }

    async fn write_due(&self) {
        loop {
            sleep(Duration::from_millis(fastrand::u64(PERIOD_MILLIS))).await;
            if self.cluster.unsynced().is_some() {
                continue;
            }
            for namespace in self.cluster.kinds.iter().flat_map(|tracked| tracked.index.lock().take_changed()) {
                self.schedule.lock().look_in(namespace, Duration::ZERO);
            }
            let mut due = self.schedule.lock().take_due();
            // Replicas that work at once then rarely meet.
            fastrand::shuffle(&mut due);
            for namespace in due {
                match self.reconcile(&namespace).await {
                    Ok(()) => {}
                    Err(error) if error.is_lost_race() => self.schedule.lock().look_in(namespace, Duration::ZERO),
                    Err(error) => {
                        // Its objects are about to go too.
                        if !error.to_string().contains("is being terminated") {
                            self.failures.failed(&error);
                        }
                        self.schedule.lock().look_in(namespace, PATIENCE);
                    }
                }
                tokio::task::yield_now().await;
            }
        }
    }

    /// Each write names the version that it replaces. Two replicas' creations are the same, and the second changes nothing.
    async fn reconcile(&self, namespace: &str) -> Result<(), ApiError> {
        let stored = self.schedule.lock().stored(namespace);
        let (version, digest) = match stored {
            Some(Stored::Foreign) => return Ok(()),
            Some(Stored::Own { version, digest }) => (Some(version), Some(digest)),
            None => (None, None),
        };
        let wanted = content::of(namespace, &self.cluster);
        if wanted.as_ref().map(|wanted| content::digest(Document::from_value(wanted).root())) == digest {
            return Ok(());
        }
        let api = RawObject::api(&self.cluster.client, &self.resource, namespace);
        let written = match wanted {
            Some(mut report) => {
                let metadata = json!({"name": NAME, "labels": {OWNER_LABEL: NAME}, "resourceVersion": version});
                let head =
                    json!({"apiVersion": self.resource.api_version, "kind": self.resource.kind, "metadata": metadata});
                json_patch::merge(&mut report, &head);
                call(api.patch(NAME, &patch_params().force(), &Patch::Apply(report)))
                    .await
                    .map(|report| self.observe(&report))
            }
            None => {
                let params =
                    DeleteParams::default().preconditions(Preconditions { uid: None, resource_version: version });
                call(api.delete(NAME, &params)).await.map(|_| self.schedule.lock().observe(namespace.into(), None))
            }
        };
        sleep(BETWEEN_WRITES).await;
        written.inspect(|()| self.failures.succeeded())
    }
}
