//! The time of a write through the real API server, with admitd and with the floor in its place.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use xtask::cluster::{Cluster, MUTATING, VALIDATING};
use xtask::objects::*;
use xtask::replica::{Options, Replica};
use xtask::wait_until;

use super::peers::{self, Server};
use super::{Bench, median, milliseconds, table};

const WRITES: usize = 600;
/// Each has a namespace of its name, and its own copy of the registration.
const ARMS: [&str; 3] = ["admitd", "floor", "patching-floor"];

fn point(hook: &mut Value, arm: &str, url: String) {
    hook["clientConfig"] = json!({"url": url, "caBundle": hook["clientConfig"]["caBundle"]});
    hook["namespaceSelector"] = json!({"matchLabels": {"kubernetes.io/metadata.name": arm}});
}

/// For the namespace `admitd` alone, and by URL, so that no proxy's time dilutes the difference.
pub fn call_directly(cluster: &Cluster, replica: &Replica) {
    cluster.wait_for_crd_field();
    cluster.edit_hooks(|hook| {
        let path = hook["clientConfig"]["service"]["path"].as_str().unwrap();
        point(hook, "admitd", format!("https://{}{path}", replica.address))
    });
}

pub fn register_arms(cluster: &Cluster, replica: &Replica, floor: &Server) {
    call_directly(cluster, replica);
    for arm in ARMS {
        cluster.api.apply(&namespace(arm), "bench").ok();
        for (path, route) in [(MUTATING, if arm == "floor" { "allow" } else { "patch" }), (VALIDATING, "allow")]
            .into_iter()
            .filter(|_| arm != "admitd")
        {
            let mut copy = with(cluster.api.get(path).ok(), "/metadata", json!({"name": arm}));
            for hook in copy["webhooks"].as_array_mut().unwrap() {
                point(hook, arm, format!("https://{}/{route}", floor.peer.address));
                hook["clientConfig"]["caBundle"] = BASE64_STANDARD.encode(cluster.authority.pem()).into();
            }
            cluster.api.create(&copy).ok();
        }
    }
    wait_until("the registrations", || {
        let [ours, plain, patched] = ARMS.map(|arm| cluster.api.dry_run(&app(arm, "probe", 1)));
        ours.body["spec"]["qosClass"].is_string()
            && plain.is_ok()
            && plain.body["spec"]["qosClass"].is_null()
            && patched.body["metadata"]["labels"].is_object()
    });
}

/// The median of what `write` returns for each arm. They take turns in random order.
pub fn in_turns(arms: [&str; 3], count: usize, write: impl Fn(&str, usize) -> f64) -> [f64; 3] {
    let (mut times, mut order) = ([(); 3].map(|()| Vec::new()), [0, 1, 2]);
    for index in 0..count {
        fastrand::shuffle(&mut order);
        order.iter().for_each(|arm| times[*arm].push(write(arms[*arm], index)));
    }
    times.map(median)
}

/// admitd's CPU includes its watch of all three arms' objects.
fn compare(name: &str, replica: &Replica, write: impl Fn(&str, usize) -> f64) {
    let cpu_before = replica.process.cpu();
    let [admitd, floor, patching] = in_turns(ARMS, WRITES, write);
    let cpu = (replica.process.cpu() - cpu_before).as_secs_f64() * 1e3 / WRITES as f64;
    let over = |other: f64| (admitd / other - 1.0) * 100.0;
    println!(
        "| {name} | {admitd:.2} | {floor:.2} | {:+.0}% | {patching:.2} | {:+.0}% | {cpu:.2} |",
        over(floor),
        over(patching)
    );
}

pub fn header() {
    table(&["Write", "admitd ms", "Floor ms", "Over the floor", "Patching floor ms", "Over that", "admitd's CPU ms"]);
}

/// The floor's arms also pay for one Lease write.
pub fn spd_creates(cluster: &Cluster, replica: &Replica, circumstance: &str) {
    compare(&format!("SPD create, {circumstance}"), replica, |arm, index| {
        let name = format!("timed-{index}");
        cluster.api.create(&deployment(arm, &name)).ok();
        let lease = json!({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": {"namespace": arm, "name": name}, "spec": {"holderIdentity": name}});
        milliseconds(|| {
            (arm != "admitd").then(|| cluster.api.create(&lease).ok());
            cluster.api.create(&spd(arm, &name, &name)).ok();
        })
    });
}

pub fn run(bench: &Bench) {
    let cluster = bench.cluster();
    let (replica, floor) = (cluster.serve(&Options::default()), peers::floor(bench, &cluster));
    register_arms(&cluster, &replica, &floor);
    let (api, shop) = (&cluster.api, |arm: &str, index: usize| app(arm, &format!("shop-{index}"), 3));
    let time =
        |object: Value, write: &dyn Fn(&Value) -> xtask::client::Reply| milliseconds(|| drop(write(&object).ok()));
    header();
    compare("CodecoApp create", &replica, |arm, index| time(shop(arm, index), &|object| api.create(object)));
    compare("CodecoApp status", &replica, |arm, index| {
        time(shop(arm, index), &|object| api.set_status(object, app_status(3)))
    });
    let edit = json!({"spec": {"qosClass": "Gold"}});
    compare("CodecoApp spec update", &replica, |arm, index| {
        time(shop(arm, index), &|object| api.merge(object, edit.clone()))
    });
    spd_creates(&cluster, &replica, "none stored");
    drop((replica, floor, cluster));

    let cluster = bench.cluster();
    cluster.configure(json!({"rules": {"spd-target-missing": "off", "spd-target-not-enabled": "off"}}));
    let (replica, floor) = (cluster.serve(&Options::default()), peers::floor(bench, &cluster));
    register_arms(&cluster, &replica, &floor);
    spd_creates(&cluster, &replica, "with the workload look-up off");
}
