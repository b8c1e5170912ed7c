//! Seeded reviews of a megabyte in the shapes that cost most: a small object that sets off a rule or uses a podspec
//! field, blown up in one to three places.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::fixtures;
use crate::objects::*;

const BYTES: usize = 1_000_000;
const NAMESPACE: &str = "default";
const PODSPEC: &str = "/spec/codecoapp-msspec/0/podspec";
/// Stands for a different number in each copy of an item.
const NUMBER: &str = "@N@";

pub struct Shape {
    pub name: String,
    pub route: &'static str,
    pub body: String,
}

#[derive(Clone, Copy, Debug)]
pub enum Operation {
    Default,
    Create,
    /// The old object has the same faults.
    Update,
    Status,
}

/// What is added at one JSON pointer, as often as fits.
pub enum Growth {
    Items(String),
    /// Under keys that differ.
    Members(String),
    Text(String),
}

fn seeds() -> Vec<Value> {
    let parts = from_yaml(include_str!("../../tests/fixtures/podspecs.yaml")).remove(0);
    let with_part = |part: &Value| {
        let (mut object, mut part) = (app(NAMESPACE, "shop", 2), part.clone());
        let container = part.as_object_mut().unwrap().remove("container").unwrap_or(json!({}));
        let podspec = object.pointer_mut(PODSPEC).unwrap();
        json_patch::merge(podspec, &part);
        json_patch::merge(&mut podspec["containers"][0], &container);
        object
    };
    let measured = with(app_status(2), "/appMetrics/serviceMetrics/0/avgServiceFailure", "1".into());
    let statuses = [
        with(app(NAMESPACE, "shop", 1), "/status", measured),
        with(spd(NAMESPACE, "web", "web"), "/status", spd_status(1, "1m")),
    ];
    let faulty = fixtures::all().into_iter().map(|fixture| fixture.object(NAMESPACE));
    faulty.chain(parts.as_array().unwrap().iter().map(with_part)).chain(statuses.into_iter().cycle().take(20)).collect()
}

/// With a number at the end of each string, so that no two copies are equal.
fn numbered(value: &Value) -> Value {
    match value {
        Value::String(text) => format!("{text}{NUMBER}").into(),
        Value::Array(items) => items.iter().map(numbered).collect(),
        Value::Object(members) => members.iter().map(|(key, member)| (key.clone(), numbered(member))).collect(),
        other => other.clone(),
    }
}

fn growth(rng: &mut Rng, value: &Value) -> Option<Growth> {
    let mut filler = |sample: Option<&Value>| {
        let least = [json!({}), json!(0), json!(""), json!({"name": format!("n{NUMBER}")})];
        let choices = least.into_iter().chain(sample.cloned()).chain(sample.map(numbered));
        rng.choice(Vec::from_iter(choices)).unwrap().to_string()
    };
    match value {
        Value::Array(items) => Some(Growth::Items(filler(items.first()))),
        Value::Object(members) => Some(Growth::Members(filler(members.values().next()))),
        Value::String(text) if !text.is_empty() => Some(Growth::Text(value.to_string().trim_matches('"').into())),
        _ => None,
    }
}

/// Without end.
pub fn generate(seed: u64) -> impl Iterator<Item = Shape> {
    let (mut rng, seeds) = (Rng::with_seed(seed), seeds());
    std::iter::repeat_with(move || {
        let object = rng.choice(&seeds).unwrap();
        let (root, operation) = match object["status"].is_object() {
            true => ("/status", Operation::Status),
            false => ("/spec", rng.choice([Operation::Default, Operation::Create, Operation::Update]).unwrap()),
        };
        let count = rng.usize(1..=3);
        let places = rng.choose_multiple(pointers(object.pointer(root)?, root), count);
        let grow = |place: String| Some((growth(&mut rng, object.pointer(&place)?)?, place));
        let growths = Vec::from_iter(places.into_iter().filter_map(grow));
        (!growths.is_empty()).then(|| inflate(object.clone(), operation, growths))
    })
    .flatten()
}

