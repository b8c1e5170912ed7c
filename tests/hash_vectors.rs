//! The SPD hash and its decoder, against values that Katalyst's own Go code computed.

use admitd::config::Config;
use admitd::findings::Level;
use admitd::json::{Document, Json, short_hash};
use admitd::kinds::spd::{KIND, preimage};
use admitd::kinds::{Context, Write};
use admitd::pipeline::{Stage, evaluate};

fn each_vector(lines: &str, mut check: impl FnMut(Json<'_>, Option<String>, Vec<&str>)) {
    for line in lines.split_terminator('\n') {
        let document = Document::parse(line.as_bytes()).unwrap();
        let [dialect, object] = document.root().pick(["dialect", "object"]);
        let mut config = Config::default();
        config.spd.hash_generation = dialect.decode().unwrap();
        // Neither their names nor their health are what the vectors are about.
        config.rules.insert("spd-name".into(), Level::Off);
        config.rules.insert("unhealthy".into(), Level::Off);
        let context = Context::new(&config, "default");
        let findings = evaluate(&KIND, Stage::Audit, &Write::creation(object), &context).findings.listed.into_iter();
        let preimage = preimage(object, dialect.decode().unwrap()).map(|bytes| String::from_utf8(bytes).unwrap());
        check(document.root(), preimage, findings.map(|finding| finding.rule.id).collect());
    }
}

#[test]
fn every_vector_matches_byte_for_byte_and_a_sensible_one_is_admitted() {
    let mut count = 0;
    each_vector(include_str!("fixtures/spd-hash/vectors.jsonl"), |vector, preimage, rules| {
        let [name, expected, hash] = vector.pick(["name", "preimage", "hash"]).map(Json::text);
        assert_eq!(preimage.as_deref(), Some(expected), "{name}");
        assert_eq!(short_hash(expected.as_bytes()), hash, "{name}");
        assert!(
            vector.get("sensible").as_bool() == Some(false)
                || rules.iter().all(|rule| *rule == "spd-extended-indicator"),
            "{name}: {rules:?}"
        );
        count += 1;
    });
    assert_eq!(count, 400);
}

#[test]
fn what_breaks_a_list_is_denied_and_what_breaks_one_indicator_is_a_warning() {
    let mut count = 0;
    each_vector(include_str!("fixtures/spd-hash/undecodable.jsonl"), |vector, preimage, rules| {
        count += 1;
        let rule =
            if vector.get("breaksList").as_bool().unwrap() { "spd-undecodable" } else { "spd-extended-indicator" };
        assert_eq!(
            (preimage.as_deref(), rules),
            (vector.get("preimage").as_str(), vec![rule]),
            "{}",
            vector.get("name").text()
        );
    });
    assert_eq!(count, 45);
}
