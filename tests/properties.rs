//! What holds for every object, however odd.

use std::collections::BTreeSet;
use std::time::Duration;

use admitd::config::Config;
use admitd::findings::Level;
use admitd::json::{Document, Step};
use admitd::kinds::{self, Context, Fact, Facts, Kind, Labels, Question, Write};
use admitd::pipeline::{Stage, evaluate};
use fastrand::Rng;

use crate::support::*;

fn is_denied(kind: &Kind, new: &Document, old: Option<&Document>, context: &Context<'_>) -> bool {
    let write = Write { object: new.root(), old: old.map(Document::root), to_status: false };
    evaluate(kind, Stage::Validation, &write, context).findings.denies()
}

/// JSON text with every map's keys in a random order.
fn shuffled(value: &Value, rng: &mut Rng) -> String {
    match value {
        Value::Object(fields) => {
            let mut fields =
                Vec::from_iter(fields.iter().map(|(key, field)| format!("{}:{}", json!(key), shuffled(field, rng))));
            rng.shuffle(&mut fields);
            format!("{{{}}}", fields.join(","))
        }
        Value::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(|item| shuffled(item, rng))).join(",")),
        scalar => scalar.to_string(),
    }
}

/// Whether everything in `before` is still in `after`, nulls aside.
fn survives(before: &Value, after: &Value) -> bool {
    match before {
        Value::Object(fields) => after.is_object() && fields.iter().all(|(key, field)| survives(field, &after[key])),
        Value::Array(items) => after
            .as_array()
            .is_some_and(|others| items.len() == others.len() && items.iter().zip(others).all(|(a, b)| survives(a, b))),
        _ => before.is_null() || before == after,
    }
}

#[test]
fn patches_apply_settle_keep_unknown_fields_and_ignore_key_order() {
    let (mut rng, fixtures, config) = (Rng::with_seed(1), fixtures::all(), Config::default());
    let context = Context::new(&config, "default");
    let mut patched = 0;
    for _ in 0..3_000 {
        let mut object = generate::object(&mut rng, &fixtures, "default", "case");
        let kind = kinds::custom(&config).find(|kind| object["kind"] == kind.kind).unwrap();
        object["future"] = json!({"a/b~": [1, {"c": null}]});
        if kind.kind == "CodecoApp" {
            object["status"] = app_status(3);
        }
        let old = rng.bool().then(|| Document::from_value(&generate::damage(&mut rng, object.clone(), "")));
        let root = ["/metadata", "/status", "/spec"][rng.usize(..3)];
        let (object, to_status) = (generate::damage(&mut rng, object, root), rng.bool());
        let old = old.as_ref().map(Document::root);
        let patch_for = |text: String| {
            let document = Document::parse(text.as_bytes()).unwrap();
            evaluate(kind, Stage::Mutation, &Write { object: document.root(), old, to_status }, &context).patch
        };

        let mut after = object.clone();
        patch_for(object.to_string()).apply(&mut after);
        assert!(survives(&object, &after), "{object}\n{after}");
        assert!(patch_for(after.to_string()).is_empty(), "{after}");
        assert_eq!(
            patch_for(shuffled(&object, &mut rng)).into_bytes(),
            patch_for(object.to_string()).into_bytes(),
            "{object}"
        );
        patched += usize::from(after != object);

        // No object is denied for what it already has.
        let same = Document::from_value(&object);
        let status_write = Write { object: same.root(), old: Some(same.root()), to_status: true };
        assert!(!evaluate(kind, Stage::Mutation, &status_write, &context).findings.denies(), "{object}");
        if object["spec"].is_object() {
            let changed = Document::from_value(&with(object.clone(), "/spec/future", 1.into()));
            assert!(!is_denied(kind, &changed, Some(&same), &context), "{object}");
        }
    }
    assert!(patched > 1_000, "{patched}");
}

