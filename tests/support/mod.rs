//! What the tests share.

pub mod folder;
pub mod gate;
pub mod generate;
pub mod latch;
pub mod podspecs;
pub mod proxy;

use std::ops::Deref;
use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
pub use serde_json::{Value, json};
pub use xtask::client::{Reply, collection_of, path_of};
pub use xtask::cluster::*;
pub use xtask::objects::*;
use xtask::plane::Plane;
pub use xtask::process::Ran;
pub use xtask::replica::{Options, Replica};
pub use xtask::stop::Stop;
use xtask::writers::{self, Writer};
pub use xtask::{at_once, fixtures, repository, wait_for, wait_until};

pub const BINARY: &str = env!("CARGO_BIN_EXE_admitd");
pub const SERVICES: &str = "/spec/codecoapp-msspec";
pub const CRD_FIELD: &str = "/spec/versions/0/schema/openAPIV3Schema/properties/status/properties/appMetrics/properties/serviceMetrics/items/properties/avgServiceFailure";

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

/// Runs an offline command in the repository's root.
pub fn admitd(arguments: &[&str], input: impl AsRef<[u8]>) -> Ran {
    Ran::new(Command::new(BINARY).current_dir(repository("")).env_clear().args(arguments), input)
}

pub fn audit(kubeconfig: &Path, flags: &[&str]) -> Ran {
    admitd(&[&["audit", "--kubeconfig", kubeconfig.to_str().unwrap()], flags].concat(), "")
}

/// The admin's, to be changed.
pub fn kubeconfig(cluster: &Cluster) -> Value {
    serde_json::from_slice(&std::fs::read(&cluster.kubeconfig).unwrap()).unwrap()
}

/// A `List` of these objects, such as CRDs for `--crd`.
pub fn list_file(objects: &[Value]) -> tempfile::NamedTempFile {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string()).unwrap();
    file
}

/// The findings of a report in JSON.
#[track_caller]
pub fn findings(ran: &Ran) -> Vec<Value> {
    let report: Value = serde_json::from_str(&ran.stdout).unwrap_or_else(|error| panic!("{error}: {ran:?}"));
    report["findings"].as_array().unwrap().clone()
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn annotation<'a>(object: &'a Value, key: &str) -> &'a str {
    text(&object["metadata"]["annotations"][key])
}

pub fn version(object: &Value) -> &str {
    text(&object["metadata"]["resourceVersion"])
}

pub fn failures(app: &Value) -> Vec<&str> {
    app.pointer(ENTRIES)
        .unwrap()
        .as_array()
        .unwrap()
        .iter()
        .map(|entry| entry["avgServiceFailure"].as_str().unwrap_or("absent"))
        .collect()
}

/// An app with two pods, of which the second has the measured value 0.75.
pub fn store_measured(cluster: &Cluster, name: &str) -> Value {
    let stored = cluster.api.create(&app("default", name, 1)).ok();
    cluster
        .api
        .set_status(&stored, with(app_status(2), "/appMetrics/serviceMetrics/1/avgServiceFailure", "0.75".into()))
        .ok()
}

