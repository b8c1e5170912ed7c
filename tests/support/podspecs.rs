//! Seeded podspecs: valid ones that use every field, and the same spoilt in one place or several.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::generate::pick;
use super::*;

/// The maps whose keys their author chooses.
const FREE_MAPS: [&str; 9] = [
    "limits",
    "requests",
    "overhead",
    "nodeSelector",
    "matchLabels",
    "labels",
    "annotations",
    "options",
    "volumeAttributes",
];
const ODD_KEYS: [&str; 19] = [
    "",
    "cpu",
    "CPU",
    "memory",
    "gpu",
    "storage",
    "pods",
    "a b",
    "-a",
    "a/b/c",
    "Example.com/a",
    "example.com/gpu",
    "requests.example.com/gpu",
    "kubernetes.io/a",
    "a.k8s.io",
    "hugepages-2Mi",
    "hugepages-1Gi",
    "hugepages-x",
    "hugepages-0",
];
const ODD_STRINGS: [&str; 52] = [
    "",
    " ",
    "x",
    "X",
    "a_b",
    "a.b",
    "a b",
    "-a",
    "a-",
    "a.-",
    "a--b",
    "_a._b",
    ".",
    "..",
    "..a",
    "../a",
    "a/../b",
    "/a",
    "a/b",
    "a/b/c",
    "a=b",
    "a:b",
    "a\\b",
    "a\\b\\c",
    "é",
    "a\n",
    "12",
    "8080",
    "0",
    "-1",
    "1.5",
    "3Mi",
    "1n",
    "8Ei",
    "1e3",
    "1e1.5",
    "1GB",
    "Gi",
    "1000m",
    "1024Ki",
    "192.0.2.256",
    "192.0.02.1",
    "::ffff:192.0.2.1",
    "192.0.2.1/24",
    "spec.host",
    "status.phase",
    "metadata.labels['a b']",
    "spec.nodeName['a']",
    "CAP_SYS_ADMIN",
    "Unconfined",
    "MountOption",
    "IfPossible",
];
const ODD_NUMBERS: [i64; 20] = [
    -1,
    0,
    1,
    2,
    31,
    61,
    100,
    101,
    255,
    256,
    511,
    512,
    599,
    644,
    8080,
    65_535,
    65_536,
    2_147_483_647,
    2_147_483_648,
    4_294_967_297,
];

pub struct Podspecs {
    parts: Vec<Value>,
    /// Every value of the parts, by the key that it is under.
    by_key: BTreeMap<String, Vec<Value>>,
}

/// The last key of a pointer, with a mark for each list index after it.
fn key_of(pointer: &str) -> String {
    let (parent, last) = pointer.rsplit_once('/').unwrap_or_default();
    if last.parse::<usize>().is_ok() { key_of(parent) + "[]" } else { last.replace("initContainers", "containers") }
}

fn merge(into: &mut Value, part: &Value) {
    match (into, part) {
        (Value::Object(fields), Value::Object(more)) => {
            more.iter().for_each(|(key, value)| merge(fields.entry(key).or_insert(Value::Null), value))
        }
        (Value::Array(items), Value::Array(more)) => items.extend(more.iter().cloned()),
        (other, _) => *other = part.clone(),
    }
}

fn assemble<'p>(parts: impl IntoIterator<Item = &'p Value>) -> Value {
    let mut podspec = json!({"container": {"name": "main", "image": "web"}});
    parts.into_iter().for_each(|part| merge(&mut podspec, part));
    let container = podspec.as_object_mut().unwrap().remove("container").unwrap();
    merge(&mut podspec, &json!({"containers": [container]}));
    podspec
}

impl Podspecs {
    pub fn load() -> Self {
        let parts: Vec<Value> =
            serde_json::from_value(from_yaml(include_str!("../fixtures/podspecs.yaml")).remove(0)).unwrap();
        let mut generator = Self { parts, by_key: BTreeMap::new() };
        for podspec in generator.valid().into_iter().chain([generator.forbidden()]) {
            for pointer in pointers(&podspec, "") {
                generator.by_key.entry(key_of(&pointer)).or_default().push(podspec.pointer(&pointer).unwrap().clone());
            }
        }
        generator
    }

    pub fn valid(&self) -> Vec<Value> {
        self.parts.iter().map(|part| assemble([part])).collect()
    }

    /// The fields that no new Pod may have. Spoiling grafts them on.
    pub fn forbidden(&self) -> Value {
        let mut container = json!({"targetContainerName": "main", "name": "debug"});
        self.parts.iter().filter_map(|part| part.get("container")).for_each(|fields| merge(&mut container, fields));
        let (time, owner) = (
            "2026-03-01T12:00:00Z",
            reference_to(&with(pod("", json!({}), None), "/metadata", json!({"name": "a", "uid": "a"}))),
        );
        let manager = json!({"apiVersion": "v1", "fieldsType": "FieldsV1", "fieldsV1": {}, "manager": "a", "operation": "Update", "subresource": "a", "time": time});
        let metadata = json!({
            "name": "a", "generateName": "a", "namespace": "a", "selfLink": "a", "uid": "a", "resourceVersion": "1", "generation": 1,
            "creationTimestamp": time, "deletionTimestamp": time, "deletionGracePeriodSeconds": 1, "finalizers": ["a"],
            "ownerReferences": [with(owner, "/blockOwnerDeletion", true.into())], "managedFields": [manager],
        });
        json!({"ephemeralContainers": [container], "volumes": [{"name": "a", "ephemeral": {"volumeClaimTemplate": {"metadata": metadata}}}]})
    }

