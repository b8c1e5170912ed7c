//! A folder of generated manifests, in which the offline commands are timed.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use xtask::objects::*;

pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let file = self.0.path().join(name);
        fs::create_dir_all(file.parent().unwrap()).and_then(|()| fs::write(file, content)).unwrap();
    }

    /// `arguments` are separated by spaces.
    pub fn command(&self, program: &Path, arguments: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.0).args(arguments.split(' '));
        command
    }
}

/// Apps of two to four services, and SPDs.
pub fn manifest(index: usize) -> Value {
    let name = format!("workload-{index}");
    match index % 2 {
        0 => app("default", &name, 2 + index % 3),
        _ => with(spd("default", &name, &name), "/spec/businessIndicator", json!([bounds("latency", 1.5, 120.0)])),
    }
}

pub fn yaml(object: &Value) -> String {
    serde_saphyr::to_string(object).unwrap()
}

pub fn stream(objects: impl Iterator<Item = Value>) -> String {
    objects.map(|object| format!("---\n{}", yaml(&object))).collect()
}

pub fn list(count: usize) -> Value {
    json!({"apiVersion": "v1", "kind": "List", "items": Vec::from_fn(count, manifest)})
}
