//! One image for all architectures, as an archive of an OCI image layout. It matches the Dockerfile's last stage.

use anyhow::Result;
use serde_json::{Value, json};

use super::archive::{self, Entry};

const INDEX: &str = "application/vnd.oci.image.index.v1+json";
const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
const CONFIG: &str = "application/vnd.oci.image.config.v1+json";
const LAYER: &str = "application/vnd.oci.image.layer.v1.tar+gzip";

#[derive(Default)]
pub struct Image {
    files: Vec<Entry>,
    manifests: Vec<Value>,
}

impl Image {
    /// Stores a blob, and returns its descriptor.
    fn add_blob(&mut self, media_type: &str, content: impl AsRef<[u8]>) -> Value {
        let (content, digest) = (content.as_ref(), archive::sha256(content.as_ref()));
        self.files.push(Entry::file(&format!("blobs/sha256/{digest}"), content));
        json!({"mediaType": media_type, "digest": format!("sha256:{digest}"), "size": content.len()})
    }

    pub fn add_platform(&mut self, architecture: &str, layer: &[u8], compressed_layer: &[u8]) {
        let config = json!({
            "os": "linux",
            "architecture": architecture,
            "config": {"User": "65532:65532", "Entrypoint": ["/admitd"], "Cmd": ["serve"]},
            "rootfs": {"type": "layers", "diff_ids": [format!("sha256:{}", archive::sha256(layer))]},
        });
        let manifest = json!({
            "schemaVersion": 2,
            "mediaType": MANIFEST,
            "config": self.add_blob(CONFIG, config.to_string()),
            "layers": [self.add_blob(LAYER, compressed_layer)],
        });
        let mut descriptor = self.add_blob(MANIFEST, manifest.to_string());
        descriptor["platform"] = json!({"os": "linux", "architecture": architecture});
        self.manifests.push(descriptor);
    }

    pub fn into_archive(mut self, version: &str) -> Result<Vec<u8>> {
        let index = |manifests| json!({"schemaVersion": 2, "mediaType": INDEX, "manifests": manifests}).to_string();
        let mut image = self.add_blob(INDEX, index(self.manifests.clone()));
        image["annotations"] = json!({"org.opencontainers.image.ref.name": version});
        self.files.push(Entry::file("index.json", index(vec![image])));
        self.files.push(Entry::file("oci-layout", json!({"imageLayoutVersion": "1.0.0"}).to_string()));
        archive::tar(&self.files)
    }
}
