//! What a replica finds in the cluster after a mass deletion, a forged Lease or a restore.

use crate::support::*;

/// The claim that an SPD leaves behind, if no replica is there to see it go.
fn claim_left_by(holder: &str, deployment: &str) -> Value {
    let key = json!(["default", "Deployment", deployment]).to_string();
    let digest = aws_lc_rs::digest::digest(&aws_lc_rs::digest::SHA256, key.as_bytes());
    let name = format!("spd-{:032x}", u128::from_be_bytes(digest.as_ref()[..16].try_into().unwrap()));
    let attempts = json!([{"review": deployment, "uid": deployment, "generation": 1}]).to_string();
    let annotations = json!({"admitd/target": key, "admitd/attempts": attempts});
    let metadata = json!({"namespace": "admitd-system", "name": name, "labels": {"admitd/claim": "spd"}, "annotations": annotations});
    json!({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": metadata, "spec": {"holderIdentity": holder}})
}

#[test]
fn claims_left_by_deleted_spds_keep_no_other_target_waiting() {
    let cluster = installed_cluster();
    for name in (0..1_200).map(|index| format!("gone-{index}")) {
        cluster.api.create(&claim_left_by(&name, &name)).ok();
    }
    let _replica = serve(&cluster);
    assert_told_to_retry(&cluster.api.create(&spd("default", "other", "gone-0")));
    cluster.api.create(&spd("default", "web", "web")).ok();
    assert_eq!(holders(&cluster, "default", "web"), ["web"]);
}

#[test]
fn a_claim_whose_holder_cannot_exist_is_taken_over() {
    let cluster = installed_cluster();
    cluster.api.create(&with(claim_left_by("x/y", "web"), "/metadata/annotations/admitd~1attempts", "[]".into())).ok();
    let _replica = serve(&cluster);
    cluster.api.create(&spd("default", "web", "web")).ok();
    assert_eq!(holders(&cluster, "default", "web"), ["web"]);
}

#[test]
fn the_view_follows_etcd_back_to_an_earlier_revision() {
    let mut cluster = installed_cluster();
    cluster.api.create(&namespace("later")).ok();
    let replica = serve(&cluster);
    let kept = cluster.api.create(&spd("default", "kept", "kept")).ok();
    cluster.back_up_etcd();
    wait_until("admitd to be back", || cluster.api.delete(&kept).is_ok());
    for name in (0..50).map(|index| format!("lost-{index}")) {
        wait_until("a creation", || cluster.api.create(&spd("later", &name, &name)).is_ok());
    }
    wait_until_indexed(&replica, 50.0);

    cluster.restore_etcd();
    wait_until_indexed(&replica, 1.0);
    assert_taken(&cluster.api.create(&spd("default", "twin", "kept")), "kept");
}