    /// One or two parts. Most are spoilt in one place, and a quarter in several.
    pub fn generate(&self, rng: &mut Rng) -> Value {
        let parts = Vec::from_iter((0..rng.usize(1..=2)).map(|_| pick(rng, &self.parts)));
        let mut podspec = assemble(&parts);
        if rng.usize(..6) == 0 {
            let mut moved = podspec["containers"].as_array_mut().unwrap().pop().unwrap();
            if rng.bool() {
                moved["restartPolicy"] = "Always".into();
            }
            merge(&mut podspec, &json!({"containers": [{"name": "other", "image": "web"}], "initContainers": [moved]}));
        }
        for _ in 0..pick(rng, &[1, 1, 1, 1, 1, 1, 2, 3]) {
            self.spoil(rng, &mut podspec);
        }
        podspec
    }

    fn spoil(&self, rng: &mut Rng, podspec: &mut Value) {
        let mut places = pointers(podspec, "");
        // Every podspec has a container, which would otherwise get most of the attention.
        if rng.usize(..8) > 0 {
            places.retain(|pointer| {
                !matches!(pointer.as_str(), "/containers" | "/containers/0/name" | "/containers/0/image")
            });
        }
        let pointer = pick(rng, &places);
        let (key, whole) = (key_of(&pointer), podspec.clone());
        let relative = self.by_key.get(&key).map_or_default(|values| pick(rng, values));
        let value = podspec.pointer_mut(&pointer).unwrap();
        match value {
            _ if !pointer.is_empty() && rng.usize(..25) == 0 => {
                *value = pick(rng, &[json!(null), json!("1"), json!(1), json!(1.5), json!(true), json!([]), json!({})])
            }
            Value::Bool(flag) => *flag = !*flag,
            Value::Number(_) => *value = pick(rng, &ODD_NUMBERS).into(),
            Value::String(string) => *value = spoil_string(rng, string, relative, &whole),
            Value::Array(items) => spoil_list(rng, items, relative),
            Value::Object(fields) => spoil_map(rng, fields, relative, FREE_MAPS.contains(&key.as_str())),
            Value::Null => *value = relative,
        }
    }
}

fn spoil_string(rng: &mut Rng, string: &str, relative: Value, whole: &Value) -> Value {
    match rng.usize(..10) {
        0 => pick(rng, &[string.to_lowercase(), string.to_uppercase()]).into(),
        1 => format!("{string}{}", pick(rng, &[" ", "-", ".", "/", ":", "x", "0"])).into(),
        2 => format!("{string:a<width$}", width = pick(rng, &[15, 16, 63, 64, 65, 105, 253, 254, 4_096])).into(),
        3 | 4 => relative,
        // Another string of the same podspec, which is how names come to collide.
        5 => {
            let strings = pointers(whole, "").into_iter().filter_map(|pointer| whole.pointer(&pointer)?.as_str());
            pick(rng, &Vec::from_iter(strings)).into()
        }
        _ => pick(rng, &ODD_STRINGS).into(),
    }
}

fn spoil_list(rng: &mut Rng, items: &mut Vec<Value>, relative: Value) {
    match rng.usize(..5) {
        _ if items.is_empty() => {}
        0 => items.clear(),
        1 => drop(items.remove(rng.usize(..items.len()))),
        2 => items.extend(relative.as_array().into_iter().flatten().cloned()),
        3 => items.push(pick(rng, items)),
        _ => items.resize(pick(rng, &[3, 4, 21, 33]), items[0].clone()),
    }
}

fn spoil_map(rng: &mut Rng, fields: &mut serde_json::Map<String, Value>, relative: Value, is_free: bool) {
    let (own, grafts) =
        (Vec::from_iter(fields.keys().cloned()), Vec::from_iter(relative.as_object().cloned().unwrap_or_default()));
    match rng.usize(..5) {
        0 | 1 if !grafts.is_empty() => fields.extend([pick(rng, &grafts)]),
        _ if own.is_empty() => {}
        2 if rng.usize(..4) == 0 => fields.clear(),
        choice => {
            let removed = fields.remove(&pick(rng, &own));
            if is_free && choice != 4 {
                fields.insert(pick(rng, &ODD_KEYS).into(), removed.unwrap());
            }
        }
    }
}

/// With what the level `restricted` requires, wherever the podspec says nothing else.
pub fn hardened(mut podspec: Value) -> Value {
    let fill = |holder: &mut Value, mut security: Value| {
        if let Some(fields) = holder.as_object_mut() {
            fields.get("securityContext").into_iter().for_each(|own| merge(&mut security, own));
            fields.insert("securityContext".into(), security);
        }
    };
    fill(&mut podspec, json!({"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}}));
    for list in ["/containers", "/initContainers"] {
        for container in podspec.pointer_mut(list).and_then(Value::as_array_mut).into_iter().flatten() {
            fill(container, json!({"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}}));
        }
    }
    podspec
}
