//! Any podspec gets findings that can be printed, and none of its faults blocks an update that leaves it alone.
#![no_main]

use std::sync::LazyLock;

use admitd::config::Config;
use admitd::json::Document;
use admitd::kinds::{Context, Write, codeco};
use admitd::pipeline::{Stage, evaluate};
use libfuzzer_sys::arbitrary::{Result, Unstructured};
use serde_json::{Map, Value, json};

static CONFIG: LazyLock<Config> = LazyLock::new(Config::default);
static SCHEMA: LazyLock<Value> =
    LazyLock::new(|| serde_json::from_str(include_str!("../../src/kinds/codeco/podspec/schema.json")).unwrap());
/// The words of valid podspecs, which random bytes would rarely spell.
static WORDS: LazyLock<Vec<&str>> = LazyLock::new(|| {
    let words = include_str!("../../tests/fixtures/podspecs.yaml").split(|character| " \n,[]{}\"".contains(character));
    std::collections::BTreeSet::from_iter(words.filter(|word| !word.ends_with(':'))).into_iter().collect()
});

fn text(input: &mut Unstructured<'_>) -> Result<String> {
    if input.arbitrary()? { Ok(input.choose(&WORDS)?.to_string()) } else { input.arbitrary() }
}

/// Of the schema's shape, since no other gets past the API server.
fn value(schema: &Value, input: &mut Unstructured<'_>) -> Result<Value> {
    Ok(match schema["type"].as_str() {
        Some("boolean") => bool::into(input.arbitrary()?),
        Some("array") => {
            (0..input.int_in_range(0..=3)?).map(|_| value(&schema["items"], input)).collect::<Result<_>>()?
        }
        Some("object") => {
            let (known, mut fields) =
                (Vec::from_iter(schema["properties"].as_object().into_iter().flatten()), Map::new());
            for _ in 0..input.int_in_range(0..=7)? {
                let (key, field) = match input.choose(&known) {
                    Ok((key, field)) => (key.to_string(), *field),
                    Err(_) => (text(input)?, &schema["additionalProperties"]),
                };
                fields.insert(key, value(field, input)?);
            }
            fields.into()
        }
        Some("string") => text(input)?.into(),
        None if input.arbitrary()? => text(input)?.into(),
        _ => (input.arbitrary::<i64>()? >> input.int_in_range(0..=63)?).into(),
    })
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(podspec) = value(&SCHEMA, &mut Unstructured::new(bytes)) else { return };
    let app = |class: &str| {
        let spec = json!({"appName": "shop", "qosClass": class, "codecoapp-msspec": [{"serviceName": "web", "podspec": podspec}]});
        Document::from_value(&json!({"metadata": {"name": "shop"}, "spec": spec}))
    };
    let (old, new, context) = (app("Gold"), app("Silver"), Context::new(&CONFIG, "default"));
    let judge = |old| {
        evaluate(&codeco::KIND, Stage::Validation, &Write { object: new.root(), old, to_status: false }, &context)
    };
    for line in judge(None).findings.listed.iter().map(ToString::to_string) {
        assert!(!line.contains(char::is_control), "{line:?}");
    }
    assert!(!judge(Some(old.root())).findings.denies(), "{podspec}");
});
