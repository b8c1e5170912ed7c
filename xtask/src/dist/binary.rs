//! Static binaries for Linux.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use xtask::process::Ran;
use xtask::repository;

pub struct Architecture {
    pub oci_name: &'static str,
    /// With glibc, on which admitd's speed and memory are measured.
    pub target: &'static str,
    compiler: &'static str,
}

pub const ARCHITECTURES: [Architecture; 2] = [
    Architecture { oci_name: "amd64", target: "x86_64-unknown-linux-gnu", compiler: "x86_64-linux-gnu-gcc" },
    Architecture { oci_name: "arm64", target: "aarch64-unknown-linux-gnu", compiler: "aarch64-linux-gnu-gcc" },
];

impl Architecture {
    fn compiler(&self) -> Result<PathBuf> {
        which::which(self.compiler).with_context(|| format!("{} is not on PATH; see docs/releasing.md", self.compiler))
    }

    pub fn built_binary(&self) -> std::io::Result<Vec<u8>> {
        fs::read(repository("target").join(self.target).join("release/admitd"))
    }

    /// Of the C library that goes into the binary.
    pub fn glibc_version(&self) -> Result<String> {
        let mut preprocessor = Command::new(self.compiler()?);
        preprocessor.args(["-E", "-P", "-include", "features.h", "-"]);
        Ok(Vec::from_iter(Ran::new(&mut preprocessor, "__GLIBC__ __GLIBC_MINOR__").ok().split_whitespace()).join("."))
    }
}

/// All at once, since most of a build is one thread's link-time optimisation.
pub fn build_all() -> Result<()> {
    let target_folder = repository("target");
    let cargo_home = env::var_os("CARGO_HOME").map(PathBuf::from).context("run this through cargo")?;
    // Panic messages and assertions in C would name the builder's folders.
    let mut renamings = vec![format!("{}=/target", target_folder.display())];
    for registry in fs::read_dir(cargo_home.join("registry/src"))? {
        renamings.push(format!("{}=/crates", registry?.path().display()));
    }
    let each_with = |flag: &str| Vec::from_iter(renamings.iter().map(|renaming| format!("{flag}={renaming}")));
    let rust_flags = [vec!["-Ctarget-feature=+crt-static".into()], each_with("--remap-path-prefix")].concat();

    let mut cargo = crate::cargo();
    cargo.args(["build", "--release", "--locked", "--package=admitd", "--target-dir"]).arg(&target_folder);
    cargo.env("CARGO_ENCODED_RUSTFLAGS", rust_flags.join("\x1f"));
    for architecture in &ARCHITECTURES {
        let (target, compiler) = (architecture.target, architecture.compiler()?);
        cargo.args(["--target", target]).env(format!("CC_{target}"), &compiler);
        cargo.env(format!("CFLAGS_{target}"), each_with("-ffile-prefix-map").join(" "));
        cargo.env(format!("CARGO_TARGET_{}_LINKER", target.to_uppercase().replace('-', "_")), &compiler);
    }
    ensure!(cargo.status()?.success(), "cannot build the binaries; see docs/releasing.md");
    Ok(())
}
