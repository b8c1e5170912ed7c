//! Upstream's real CRDs and manifests, which are not in this repository. `ADMITD_CORPUS` names their folder.

use std::fs;
use std::path::PathBuf;

use crate::differential::assert_agreement;
use crate::support::*;

/// The real manifests do have these faults.
const TRUE_WARNINGS: [&str; 4] =
    ["codeco-channel-port", "codeco-channel-to-self", "codeco-channel-unknown-service", "codeco-duplicate-channel"];

fn corpus(path: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("ADMITD_CORPUS").expect("ADMITD_CORPUS is not set")).join(path)
}

fn read(path: &str) -> Vec<Value> {
    from_yaml(&fs::read_to_string(corpus(path)).unwrap())
}

/// Each object in `default`, named after its file.
fn manifests(folder: &str) -> Vec<Value> {
    let mut objects = Vec::new();
    for file in fs::read_dir(corpus(folder)).unwrap().map(|entry| entry.unwrap().path()) {
        for (position, object) in read(file.to_str().unwrap()).into_iter().enumerate() {
            objects.push(with(
                object,
                "/metadata",
                json!({"namespace": "default", "name": format!("{}-{position}", file.file_stem().unwrap().display())}),
            ));
        }
    }
    objects
}

fn cluster_with(crds: &[Value]) -> (Replica, Cluster) {
    let cluster = empty_cluster();
    cluster.add_crds(crds);
    cluster.install();
    (serve(&cluster), cluster)
}

#[test]
#[ignore = "needs ADMITD_CORPUS"]
fn only_codecos_legacy_manifests_are_denied_and_the_bug_report_is_fixed() {
    for (crd, skipped, count) in [("2024", "athena", 11), ("2026", "none", 29)] {
        let crds = read(&format!("crds/codecoapp-crd-{crd}.yaml"));
        let (_replica, cluster) = cluster_with(&crds);
        cluster.wait_for_crd_field();
        let mut objects = manifests("manifests/codeco");
        objects.retain(|object| !text(&object["metadata"]["name"]).starts_with(skipped));
        assert_eq!(objects.len(), count);
        for (object, reply) in objects.iter().zip(assert_agreement(&cluster, &crds, &[], &objects)) {
            assert_eq!(reply.is_ok(), !text(&object["metadata"]["name"]).starts_with("legacy"), "{reply:?}");
            assert!(warnings(&reply).iter().all(|(rule, _)| TRUE_WARNINGS.contains(rule)), "{reply:?}");
        }
        let reported = objects.iter().find(|object| text(&object["metadata"]["name"]).starts_with("bug")).unwrap();
        cluster.api.create(reported).ok();
        cluster.api.set_status(reported, reported["status"].clone()).ok();
        assert_eq!(failures(&cluster.api.read(reported)), ["0", "0"]);
    }
}

#[test]
#[ignore = "needs ADMITD_CORPUS"]
fn every_sensible_vector_is_stored_with_katalysts_hash_under_its_own_crd() {
    let vectors = Vec::from_iter(
        include_str!("fixtures/spd-hash/vectors.jsonl")
            .split_terminator('\n')
            .map(|line| serde_json::from_str::<Value>(line).unwrap()),
    );
    let (replica, cluster) = cluster_with(&[]);
    for generation in ["v0.2.0", "v0.4.0", "v0.4.1", "v0.5.4", "v0.5.38"] {
        let crd = read(&format!("crds/spd-crd-{generation}.yaml"));
        cluster.add_crds(&crd);
        let mut stored = Vec::new();
        for vector in vectors.iter().filter(|vector| vector["dialect"] == generation && vector["sensible"] == true) {
            let object = with(vector["object"].clone(), "/metadata/namespace", new_namespace(&cluster).into());
            cluster.api.create(&object).ok();
            vector["object"].get("status").map(|status| cluster.api.set_status(&object, status.clone()).ok());
            stored.push((object, vector));
        }
        assert!(stored.len() > 15);
        for (object, vector) in stored {
            wait_until(text(&vector["name"]), || annotation(&cluster.api.read(&object), SPD_HASH) == vector["hash"]);
        }
        if generation != "v0.5.38" {
            cluster.api.delete(&crd[0]).ok();
            wait_until("the CRD to go", || replica.metric("admitd_crd_installed", &[]) == 0.0);
        }
    }
    for file in fs::read_dir(corpus("manifests/katalyst")).unwrap() {
        let written =
            with(read(file.unwrap().path().to_str().unwrap()).remove(0), "/metadata/namespace", "default".into());
        let stored = cluster.api.dry_run(&with(written.clone(), "/metadata/annotations", json!({}))).ok();
        assert!([annotation(&stored, SPD_HASH), ""].contains(&annotation(&written, SPD_HASH)));
    }
}

#[test]
#[ignore = "needs ADMITD_CORPUS"]
fn idos_manifests_are_admitted_and_karmadas_sample_is_answered() {
    let crds = [read("crds/ido-crds.yaml"), read("crds/karmada-interpreter-crd.yaml")].concat();
    let (replica, cluster) = cluster_with(&crds);
    assert!(assert_agreement(&cluster, &crds, &[], &manifests("manifests/ido")).iter().all(Reply::is_ok));
    cluster.kubectl(&["apply", "-f", corpus("manifests/ido").to_str().unwrap()], "").ok();

    cluster.kubectl(&["apply", "-f", "deploy/karmada.yaml"], "").ok();
    let answer = cluster
        .peer(&replica)
        .post("/interpret", fs::read_to_string(corpus("karmada/karmada-health-request.json")).unwrap());
    assert_eq!(answer.json(), read("karmada/karmada-health-response.json")[0]);
}

#[test]
#[ignore = "needs ADMITD_CORPUS"]
fn openreports_own_crd_takes_the_reports() {
    crate::reports::assert_reports_are_kept(
        read("crds/openreports-report-crd.yaml").into_iter().find(Value::is_object).unwrap(),
    );
}
