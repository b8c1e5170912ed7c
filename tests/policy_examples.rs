//! The ValidatingAdmissionPolicies in `examples/policies`, beside admitd.

use crate::support::*;

#[test]
fn each_example_denies_what_it_names_and_traps_nothing() {
    let cluster = bare_cluster();
    let changed =
        |field: &str, value: Value| with(app("default", "shop", 2), &format!("{SERVICES}/1/podspec/{field}"), value);
    let image = |image: &str| changed("containers/0/image", image.into());
    let old = cluster.api.create(&with(image("web"), "/metadata/name", "old".into())).ok();
    cluster.kubectl(&["apply", "-f", "examples/policies"], "").ok();
    cluster.install();
    let _replica = serve(&cluster);

    let init = json!([{"name": "init", "image": "example.com/init:1"}]);
    let denied = [
        ("allowed-registries", image("example.com.evil.test/web:1")),
        ("allowed-registries", image("registry.example.org/other/web:1")),
        ("no-latest", image("example.com/web:latest")),
        ("no-latest", image("example.com/web")),
        ("required-limits", changed("containers/0/resources", json!({"limits": {"cpu": 1}}))),
        ("required-limits", changed("initContainers", init)),
    ];
    for (policy, object) in &denied {
        let reply =
            wait_for("the policy to be in force", || Some(cluster.api.dry_run(object)).filter(|reply| !reply.is_ok()));
        assert!(
            reply.message().contains(&format!("'codecoapp-{policy}'"))
                && reply.message().contains("the service part-1 has"),
            "{reply:?}"
        );
    }
    for allowed in ["registry.example.org/team/web:1", &format!("example.com/web:latest@sha256:{}", "0".repeat(64))] {
        cluster.api.dry_run(&image(allowed)).ok();
    }
    wait_until("the old app to be repaired", || !annotation(&cluster.api.read(&old), APP_HASH).is_empty());
    assert_eq!(cluster.api.merge(&old, label("kept")).ok()["metadata"]["name"], "old");
}
