//! A container's `env` and `envFrom`.

use super::faults::VERSION_DEPENDENT;
use super::formats::{DNS_SUBDOMAIN, Format, PATH_WITHOUT_BACKSTEPS, trimmed};
use super::volumes::Source;
use super::{Faults, Pod, REJECTED, downward_api, mounts};
use crate::findings::{Level, Report, Rule};
use crate::json::Json;
use crate::names;

const SOURCES: [&str; 4] = ["fieldRef", "resourceFieldRef", "configMapKeyRef", "secretKeyRef"];
const FILE_SOURCE: &str = "fileKeyRef";

pub static ENV: Rule = Rule {
    id: "codeco-env",
    level: Level::Deny,
    summary: "An entry of env or envFrom has an invalid name or source",
    why: REJECTED,
    remedy: "give it a name, and either a value or one source",
};

/// Nothing is ever offered in its place: a name with `=` holds a value.
const VARIABLE_NAME: Format = Format {
    name: "a variable's name",
    remedy: "use printable ASCII characters other than '=', and put the value under value",
    is_valid: |name| !name.is_empty() && name.bytes().all(|byte| matches!(byte, b' '..=b'~') && byte != b'='),
    mend: trimmed,
};

const DATA_KEY: Format = Format {
    name: "a key of a ConfigMap or Secret",
    remedy: "use at most 253 letters, digits, '-', '_' and '.', without '..' first",
    is_valid: |key| {
        (1..=253).contains(&key.len())
            && key != "."
            && !key.starts_with("..")
            && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
    },
    mend: trimmed,
};

/// The API server checks it as the start of a name: a final `-` and the byte before it may be anything.
const SOURCE_NAME: Format = Format {
    is_valid: |name| match name.strip_suffix('-').and_then(|start| start.get(..start.len().checked_sub(1)?)) {
        Some(start) => names::is_dns_subdomain(&format!("{start}a")),
        None => names::is_dns_subdomain(name),
    },
    ..DNS_SUBDOMAIN
};

pub fn check<'a>(variables: Json<'a>, pod: &Pod<'a>, report: &mut Report<'a>) {
    let faults = &mut Faults::new(report, &ENV);
    for variable in variables.items().filter(|variable| variable.is_map() || variable.is_absent()) {
        let [name, value, source] = variable.pick(["name", "value", "valueFrom"]);
        faults.format(name, &VARIABLE_NAME);
        if source.is_map() {
            if !value.text().is_empty() {
                faults.deny(source, "cannot be set beside value", "keep one of them");
            }
            check_source(source, pod, faults);
        }
    }
}

fn check_source<'a>(source: Json<'a>, pod: &Pod<'a>, faults: &mut Faults<'_, 'a>) {
    let [pod_field, resource, config_map, secret] = source.pick(SOURCES);
    downward_api::check_env_field(pod_field, faults);
    downward_api::check_resource(resource, faults);
    for [name, key] in
        [config_map, secret].into_iter().filter(|from| from.is_map()).map(|from| from.pick(["name", "key"]))
    {
        faults.format(name, &DNS_SUBDOMAIN);
        faults.format(key, &DATA_KEY);
    }
    let file = source.get(FILE_SOURCE);
    if file.is_absent() {
        faults.exactly_one_of(source, &SOURCES, &[FILE_SOURCE]);
    } else if [pod_field, resource, config_map, secret].iter().all(|other| other.is_absent()) {
        check_file(file, pod, faults);
    } else {
        // Before 1.35 the file is dropped, and the other source is left.
        faults.at_most_one_of(source, &SOURCES);
        faults.under(&VERSION_DEPENDENT).forbid(file, "beside another source");
    }
}

fn check_file<'a>(file: Json<'a>, pod: &Pod<'a>, faults: &mut Faults<'_, 'a>) {
    let [key, path, volume_name] = file.pick(["key", "path", "volumeName"]);
    faults.format(key, &VARIABLE_NAME);
    faults.format(path, &PATH_WITHOUT_BACKSTEPS);
    if mounts::find_volume(volume_name, pod, faults)
        .is_some_and(|source| !matches!(source, Source::EmptyDir | Source::Unknown))
    {
        faults.deny(volume_name, "is not an emptyDir volume", "name an emptyDir volume that an init container fills");
    }
}

pub fn check_from<'a>(sources: Json<'a>, report: &mut Report<'a>) {
    const KINDS: [&str; 2] = ["configMapRef", "secretRef"];
    let faults = &mut Faults::new(report, &ENV);
    for source in sources.items() {
        faults.format(source.get("prefix").non_empty(), &VARIABLE_NAME);
        faults.exactly_one_of(source, &KINDS, &["prefix"]);
        for reference in source.pick(KINDS).into_iter().filter(|reference| reference.is_map()) {
            faults.format(reference.get("name"), &SOURCE_NAME);
        }
    }
}