#[test]
fn an_old_fault_stays_old_when_a_typed_client_writes_it_back() {
    let config = Config::default();
    let context = Context::new(&config, "default");
    let service = |podspec: Value| json!({"spec": {"codecoapp-msspec": [{"serviceName": "web", "podspec": podspec}]}});
    let container = |image: Value, cpu: &str| {
        service(
            json!({"containers": [{"name": "main", "image": image, "resources": {"requests": {"cpu": cpu}, "limits": {"cpu": 1}}}]}),
        )
    };
    let with_template =
        |template: Value| service(json!({"volumes": [{"name": "a", "ephemeral": {"volumeClaimTemplate": template}}]}));
    let with_term = |term: Value| {
        service(json!({"affinity": {"podAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [term]}}}))
    };
    let cases = [
        (json!({}), json!({"spec": {"appName": ""}})),
        (service(json!(null)), service(json!({"containers": []}))),
        (with_template(json!({})), with_template(json!({"metadata": {}, "spec": {"resources": {}}}))),
        (with_term(json!({"weight": 1})), with_term(json!({"weight": 1, "podAffinityTerm": {"topologyKey": ""}}))),
        (container(json!(null), "2000m"), container(json!(""), "2")),
    ];
    for [old, new] in cases.map(|(old, new)| [old, new].map(|object| Document::from_value(&object))) {
        let denies = |old| is_denied(&kinds::codeco::KIND, &new, old, &context);
        assert!(denies(None) && !denies(Some(&old)));
    }
}

#[test]
fn an_object_with_thousands_of_faults_can_lose_one_but_not_gain_or_swap_one() {
    let config = Config::default();
    let context = Context::new(&config, "default");
    let with_faults = |range: std::ops::Range<usize>| {
        Document::from_value(&with(
            app("default", "shop", 1),
            SERVICES,
            range.map(|index| json!({"serviceName": format!("part-{index}")})).collect(),
        ))
    };
    let denies = |new| is_denied(&kinds::codeco::KIND, &with_faults(new), Some(&with_faults(0..3_000)), &context);
    assert_eq!([denies(1..3_000), denies(0..3_001), denies(1..3_001)], [false, true, true]);
}

/// Knows only that every namespace enforces this level of Pod Security.
struct Enforcing(&'static str);

impl Facts for Enforcing {
    fn ask(&self, question: Question, _: Duration) -> Option<Fact> {
        let labels = Labels::from([("pod-security.kubernetes.io/enforce".into(), self.0.into())]);
        matches!(question, Question::NamespaceLabels(_)).then(|| Fact::NamespaceLabels(labels.into()))
    }
}

#[test]
fn what_check_keeps_of_an_app_gets_the_findings_of_the_whole() {
    let (kind, generator, mut rng) = (&kinds::codeco::KIND, podspecs::Podspecs::load(), Rng::with_seed(17));
    let config = Config { rules: [("codeco-pod-security".into(), Level::Deny)].into(), ..Config::default() };
    let kept = |object: &Value| {
        let mut spec = Vec::new();
        kind.referring_spec.write(Document::from_value(&object["spec"]).root(), &mut spec);
        json!({"spec": serde_json::from_slice::<Value>(&spec).unwrap()})
    };
    let mut app = |_| {
        let mut podspec = generator.generate(&mut rng);
        // Only some of these have a host among the generator's parts.
        let handler = rng.choice(["startupProbe", "lifecycle/postStart", "lifecycle/preStop"]).unwrap();
        if rng.bool() {
            let container = with(json!({"name": "probed"}), &format!("/{handler}/httpGet/host"), "localhost".into());
            podspec["initContainers"] = json!([container]);
        }
        with(app("default", "shop", 1), &format!("{SERVICES}/0/podspec"), podspec)
    };
    let mut fields = BTreeSet::new();
    for level in ["baseline", "restricted"].into_iter().cycle().take(2_000) {
        let context = Context { facts: &Enforcing(level), ..Context::new(&config, "default") };
        let findings = |objects: &[Value; 2]| {
            let [new, old] = objects.each_ref().map(Document::from_value);
            let write = Write { object: new.root(), old: Some(old.root()), to_status: false };
            evaluate(kind, Stage::References, &write, &context).findings.listed
        };
        let whole = [(); 2].map(&mut app);
        let [of_whole, of_kept] = [&whole, &whole.each_ref().map(kept)].map(findings);
        assert_eq!(format!("{of_kept:?}"), format!("{of_whole:?}"), "{whole:?}");
        fields.extend(of_whole.iter().flat_map(|found| &found.path.0).filter_map(|step| match step {
            Step::Key(key) => Some(key.clone()),
            Step::Index(_) => None,
        }));
    }
    let met = ["hostPID", "hostPort", "hostPath", "startupProbe", "postStart", "initContainers", "privileged"];
    assert!(met.iter().all(|field| fields.contains(*field)), "{fields:?}");
}
