//! Clusters in each state of installation.

use std::ops::Deref;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use xtask::plane::Plane;

use super::*;

/// With neither CRDs nor admitd.
pub fn empty_cluster() -> Cluster {
    Cluster::empty(Path::new(BINARY), &[])
}

/// The same, of the oldest release that admitd supports.
pub fn oldest_empty_cluster() -> Cluster {
    Cluster::on(Plane::start_release(&xtask::tools::oldest_api_server(), &[]), Path::new(BINARY))
}

/// With the CRDs, before admitd.
pub fn bare_cluster() -> Cluster {
    let cluster = empty_cluster();
    cluster.add_crds(&crds());
    cluster
}

/// With admitd installed, and not running.
pub fn installed_cluster() -> Cluster {
    let cluster = bare_cluster();
    cluster.install();
    cluster
}

/// With the chart rendered from `values` and applied.
pub fn chart_cluster(values: Value) -> Cluster {
    let cluster = bare_cluster();
    apply_chart(&cluster, values);
    cluster
}

pub fn render(cluster: &Cluster, values: &Value) -> Ran {
    cluster.helm(
        &[
            "template",
            "admitd",
            "deploy/chart",
            "--namespace=admitd-system",
            "--set=createNamespace=true",
            "--values=-",
        ],
        values,
    )
}

pub fn apply_chart(cluster: &Cluster, values: Value) {
    cluster.kubectl(&["apply", "-f", "-"], render(cluster, &values).ok()).ok();
}

pub fn serve(cluster: &Cluster) -> Replica {
    cluster.serve(&Options::default())
}

pub fn flags(flags: &[&str]) -> Options {
    Options { flags: flags.iter().map(|flag| flag.to_string()).collect(), ..Options::default() }
}

pub struct Shared {
    pub replica: Replica,
    cluster: Cluster,
}

impl Deref for Shared {
    type Target = Cluster;

    fn deref(&self) -> &Cluster {
        &self.cluster
    }
}

/// A running default installation and a new namespace, for tests that change nothing outside it.
/// Tests that overlap share one, and the last to end stops it.
pub fn shared() -> (Arc<Shared>, String) {
    static CURRENT: Mutex<Weak<Shared>> = Mutex::new(Weak::new());
    let mut current = CURRENT.lock();
    let shared = current.upgrade().unwrap_or_else(|| {
        let cluster = installed_cluster();
        let replica = serve(&cluster);
        cluster.wait_for_crd_field();
        Arc::new(Shared { replica, cluster })
    });
    *current = Arc::downgrade(&shared);
    let namespace = new_namespace(&shared);
    (shared, namespace)
}

pub fn new_namespace(cluster: &Cluster) -> String {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    let name = format!("team-{}", COUNT.fetch_add(1, Ordering::Relaxed));
    cluster.api.create(&namespace(&name)).ok();
    name
}

/// The admin's, to be changed.
pub fn kubeconfig(cluster: &Cluster) -> Value {
    serde_json::from_slice(&std::fs::read(&cluster.kubeconfig).unwrap()).unwrap()
}
