//! Seeded objects: valid, broken in known ways, and damaged at random.

use fastrand::Rng;

use super::fixtures::{self, Fixture};
use super::*;

fn pick<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())].clone()
}

fn pointers(value: &Value, at: String, all: &mut Vec<String>) {
    value
        .as_object()
        .into_iter()
        .flatten()
        .for_each(|(key, child)| pointers(child, format!("{at}/{}", key.replace('/', "~1")), all));
    value
        .as_array()
        .into_iter()
        .flatten()
        .enumerate()
        .for_each(|(index, child)| pointers(child, format!("{at}/{index}"), all));
    all.push(at);
}

/// Puts an odd value in the place of one field at or below `root`.
pub fn damage(rng: &mut Rng, mut object: Value, root: &str) -> Value {
    let odd = json!([null, "", "x", "Web_1", "1e1.5", "-1", "<&>\u{8}\u{2028}é😀", 0, -1, 7, 70_000, 0.5, 1e21, true, [], {}, [{}], {"name": "x"}]);
    let mut all = Vec::new();
    object.pointer(root).into_iter().for_each(|value| pointers(value, root.into(), &mut all));
    if !all.is_empty() {
        *object.pointer_mut(&pick(rng, &all)).unwrap() = pick(rng, odd.as_array().unwrap());
    }
    object
}

/// One of the four kinds, with up to two faults.
pub fn object(rng: &mut Rng, fixtures: &[Fixture], namespace: &str, name: &str) -> Value {
    let prefix = pick(rng, &["codeco", "codeco", "spd", "spd", "intent", "kpi"]);
    let mut object = fixtures::valid(prefix, namespace, name);
    if prefix == "spd" {
        let kind = pick(rng, &["Deployment", "StatefulSet", "CloneSet"]);
        object["spec"]["targetRef"] =
            json!({"kind": kind, "name": name, "apiVersion": pick(rng, &[None, Some("apps/v1")])});
        object["spec"]["systemIndicator"] = json!([bounds("cpi", rng.f64(), 1.0 + rng.f64() * 1e7)]);
        object["spec"]["extendedIndicator"] =
            json!([{"name": "Custom", "indicators": {"b": [rng.f64(), null], "a": rng.u32(..)}}]);
        object["status"] = spd_status(rng.usize(..3), "90s");
    } else if prefix == "codeco" {
        object["spec"]["qosClass"] = pick(rng, &[json!(null), json!("Gold")]);
        object = with(object, &format!("{SERVICES}/0/podspec/containers/0/ports/0/protocol"), json!(null));
    }
    let applicable: Vec<_> = fixtures
        .iter()
        .filter(|fixture| {
            fixture.prefix() == prefix
                && !["spd-duplicate-target", "kpi-ignored-query"].contains(&fixture.rule.as_str())
        })
        .collect();
    if rng.bool() {
        object = pick(rng, &applicable).break_in(object);
    }
    if rng.bool() { damage(rng, object, "/spec") } else { object }
}

/// A podspec near the edge of what a Pod may have.
pub fn podspec(rng: &mut Rng) -> Value {
    // The first half of each list is legal, and is chosen far more often.
    let mut choose = |choices: Value| {
        let choices = choices.as_array().unwrap();
        let count = if rng.usize(..12) == 0 { choices.len() } else { choices.len() / 2 };
        pick(rng, &choices[..count])
    };
    let mut container = |name: &str| {
        let port = json!({
            "containerPort": choose(json!([1, 65535, 0, 65536])), "hostPort": choose(json!([0, null, -1, 65536])),
            "name": choose(json!([null, "", "a", "1-a", "fifteen-letters", "12", "a--b", "-a", "HTTP", "sixteen-letters1"])),
            "protocol": choose(json!([null, "", "SCTP", "udp", "HTTP", " "])),
        });
        json!({
            "name": choose(json!([name, format!("0{name}"), format!("{name:-<62}z"), "one", "a.b", format!("{name:-<63}z")])),
            "image": choose(json!(["x", "has space", "", " x"])),
            "ports": [port, {"containerPort": 9, "name": choose(json!(["b", "a"]))}],
            "volumeMounts": [{"name": choose(json!(["data", "dat"])), "mountPath": "/data"}],
            "resources": {
                "requests": {"cpu": choose(json!(["1.0002", "-0", 1, "+1.", ".5", "1e-9", "2", "-1n", "1e1.5", "1.002", "1Ki", -1])), "memory": choose(json!(["1Gi", "1025Mi"]))},
                "limits": {"cpu": choose(json!(["1.0001", "1001m", "1E3", "0", "-1", "999m"])), "memory": choose(json!(["1024Mi", 1_073_741_824, "1G", "1Mi"]))},
            },
        })
    };
    json!({"containers": [container("one"), container("two")], "initContainers": [container("three")], "volumes": [{"name": "data", "emptyDir": {}}]})
}
