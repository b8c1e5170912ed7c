//! The parts of a podspec that the rules of several areas need, found once.

use foldhash::{HashMap, HashSet};
use smallvec::SmallVec;

use super::volumes::Source;
use crate::json::Json;
use crate::kinds::codeco::view::MAX_ITEMS;

const DEFAULT_GRACE_SECONDS: i64 = 30;

pub struct Pod<'a> {
    pub spec: Json<'a>,
    /// The regular ones, then the init containers.
    pub containers: SmallVec<Container<'a>, 2>,
    /// Each volume's source, by the volume's name.
    pub volumes: HashMap<&'a str, Source>,
    pub claim_names: HashSet<&'a str>,
    pub security_context: Json<'a>,
    pub run_as_user: Json<'a>,
    pub run_as_non_root: Json<'a>,
    pub has_seccomp_profile: bool,
    pub has_host_network: bool,
    pub has_user_namespace: bool,
    pub is_windows: bool,
    pub never_restarts: bool,
    pub grace_seconds: i64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Regular,
    Init,
    /// An init container with `restartPolicy: Always`.
    Sidecar,
}

pub struct Container<'a> {
    pub fields: Json<'a>,
    pub role: Role,
    pub name: Json<'a>,
    pub image: Json<'a>,
    pub ports: Json<'a>,
    pub security_context: Json<'a>,
}

impl<'a> Pod<'a> {
    pub fn new(spec: Json<'a>) -> Self {
        let [regular, init, volumes, claims, security_context, host_network, host_users, os, restart_policy, grace] =
            spec.pick([
                "containers",
                "initContainers",
                "volumes",
                "resourceClaims",
                "securityContext",
                "hostNetwork",
                "hostUsers",
                "os",
                "restartPolicy",
                "terminationGracePeriodSeconds",
            ]);
        let [run_as_user, run_as_non_root, seccomp] =
            security_context.pick(["runAsUser", "runAsNonRoot", "seccompProfile"]);
        let mut containers = SmallVec::new();
        for container in regular.items().take(MAX_ITEMS) {
            containers.push(Container::new(container, Role::Regular));
        }
        for container in init.items().take(MAX_ITEMS - containers.len()) {
            let is_sidecar = container.get("restartPolicy").text() == "Always";
            containers.push(Container::new(container, if is_sidecar { Role::Sidecar } else { Role::Init }));
        }
        Self {
            spec,
            containers,
            volumes: volumes.items().map(|volume| (volume.get("name").text(), Source::of(volume))).collect(),
            claim_names: claims.items().map(|claim| claim.get("name").text()).collect(),
            security_context,
            run_as_user,
            run_as_non_root,
            has_seccomp_profile: !seccomp.is_absent(),
            has_host_network: host_network.is_true(),
            has_user_namespace: host_users.as_bool() == Some(false),
            is_windows: os.get("name").text() == "windows",
            never_restarts: restart_policy.text() == "Never",
            // The API server turns a negative one into 1.
            grace_seconds: grace
                .as_i64()
                .map_or(DEFAULT_GRACE_SECONDS, |seconds| if seconds < 0 { 1 } else { seconds }),
        }
    }

    /// Those of the Pod and of each container.
    pub fn security_contexts(&self) -> impl Iterator<Item = Json<'a>> {
        [self.security_context].into_iter().chain(self.containers.iter().map(|container| container.security_context))
    }
}

impl<'a> Container<'a> {
    fn new(fields: Json<'a>, role: Role) -> Self {
        let [name, image, ports, security_context] = fields.pick(["name", "image", "ports", "securityContext"]);
        Self { fields, role, name, image, ports, security_context }
    }
}
