//! One admitd process, started as kubelet would start the installed Deployment.

use std::fs;
use std::io::{BufReader, Write};
use std::net::{SocketAddr, TcpStream};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use crate::plane::{Plane, kubeconfig};
use crate::process::Process;
use crate::wire::Message;
use crate::{wait_for, wait_until};

#[derive(Clone, Default)]
pub struct Options {
    /// Added to the Deployment's own.
    pub flags: Vec<String>,
    /// In place of the API server's, to put a proxy in between.
    pub server_url: Option<String>,
    /// In place of `admitd-system`.
    pub namespace: Option<&'static str>,
}

pub struct Replica {
    pub process: Process,
    pub address: SocketAddr,
    pub ops_address: SocketAddr,
    /// Stands for the container's `/`.
    pub root: PathBuf,
}

/// Writes a volume as kubelet does: into a new folder, which then takes the old one's place at once.
pub fn mount(folder: &Path, files: impl IntoIterator<Item = (String, Vec<u8>)>) {
    let version = format!("..{}", fastrand::u64(..));
    fs::create_dir_all(folder.join(&version)).unwrap();
    for (name, content) in files {
        fs::write(folder.join(&version).join(&name), content).unwrap();
        std::os::unix::fs::symlink(format!("..data/{name}"), folder.join(name)).ok();
    }
    std::os::unix::fs::symlink(version, folder.join("..next")).unwrap();
    fs::rename(folder.join("..next"), folder.join("..data")).unwrap();
}

impl Replica {
    /// Returns once it listens, which is before it is ready.
    pub fn spawn(binary: &Path, plane: &Plane, options: &Options) -> Self {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let root = plane.folder().join(format!("replica-{}", COUNT.fetch_add(1, Ordering::Relaxed)));
        let namespace = options.namespace.unwrap_or("admitd-system");
        let pod =
            plane.api.get(&format!("/apis/apps/v1/namespaces/{namespace}/deployments/admitd")).ok()["spec"]["template"]
                ["spec"]
                .take();
        let (container, text) = (&pod["containers"][0], |value: &Value| value.as_str().unwrap().to_owned());
        for place in container["volumeMounts"].as_array().unwrap() {
            let volume =
                pod["volumes"].as_array().unwrap().iter().find(|volume| volume["name"] == place["name"]).unwrap();
            let secret = volume["secret"]["secretName"].as_str();
            let source = secret.map_or_else(
                || format!("configmaps/{}", text(&volume["configMap"]["name"])),
                |name| format!("secrets/{name}"),
            );
            let data = plane.api.get(&format!("/api/v1/namespaces/{namespace}/{source}")).ok()["data"].take();
            let content = |value| {
                if secret.is_some() { BASE64_STANDARD.decode(text(value)).unwrap() } else { text(value).into() }
            };
            mount(
                &root.join(&text(&place["mountPath"])[1..]),
                data.as_object().unwrap().iter().map(|(name, value)| (name.clone(), content(value))),
            );
        }
        let arguments =
            container["args"].as_array().unwrap().iter().map(text).map(|argument| match argument.split_once('=') {
                Some((flag, value)) if value.starts_with(':') => format!("{flag}=127.0.0.1:0"),
                Some((flag, value)) if value.starts_with('/') => format!("{flag}={}{value}", root.display()),
                _ => argument.replace("$(POD_NAMESPACE)", namespace),
            });
        let server = options.server_url.clone().unwrap_or(format!("https://127.0.0.1:{}", plane.port));
        let token = plane.token_of(namespace, &text(&pod["serviceAccountName"]));
        fs::write(root.join("kubeconfig"), kubeconfig(&server, &plane.authority.pem(), &token).to_string()).unwrap();

        let mut command = Command::new(binary);
        command.args(arguments).args(&options.flags).env_clear().env("KUBECONFIG", root.join("kubeconfig"));
        let mut process = Process::spawn(&mut command, &root.join("log"));
        let listening = wait_for("admitd to listen", || {
            process.assert_running();
            process
                .log()
                .lines()
                .filter_map(|line| serde_json::from_str::<Value>(line).ok())
                .find(|line| line["message"] == "listening")
        });
        let [address, ops_address] = ["listen", "ops_listen"].map(|key| text(&listening[key]).parse().unwrap());
        Self { process, address, ops_address, root }
    }

    pub fn ops(&self, path: &str) -> Message {
        let mut socket = TcpStream::connect(self.ops_address)
            .unwrap_or_else(|error| panic!("admitd is gone: {error}\n{}", self.process.log()));
        socket.write_all(format!("GET {path} HTTP/1.1\r\nhost: admitd\r\n\r\n").as_bytes()).unwrap();
        Message::read(&mut BufReader::new(socket)).unwrap()
    }

    pub fn is_ready(&self) -> bool {
        self.ops("/readyz").code() == 200
    }

    #[track_caller]
    pub fn ready(self) -> Self {
        wait_until("admitd to be ready", || self.is_ready());
        self
    }

    /// The sum of the series of a metric whose labels contain all of `labels`.
    pub fn metric(&self, name: &str, labels: &[&str]) -> f64 {
        let text = self.ops("/metrics").text();
        let series = text.lines().filter(|line| {
            line.split(['{', ' ']).next() == Some(name) && labels.iter().all(|label| line.contains(label))
        });
        series.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).sum()
    }

    /// The log's lines that contain `text`.
    pub fn logged(&self, text: &str) -> Vec<Value> {
        let log = self.process.log();
        let complete = log.split_inclusive('\n').filter(|line| line.ends_with('\n') && line.contains(text));
        complete.map(|line| serde_json::from_str(line).unwrap_or_else(|_| panic!("not a JSON line: {line}"))).collect()
    }
}

impl Drop for Replica {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let log = self.process.log();
            eprintln!(
                "--- the end of admitd's log\n{}",
                Vec::from_iter(log.lines().skip(log.lines().count().saturating_sub(15))).join("\n")
            );
        }
    }
}