/// The text of a large review is spliced together, since building it as a value takes a hundred times as long.
pub fn inflate(mut object: Value, operation: Operation, growths: Vec<(Growth, String)>) -> Shape {
    let copies = if matches!(operation, Operation::Update | Operation::Status) { 2 } else { 1 };
    let (room, mut splices, mut labels) = (BYTES / copies / growths.len(), Vec::new(), Vec::new());
    for (position, (growth, place)) in growths.into_iter().enumerate() {
        let (marker, grown) = (format!("@{position}@"), object.pointer_mut(&place).unwrap());
        let (written, piece, separator) = match growth {
            Growth::Items(item) => {
                grown.as_array_mut().unwrap().push(json!(marker));
                (format!(r#""{marker}""#), item, ",")
            }
            Growth::Members(value) => {
                grown[&marker] = json!(0);
                (format!(r#""{marker}":0"#), format!(r#""k{NUMBER}":{value}"#), ",")
            }
            Growth::Text(text) => {
                *grown = json!(marker);
                (marker, text, "")
            }
        };
        labels.push(format!("{} `{:.40}`", place.replace(PODSPEC, "podspec"), piece.replace(NUMBER, "#")));
        splices.push((written, repeat(&piece, separator, room)));
    }
    let is_app = object["kind"] == "CodecoApp";
    let (route, review) = match operation {
        Operation::Default => ("/mutate", review(&object, None, "")),
        Operation::Create => ("/validate", review(&object, None, "")),
        Operation::Update => ("/validate", review(&with(object.clone(), "/spec/~edited", 1.into()), Some(&object), "")),
        Operation::Status => (if is_app { "/mutate" } else { "/validate" }, review(&object, Some(&object), "status")),
    };
    let text = serialize(&with(review, "/request/dryRun", true.into()));
    let body = splices.iter().fold(text, |text, (written, content)| text.replace(written, content));
    Shape { name: format!("{} {operation:?}: {}", object["kind"].as_str().unwrap(), labels.join(", ")), route, body }
}

fn repeat(piece: &str, separator: &str, bytes: usize) -> String {
    let (parts, unit) = (Vec::from_iter(piece.split(NUMBER)), format!("{piece}{separator}"));
    let mut text = if parts.len() == 1 { unit.repeat(bytes / unit.len() + 1) } else { String::new() };
    let mut numbers = (0..).map(|number: usize| number.to_string());
    while text.len() < bytes {
        text += &parts.join(&numbers.next().unwrap());
        text += separator;
    }
    text.truncate(text.len() - separator.len());
    text
}

/// Shapes that have cost more than their size once, or could.
pub fn notorious() -> Vec<Shape> {
    let shop = || with(app(NAMESPACE, "shop", 1), &format!("{PODSPEC}/volumes"), json!([]));
    let long_name = |end: &str| format!("{}-{end}", "a".repeat(57));
    let mounts =
        (0..10).map(|number| json!({"name": long_name(&format!("x{number}y")), "mountPath": format!("/{number}")}));
    let items = |item: Value, list: &str| (Growth::Items(item.to_string()), format!("{PODSPEC}/{list}"));
    let entries = || (Growth::Items("{}".into()), ENTRIES.to_owned());
    let indicator = with(
        spd(NAMESPACE, "web", "web"),
        "/spec/extendedIndicator",
        json!([{"name": "Custom", "indicators": {"a": []}}]),
    );
    vec![
        inflate(
            with(shop(), &format!("{PODSPEC}/containers/0/volumeMounts"), mounts.collect()),
            Operation::Create,
            vec![items(json!({"name": long_name(NUMBER)}), "volumes")],
        ),
        inflate(
            shop(),
            Operation::Update,
            vec![(Growth::Members("0".into()), "/spec/codecoapp-msspec/0".into()), items(json!({}), "containers")],
        ),
        inflate(shop(), Operation::Create, vec![items(json!({}), "containers")]),
        inflate(shop(), Operation::Update, vec![items(json!(0), "containers")]),
        inflate(with(shop(), "/status", app_status(1)), Operation::Status, vec![entries()]),
        inflate(
            indicator,
            Operation::Default,
            vec![(Growth::Items("0".into()), "/spec/extendedIndicator/0/indicators/a".into())],
        ),
    ]
}

/// At the limits of size, values and nesting, or past them.
pub fn oversized() -> [Shape; 5] {
    let filled = |services: String| {
        review(&with(app(NAMESPACE, "flood", 1), "/spec/codecoapp-msspec", "FILL".into()), None, "")
            .to_string()
            .replace("\"FILL\"", &services)
    };
    let exponent = with(
        spd(NAMESPACE, "flood", "web"),
        "/status",
        with(spd_status(2_000, "1m"), "/aggMetrics/0/items/0/containers/0/usage/cpu", "1e-999999999".into()),
    );
    let bodies = [
        filled(format!("\"{}\"", "x".repeat((8 << 20) - 2_000))),
        filled(format!("[{}{{}}]", "{},".repeat(490_000))),
        filled(format!("[{}0]", "0,".repeat(500_000))),
        filled("[".repeat(4 << 20)),
        review(&exponent, Some(&exponent), "status").to_string(),
    ];
    bodies.map(|body| Shape { name: "oversized".into(), route: "/validate", body })
}
