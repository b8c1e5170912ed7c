//! Every rule, set off in process. The API-server tests run the same fixtures for real.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use compact_str::CompactString;
use serde_json::{Value, json};
use xtask::fixtures;
use xtask::objects::*;

use super::*;
use crate::json::Document;
use crate::kinds::{self, Fact, Facts, ObjectName, Question, ServedKind};
use crate::offline::Crds;
use crate::offline::batch::Batch;
use crate::offline::check::Checker;
use crate::offline::input::Input;
use crate::offline::origin::{Origin, Overlay};
use crate::offline::source::Source;

const NAMESPACE: &str = "shop";

/// A cluster with these objects and no others, all in one namespace.
struct World {
    objects: Vec<Value>,
    config: Config,
    crds: Crds,
}

fn name_of(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap()
}

impl Facts for World {
    fn ask(&self, question: Question, _: Duration) -> Option<Fact> {
        Some(match question {
            Question::Objects(query) => {
                let is_asked = |object: &&Value| {
                    query.namespace == NAMESPACE && query.name.as_ref().is_none_or(|name| name == name_of(object))
                };
                let mut found = Vec::from_iter(
                    self.of_kind(&query.resource.kind)
                        .filter(is_asked)
                        .map(|object| query.extract(Document::from_value(object).root())),
                );
                found.sort_by(|a, b| a.name.cmp(&b.name));
                Fact::Objects(found.into())
            }
            Question::NamespaceLabels(_) => {
                let labels = self
                    .of_kind("Namespace")
                    .map(|namespace| serde_json::from_value(namespace["metadata"]["labels"].clone()).unwrap());
                Fact::NamespaceLabels(Arc::new(labels.last().unwrap_or_default()))
            }
            Question::ServedKinds => {
                Fact::ServedKinds([ServedKind { kind: "Deployment".into(), group: "apps".into() }].into())
            }
            Question::KubernetesMinor => Fact::KubernetesMinor(34),
        })
    }

    fn targeting(&self, kind: &Kind, target: &Target) -> Option<Vec<ObjectName>> {
        let holders = self.targets_in(kind, NAMESPACE, usize::MAX)?.into_iter().filter(|(held, _)| held == target);
        Some(holders.map(|(_, name)| ObjectName::new(NAMESPACE, &name)).collect())
    }

    fn targets_in(&self, kind: &Kind, _: &str, limit: usize) -> Option<Vec<(Target, CompactString)>> {
        let held =
            |object| Some(((kind.target)(Document::from_value(object).root(), NAMESPACE)?, name_of(object).into()));
        Some(self.of_kind(kind.kind).filter_map(held).take(limit).collect())
    }

    fn exists(&self, kind: &Kind, name: &ObjectName) -> Option<bool> {
        Some(self.of_kind(kind.kind).any(|object| *name.name == *name_of(object)))
    }
}

impl World {
    fn new(config: Config) -> Self {
        Self { objects: fixtures::surroundings(NAMESPACE), crds: Crds::load([], &config).0, config }
    }

    fn of_kind(&self, kind: &str) -> impl Iterator<Item = &Value> {
        self.objects.iter().filter(move |object| object["kind"] == kind)
    }

