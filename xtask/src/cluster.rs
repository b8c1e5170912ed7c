//! A control plane with admitd installed.

use std::net::SocketAddr;
use std::ops::{Deref, DerefMut};
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::client::Client;
use crate::objects;
use crate::plane::Plane;
use crate::replica::{Options, Replica};
use crate::wire::Peer;
use crate::{pki, wait_until};

pub const MUTATING: &str = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/admitd";
pub const VALIDATING: &str = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/admitd";
pub const LEASES: &str = "/apis/coordination.k8s.io/v1/namespaces/admitd-system/leases";
pub const SECRET: &str = "/api/v1/namespaces/admitd-system/secrets/admitd-tls";
pub const DEPLOYMENT: &str = "/apis/apps/v1/namespaces/admitd-system/deployments/admitd";
pub const ARGUMENTS: &str = "/spec/template/spec/containers/0/args";
pub const SERVICE_NAME: &str = "admitd.admitd-system.svc";

pub struct Cluster {
    plane: Plane,
    binary: PathBuf,
}

impl Deref for Cluster {
    type Target = Plane;

    fn deref(&self) -> &Plane {
        &self.plane
    }
}

impl DerefMut for Cluster {
    fn deref_mut(&mut self) -> &mut Plane {
        &mut self.plane
    }
}

impl Cluster {
    /// With neither CRDs nor admitd.
    pub fn empty(binary: &Path, server_flags: &[&str]) -> Self {
        Self::on(Plane::start(server_flags), binary)
    }

    pub fn on(plane: Plane, binary: &Path) -> Self {
        Self { plane, binary: binary.into() }
    }

    /// Returns once their objects can be listed.
    pub fn add_crds(&self, crds: &[Value]) {
        crds.iter().for_each(|crd| drop(self.api.create(crd).ok()));
        for spec in crds.iter().map(|crd| &crd["spec"]) {
            let [group, version, plural] = [&spec["group"], &spec["versions"][0]["name"], &spec["names"]["plural"]]
                .map(|part| part.as_str().unwrap());
            wait_until("a CRD to be served", || {
                self.api.get(&format!("/apis/{group}/{version}/{plural}?resourceVersion=0")).is_ok()
            });
        }
    }

    pub fn install(&self) {
        self.kubectl(&["apply", "-f", "deploy/install.yaml"], "").ok();
    }

    /// For replicas that start from now on.
    pub fn configure(&self, config: Value) {
        let patch = json!([{"op": "add", "path": "/data/config.yaml", "value": config.to_string()}]);
        self.api.json_patch("/api/v1/namespaces/admitd-system/configmaps/admitd", patch).ok();
    }

    /// Changes or removes one of the Deployment's flags, for replicas that start from now on.
    pub fn set_flag(&self, flag: &str, value: Option<&str>) {
        let deployment = self.api.get(DEPLOYMENT).ok();
        let arguments = deployment.pointer(ARGUMENTS).unwrap().as_array().unwrap().iter().filter_map(|argument| {
            if argument.as_str()?.starts_with(flag) {
                Some(format!("{flag}={}", value?).into())
            } else {
                Some(argument.clone())
            }
        });
        self.api
            .json_patch(DEPLOYMENT, json!([{"op": "add", "path": ARGUMENTS, "value": Value::from_iter(arguments)}]))
            .ok();
    }

    pub fn spawn(&self, options: &Options) -> Replica {
        Replica::spawn(&self.binary, self, options)
    }

    /// A ready replica that is the Service's only endpoint.
    #[track_caller]
    pub fn serve(&self, options: &Options) -> Replica {
        let replica = self.spawn(options).ready();
        self.route([&replica]);
        replica
    }

    /// Sends every call from now on to these replicas.
    pub fn route<'a>(&self, replicas: impl IntoIterator<Item = &'a Replica>) {
        self.service.set_endpoints(replicas.into_iter().map(|replica| replica.address));
        self.service.close_connections();
    }

    /// Waits until a status that is written keeps `avgServiceFailure`.
    pub fn wait_for_crd_field(&self) {
        let mut probe = objects::with(objects::app("default", "probe", 1), "/status", objects::app_status(1));
        probe["status"]["appMetrics"]["serviceMetrics"][0]["avgServiceFailure"] = "1".into();
        wait_until("the CRD to declare avgServiceFailure", || {
            let reply = self.api.dry_run(&probe);
            reply.is_ok() && !reply.warnings.iter().any(|warning| warning.contains("avgServiceFailure"))
        });
    }

    /// The CAs that the API server trusts admitd by.
    pub fn ca_bundle(&self) -> String {
        ca_bundle(&self.api)
    }

    /// Sets every hook's `caBundle`, as cert-manager's injector does.
    pub fn inject_ca(&self, bundle: &str) {
        self.edit_hooks(|hook| hook["clientConfig"]["caBundle"] = BASE64_STANDARD.encode(bundle).into());
    }

    /// Changes every hook of both configurations.
    pub fn edit_hooks(&self, edit: impl Fn(&mut Value)) {
        for path in [MUTATING, VALIDATING] {
            wait_until("an edit of the registration", || {
                let mut configuration = self.api.get(path).ok();
                configuration["webhooks"].as_array_mut().unwrap().iter_mut().for_each(&edit);
                Some(self.api.replace(&configuration))
                    .filter(|reply| reply.code != 409)
                    .map(|reply| reply.ok())
                    .is_some()
            });
        }
    }

    /// The path at which the API server calls `/mutate` or `/validate` now.
    pub fn hook_path(&self, route: &str) -> String {
        let configuration = self.api.get(if route == "/mutate" { MUTATING } else { VALIDATING }).ok();
        configuration["webhooks"][0]["clientConfig"]["service"]["path"].as_str().unwrap_or_default().into()
    }

    pub fn peer(&self, replica: &Replica) -> Peer {
        peer_at(&self.api, replica.address)
    }
}

fn ca_bundle(api: &Client) -> String {
    let encoded = api.get(VALIDATING).ok()["webhooks"][0]["clientConfig"]["caBundle"].take();
    String::from_utf8(BASE64_STANDARD.decode(encoded.as_str().unwrap_or_default()).unwrap()).unwrap()
}

/// For calls straight to a replica, verified as the API server would.
pub fn peer_at(api: &Client, address: SocketAddr) -> Peer {
    Peer { address, name: SERVICE_NAME.into(), tls: pki::client(&ca_bundle(api), None) }
}
