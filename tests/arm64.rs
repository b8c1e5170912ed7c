//! The release's arm64 binary, under qemu. Its parser and its hash use other instructions than on x86-64.

use std::os::unix::fs::PermissionsExt;

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::support::*;

fn emulated_cluster() -> (Cluster, tempfile::TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let mut tar = std::process::Command::new("tar");
    Ran::new(tar.arg("-xf").arg(repository("target/dist/admitd-linux-arm64.tar.gz")).current_dir(&folder), "").ok();
    let starter = folder.path().join("emulated");
    std::fs::write(&starter, "#!/bin/sh\nexec qemu-aarch64 \"${0%/*}/admitd\" \"$@\"\n").unwrap();
    std::fs::set_permissions(&starter, PermissionsExt::from_mode(0o755)).unwrap();
    let cluster = Cluster::empty(&starter, &[]);
    cluster.add_crds(&crds());
    cluster.install();
    (cluster, folder)
}

#[test]
#[ignore = "needs cargo xtask dist and qemu-aarch64"]
fn each_fixture_sets_off_its_rule() {
    let (cluster, _folder) = emulated_cluster();
    let _replica = serve(&cluster);
    cluster.wait_for_crd_field();
    crate::rules::assert_each_fixture_sets_off_its_rule(&cluster, &new_namespace(&cluster));
}

#[test]
#[ignore = "needs cargo xtask dist and qemu-aarch64"]
fn every_hash_vector_matches() {
    #[derive(serde::Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Vector {
        name: String,
        dialect: String,
        /// As it is written, since the spelling of a number can count.
        object: Box<serde_json::value::RawValue>,
        hash: Option<String>,
    }
    let files = [include_str!("fixtures/spd-hash/vectors.jsonl"), include_str!("fixtures/spd-hash/undecodable.jsonl")];
    let vectors = files.iter().flat_map(|lines| lines.split_terminator('\n'));
    let mut vectors: Vec<Vector> = vectors.map(|line| serde_json::from_str(line).unwrap()).collect();
    vectors.sort_by(|a, b| a.dialect.cmp(&b.dialect));
    assert_eq!(vectors.len(), 445);

    let (cluster, _folder) = emulated_cluster();
    // An update, since a creation drops the status.
    let update = with(review(&spd("default", "web", "web"), None, ""), "/request/operation", "UPDATE".into());
    let update = serialize(&with(with(update, "/request/object", "$".into()), "/request/oldObject", "$".into()));
    for generation in vectors.chunk_by(|a, b| a.dialect == b.dialect) {
        cluster.configure(json!({"spd": {"hashGeneration": generation[0].dialect}}));
        let replica = serve(&cluster);
        let (peer, path) = (cluster.peer(&replica), cluster.hook_path("/mutate"));
        for Vector { name, object, hash, .. } in generation {
            let answer = peer.post(&path, update.replace("\"$\"", object.get())).json();
            let patch = BASE64_STANDARD.decode(text(&answer["response"]["patch"])).unwrap();
            let mut patched: Value = serde_json::from_str(object.get()).unwrap();
            json_patch::patch(&mut patched, &serde_json::from_slice::<json_patch::Patch>(&patch).unwrap_or_default())
                .unwrap();
            assert_eq!(annotation(&patched, SPD_HASH), hash.as_deref().unwrap_or_default(), "{name}");
        }
    }
}