/// Creates an SPD with a free-form field of this many levels, more than a `Value` can be read back with.
pub fn create_deep(cluster: &Cluster, spd: Value, levels: usize) -> Reply {
    let marked = with(spd, "/spec/extendedIndicator", json!([{"name": "Custom", "indicators": "DEEP"}]));
    let deep = format!("{}1{}", r#"{"a":"#.repeat(levels), "}".repeat(levels));
    cluster.api.call("POST", &collection_of(&marked), "application/json", marked.to_string().replace("\"DEEP\"", &deep))
}

pub fn label(key: &str) -> Value {
    json!({"metadata": {"labels": {key: "yes"}}})
}

pub fn retarget(deployment: &str) -> Value {
    json!({"spec": {"targetRef": {"name": deployment}}})
}

/// Each denial as its rule id and field.
pub fn denials(reply: &Reply) -> Vec<(&str, &str)> {
    let causes = reply.body["details"]["causes"].as_array().into_iter().flatten();
    causes
        .filter_map(|cause| {
            Some((text(&cause["message"]).strip_prefix('[')?.split_once(']')?.0, text(&cause["field"])))
        })
        .collect()
}

/// Each of admitd's warnings as its rule id and field.
pub fn warnings(reply: &Reply) -> Vec<(&str, &str)> {
    reply
        .warnings
        .iter()
        .filter_map(|warning| {
            warning.split_once(": [").and_then(|(field, rest)| Some((rest.split_once(']')?.0, field)))
        })
        .collect()
}

#[track_caller]
pub fn assert_denied(reply: &Reply, rule: &str, field: &str) {
    assert_eq!(denials(reply), [(rule, field)], "{reply:?}");
    assert!(!reply.is_ok() && reply.message().contains(&format!("{field}: [{rule}]")), "{reply:?}");
}

#[track_caller]
pub fn assert_taken(reply: &Reply, holder: &str) {
    assert_denied(reply, "spd-duplicate-target", "spec.targetRef");
    assert!(reply.code == 403 && reply.message().contains(&format!("already has the SPD \"{holder}\"")), "{reply:?}");
}

#[track_caller]
pub fn assert_told_to_retry(reply: &Reply) {
    assert_eq!((reply.code, &reply.body["details"]["retryAfterSeconds"]), (429, &json!(3)), "{reply:?}");
}

/// The names of the stored SPDs that point at a Deployment.
pub fn holders(cluster: &Cluster, namespace: &str, deployment: &str) -> Vec<String> {
    let all = cluster.api.list(&collection_of(&spd(namespace, "", "")));
    all.iter()
        .filter(|spd| spd["spec"]["targetRef"]["name"] == deployment)
        .map(|spd| text(&spd["metadata"]["name"]).into())
        .collect()
}

pub fn spd_hash(object: &Value, generation: &str) -> String {
    let (document, generation) =
        (admitd::json::Document::from_value(object), serde_json::from_value(generation.into()));
    admitd::json::short_hash(&admitd::kinds::spd::preimage(document.root(), generation.unwrap()).unwrap())
}

/// For the plain strings and integers of these tests, serde_json's sorted output is RFC 8785.
pub fn app_hash(object: &Value) -> String {
    admitd::json::short_hash(object["spec"].to_string().as_bytes())
}

#[track_caller]
pub fn wait_until_indexed(replica: &Replica, spds: f64) {
    wait_until("the index", || replica.metric("admitd_stored_objects", &["ServiceProfile"]) == spds);
}

#[track_caller]
pub fn wait_for_fresh_hash(cluster: &Cluster, spd: &Value) -> Value {
    wait_for("a fresh hash", || {
        Some(cluster.api.read(spd)).filter(|stored| annotation(stored, SPD_HASH) == spd_hash(stored, "v0.5.38"))
    })
}

/// Returns once repair has had time for whatever was due, to show that it left something alone. It
/// waits out a row of repairs of a witness, each of which takes a quarter of the longest delay or more.
pub fn let_repair_catch_up(cluster: &Cluster, witness: &Value) {
    for round in 1..=5 {
        cluster.api.set_status(witness, spd_status(round, "1m")).ok();
        wait_for_fresh_hash(cluster, witness);
    }
}

/// Runs `action` while four clients write without pause, and fails if any write does.
pub fn under_load(cluster: &Cluster, action: impl FnOnce()) {
    let write = |_| {
        let reply = cluster.api.dry_run(&app("default", "load", 1));
        (reply.body["spec"]["qosClass"] != "BestEffort").then_some(reply)
    };
    let failures = writers::during(&[&write as Writer<'_>; 4], action).failures;
    assert!(failures.is_empty(), "{} writes failed, first {:?}", failures.len(), failures[0].1);
}

pub fn allow_many_files() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    setrlimit(Resource::Nofile, Rlimit { current: Some(8_192), ..getrlimit(Resource::Nofile) }).unwrap();
}

/// In MiB, without the pages of the binary, which is far larger unoptimised.
pub fn peak_without_code(replica: &Replica) -> f64 {
    let peak = replica.process.memory("VmHWM") - replica.process.memory("RssFile");
    println!("peak without code: {peak:.0} MiB");
    peak
}

/// Leaves room for a release binary's pages.
#[track_caller]
pub fn assert_peak_below(replica: &Replica, mebibytes: f64) {
    assert!(peak_without_code(replica) < mebibytes - 16.0);
}
