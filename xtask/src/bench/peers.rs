//! The servers that admitd is measured against.

use std::fs;
use std::net::{SocketAddr, TcpStream};
use std::process::Command;

use xtask::cluster::Cluster;
use xtask::pki::{self, Pair};
use xtask::process::{Process, Ran, free_port};
use xtask::wire::Peer;
use xtask::{repository, tools, wait_until};

use super::Bench;

pub struct Server {
    pub process: Process,
    pub peer: Peer,
}

/// `command` gets the address, the certificate's path and the key's.
fn start(cluster: &Cluster, name: &str, command: impl FnOnce([&str; 3]) -> Command) -> Server {
    let address = SocketAddr::from(([127, 0, 0, 1], free_port()));
    let Pair { certificate, key } = cluster.authority.issue(&["127.0.0.1"]);
    let [certificate, key] = [("crt", certificate), ("key", key)].map(|(extension, pem)| {
        let path = cluster.folder().join(name).with_extension(extension);
        fs::write(&path, pem).unwrap();
        path.display().to_string()
    });
    let mut process = Process::spawn(
        &mut command([&address.to_string(), &certificate, &key]),
        &cluster.folder().join(name).with_extension("log"),
    );
    wait_until(name, || {
        process.assert_running();
        TcpStream::connect(address).is_ok()
    });
    Server {
        process,
        peer: Peer { address, name: "127.0.0.1".into(), tls: pki::client(&cluster.authority.pem(), None) },
    }
}

fn with_arguments(program: impl AsRef<std::ffi::OsStr>, arguments: &[&str]) -> Command {
    let mut command = Command::new(program);
    command.args(arguments);
    command
}

pub fn floor(bench: &Bench, cluster: &Cluster) -> Server {
    start(cluster, "floor", |arguments| with_arguments(&bench.floor, &arguments))
}

/// The program in `xtask/peers/{name}`.
pub fn go(cluster: &Cluster, name: &str) -> Server {
    let binary = cluster.folder().join(name);
    let mut build = with_arguments(tools::go(), &["build", "-o"]);
    build.arg(&binary).current_dir(repository("xtask/peers").join(name)).env("CGO_ENABLED", "0");
    Ran::new(&mut build, "").ok();
    start(cluster, name, |arguments| with_arguments(binary, &arguments))
}

pub fn opa(cluster: &Cluster) -> Server {
    start(cluster, "opa", |[address, certificate, key]| {
        let mut opa = with_arguments(tools::opa(), &["run", "--server", "--skip-version-check", "--log-level=error"]);
        opa.args(["--addr", address, "--tls-cert-file", certificate, "--tls-private-key-file", key])
            .arg(repository("xtask/peers/policy.rego"));
        opa
    })
}
