//! Finds the programs that the tests run, or installs them once into a cache.

use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};

const CONTROL_PLANE: [&str; 3] = ["etcd", "kube-apiserver", "kubectl"];
const CONDA_CONTROL_PLANE: [&str; 3] = ["etcd", "kubernetes-server=1.34.3", "kubernetes-client=1.34.3"];

/// etcd, kube-apiserver or kubectl.
pub fn control_plane(name: &str) -> PathBuf {
    static FOUND: LazyLock<[PathBuf; 3]> =
        LazyLock::new(|| find_control_plane().expect("cannot find or install etcd, kube-apiserver and kubectl"));
    FOUND[CONTROL_PLANE.iter().position(|known| *known == name).expect("a program of the control plane")].clone()
}

fn find_control_plane() -> Result<[PathBuf; 3]> {
    let within = |folder: &Path| CONTROL_PLANE.map(|name| folder.join(name));
    if let Some(folder) = env::var_os("KUBEBUILDER_ASSETS").filter(|folder| !folder.is_empty()) {
        let programs = within(&std::path::absolute(folder)?);
        programs.iter().try_for_each(|program| {
            program.metadata().map(drop).with_context(|| format!("KUBEBUILDER_ASSETS lacks {}", program.display()))
        })?;
        return Ok(programs);
    }
    if let [Ok(etcd), Ok(server), Ok(kubectl)] = CONTROL_PLANE.map(which::which) {
        return Ok([etcd, server, kubectl]);
    }
    Ok(within(&if conda().is_some() {
        from_conda("kubernetes-1.34.3", &CONDA_CONTROL_PLANE)?
    } else {
        from_envtest()?
    }))
}

/// kube-controller-manager or kube-scheduler.
pub fn component(name: &str) -> PathBuf {
    let beside = Some(control_plane("kube-apiserver").with_file_name(name)).filter(|path| path.exists());
    beside.unwrap_or_else(|| extra(name, "kubernetes-server=1.34.3"))
}

/// Of the oldest release that admitd supports.
pub fn oldest_api_server() -> PathBuf {
    let folder = from_conda("kubernetes-1.30.3", &["kubernetes-server=1.30.3"]);
    folder.expect("cannot install Kubernetes 1.30").join("kube-apiserver")
}

pub fn helm() -> PathBuf {
    extra("helm", "kubernetes-helm")
}

pub fn go() -> PathBuf {
    which::which("go").expect("this needs Go 1.27 on PATH")
}

pub fn opa() -> PathBuf {
    from_conda("opa-1.17", &["opa=1.17"]).expect("cannot install OPA").join("opa")
}

/// conda-forge has no build of it.
pub fn kubeconform() -> PathBuf {
    let install = |folder: &Path| {
        let mut go = Command::new(go());
        go.args(["install", "github.com/yannh/kubeconform/cmd/kubeconform@v0.8.0"]);
        ensure!(go.env("GOBIN", folder).env("CGO_ENABLED", "0").status()?.success(), "{go:?} failed");
        Ok(())
    };
    cached("kubeconform-0.8.0", install).expect("cannot install kubeconform").join("kubeconform")
}

/// A program from PATH, else from its conda-forge package.
pub fn extra(name: &str, package: &str) -> PathBuf {
    let install = |_| from_conda(name, &[package]).map(|folder| folder.join(name));
    which::which(name)
        .or_else(install)
        .unwrap_or_else(|error| panic!("{name} is not on PATH, and cannot be installed: {error:#}"))
}

fn conda() -> Option<PathBuf> {
    ["micromamba", "conda"].into_iter().find_map(|name| which::which(name).ok())
}

/// Runs `install` unless an earlier run has completed.
pub(crate) fn cached(name: &str, install: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let home = || env::home_dir().map(|home| home.join(".cache"));
    let cache = env::var_os("XDG_CACHE_HOME")
        .map(PathBuf::from)
        .or_else(home)
        .context("there is no home folder")?
        .join("admitd");
    fs::create_dir_all(&cache)?;
    let lock = File::create(cache.join(format!("{name}.lock")))?;
    lock.lock()?;
    let folder = cache.join(name);
    if !folder.join(".complete").exists() {
        eprintln!("Installing {name} into {}", folder.display());
        fs::remove_dir_all(&folder).ok();
        install(&folder)?;
        File::create(folder.join(".complete"))?;
    }
    Ok(folder)
}

