//! CPU for each kind of review, beside the floor.

use serde_json::{Value, json};
use xtask::objects::*;
use xtask::replica::{Options, Replica};

use super::load::{Contestant, cpu_per_review};
use super::{Bench, peers, table};

pub fn size(review: &Value) -> String {
    format!("{:.0} KB", serialize(review).len() as f64 / 1e3)
}

/// As stored after `kubectl apply`, which keeps a second copy in an annotation.
fn applied(object: Value) -> Value {
    let fields = json!({"f:metadata": {"f:annotations": {".": {}}}, "f:spec": {".": {}, "f:appName": {}, "f:codecoapp-msspec": {}}});
    let manager = |name| json!({"apiVersion": object["apiVersion"], "fieldsType": "FieldsV1", "fieldsV1": fields, "manager": name, "operation": "Update", "time": "2026-03-01T12:00:00Z"});
    let (managers, copy) = (json!([manager("kubectl-client-side-apply"), manager("operator")]), object.to_string());
    with(
        with(object, "/metadata/managedFields", managers),
        "/metadata/annotations/kubectl.kubernetes.io~1last-applied-configuration",
        copy.into(),
    )
}

/// ACM's write: every value is omitted, and the old entries, in another order, have one each.
pub fn status_review(services: usize, pods: usize, rng: &mut fastrand::Rng) -> Value {
    let new = with(applied(app("default", "shop", services)), "/status", app_status(pods));
    let mut old = new.clone();
    let entries = old.pointer_mut(ENTRIES).unwrap().as_array_mut().unwrap();
    entries.iter_mut().for_each(|entry| entry["avgServiceFailure"] = entry["avgServiceCpu"].clone());
    rng.shuffle(entries);
    review(&new, Some(&old), "status")
}

fn large_spd(indicators: usize) -> Value {
    let indicators =
        (0..indicators).map(|index| bounds(&format!("indicator-{index}"), index as f64 * 0.37, 1e4 + index as f64));
    with(spd("default", "web", "web"), "/spec/businessIndicator", indicators.collect())
}

/// Every service has an old fault, and a channel whose peer is misspelt.
fn faulty_app(services: usize) -> Value {
    let mut object = app("default", "shop", services);
    for (index, service) in object["spec"]["codecoapp-msspec"].as_array_mut().unwrap().iter_mut().enumerate() {
        service["podspec"]["containers"][0]["image"] = "".into();
        service["serviceChannels"][0]["otherService"]["serviceName"] = format!("prat-{index}").into();
    }
    object
}

/// Each with a name, the path to send it to, and a key that a right response has.
fn cases() -> Vec<(String, &'static str, Value, &'static str)> {
    let mut cases = Vec::new();
    let apps = [2, 20, 200]
        .map(|count| (format!("CodecoApp create, {count} services"), applied(app("default", "shop", count))));
    let furnished = [2, 200].map(|count| {
        (format!("CodecoApp create, {count} full services"), applied(furnished_app("default", "shop", count)))
    });
    let spds = [1, 20, 200].map(|count| (format!("SPD create, {count} indicators"), applied(large_spd(count))));
    for (name, object) in apps.into_iter().chain(furnished).chain(spds) {
        cases.push((format!("{name}: mutate"), "/mutate", review(&object, None, ""), "patch"));
        cases.push((format!("{name}: validate"), "/validate", review(&object, None, ""), "allowed"));
    }
    for count in [200, 2_000] {
        let update = |old: Value| {
            review(
                &with(old.clone(), &format!("/spec/codecoapp-msspec/{}/nwlatency", count - 1), "3".into()),
                Some(&old),
                "",
            )
        };
        cases.push((
            format!("CodecoApp update, {count} services: mutate"),
            "/mutate",
            update(app("default", "shop", count)),
            "patch",
        ));
        cases.push((
            format!("CodecoApp update, {count} services: validate"),
            "/validate",
            update(app("default", "shop", count)),
            "allowed",
        ));
        cases.push((
            format!("CodecoApp update, {count} faulty services: validate"),
            "/validate",
            update(faulty_app(count)),
            "warnings",
        ));
        let with_metrics = with(large_spd(1), "/status", spd_status(count * 2, "1m0s"));
        cases.push((
            format!("SPD status, {} items", count * 2),
            "/validate",
            review(&with_metrics, Some(&with_metrics), "status"),
            "allowed",
        ));
        let running = with(applied(app("default", "shop", count / 10)), "/status", app_status(count));
        cases.push((
            format!("Karmada health, {count} pods"),
            "/interpret",
            interpretation(&running, "InterpretHealth"),
            "healthy",
        ));
    }
    cases.push((
        "Intent create".into(),
        "/validate",
        review(&intent("default", "goal", "default/web", "default/p95latency"), None, ""),
        "allowed",
    ));
    cases
}

