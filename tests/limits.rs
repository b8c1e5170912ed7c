//! Bad or excessive input gets a quick, clear refusal, and ordinary reviews go on.

use std::net::TcpStream;

use base64::prelude::{BASE64_STANDARD, Engine};
use xtask::wire;

use crate::support::*;

#[test]
fn a_malformed_or_oversized_review_is_refused_with_its_cause() {
    let (cluster, _) = shared();
    let peer = cluster.peer(&cluster.replica);
    let cases = [
        ("{\"secret\": hunter2".into(), 400, "not valid JSON"),
        (String::new(), 400, "not valid JSON"),
        ("[]".into(), 400, "AdmissionReview"),
        (json!({"apiVersion": "admission.k8s.io/v1", "request": {"uid": 7}}).to_string(), 400, "request.uid"),
        ("[".repeat(100_000), 400, "10,000 levels"),
        (" ".repeat((8 << 20) + 1), 413, "8 MiB"),
        (format!("[{}0]", "0,".repeat(1_500_000)), 413, "1,000,000 values"),
    ];
    for (body, code, cause) in cases {
        let answer = peer.post(&cluster.hook_path("/validate"), body);
        assert!(
            answer.code() == code && answer.text().contains(cause) && !answer.text().contains("hunter2"),
            "{}{}",
            answer.head,
            answer.text()
        );
    }
    assert_eq!(peer.post("/", " ".repeat(7 << 20)).code(), 404);
    // The declared length is enough.
    assert_eq!(
        peer.connect()
            .unwrap()
            .exchange(wire::post_head(&cluster.hook_path("/mutate"), 1 << 40).as_bytes())
            .unwrap()
            .code(),
        413
    );
}

#[test]
fn the_wire_form_is_what_the_api_server_expects() {
    let (cluster, namespace) = shared();
    let peer = cluster.peer(&cluster.replica);
    let ask = |route: &str, review: &Value| {
        let mut answer = peer.post(&(cluster.hook_path(route) + "?timeout=10s"), review).json();
        assert_eq!(
            [&answer["apiVersion"], &answer["kind"], &answer["response"]["uid"]],
            [&review["apiVersion"], &review["kind"], &review["request"]["uid"]]
        );
        answer["response"].take()
    };
    let mut object = app(&namespace, "shop", 1);
    let response = ask("/mutate", &review(&object, None, ""));
    let patch: json_patch::Patch =
        serde_json::from_slice(&BASE64_STANDARD.decode(text(&response["patch"])).unwrap()).unwrap();
    json_patch::patch(&mut object, &patch).unwrap();
    assert_eq!(
        (text(&response["patchType"]), annotation(&object, APP_HASH)),
        ("JSONPatch", app_hash(&object).as_str())
    );
    assert_eq!(
        Vec::from_iter(ask("/mutate", &review(&object, None, "")).as_object().unwrap().keys()),
        ["allowed", "uid"]
    );
    assert_eq!(ask("/validate", &with(review(&object, None, ""), "/request/object", 7.into()))["status"]["code"], 400);

    // The namespace is the request's, which the object need not repeat.
    cluster.api.create(&spd(&namespace, "first", "web")).ok();
    let without_namespace =
        with(review(&spd(&namespace, "second", "web"), None, ""), "/request/object/metadata/namespace", json!(null));
    assert_eq!(ask("/validate", &without_namespace)["auditAnnotations"]["denied"], "spd-duplicate-target");
}

#[test]
fn an_object_of_over_a_mebibyte_can_be_updated() {
    let (cluster, namespace) = shared();
    let stored = cluster.api.create(&app(&namespace, "large", 2_600)).ok();
    assert!(stored.to_string().len() > 1_200_000);
    let updated = cluster.api.merge(&stored, json!({"spec": {"qosClass": "Gold"}})).ok();
    assert_eq!(annotation(&updated, APP_HASH), app_hash(&updated));
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "reads /proc")]
fn a_flood_stays_within_the_charts_memory_limit_while_ordinary_reviews_are_answered() {
    let cluster = installed_cluster();
    let replica = serve(&cluster);
    allow_many_files();
    let (peer, stop) = (cluster.peer(&replica), Stop::default());
    let requests =
        xtask::shapes::oversized().map(|shape| wire::post(&cluster.hook_path(shape.route), shape.body.as_bytes()));

    let _half_open = Vec::from_iter((0..600).map(|_| TcpStream::connect(replica.address).unwrap()));
    let _slow = at_once(60, |sender| {
        let (mut link, length) = (peer.connect().unwrap(), [60 << 10, 1 << 20, 8 << 20][sender % 3]);
        link.send(
            &[
                wire::post_head(&cluster.hook_path("/mutate"), length).as_bytes(),
                &vec![b' '; (length - 1).min(100 << 10)],
            ]
            .concat(),
        )
        .unwrap();
        link
    });
    std::thread::scope(|scope| {
        let flood = |request: &[u8]| {
            stop.rounds(200).for_each(|_| drop(peer.connect().and_then(|mut link| link.exchange(request))))
        };
        requests.iter().cycle().take(30).for_each(|request| drop(scope.spawn(move || flood(request))));
        stop.after(|| {
            under_load(&cluster, || {
                wait_until("the flood to be shed", || {
                    ["too_slow", "overloaded"]
                        .iter()
                        .all(|reason| replica.metric("admitd_refused_requests_total", &[reason]) > 0.0)
                });
                wait_until("some of it to be judged", || replica.metric("admitd_reviews_total", &["denied"]) >= 6.0);
            });
        });
    });
    assert!(include_str!("../deploy/install.yaml").contains("memory: 256Mi"));
    let peak = replica.process.memory("VmHWM");
    println!("peak under the flood: {peak:.0} MiB");
    assert!(peak < 256.0, "{peak} MiB");
}
