//! etcd and kube-apiserver on loopback, in a folder of their own. No kubelet, no controllers.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use rustix::process::Signal;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::client::Client;
use crate::pki::{Authority, Pair};
use crate::process::{Process, Ran, free_port};
use crate::service::Service;
use crate::{tools, wait_until};

pub struct Plane {
    server: Process,
    etcd: Process,
    etcd_command: Command,
    server_command: Command,
    pub port: u16,
    pub api: Client,
    pub service: Service,
    /// It signed the API server's certificate.
    pub authority: Authority,
    pub kubeconfig: PathBuf,
    folder: TempDir,
}

pub fn kubeconfig(server: &str, ca: &str, token: &str) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "local", "cluster": {"server": server, "certificate-authority-data": BASE64_STANDARD.encode(ca)}}],
        "users": [{"name": "local", "user": {"token": token}}],
        "contexts": [{"name": "local", "context": {"cluster": "local", "user": "local"}}],
        "current-context": "local",
    })
}

impl Plane {
    /// `flags` go to kube-apiserver.
    pub fn start(flags: &[&str]) -> Self {
        Self::start_release(&tools::control_plane("kube-apiserver"), flags)
    }

    pub fn start_release(api_server: &Path, flags: &[&str]) -> Self {
        let folder = tempfile::Builder::new().prefix("admitd-").tempdir().unwrap();
        let write = |name: &str, content: &dyn ToString| {
            fs::write(folder.path().join(name), content.to_string()).unwrap();
            folder.path().join(name)
        };
        let [port, etcd_port, peer_port] = [(); 3].map(|()| free_port());
        let etcd_url = format!("http://127.0.0.1:{etcd_port}");
        let mut etcd_command = Command::new(tools::control_plane("etcd"));
        etcd_command
            .current_dir(&folder)
            .env("ETCD_UNSUPPORTED_ARCH", "arm64")
            .args(["--data-dir=etcd", "--unsafe-no-fsync"]);
        etcd_command.args(["--listen-client-urls", &etcd_url, "--advertise-client-urls", &etcd_url]);
        let etcd = Process::spawn(
            etcd_command.arg(format!("--listen-peer-urls=http://127.0.0.1:{peer_port}")),
            &folder.path().join("etcd.log"),
        );

        let (authority, token, socket) = (Authority::generate(), random_token(), folder.path().join("net"));
        let Pair { certificate, key } = authority.issue(&["127.0.0.1"]);
        write("server.crt", &certificate);
        write("server.key", &key);
        write("tokens.csv", &format!("{token},admin,admin,system:masters\n"));
        let through_socket = json!({"proxyProtocol": "HTTPConnect", "transport": {"uds": {"udsName": socket}}});
        let selections = json!([{"name": "cluster", "connection": through_socket}]);
        write(
            "egress.json",
            &json!({"apiVersion": "apiserver.k8s.io/v1beta1", "kind": "EgressSelectorConfiguration", "egressSelections": selections}),
        );
        let mut server_command = Command::new(api_server);
        server_command
            .current_dir(&folder)
            .args([format!("--etcd-servers={etcd_url}"), format!("--secure-port={port}")])
            .args([
                "--bind-address=127.0.0.1",
                "--advertise-address=127.0.0.1",
                "--endpoint-reconciler-type=none",
                "--service-cluster-ip-range=127.0.100.0/24",
                "--egress-selector-config-file=egress.json",
                "--authorization-mode=RBAC",
                "--disable-admission-plugins=ServiceAccount",
                "--token-auth-file=tokens.csv",
                "--tls-cert-file=server.crt",
                "--tls-private-key-file=server.key",
                "--service-account-key-file=server.crt",
                "--service-account-signing-key-file=server.key",
                "--service-account-issuer=https://127.0.0.1",
            ]);
        // Fewer collections make it start sooner.
        server_command.args(flags).env("GOGC", "300").env("NO_PROXY", "*");

        let url = format!("https://127.0.0.1:{port}");
        wait_until("etcd to listen", || std::net::TcpStream::connect(("127.0.0.1", etcd_port)).is_ok());
        let mut plane = Self {
            service: Service::listen(&socket),
            server: Process::spawn(&mut server_command, &folder.path().join("server.log")),
            etcd,
            etcd_command,
            api: Client::new(&url, &authority.pem(), &token),
            kubeconfig: write("kubeconfig", &kubeconfig(&url, &authority.pem(), &token)),
            server_command,
            port,
            authority,
            folder,
        };
        plane.wait_until_ready();
        plane
    }

    fn wait_until_ready(&mut self) {
        wait_until("the API server", || {
            self.server.assert_running();
            self.api.get("/readyz").is_ok() && self.api.get("/api/v1/namespaces/default").is_ok()
        });
    }

    pub fn restart_server(&mut self) {
        self.server.kill();
        self.server = Process::spawn(&mut self.server_command, &self.folder.path().join("server.log"));
        self.wait_until_ready();
    }

    pub fn back_up_etcd(&mut self) {
        self.copy_while_stopped("etcd", "backup");
    }

    pub fn restore_etcd(&mut self) {
        self.copy_while_stopped("backup", "etcd");
    }

    fn copy_while_stopped(&mut self, from: &str, to: &str) {
        self.server.kill();
        self.etcd.signal(Signal::TERM);
        self.etcd.wait();
        fs::remove_dir_all(self.folder().join(to)).ok();
        Ran::new(Command::new("cp").current_dir(self.folder()).args(["-R", from, to]), "").ok();
        self.etcd = Process::spawn(&mut self.etcd_command, &self.folder.path().join("etcd.log"));
        self.restart_server();
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Runs in the repository's root, and reads and writes nothing of the user's own.
    pub fn kubectl(&self, arguments: &[&str], input: impl ToString) -> Ran {
        let mut kubectl = Command::new(tools::control_plane("kubectl"));
        kubectl.current_dir(crate::repository("")).env("KUBECONFIG", &self.kubeconfig).env("KUBERC", "off");
        Ran::new(kubectl.env("KUBECACHEDIR", self.folder().join("kubectl")).args(arguments), input.to_string())
    }

    pub fn helm(&self, arguments: &[&str], input: impl ToString) -> Ran {
        let mut helm = Command::new(tools::helm());
        helm.current_dir(crate::repository("")).env("KUBECACHEDIR", self.folder().join("kubectl"));
        for name in ["HELM_KUBEAPISERVER", "HELM_KUBECONTEXT", "HELM_KUBETOKEN"] {
            helm.env_remove(name);
        }
        Ran::new(helm.env("KUBECONFIG", &self.kubeconfig).args(arguments), input.to_string())
    }

    /// A token with a ServiceAccount's own rights.
    pub fn token_of(&self, namespace: &str, account: &str) -> String {
        let request = json!({"apiVersion": "authentication.k8s.io/v1", "kind": "TokenRequest", "spec": {"expirationSeconds": 604_800}});
        let path = format!("/api/v1/namespaces/{namespace}/serviceaccounts/{account}/token");
        self.api.call("POST", &path, "application/json", request).ok()["status"]["token"].as_str().unwrap().into()
    }
}

fn random_token() -> String {
    let mut bytes = [0; 16];
    aws_lc_rs::rand::fill(&mut bytes).unwrap();
    hex::encode(bytes)
}
