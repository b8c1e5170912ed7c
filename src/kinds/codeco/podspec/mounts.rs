//! A container's `volumeMounts` and `volumeDevices`.

use foldhash::HashSet;

use super::faults::{VERSION_DEPENDENT, string};
use super::formats::{PATH_WITHOUT_BACKSTEPS, RELATIVE_PATH};
use super::volumes::Source;
use super::{Container, Faults, Pod, REJECTED};
use crate::findings::{Level, Report, Rule, Text};
use crate::json::Json;

pub static UNKNOWN_VOLUME: Rule = Rule {
    id: "codeco-unknown-volume",
    level: Level::Deny,
    summary: "A volumeMount names no volume",
    why: REJECTED,
    remedy: "add that volume under podspec.volumes",
};

pub static MOUNT: Rule = Rule {
    id: "codeco-mount",
    level: Level::Deny,
    summary: "A volumeMount's path or options are invalid, or a volumeDevice is",
    why: REJECTED,
    remedy: "correct the mount or device",
};

/// The source of the volume of that name. Reports it if there is none.
pub fn find_volume<'a>(name: Json<'a>, pod: &Pod<'a>, faults: &mut Faults<'_, 'a>) -> Option<Source> {
    let wanted = string(name)?;
    let volume = pod.volumes.get(wanted).copied();
    if volume.is_none() {
        let remedy = faults.report.suggest(wanted, pod.volumes.keys().copied());
        faults.add(name, || Text::new("is no volume of this podspec", remedy.unwrap_or(UNKNOWN_VOLUME.remedy.into())));
    }
    volume
}

pub fn check<'a>(mounts: Json<'a>, container: &Container<'a>, pod: &Pod<'a>, report: &mut Report<'a>) {
    let is_privileged = container.security_context.get("privileged").is_true();
    let (mut paths, mut image_paths) = (Vec::new(), Vec::new());
    for mount in mounts.items() {
        let (rule, paths) = match find_volume(mount.get("name"), pod, &mut Faults::new(report, &UNKNOWN_VOLUME)) {
            Some(Source::Image) => (&VERSION_DEPENDENT, &mut image_paths),
            _ => (&MOUNT, &mut paths),
        };
        paths.push(mount.get("mountPath"));
        check_mount(mount, is_privileged, &mut Faults::new(report, rule));
    }
    Faults::new(report, &MOUNT).unique(paths.iter().copied(), "mount");
    Faults::new(report, &VERSION_DEPENDENT).unique_beside(&image_paths, &paths, "mount");
}

fn check_mount<'a>(mount: Json<'a>, is_privileged: bool, faults: &mut Faults<'_, 'a>) {
    let [path, sub_path, expression, propagation, read_only, recursive] =
        mount.pick(["mountPath", "subPath", "subPathExpr", "mountPropagation", "readOnly", "recursiveReadOnly"]);
    faults.require(path);
    faults.format(sub_path, &RELATIVE_PATH);
    faults.format(expression, &RELATIVE_PATH);
    if sub_path.non_empty().is_some() {
        faults.forbid(expression.non_empty(), "beside subPath");
    }
    faults.one_of(propagation.present(), &["None", "HostToContainer", "Bidirectional"]);
    if propagation.text() == "Bidirectional" && !is_privileged {
        faults.deny(
            propagation,
            "is only for privileged containers",
            "use HostToContainer, or make the container privileged",
        );
    }
    faults.one_of(recursive.present(), &["Disabled", "IfPossible", "Enabled"]);
    if matches!(recursive.text(), "IfPossible" | "Enabled") {
        if !read_only.is_true() {
            faults.deny(recursive, "is only for a read-only mount", "set readOnly: true");
        } else if !matches!(propagation.text(), "" | "None") {
            faults.forbid(recursive, "beside a mountPropagation other than None");
        }
    }
}

pub fn check_devices<'a>(devices: Json<'a>, container: &Container<'a>, pod: &Pod<'a>, report: &mut Report<'a>) {
    let faults = &mut Faults::new(report, &MOUNT);
    let mounts = container.fields.get("volumeMounts");
    let [mounted, mount_paths] =
        ["name", "mountPath"].map(|key| HashSet::from_iter(mounts.items().map(|mount| mount.get(key).text())));
    faults.unique(devices.items().map(|device| device.get("name")), "device");
    faults.unique(devices.items().map(|device| device.get("devicePath")), "device");
    for [name, path] in devices.items().map(|device| device.pick(["name", "devicePath"])) {
        if find_volume(name, pod, faults).is_some_and(|source| !matches!(source, Source::Claim | Source::Unknown)) {
            faults.deny(
                name,
                "is a volume that cannot be a block device",
                "use a persistentVolumeClaim or an ephemeral volume",
            );
        }
        faults.format(path, &PATH_WITHOUT_BACKSTEPS);
        for (field, is_mounted) in [(name, mounted.contains(name.text())), (path, mount_paths.contains(path.text()))] {
            if is_mounted {
                faults.deny(field, "is in volumeMounts too", "use it either as a mount or as a device");
            }
        }
    }
}
