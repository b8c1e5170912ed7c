//! Seeded objects: valid, broken in known ways, and damaged at random.

use fastrand::Rng;

use super::fixtures::{self, Fixture};
use super::*;

pub fn pick<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())].clone()
}

/// Puts an odd value in the place of one field at or below `root`.
pub fn damage(rng: &mut Rng, mut object: Value, root: &str) -> Value {
    let odd = json!([null, "", "x", "Web_1", "1e1.5", "-1", "<&>\u{8}\u{2028}é😀", 0, -1, 7, 70_000, 0.5, 1e21, true, [], {}, [{}], {"name": "x"}]);
    let all = object.pointer(root).map_or_default(|value| pointers(value, root));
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
                && !["spd-duplicate-target", "spd-name", "kpi-ignored-query"].contains(&fixture.rule.as_str())
        })
        .collect();
    if rng.bool() {
        object = pick(rng, &applicable).break_in(object);
    }
    if rng.bool() { damage(rng, object, "/spec") } else { object }
}
