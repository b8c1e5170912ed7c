//! admitd on the node, installed as users do it.

use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use parking_lot::{Mutex, MutexGuard};
use serde_json::{Value, json};
use xtask::client::Client;
use xtask::cluster::{DEPLOYMENT, MUTATING, VALIDATING};
use xtask::objects::*;
use xtask::process::Ran;
use xtask::{repository, wait_until};

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
pub const PODS: &str = "/api/v1/namespaces/admitd-system/pods";

pub static API: LazyLock<Client> = LazyLock::new(|| {
    assert_eq!(std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap(), "node\n", "run this with .ci/release");
    let access = json!({"apiVersion": "v1", "kind": "List", "items": [
        {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"namespace": "default", "name": "tests"}},
        {
            "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRoleBinding", "metadata": {"name": "tests"},
            "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "cluster-admin"},
            "subjects": [{"kind": "ServiceAccount", "namespace": "default", "name": "tests"}],
        },
    ]});
    run("kubectl apply -f -", access).ok();
    for crd in crds() {
        run("kubectl apply --server-side --force-conflicts -f -", crd).ok();
    }
    kubectl("wait --for=condition=Established crd --all");
    let cluster = |field| kubectl(&format!("config view -o jsonpath={{.clusters[0].cluster.{field}}}"));
    let ca = PathBuf::from(std::env::var_os("KUBECONFIG").unwrap()).with_file_name(cluster("certificate-authority"));
    Client::new(&cluster("server"), &std::fs::read_to_string(ca).unwrap(), &kubectl("create token tests"))
});

/// In the repository's root. No word of `line` holds a space.
pub fn run(line: &str, input: impl ToString) -> Ran {
    let mut words = line.split_whitespace();
    Ran::new(Command::new(words.next().unwrap()).args(words).current_dir(repository("")), input.to_string())
}

#[track_caller]
pub fn kubectl(arguments: &str) -> String {
    run(&format!("kubectl {arguments}"), "").ok()
}

#[track_caller]
pub fn helm(arguments: &str, values: &Value) -> String {
    run(&format!("helm --namespace=admitd-system {arguments}"), values).ok()
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Way {
    Helm,
    /// `install.yaml`, and for settings `helm template`, as with GitOps.
    Yaml,
}

/// There is one node, so there is one of these at a time.
pub struct Installation {
    way: Way,
    _node: MutexGuard<'static, ()>,
}

impl Installation {
    /// Holds the node, with nothing on it of an earlier test.
    pub fn prepare(way: Way) -> Self {
        static NODE: Mutex<()> = Mutex::new(());
        let this = Self { way, _node: NODE.lock() };
        LazyLock::force(&API);
        kubectl("uncordon node");
        kubectl("delete --ignore-not-found -f deploy/install.yaml");
        kubectl("delete codecoapps,spd --all --all-namespaces");
        this
    }

    pub fn new(way: Way) -> Self {
        let this = Self::prepare(way);
        this.apply_release();
        this.wait_until_it_works();
        this
    }

    /// Installs or upgrades, with the default settings.
    pub fn apply_release(&self) {
        match self.way {
            Way::Helm => self.apply(&json!({})),
            Way::Yaml => drop(kubectl("apply -f target/dist/install.yaml")),
        }
    }

    fn apply(&self, values: &Value) {
        let release = format!("admitd target/dist/admitd-{VERSION}.tgz --values=-");
        match self.way {
            Way::Helm => helm(&format!("upgrade --install --create-namespace --reset-values {release}"), values),
            Way::Yaml => {
                run("kubectl apply -f -", helm(&format!("template --set=createNamespace=true {release}"), values)).ok()
            }
        };
    }

    /// Returns once no replica of the old settings is left.
    pub fn change(&self, values: Value, meanwhile: impl FnOnce()) {
        self.apply(&values);
        meanwhile();
        wait_for_rollout();
    }

    pub fn wait_until_it_works(&self) {
        wait_for_rollout();
        let probe =
            with(app("default", "probe", 1), "/status/appMetrics/serviceMetrics", json!([{"avgServiceFailure": "1"}]));
        wait_until("admitd to be called, and the CRD to have its field", || {
            let reply = API.dry_run(&probe);
            reply.body["spec"]["qosClass"] == "BestEffort" && reply.warnings.is_empty()
        });
    }

    /// As the manual says.
    pub fn uninstall(self) {
        match self.way {
            Way::Helm => drop((helm("uninstall admitd", &json!({})), kubectl("delete namespace admitd-system"))),
            Way::Yaml => drop(kubectl("delete -f target/dist/install.yaml")),
        }
        assert_eq!([MUTATING, VALIDATING, DEPLOYMENT].map(|path| API.get(path).code), [404; 3]);
        let kinds =
            "clusterrole,clusterrolebinding,flowschema,validatingadmissionpolicy,validatingadmissionpolicybinding";
        assert_eq!(kubectl(&format!("get {kinds} -l app.kubernetes.io/name=admitd -o name")), "");
        assert_eq!(API.dry_run(&app("default", "unchecked", 1)).ok()["spec"]["qosClass"], Value::Null);
    }
}

impl Drop for Installation {
    fn drop(&mut self) {
        if std::thread::panicking() {
            for line in ["get pods", "logs --prefix --tail=5 -l app.kubernetes.io/name=admitd"] {
                eprintln!("{}", run(&format!("kubectl -n admitd-system {line}"), "").stdout);
            }
        }
    }
}

#[track_caller]
pub fn wait_for_rollout() {
    kubectl("-n admitd-system rollout status deployment/admitd --timeout=120s");
    wait_until("the old replicas to end", || API.list(PODS).len() == 2);
}
