//! Promise 3: hashes describe the stored object.

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::support::*;

#[test]
fn an_apps_hash_follows_its_spec_and_nothing_else() {
    let (cluster, namespace) = shared();
    for (name, annotations) in [
        ("absent", json!(null)),
        ("empty", json!({})),
        ("foreign", json!({"example.com/note": "kept", APP_HASH: "restored"})),
    ] {
        let stored =
            cluster.api.create(&with(app(&namespace, name, 2), "/metadata/annotations", annotations.clone())).ok();
        assert_eq!(annotation(&cluster.api.read(&stored), APP_HASH), app_hash(&stored));
        assert_eq!(annotation(&stored, "example.com/note"), text(&annotations["example.com/note"]));
    }
    let stored = cluster.api.read(&app(&namespace, "absent", 1));
    let hash_after = |patch| annotation(&cluster.api.merge(&stored, patch).ok(), APP_HASH).to_owned();
    assert_eq!(hash_after(label("touched")), app_hash(&stored));
    assert_eq!(hash_after(json!({"metadata": {"annotations": {APP_HASH: "edited"}}})), app_hash(&stored));
    assert_eq!(
        hash_after(json!({"spec": {"qosClass": "Gold"}})),
        app_hash(&with(stored.clone(), "/spec/qosClass", "Gold".into()))
    );
}

#[test]
fn an_spds_hash_covers_the_stored_status_and_not_the_submitted_one() {
    let (cluster, namespace) = shared();
    let created = cluster.api.create(&with(spd(&namespace, "web", "web"), "/status", spd_status(9, "1h"))).ok();
    // Katalyst's own hash of this spec with an empty status.
    assert_eq!(annotation(&created, SPD_HASH), "6155c23a3041");

    cluster.api.set_status(&created, spd_status(2, "90s")).ok();
    let updated =
        cluster.api.merge(&created, json!({"spec": {"baselinePercent": 50}, "status": spd_status(7, "1h")})).ok();
    assert_eq!(
        (annotation(&updated, SPD_HASH), &updated["status"]),
        (spd_hash(&updated, "v0.5.38").as_str(), &spd_status(2, "90s"))
    );
}

#[test]
fn katalysts_hash_under_the_other_item_layout_is_left_alone() {
    let (cluster, namespace) = shared();
    let stored = cluster.api.create(&spd(&namespace, "web", "web")).ok();
    let stored = cluster.api.set_status(&stored, spd_status(1, "1m")).ok();
    let (theirs, ours) = (spd_hash(&stored, "v0.5.4"), spd_hash(&stored, "v0.5.38"));
    let annotate = |hash: &str| {
        annotation(&cluster.api.merge(&stored, json!({"metadata": {"annotations": {SPD_HASH: hash}}})).ok(), SPD_HASH)
            .to_owned()
    };
    assert_ne!(theirs, ours);
    assert_eq!([annotate("neither"), annotate(&theirs)], [ours, theirs]);
}

#[test]
fn a_later_webhooks_change_is_hashed_too_even_in_a_write_that_left_the_spec_alone() {
    let cluster = installed_cluster();
    cluster.configure(json!({"repair": {"enabled": false}}));
    let _replica = serve(&cluster);
    gate::register(&cluster, "MutatingWebhookConfiguration", |request| {
        let (field, count) = (
            if request["kind"]["kind"] == "CodecoApp" { "appEnergyLimit" } else { "baselinePercent" },
            request["oldObject"].is_object() as u8,
        );
        let value = if field == "baselinePercent" { json!(count) } else { json!(count.to_string()) };
        let patch = json!([{"op": "add", "path": format!("/spec/{field}"), "value": value}]);
        json!({"allowed": true, "patchType": "JSONPatch", "patch": BASE64_STANDARD.encode(patch.to_string())})
    });
    let (app, spd) = (app("default", "shop", 1), spd("default", "web", "web"));
    for (count, stored) in
        [cluster.api.create(&app).ok(), cluster.api.merge(&app, label("touched")).ok()].iter().enumerate()
    {
        assert_eq!(
            (text(&stored["spec"]["appEnergyLimit"]), annotation(stored, APP_HASH)),
            (count.to_string().as_str(), app_hash(stored).as_str())
        );
    }
    for (count, stored) in
        [cluster.api.create(&spd).ok(), cluster.api.merge(&spd, label("touched")).ok()].iter().enumerate()
    {
        assert_eq!(
            (&stored["spec"]["baselinePercent"], annotation(stored, SPD_HASH)),
            (&json!(count), spd_hash(stored, "v0.5.38").as_str())
        );
    }
}

#[test]
fn the_generation_follows_an_upgraded_crd_unless_it_is_configured() {
    let cluster = empty_cluster();
    let item = "/spec/versions/0/schema/openAPIV3Schema/properties/status/properties/aggMetrics/items/properties/items/items/properties";
    let mut older = crd("spd");
    older.pointer_mut(item).unwrap().as_object_mut().unwrap().remove("annotations");
    cluster.add_crds(&[older]);
    cluster.install();
    let replica = serve(&cluster);
    let stored = cluster.api.create(&spd("default", "web", "web")).ok();
    let is_hashed_as = |generation, items| {
        let expected = spd_hash(&cluster.api.set_status(&stored, spd_status(items, "1m")).ok(), generation);
        wait_until(generation, || annotation(&cluster.api.read(&stored), SPD_HASH) == expected);
    };
    is_hashed_as("v0.5.4", 1);
    cluster.api.merge(&crd("spd"), crd("spd")).ok();
    is_hashed_as("v0.5.38", 2);

    drop(replica);
    cluster.configure(json!({"spd": {"hashGeneration": "v0.2.0"}}));
    let _replica = serve(&cluster);
    cluster.api.merge(&stored, json!({"spec": {"baselinePercent": 10}})).ok();
    is_hashed_as("v0.2.0", 3);
}