pub fn run(bench: &Bench) {
    let cluster = bench.cluster();
    // These rules call the API server, and `writes` measures them.
    let calling = [
        "spd-duplicate-target",
        "spd-target-missing",
        "spd-target-not-enabled",
        "intent-target-missing",
        "intent-profile-unusable",
        "intent-availability-above-one",
        "intent-several-throughputs",
    ];
    cluster.configure(json!({"rules": Value::from_iter(calling.map(|rule| (rule, "off"))), "pods": {"enabled": true}}));
    let (replica, floor) = (cluster.serve(&Options::default()), peers::floor(bench, &cluster));
    let (peer, owner) = (cluster.peer(&replica), cluster.api.create(&deployment("default", "web")).ok());
    cluster.api.create(&spd("default", "web", "web")).ok();
    let pod = (
        "Pod create".into(),
        "/mutate",
        review(&pod("default", json!({"app": "web"}), Some(&owner)), None, ""),
        "patch",
    );

    // An earlier release may know neither this flag nor the secret paths.
    cluster.set_flag("--secret-lifetime", None);
    let baseline =
        bench.flags.baseline.as_ref().map(|binary| Replica::spawn(binary, &cluster, &Options::default()).ready());
    let baseline = baseline.as_ref().map(|replica| (replica, cluster.peer(replica)));

    let compared = if baseline.is_some() { &["Baseline µs", "admitd ÷ baseline"][..] } else { &[] };
    table(&[&["Review", "Size", "admitd µs", "Floor µs", "admitd ÷ floor"], compared].concat());
    // They have a table of their own, but that one has no baseline.
    let statuses = [(3, 3), (2, 305), (100, 500)].into_iter().filter(|_| baseline.is_some()).map(|(services, pods)| {
        (
            format!("CodecoApp status, {pods} pods"),
            "/mutate",
            status_review(services, pods, &mut fastrand::Rng::with_seed(1)),
            "patch",
        )
    });
    for (name, path, review, key) in
        cases().into_iter().chain([pod]).chain(statuses).filter(|(name, ..)| name.contains(&bench.flags.matching))
    {
        let own_path = if path == "/interpret" { path.into() } else { cluster.hook_path(path) };
        let mut contestants = vec![
            Contestant { process: &replica.process, peer: &peer, path: &own_path },
            Contestant { process: &floor.process, peer: &floor.peer, path },
        ];
        if let Some((replica, peer)) = &baseline {
            let has_secret_paths = peer.post(&own_path, &review).code() != 404;
            let path = if has_secret_paths { &own_path } else { path };
            contestants.push(Contestant { process: &replica.process, peer, path });
        }
        let (response, _) = contestants[0].ask(&review);
        assert!(
            response["allowed"] != false
                && !response[key].is_null()
                && (key == "warnings" || response["warnings"].is_null()),
            "{name}: {response}"
        );
        let cpu = cpu_per_review(&contestants, &review, bench.flags.rounds);
        let (admitd, floor) = (cpu[0], cpu[1]);
        let compared = cpu.get(2).map_or_default(|baseline| format!(" {baseline:.1} | {:.2} |", admitd / baseline));
        println!("| {name} | {} | {admitd:.1} | {floor:.1} | {:.1} |{compared}", size(&review), admitd / floor);
    }
}