    fn kind_of(&self, object: &Value) -> &'static Kind {
        kinds::custom(&self.config).find(|kind| object["kind"] == kind.kind).unwrap()
    }

    fn evaluate(&self, stage: Stage<'_>, object: &Value) -> Evaluation {
        let (kind, document) = (self.kind_of(object), Document::from_value(object));
        let namespace = object["metadata"]["namespace"].as_str().unwrap();
        let schema = Some(&self.crds.of(kind, &self.config).schema);
        evaluate(
            kind,
            stage,
            &Write::creation(document.root()),
            &Context { schema, facts: self, ..Context::new(&self.config, namespace) },
        )
    }

    /// The stages of a creation, in the server's order.
    fn create(&self, mut object: Value) -> Findings {
        let kind = self.kind_of(&object);
        self.crds.of(kind, &self.config).schema.prune_and_default_object(&mut object);
        self.evaluate(Stage::Mutation, &object).patch.apply(&mut object);
        let Evaluation { mut findings, next, .. } = self.evaluate(Stage::Validation, &object);
        if let Next::CrossCheck { claim } = next {
            findings.extend(self.evaluate(Stage::References, &object).findings);
            for target in claim.iter() {
                for holder in self.targeting(kind, target).unwrap() {
                    findings.extend(self.evaluate(Stage::Conflict { target, holder: &holder.name }, &object).findings);
                }
            }
        }
        findings
    }

    /// What `admitd check` finds, with `crd` given to it.
    fn check(&self, manifest: &str, crd: Option<Value>) -> Vec<&'static str> {
        self.check_batch(&Batch::of([Source::new("input", manifest.into())]), crd)
    }

    fn check_batch(&self, batch: &Batch, crd: Option<Value>) -> Vec<&'static str> {
        let (crds, outcomes) = Crds::load(crd.map(|crd| Ok(Source::new("crd", crd.to_string()))), &self.config);
        let progress = indicatif::ProgressBar::hidden();
        let checker = Checker::new(&self.config, &crds, &progress);
        let checked = checker.run(batch, &[]);
        let outcomes = outcomes.into_iter().chain(checker.nothing_to_check(&checked)).chain(checked);
        outcomes.flat_map(|outcome| outcome.diagnostics).map(|diagnostic| diagnostic.finding.rule.id).collect()
    }
}

fn ids(findings: Findings) -> Vec<&'static str> {
    findings.listed.iter().map(|finding| finding.rule.id).collect()
}

#[test]
fn each_fixture_sets_off_its_rule_at_its_field_and_no_other() {
    let world = World::new(Config::default());
    for fixture in fixtures::all() {
        let found = |world: &World| {
            let listed = world.create(fixture.object(NAMESPACE)).listed;
            Vec::from_iter(listed.iter().map(|finding| (finding.rule.id.to_owned(), finding.path.to_string())))
        };
        let rule = kinds::rules().into_iter().find(|rule| rule.id == fixture.rule).unwrap();
        let expected = [(fixture.rule.clone(), fixture.field.clone())];
        if rule.level == Level::Off {
            assert_eq!(found(&world), []);
            assert_eq!(
                found(&World::new(Config { rules: [(fixture.rule.clone(), Level::Warn)].into(), ..Config::default() })),
                expected
            );
        } else {
            assert_eq!(found(&world), expected);
        }
    }
}

#[test]
fn every_rule_without_a_fixture_is_set_off_here() {
    let mut world = World::new(Config::default());
    world.objects.push(with(
        namespace(NAMESPACE),
        "/metadata/labels",
        json!({"pod-security.kubernetes.io/enforce": "restricted"}),
    ));
    let (shop, web) = (app(NAMESPACE, "shop", 1), spd(NAMESPACE, "web", "web"));
    let audit = |object: Value| ids(world.evaluate(Stage::Audit, &object).findings);
    let with_cel =
        with(crd("spd"), "/spec/versions/0/schema/openAPIV3Schema/x-kubernetes-validations", json!([{"rule": "true"}]));
    let (document, old_schema) = (
        Document::from_value(&shop),
        serde_json::from_value(crd("codeco")["spec"]["versions"][0]["schema"]["openAPIV3Schema"].take()).unwrap(),
    );
    let status_write = Write { object: document.root(), old: Some(document.root()), to_status: true };
    let by_old_crd = Context { schema: Some(&old_schema), ..Context::new(&world.config, NAMESPACE) };
    let workload = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&workload, deployment(NAMESPACE, "web").to_string()).unwrap();
    let overlay = Origin::Kustomize(Overlay::new(vec![workload.path().into()]));
    let built =
        Batch { members: vec![Input::new(Source::new("built", web.to_string()), overlay).into()], ..Batch::default() };
    let set_off = BTreeSet::from_iter(
        [
            ids(world.create(shop.clone())),
            ids(evaluate(&kinds::codeco::KIND, Stage::Mutation, &status_write, &by_old_crd).findings),
            audit(with(shop.clone(), "/status", with(app_status(1), "/status", "Error".into()))),
            audit(web.clone()),
            ids(evaluate(
                &kinds::spd::KIND,
                Stage::Unserved { namesake_in: None },
                &Write::creation(Document::from_value(&deployment(NAMESPACE, "web")).root()),
                &by_old_crd,
            )
            .findings),
            audit(with(kpi_profile(NAMESPACE, "odd"), "/spec/minimize", 7.into())),
            audit(with(intent(NAMESPACE, "odd", "shop/web", "shop/latency"), "/spec/priority", "high".into())),
            world.check_batch(&built, None),
            world.check("a: [", None),
            world.check("", Some(with_cel)),
            world
                .check(&with(with(web.clone(), "/spec/typo", 1.into()), "/spec/targetRef", 7.into()).to_string(), None),
            world.check(&with(web, "/kind", "ServiceProfileDescriptors".into()).to_string(), None),
        ]
        .concat(),
    );
    let fixtures = fixtures::all();
    let is_tested = |id: &&str| set_off.contains(id) || fixtures.iter().any(|fixture| fixture.rule == *id);
    let untested = Vec::from_iter(kinds::rules().iter().map(|rule| rule.id).filter(|id| !is_tested(id)));
    // These are about a whole run, and are set off in tests/check_repository.rs and tests/overrides.rs.
    assert_eq!(untested, ["unrendered", "lapsed-override"]);
}

