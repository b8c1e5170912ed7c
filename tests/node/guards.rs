//! Strangers and floods, against Pods with the chart's own limits.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use xtask::cluster::{LEASES, SECRET, VALIDATING, peer_at};
use xtask::objects::*;
use xtask::process::memory_of;
use xtask::wire::{self, Peer};
use xtask::{at_once, shapes, wait_for, wait_until};

use crate::installation::*;
use crate::writers::no_write_fails;

fn client_config() -> Value {
    API.get(VALIDATING).ok()["webhooks"][0]["clientConfig"].take()
}

fn peer(pod: &Value, port: u16) -> Peer {
    peer_at(&API, SocketAddr::new(pod["status"]["podIP"].as_str().unwrap().parse().unwrap(), port))
}

#[test]
fn a_pod_in_another_namespace_gets_nothing() {
    let _installation = Installation::new(Way::Yaml);
    API.create(&spd("default", "web", "web")).ok();
    API.create(&namespace("stranger")).ok();
    wait_until("its account", || API.get("/api/v1/namespaces/stranger/serviceaccounts/default").is_ok());
    // It passes the test's calls on, so that they come from a Pod and through the Service.
    let service = API.get("/api/v1/namespaces/admitd-system/services/admitd").ok()["spec"]["clusterIP"].take();
    let relay = format!("nc -ll -p 9000 -e nc {} 443", service.as_str().unwrap());
    kubectl(&format!("-n stranger run relay --image=localhost/busybox:1 -- {relay}"));
    kubectl("-n stranger wait --for=condition=Ready pod/relay --timeout=120s");
    let relay = peer(&API.get("/api/v1/namespaces/stranger/pods/relay").ok(), 9000);
    wait_until("the relay", || relay.connect().is_ok());

    let (question, leases) = (review(&spd("default", "twin", "web"), None, ""), API.list(LEASES));
    let claim = review(&spd("default", "api", "api"), None, "");
    for path in ["/validate", "/mutate", &format!("/validate/admitd-{}", "0".repeat(32))] {
        for body in [&question, &claim] {
            let answer = relay.post(path, body);
            assert_eq!((answer.code(), answer.text().as_str()), (401, "only the API server may call this\n"));
        }
    }
    assert_eq!(API.list(LEASES), leases);
    let own_account = API.with_token(&kubectl("-n stranger create token default"));
    assert_eq!([VALIDATING, SECRET, LEASES].map(|path| own_account.get(path).code), [403; 3]);
    // The same way in works with the secret.
    let answer = relay.post(client_config()["service"]["path"].as_str().unwrap(), &question);
    assert_eq!(answer.json()["response"]["auditAnnotations"]["denied"], "spd-duplicate-target");
    kubectl("delete namespace stranger --now");
}

/// The highest `VmRSS` or `VmHWM` of the replicas, in MiB.
fn memory(field: &str) -> f64 {
    let ids = run("pgrep -x admitd", "").ok();
    ids.lines().map(|id| memory_of(id.parse().unwrap(), field).unwrap()).fold(0.0, f64::max)
}

#[test]
fn a_tenants_flood_fails_no_other_write_ends_no_pod_and_leaves_no_memory_held() {
    let _installation = Installation::new(Way::Helm);
    let pod = API.list(PODS).remove(0);
    assert_eq!(pod["spec"]["containers"][0]["resources"]["limits"]["memory"], "256Mi");
    let (replica, secret_path) = (peer(&pod, 8443), client_config()["service"]["path"].take());
    let shapes = shapes::notorious().into_iter().chain(shapes::generate(13).take(18)).chain(shapes::oversized());
    let requests = Vec::from_iter(shapes.map(|shape| {
        let path = secret_path.as_str().unwrap().replace("/validate", shape.route);
        wire::post(&path, shape.body.replace(r#""namespace":"default""#, r#""namespace":"tenant""#).as_bytes())
    }));

    no_write_fails("a flood", || {
        let codes = at_once(2 * requests.len(), |sender| {
            let send = |_| replica.connect().and_then(|mut link| link.exchange(&requests[sender / 2])).ok();
            Vec::from_iter((0..3).filter_map(send).map(|answer| answer.code()))
        });
        assert!(codes.concat().iter().filter(|code| **code == 200).count() >= requests.len(), "{codes:?}");
    });
    let ended = Instant::now();
    for pod in API.list(PODS) {
        assert_eq!(pod["status"]["containerStatuses"][0]["restartCount"], json!(0));
    }
    let held = wait_for("the memory to be returned", || Some(memory("VmRSS")).filter(|held| *held < 32.0));
    println!("peak {:.0} MiB, and {held:.0} MiB after {:.0?}", memory("VmHWM"), ended.elapsed());
    assert!(ended.elapsed() < Duration::from_secs(60));
}
