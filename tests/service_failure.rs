//! Promise 1: no `serviceMetrics` entry lacks `avgServiceFailure`.

use crate::support::*;

#[test]
fn a_written_value_stays_and_an_omitted_one_follows_its_pod() {
    let (cluster, namespace) = shared();
    let stored = cluster.api.create(&app(&namespace, "shop", 1)).ok();
    let write = |entries: Value| {
        cluster.api.set_status(&stored, json!({"appMetrics": {"serviceMetrics": entries}})).ok();
        failures(&cluster.api.read(&stored)).join(" ")
    };
    assert_eq!(
        write(json!([{"podName": "a", "avgServiceFailure": "0.5"}, {"podName": "b"}, {"serviceName": "new"}])),
        "0.5 0 0"
    );
    assert_eq!(
        write(json!([{"podName": "c"}, {"podName": "b", "avgServiceFailure": "7"}, {"podName": "a"}])),
        "0 7 0.5"
    );
    assert_eq!(write(json!([{"podName": "b", "avgServiceFailure": null}])), "7");
    assert_eq!(write(json!([{"podName": "a"}])), "0");
}

#[test]
fn a_repeated_status_is_no_new_version_and_leaves_the_hash_alone() {
    let (cluster, namespace) = shared();
    let created = cluster.api.create(&app(&namespace, "shop", 3)).ok();
    let first = cluster.api.set_status(&created, app_status(500)).ok();
    assert_eq!(failures(&first), ["0"; 500]);
    assert_eq!(version(&cluster.api.set_status(&created, app_status(500)).ok()), version(&first));
    assert_eq!(annotation(&first, APP_HASH), annotation(&created, APP_HASH));
}
