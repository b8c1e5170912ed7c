//! The offline commands, and what they print.

use std::path::Path;
use std::process::Command;

use super::*;

/// Runs an offline command in the repository's root.
pub fn admitd(arguments: &[&str], input: impl AsRef<[u8]>) -> Ran {
    Ran::new(Command::new(BINARY).current_dir(repository("")).env_clear().args(arguments), input)
}

pub fn audit(kubeconfig: &Path, flags: &[&str]) -> Ran {
    admitd(&[&["audit", "--kubeconfig", kubeconfig.to_str().unwrap()], flags].concat(), "")
}

/// A `List` of these objects, such as CRDs for `--crd`.
pub fn list_file(objects: &[Value]) -> tempfile::NamedTempFile {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string()).unwrap();
    file
}

/// The findings of a report in JSON.
#[track_caller]
pub fn findings(ran: &Ran) -> Vec<Value> {
    let report: Value = serde_json::from_str(&ran.stdout).unwrap_or_else(|error| panic!("{error}: {ran:?}"));
    report["findings"].as_array().unwrap().clone()
}
