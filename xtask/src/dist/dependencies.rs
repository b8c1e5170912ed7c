//! What others wrote that is in the binaries: its list, and its licences.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::json;
use xtask::process::Ran;

use super::binary::ARCHITECTURES;

#[derive(Deserialize)]
struct Metadata {
    packages: Vec<Crate>,
}

#[derive(Deserialize)]
struct Crate {
    name: String,
    version: String,
    license: Option<String>,
    manifest_path: PathBuf,
}

pub struct Dependencies {
    pub own_version: String,
    crates: Vec<Crate>,
}

fn cargo(arguments: &[&str]) -> String {
    Ran::new(crate::cargo().args(arguments).arg("--locked"), "").ok()
}

impl Dependencies {
    pub fn find() -> Result<Self> {
        // The metadata also lists what only tests and build scripts use.
        let mut tree = vec!["tree", "--package=admitd", "--edges=normal,no-proc-macro", "--prefix=none"];
        tree.extend(ARCHITECTURES.iter().flat_map(|architecture| ["--target", architecture.target]));
        let tree = cargo(&tree);
        let linked = BTreeSet::from_iter(tree.lines().filter_map(|line| line.split(" (").next()));
        let Metadata { packages: mut crates } = serde_json::from_str(&cargo(&["metadata", "--format-version=1"]))?;
        crates.retain(|each| linked.contains(format!("{} v{}", each.name, each.version).as_str()));
        let own = crates.iter().position(|each| each.name == "admitd").context("cargo does not list admitd")?;
        Ok(Self { own_version: crates.remove(own).version, crates })
    }

    /// In CycloneDX.
    pub fn sbom(&self) -> Result<String> {
        let component = |kind: &str, name: &str, version: &str, licence: Option<&str>| {
            // Older crates write a slash for OR.
            let expression = |licence: &str| Vec::from_iter(licence.split('/').map(str::trim)).join(" OR ");
            json!({
                "type": "library",
                "name": name,
                "version": version,
                "purl": format!("pkg:{kind}/{name}@{}", version.replace('+', "%2B")),
                "licenses": Vec::from_iter(licence.map(|licence| json!({"expression": expression(licence)}))),
            })
        };
        let mut components = Vec::new();
        for Crate { name, version, license, .. } in &self.crates {
            components.push(component("cargo", name, version, license.as_deref()));
        }
        let rustc = Ran::new(Command::new("rustc").arg("--version"), "").ok();
        components.push(component(
            "generic",
            "rust-std",
            rustc.split(' ').nth(1).unwrap_or_default(),
            Some("MIT OR Apache-2.0"),
        ));
        let glibc: Result<BTreeSet<_>> = ARCHITECTURES.iter().map(|each| each.glibc_version()).collect();
        components
            .extend(glibc?.iter().map(|version| component("generic", "glibc", version, Some("LGPL-2.1-or-later"))));

        let own = json!({"type": "application", "name": "admitd", "version": self.own_version});
        let sbom = json!({
            "bomFormat": "CycloneDX", "specVersion": "1.5", "version": 1, "metadata": {"component": own}, "components": components,
        });
        Ok(format!("{sbom:#}\n"))
    }

    /// Each text once, after the crates that ship it.
    pub fn licence_texts(&self) -> Result<String> {
        let mut crates_by_text = BTreeMap::<String, BTreeSet<&str>>::new();
        for each in &self.crates {
            for entry in fs::read_dir(each.manifest_path.with_file_name(""))? {
                let entry = entry?;
                let name = entry.file_name().to_string_lossy().to_uppercase();
                if entry.path().is_file() && ["LICEN", "COPYING", "NOTICE"].iter().any(|start| name.starts_with(start))
                {
                    crates_by_text.entry(fs::read_to_string(entry.path())?).or_default().insert(&each.name);
                }
            }
        }
        let mut texts = String::from(
            "This binary holds the GNU C Library, under the LGPL 2.1 or later. Build admitd's source to link another.\n\
             admitd.cdx.json names every component and its licence. These are the texts that the crates ship.\n",
        );
        for (text, crates) in crates_by_text {
            texts += &format!("\n===== {} =====\n\n{text}", Vec::from_iter(crates).join(", "));
        }
        Ok(texts)
    }
}
