//! The template of an ephemeral volume's PersistentVolumeClaim.

use super::super::faults::VERSION_DEPENDENT;
use super::super::formats::{DNS_LABEL, DNS_SUBDOMAIN, LABEL_KEY};
use super::super::{Faults, resources, selectors};
use crate::findings::Text;
use crate::json::{Json, Shape};
use crate::names;

const ACCESS_MODES: [&str; 4] = ["ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany", "ReadWriteOncePod"];
/// All of an object's metadata but its labels and annotations.
const SERVER_METADATA: [&str; 13] = [
    "name",
    "generateName",
    "namespace",
    "selfLink",
    "uid",
    "resourceVersion",
    "generation",
    "creationTimestamp",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
    "ownerReferences",
    "finalizers",
    "managedFields",
];

pub fn check<'a>(template: Json<'a>, faults: &mut Faults<'_, 'a>) {
    let [metadata, spec] = template.pick(["metadata", "spec"]);
    if !template.is_map() {
        return faults.require(template);
    }
    check_metadata(metadata, faults);
    let [modes, selector, class, attributes_class, volume_mode] =
        spec.pick(["accessModes", "selector", "storageClassName", "volumeAttributesClassName", "volumeMode"]);
    check_access_modes(modes, template, faults);
    check_storage(template, faults);
    selectors::check(selector, faults);
    faults.format(class.non_empty(), &DNS_SUBDOMAIN);
    faults.under(&VERSION_DEPENDENT).format(attributes_class.non_empty(), &DNS_SUBDOMAIN);
    faults.one_of(volume_mode.present(), &["Filesystem", "Block"]);
    check_data_sources(spec, faults);
}

fn check_metadata<'a>(metadata: Json<'a>, faults: &mut Faults<'_, 'a>) {
    let [labels, annotations] = metadata.pick(["labels", "annotations"]);
    selectors::check_labels(labels, faults);
    for (_, value) in annotations.entries().filter(|(key, _)| !names::is_annotation_key(key)) {
        faults.deny(value, "is under an invalid key", LABEL_KEY.remedy);
    }
    if annotations.entries().map(|(key, value)| key.len() + value.text().len()).sum::<usize>()
        > names::MAX_ANNOTATION_BYTES
    {
        faults.deny(annotations, "are larger than 256 KiB in all", "shorten them");
    }
    for (key, field) in metadata.entries().filter(|(key, _)| SERVER_METADATA.contains(key)) {
        let is_zero = matches!(field.shape(), Shape::String("")) || (key == "generation" && field.as_i64() == Some(0));
        faults.forbid((!is_zero).then_some(field), "in a claim's template, which takes only labels and annotations");
    }
}

fn check_access_modes<'a>(modes: Json<'a>, template: Json<'a>, faults: &mut Faults<'_, 'a>) {
    if modes.items().len() == 0 {
        faults.add_about(template, modes, || {
            Text::new("gives the claim no access mode", "set accessModes, such as [ReadWriteOnce]".to_owned())
        });
    }
    modes.items().for_each(|mode| faults.one_of(mode, &ACCESS_MODES));
    let is_exclusive = |mode: &Json<'_>| mode.text() == "ReadWriteOncePod";
    if !modes.items().all(|mode| is_exclusive(&mode)) {
        faults.forbid(modes.items().find(is_exclusive), "beside another access mode");
    }
}

fn check_storage<'a>(template: Json<'a>, faults: &mut Faults<'_, 'a>) {
    let size = template.at(&["spec", "resources", "requests", "storage"]);
    resources::check_sign(size, faults);
    resources::check_size_unit(size, faults);
    if size.is_absent() || resources::amount(size) == Some(0) {
        let remedy = || "set resources.requests.storage to a size such as 1Gi".to_owned();
        faults.add_about(template, size, || Text::new("gives the claim no storage", remedy()));
    }
}

fn check_data_sources<'a>(spec: Json<'a>, faults: &mut Faults<'_, 'a>) {
    const IDENTITY: [&str; 3] = ["apiGroup", "kind", "name"];
    let [source, reference] = spec.pick(["dataSource", "dataSourceRef"]);
    for [group, kind, name] in
        [source, reference].into_iter().filter(|each| each.is_map()).map(|each| each.pick(IDENTITY))
    {
        faults.require(name);
        faults.format(group.non_empty(), &DNS_SUBDOMAIN);
        match group.text() {
            "" if !matches!(kind.text(), "" | "PersistentVolumeClaim") => {
                faults.deny(kind, "needs an apiGroup", "add it, as in snapshot.storage.k8s.io")
            }
            _ => faults.require(kind),
        }
    }
    let namespace = reference.get("namespace").non_empty();
    faults.format(namespace, &DNS_LABEL);
    if namespace.is_some() {
        faults.forbid(source, "beside a dataSourceRef with a namespace");
    } else if source.is_map()
        && reference.is_map()
        && source.pick(IDENTITY).map(Json::as_str) != reference.pick(IDENTITY).map(Json::as_str)
    {
        faults.deny(source, "differs from dataSourceRef", "keep one of them");
    }
}