#[test]
fn exemption_and_warn_only_hold_at_every_stage() {
    let faulty = with(spd(NAMESPACE, "ghost", "ghost"), "/spec/systemIndicator", json!([bounds("cpi", 2.0, 1.0)]));
    let target = &Target::new(NAMESPACE, "Deployment", "ghost");
    let stages = [
        Stage::Mutation,
        Stage::Validation,
        Stage::References,
        Stage::Conflict { target, holder: "other" },
        Stage::Repair,
        Stage::Audit,
    ];
    let effects = |config| {
        let world = World::new(config);
        stages.map(|stage| match world.evaluate(stage, &faulty) {
            Evaluation { patch, .. } if !patch.is_empty() => "patch",
            Evaluation { findings, .. } if findings.denies() => "deny",
            Evaluation { findings, .. } if !findings.listed.is_empty() => "warn",
            _ => "",
        })
    };
    assert_eq!(effects(Config::default()), ["patch", "deny", "warn", "deny", "patch", "deny"]);
    assert_eq!(effects(Config { warn_only: true, ..Config::default() }), ["", "warn", "warn", "warn", "", "warn"]);
    assert_eq!(effects(Config { exempt_namespaces: [NAMESPACE.into()].into(), ..Config::default() }), [""; 6]);
}

#[test]
fn only_an_empty_owned_namesake_of_a_new_workload_gives_way() {
    let created =
        |object, second| with(object, "/metadata/creationTimestamp", format!("2026-03-01T12:00:0{second}Z").into());
    let workload = created(deployment(NAMESPACE, "new"), 0);
    let at = |second| created(placeholder(&workload), second);
    let is_new = |config, object: Value| {
        let mut world = World::new(config);
        world.objects.push(workload.clone());
        match world.evaluate(Stage::Placeholder, &object).next {
            Next::GiveWay(placeholder) => Some(placeholder.is_workload_new),
            _ => None,
        }
    };
    assert_eq!([0, 1, 2].map(|second| is_new(Config::default(), at(second))), [Some(true), Some(true), None]);
    let custom = with(
        with(at(9), "/spec/targetRef/kind", "CloneSet".into()),
        "/metadata/ownerReferences/0/kind",
        "CloneSet".into(),
    );
    assert_eq!(is_new(Config::default(), custom), Some(false));
    for (field, value) in [
        ("/metadata/name", json!("other")),
        ("/metadata/ownerReferences/0/name", json!("other")),
        ("/metadata/ownerReferences/0/kind", json!("StatefulSet")),
        ("/spec/businessIndicator", json!([{}])),
        ("/spec/systemIndicator", json!([{}])),
        ("/spec/extendedIndicator", json!([{}])),
    ] {
        assert_eq!(is_new(Config::default(), with(at(0), field, value)), None, "{field}");
    }
    for off in ["spd: {placeholderDelay: 0}", "spd: {placeholderDelay: 0s}", "warnOnly: true"] {
        assert_eq!(is_new(crate::config::parse(off, &[]).unwrap(), at(0)), None, "{off}");
    }
}
