//! `/interpret`, as Karmada calls it.

use xtask::wire::Peer;

use crate::support::*;

#[test]
fn health_follows_the_table_under_the_name_that_karmada_dials() {
    let cluster = installed_cluster();
    let replica = cluster.serve(&flags(&["--tls-name=admitd.example.com", "--tls-name=127.0.0.1"]));
    let peer = Peer { name: "admitd.example.com".into(), ..cluster.peer(&replica) };
    Peer { name: "127.0.0.1".into(), ..peer.clone() }.connect().unwrap();
    let ask = |object: Value, operation| {
        peer.post("/interpret?timeout=3s", interpretation(&object, operation)).json()["response"].take()
    };
    let health = |object: Value| {
        let response = ask(object, "InterpretHealth");
        assert_eq!(
            (text(&response["uid"]), response["successful"] == true),
            ("asked", response["status"]["code"] != 422)
        );
        response["healthy"].as_bool()
    };
    let app = |status| with(app("default", "shop", 1), "/status", status);
    let bounded =
        with(spd("default", "web", "web"), "/spec/businessIndicator", json!([bounds("latency", 1.0, 16_777_216.0)]));
    let spd = |current: f64| {
        with(bounded.clone(), "/status/businessStatus", json!([{"name": "latency", "current": current}]))
    };

    cluster.wait_for_crd_field();
    let log = replica.process.log();
    let healthy = [
        app(json!({"status": "OK"})),
        app(json!({"status": "Warning"})),
        app(app_status(1)),
        spd(16_777_217.0),
        bounded.clone(),
        deployment("default", "web"),
    ];
    assert_eq!(healthy.map(health), [Some(true); 6]);
    assert_eq!([app(json!(null)), app(app_status(0)), app(json!({"errorMsg": "no metrics"}))].map(health), [None; 3]);
    assert_eq!(replica.process.log(), log);
    assert_eq!([app(with(app_status(3), "/status", "Error".into())), spd(2e7)].map(health), [Some(false); 2]);
    assert_eq!(replica.logged("\"unhealthy\"").len(), 2);

    let other = ask(app(json!(null)), "Retain");
    assert!(
        other["successful"] == false
            && text(&other["status"]["message"]).contains("only InterpretHealth, not \"Retain\"")
    );
}
