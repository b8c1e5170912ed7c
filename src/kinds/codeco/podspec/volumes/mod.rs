//! A Pod's volumes: each has a name and one source.

mod certificates;
mod claim_template;
mod drivers;
mod files;

use super::faults::{VERSION_DEPENDENT, has_unknown_key};
use super::formats::{DNS_LABEL, PATH_WITHOUT_BACKSTEPS};
use super::policies::PULL_POLICIES;
use super::{Faults, REJECTED, resources};
use crate::findings::{Level, Report, Rule};
use crate::json::Json;

pub const SOURCES: [&str; 30] = [
    "image",
    "emptyDir",
    "configMap",
    "secret",
    "persistentVolumeClaim",
    "hostPath",
    "projected",
    "downwardAPI",
    "ephemeral",
    "csi",
    "nfs",
    "awsElasticBlockStore",
    "azureDisk",
    "azureFile",
    "cephfs",
    "cinder",
    "fc",
    "flexVolume",
    "flocker",
    "gcePersistentDisk",
    "gitRepo",
    "glusterfs",
    "iscsi",
    "photonPersistentDisk",
    "portworxVolume",
    "quobyte",
    "rbd",
    "scaleIO",
    "storageos",
    "vsphereVolume",
];
const HOST_PATH_TYPES: [&str; 7] =
    ["DirectoryOrCreate", "Directory", "FileOrCreate", "File", "Socket", "CharDevice", "BlockDevice"];

pub static VOLUME: Rule = Rule {
    id: "codeco-volume",
    level: Level::Deny,
    summary: "A volume's name or source is invalid",
    why: REJECTED,
    remedy: "give the volume its own name and one valid source",
};

/// What those who use a volume need to know of its source.
#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    EmptyDir,
    Claim,
    /// 1.34 drops such a volume whole, with its mounts.
    Image,
    Other,
    /// It may be one of a later Kubernetes.
    Unknown,
}

impl Source {
    pub fn of(volume: Json<'_>) -> Self {
        let known = volume.entries().find(|(key, source)| !source.is_absent() && SOURCES.contains(key));
        match known.map(|(key, _)| key) {
            _ if volume.get("image").is_map() => Self::Image,
            None if has_unknown_key(volume, &[&SOURCES, &["name"]]) => Self::Unknown,
            None | Some("emptyDir") => Self::EmptyDir,
            Some("persistentVolumeClaim" | "ephemeral") => Self::Claim,
            Some(_) => Self::Other,
        }
    }
}

pub fn check<'a>(volumes: Json<'a>, report: &mut Report<'a>) {
    let (mut names, mut image_names) = (Vec::new(), Vec::new());
    for volume in volumes.items() {
        let (rule, names) = if Source::of(volume) == Source::Image {
            (&VERSION_DEPENDENT, &mut image_names)
        } else {
            (&VOLUME, &mut names)
        };
        names.push(volume.get("name"));
        check_volume(volume, &mut Faults::new(report, rule));
    }
    Faults::new(report, &VOLUME).unique(names.iter().copied(), "volume");
    Faults::new(report, &VERSION_DEPENDENT).unique_beside(&image_names, &names, "volume");
}

fn check_volume<'a>(volume: Json<'a>, faults: &mut Faults<'_, 'a>) {
    let name = volume.get("name");
    faults.format(name, &DNS_LABEL);
    faults.at_most_one_of(volume, &SOURCES);
    for (key, source) in volume.entries().filter(|(_, source)| source.is_map()) {
        match key {
            "emptyDir" => check_empty_dir(source, faults),
            "hostPath" => check_host_path(source, faults),
            "persistentVolumeClaim" => faults.require(source.get("claimName")),
            "configMap" => files::check_keys(source, "name", faults),
            "secret" => files::check_keys(source, "secretName", faults),
            "downwardAPI" => files::check_downward_api(source, faults),
            "projected" => files::check_projected(source, faults),
            "ephemeral" => claim_template::check(source.get("volumeClaimTemplate"), faults),
            "image" => check_image(source, faults),
            _ => drivers::check(key, source, name, faults),
        }
    }
}

fn check_empty_dir<'a>(source: Json<'a>, faults: &mut Faults<'_, 'a>) {
    let size = source.get("sizeLimit");
    resources::check_sign(size, faults);
    resources::check_size_unit(size, faults);
}

fn check_host_path<'a>(source: Json<'a>, faults: &mut Faults<'_, 'a>) {
    faults.format(source.get("path"), &PATH_WITHOUT_BACKSTEPS);
    faults.one_of(source.get("type").non_empty(), &HOST_PATH_TYPES);
}

fn check_image<'a>(source: Json<'a>, faults: &mut Faults<'_, 'a>) {
    faults.require(source.get("reference"));
    faults.one_of(source.get("pullPolicy").non_empty(), &PULL_POLICIES);
}
