//! The volumes whose files kubelet writes: from ConfigMaps, Secrets, the Pod's fields, or several of these.

use super::super::faults::VERSION_DEPENDENT;
use super::super::formats::FILE_PATH;
use super::super::{Faults, downward_api};
use super::certificates;
use crate::findings::{Fix, Text};
use crate::json::Json;

const MAX_MODE: i64 = 0o777;
const TOKEN_SECONDS: std::ops::RangeInclusive<i64> = 600..=1 << 32;
const PROJECTIONS: [&str; 4] = ["secret", "configMap", "downwardAPI", "serviceAccountToken"];

/// A ConfigMap or Secret, named under `name_key`.
pub fn check_keys<'a>(source: Json<'a>, name_key: &'a str, faults: &mut Faults<'_, 'a>) {
    check_mode(source.get("defaultMode"), faults);
    check_key_items(source, name_key, faults);
}

fn check_key_items<'a>(source: Json<'a>, name_key: &'a str, faults: &mut Faults<'_, 'a>) {
    faults.require(source.get(name_key));
    for [key, path, mode] in source.get("items").items().map(|item| item.pick(["key", "path", "mode"])) {
        faults.require(key);
        faults.format(path, &FILE_PATH);
        check_mode(mode, faults);
    }
}

pub fn check_downward_api<'a>(source: Json<'a>, faults: &mut Faults<'_, 'a>) {
    check_mode(source.get("defaultMode"), faults);
    check_field_items(source, faults);
}

fn check_field_items<'a>(source: Json<'a>, faults: &mut Faults<'_, 'a>) {
    for item in source.get("items").items() {
        let [path, mode, pod_field, resource] = item.pick(["path", "mode", "fieldRef", "resourceFieldRef"]);
        faults.format(path, &FILE_PATH);
        check_mode(mode, faults);
        faults.exactly_one_of(item, &["fieldRef", "resourceFieldRef"], &["path", "mode"]);
        downward_api::check_file_field(pod_field, faults);
        downward_api::check_resource(resource, faults);
        if resource.is_map() {
            faults.require(resource.get("containerName"));
        }
    }
}

pub fn check_projected<'a>(volume: Json<'a>, faults: &mut Faults<'_, 'a>) {
    check_mode(volume.get("defaultMode"), faults);
    let mut paths = Vec::new();
    for source in volume.get("sources").items() {
        let [secret, config_map, fields, token] = source.pick(PROJECTIONS);
        faults.at_most_one_of(source, &PROJECTIONS);
        for keys in [secret, config_map].into_iter().filter(|keys| keys.is_map()) {
            check_key_items(keys, "name", faults);
        }
        check_field_items(fields, faults);
        if token.is_map() {
            faults.format(token.get("path"), &FILE_PATH);
            faults.within(token.get("expirationSeconds").present(), TOKEN_SECONDS);
        }
        // The API server does not count a token's path among these.
        paths.extend(
            [secret, config_map, fields]
                .into_iter()
                .flat_map(|each| each.get("items").items())
                .map(|item| item.get("path")),
        );
    }
    faults.unique(paths.iter().copied(), "file");
    certificates::check(volume.get("sources"), &paths, &mut faults.under(&VERSION_DEPENDENT));
}

fn check_mode<'a>(mode: Json<'a>, faults: &mut Faults<'_, 'a>) {
    if let Some(number) = mode.as_i64().filter(|number| !(0..=MAX_MODE).contains(number)) {
        faults.add(mode, || {
            let meant = i64::from_str_radix(&number.to_string(), 8).ok().filter(|meant| (0..=MAX_MODE).contains(meant));
            let remedy = match meant {
                Some(meant) => format!("write 0{number} in YAML, or {meant} in JSON"),
                None => "use a mode from 0 to 0777, which is 511 in JSON".into(),
            };
            Text::new("is read as a decimal number, and is no file mode", remedy).fixed_by(meant.map(Fix::Octal))
        });
    }
}
