//! The last release, built from its commit, for the tests of an upgrade.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;

use crate::process::Ran;
use crate::repository;

const COMMIT: &str = "d7971f7";

pub struct Release {
    pub binary: PathBuf,
    pub chart: PathBuf,
    pub manifest: PathBuf,
}

/// Builds it the first time.
pub fn last() -> Release {
    let folder = crate::tools::cached(&format!("release-{COMMIT}"), |folder| {
        fs::create_dir_all(folder)?;
        let archive = folder.join("source.tar");
        Ran::new(
            Command::new("git").current_dir(repository("")).args(["archive", COMMIT, "--output"]).arg(&archive),
            "",
        )
        .ok();
        tar::Archive::new(File::open(archive)?).unpack(folder.join("source"))?;
        let mut install = Command::new(env!("CARGO"));
        install.current_dir(folder).args([
            "install",
            "--locked",
            "--debug",
            "--path=source",
            "--root=.",
            "--target-dir",
        ]);
        Ran::new(install.arg(repository("target/installed")), "").ok();
        Ok(())
    });
    let folder = folder.expect("cannot build the last release");
    let [binary, chart, manifest] =
        ["bin/admitd", "source/deploy/chart", "source/deploy/install.yaml"].map(|path| folder.join(path));
    Release { binary, chart, manifest }
}
