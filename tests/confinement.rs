//! Promise 8: admitd's account can do only admitd's work.

use crate::support::*;

fn set(pointer: &str, value: Value) -> Value {
    json!([{"op": "add", "path": pointer, "value": value}])
}

fn remove(pointer: &str) -> Value {
    json!([{"op": "remove", "path": pointer}])
}

/// Tries each patch as a dry run with admitd's own token.
fn assert_confined(cluster: &Cluster, path: &str, policy: &str, allowed: &[Value], denied: &[Value]) {
    let own = cluster.api.with_token(&cluster.token_of("admitd-system", "admitd"));
    let attempt = |patch: &Value| own.json_patch(&format!("{path}?dryRun=All"), patch.clone());
    let is_denied = |reply: &Reply| reply.code == 403 && reply.message().contains(&format!("'admitd-{policy}'"));
    wait_until("the policy to apply", || is_denied(&attempt(&denied[0])));
    for patch in denied {
        let reply = attempt(patch);
        assert!(
            !reply.is_ok() && reply.message().contains(&format!("'admitd-{policy}'")),
            "{patch}: {}",
            reply.message()
        );
        // It is the account that is refused, not the change.
        cluster.api.json_patch(&format!("{path}?dryRun=All"), patch.clone()).ok();
    }
    allowed.iter().for_each(|patch| drop(attempt(patch).ok()));
}

fn owner() -> Value {
    json!([{"apiVersion": "v1", "kind": "Namespace", "name": "gone", "uid": "1"}])
}

fn assert_registration_is_confined(cluster: &Cluster) {
    for (path, route, other_route) in [(MUTATING, "/mutate", "/validate"), (VALIDATING, "/validate", "/mutate")] {
        let (secret, hook) = (format!("admitd-{}", "7".repeat(32)), cluster.api.get(path).ok()["webhooks"][0].take());
        let client = |field: &str, value: Value| set(&format!("/webhooks/0/clientConfig{field}"), value);
        let allowed = [
            client("/caBundle", "AAAA".into()),
            client("/service/path", format!("{route}/{secret}").into()),
            set("/metadata/annotations/admitd~1next-secret", json!(secret)),
        ];
        let denied = [
            set("/webhooks/0/rules/0/resources/-", "secrets".into()),
            set("/webhooks/0/timeoutSeconds", 30.into()),
            set("/webhooks/0/matchConditions", json!([{"name": "never", "expression": "false"}])),
            set("/webhooks/-", with(hook.clone(), "/name", "more.admitd.internal".into())),
            remove("/webhooks/1"),
            remove("/webhooks/0/rules"),
            client("/service/name", "other".into()),
            client("/service/namespace", "default".into()),
            client("/service/port", 444.into()),
            client("/service/path", route.into()),
            client("/service/path", format!("{other_route}/{secret}").into()),
            remove("/webhooks/0/clientConfig/service/path"),
            client(
                "",
                json!({"url": format!("https://127.0.0.1{route}/{secret}"), "caBundle": hook["clientConfig"]["caBundle"]}),
            ),
            set("/metadata/annotations/cert-manager.io~1inject-ca-from", "default/other".into()),
            set("/metadata/finalizers", json!(["example.com/hold"])),
            set("/metadata/ownerReferences", owner()),
        ];
        assert_confined(cluster, path, "registration", &allowed, &denied);
    }
}

fn assert_all_is_confined(cluster: Cluster) {
    cluster.add_crds(&crds());
    cluster.install();
    let _replica = serve(&cluster);
    cluster.wait_for_crd_field();
    assert_registration_is_confined(&cluster);

    let changes = [
        (app("default", "shop", 1), "/spec/qosClass", json!("Gold")),
        (spd("default", "web", "web"), "/spec/baselinePercent", json!(1)),
    ];
    for (object, field, value) in changes {
        cluster.api.create(&with(object.clone(), "/metadata/finalizers", json!(["example.com/hold"]))).ok();
        let denied = [
            set(field, value),
            remove("/metadata/finalizers"),
            set("/metadata/finalizers/-", "example.com/more".into()),
            set("/metadata/ownerReferences", owner()),
        ];
        assert_confined(
            &cluster,
            &path_of(&object),
            "objects",
            &[set("/metadata/annotations/any", "thing".into())],
            &denied,
        );
    }

    let (schema, entry) = ("/spec/versions/0/schema/openAPIV3Schema", CRD_FIELD.rsplit_once('/').unwrap().0);
    let denied = [
        set("/spec/versions/0/served", false.into()),
        set("/spec/names/shortNames", json!(["po"])),
        remove("/spec/versions/0/subresources"),
        remove(&format!("{schema}/properties/spec")),
        set(&format!("{schema}/properties/status/description"), "changed".into()),
        remove(&format!("{entry}/podName")),
        set(&format!("{entry}/more"), json!({"type": "string"})),
        set(CRD_FIELD, json!({"type": "integer"})),
        set("/metadata/ownerReferences", owner()),
    ];
    assert_confined(&cluster, &path_of(&crd("codeco")), "crd", &[json!([])], &denied);
}

#[test]
fn the_account_can_change_only_the_secret_the_ca_annotations_and_one_field() {
    assert_all_is_confined(empty_cluster());
}

#[test]
#[ignore = "needs Kubernetes 1.30"]
fn the_account_is_confined_on_the_oldest_release_too() {
    assert_all_is_confined(oldest_empty_cluster());
}

#[test]
fn repair_gets_past_the_policies_with_a_large_status_and_a_webhook_that_adds_a_label() {
    let cluster = bare_cluster();
    let (app, spd) = (app("default", "shop", 1), spd("default", "web", "web"));
    [&app, &spd].iter().for_each(|object| drop(cluster.api.create(object).ok()));
    cluster.api.set_status(&app, app_status(1_000)).ok();
    gate::register(&cluster, "MutatingWebhookConfiguration", |_| {
        let patch = set("/metadata/labels", json!({"seen": "yes"})).to_string();
        json!({"allowed": true, "patchType": "JSONPatch", "patch": base64::Engine::encode(&base64::prelude::BASE64_STANDARD, patch)})
    });
    cluster.install();
    let own = cluster.api.with_token(&cluster.token_of("admitd-system", "admitd"));
    let finalize = || own.json_patch(&(path_of(&spd) + "?dryRun=All"), set("/metadata/finalizers", json!(["a.b/c"])));
    wait_until("the policies to apply", || finalize().message().contains("'admitd-objects'"));

    let _replica = serve(&cluster);
    assert_eq!(wait_for_fresh_hash(&cluster, &spd)["metadata"]["labels"]["seen"], "yes");
    let mended = wait_for("the app's hash", || {
        Some(cluster.api.read(&app)).filter(|stored| !annotation(stored, APP_HASH).is_empty())
    });
    assert_eq!((failures(&mended), &mended["metadata"]["labels"]["seen"]), (vec!["0"; 1_000], &json!("yes")));
}