fn from_conda(name: &str, packages: &[&str]) -> Result<PathBuf> {
    let install = |folder: &Path| {
        let mut create = Command::new(conda().context("neither micromamba nor conda is on PATH")?);
        create
            .args(["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge", "--prefix"])
            .arg(folder)
            .args(packages);
        ensure!(create.stdout(Stdio::null()).status()?.success(), "{create:?} failed");
        Ok(())
    };
    Ok(cached(name, install)?.join("bin"))
}

fn from_envtest() -> Result<PathBuf> {
    let platform = [
        env::consts::OS.replace("macos", "darwin"),
        env::consts::ARCH.replace("x86_64", "amd64").replace("aarch64", "arm64"),
    ];
    let mut rows = include_str!("envtest.tsv").lines().map(|line| line.split('\t').collect::<Vec<_>>());
    let row =
        rows.find(|row| row[1..3] == platform).with_context(|| format!("envtest has no release for {platform:?}"))?;
    cached(&format!("envtest-{}", row[0]), |folder| {
        let archive =
            download(row[3], ureq::Proxy::try_from_env()).with_context(|| format!("cannot download {}", row[3]))?;
        unpack_checked(&archive, row[4], folder)
    })
}

fn download(url: &str, proxy: Option<ureq::Proxy>) -> Result<Vec<u8>> {
    let tls = ureq::tls::TlsConfig::builder().unversioned_rustls_crypto_provider(crate::pki::provider()).build();
    let agent: ureq::Agent = ureq::Agent::config_builder().tls_config(tls).proxy(proxy).build().into();
    Ok(agent.get(url).call()?.body_mut().with_config().limit(1 << 30).read_to_vec()?)
}

fn unpack_checked(archive: &[u8], sha512: &str, folder: &Path) -> Result<()> {
    let digest = hex::encode(aws_lc_rs::digest::digest(&aws_lc_rs::digest::SHA512, archive));
    ensure!(digest == sha512, "the download's SHA-512 is {digest}, not {sha512}");
    fs::create_dir_all(folder)?;
    for entry in tar::Archive::new(flate2::read::GzDecoder::new(archive)).entries()? {
        let mut entry = entry?;
        let path = entry.path()?.into_owned();
        if let Some(name) = CONTROL_PLANE.iter().find(|name| path.ends_with(name)) {
            entry.unpack(folder.join(name))?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_download_verifies_its_server() {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("https://{}/", listener.local_addr().unwrap());
        let mut server =
            rustls::ServerConnection::new(crate::pki::Authority::generate().issue(&["127.0.0.1"]).server()).unwrap();
        std::thread::spawn(move || server.complete_io(&mut listener.accept()?.0));
        assert!(download(&url, None).unwrap_err().to_string().contains("UnknownIssuer"));
    }

    #[test]
    fn an_archive_is_unpacked_only_if_its_checksum_matches() {
        let mut builder = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast()));
        let mut header = tar::Header::new_gnu();
        header.set_size(2);
        header.set_mode(0o755);
        builder.append_data(&mut header, "controller-tools/envtest/etcd", &b"ok"[..]).unwrap();
        let (archive, folder) = (builder.into_inner().unwrap().finish().unwrap(), tempfile::tempdir().unwrap());

        assert!(unpack_checked(&archive, "00", folder.path()).unwrap_err().to_string().contains("SHA-512"));
        assert!(!folder.path().join("etcd").exists());
        let sha512 = hex::encode(aws_lc_rs::digest::digest(&aws_lc_rs::digest::SHA512, &archive));
        unpack_checked(&archive, &sha512, folder.path()).unwrap();
        assert_eq!(fs::read(folder.path().join("etcd")).unwrap(), b"ok");
    }
}
