//! Promise 4 for podspecs: each is sent as a Pod and as a CodecoApp, and the verdicts are compared.

use std::collections::BTreeSet;

use admitd::go::Quantity;
use fastrand::Rng;
use xtask::plane::Plane;
use xtask::tools;

use crate::support::podspecs::Podspecs;
use crate::support::*;

const PRIVILEGED: &str = "--allow-privileged=true";
/// With these, 1.34 keeps every field that it knows, and stands in for the newest release.
const LATER_GATES: [&str; 2] = [
    "--feature-gates=ImageVolume=true,EnvFiles=true,HostnameOverride=true,ContainerRestartRules=true,SELinuxMount=true,\
     ClusterTrustBundle=true,ClusterTrustBundleProjection=true,PodCertificateRequest=true,ContainerStopSignals=true",
    PRIVILEGED,
];

/// With the classes that the podspecs name.
fn add_classes(plane: &Plane) {
    let priority = json!({"metadata": {"name": "batch"}, "value": 10, "preemptionPolicy": "Never"});
    let runtime =
        json!({"metadata": {"name": "sandbox"}, "handler": "sandbox", "overhead": {"podFixed": {"cpu": "100m"}}});
    plane.api.call("POST", "/apis/scheduling.k8s.io/v1/priorityclasses", "application/json", priority).ok();
    plane.api.call("POST", "/apis/node.k8s.io/v1/runtimeclasses", "application/json", runtime).ok();
    wait_until("the classes to be known", || {
        as_pod(plane, "default", &json!({"containers": [{"name": "a", "image": "a"}], "priorityClassName": "batch", "runtimeClassName": "sandbox"})).is_ok()
    });
}

/// Its CRD takes any podspec, so that every verdict is admitd's.
fn cluster_with_loose_crd() -> (Replica, Cluster) {
    let cluster = Cluster::empty(BINARY.as_ref(), &[PRIVILEGED]);
    let podspec =
        "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/codecoapp-msspec/items/properties/podspec";
    cluster.add_crds(&[with(
        crd("codeco"),
        podspec,
        json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true}),
    )]);
    cluster.install();
    add_classes(&cluster);
    let replica = serve(&cluster);
    cluster.wait_for_crd_field();
    (replica, cluster)
}

fn as_pod(plane: &Plane, namespace: &str, podspec: &Value) -> Reply {
    let mut podspec = podspec.clone();
    // As the ServiceAccount plugin would, which needs a controller and is therefore off here.
    if ["serviceAccountName", "serviceAccount"].iter().all(|key| podspec[key].is_null() || podspec[key] == "") {
        podspec["serviceAccountName"] = "default".into();
    }
    plane.api.dry_run(&with(pod(namespace, json!({}), None), "/spec", podspec))
}

fn as_app(cluster: &Cluster, namespace: &str, podspec: &Value) -> Reply {
    cluster.api.dry_run(&with(app(namespace, "shop", 1), &format!("{SERVICES}/0/podspec"), podspec.clone()))
}

/// Whether no field was dropped or reset. Defaults may be added, and quantities rewritten.
fn is_kept(sent: &Value, stored: &Value) -> bool {
    // Go does not write these back, whether it knows the field or not.
    let is_left_out =
        |key: &str, field: &Value| [json!(false), json!(0), json!([])].contains(field) && key != "hostUsers";
    match sent {
        Value::Object(fields) => {
            stored.is_object()
                && fields.iter().all(|(key, field)| is_left_out(key, field) || is_kept(field, &stored[key]))
        }
        Value::Array(items) => {
            stored.is_array() && items.iter().enumerate().all(|(index, item)| is_kept(item, &stored[index]))
        }
        Value::String(string) if !string.is_empty() => sent == stored || Quantity::parse(text(stored)).is_ok(),
        _ => sent.is_null() || !stored.is_null(),
    }
}

fn takes_whole(plane: &Plane, podspec: &Value) -> bool {
    let reply = as_pod(plane, "default", podspec);
    reply.is_ok() && is_kept(podspec, &reply.body["spec"])
}

#[derive(Debug, PartialEq)]
enum Comparison {
    /// 1.34 accepts it, and admitd does.
    Accepted,
    /// 1.34 rejects it, another release accepts it with all its fields, and admitd does.
    AcceptedElsewhere,
    Denied,
    /// Rejected for what a PriorityClass or RuntimeClass says, which no podspec shows.
    DependsOnClass,
    Missed(String),
    WronglyDenied(String),
}

fn compare(cluster: &Cluster, others: &[Plane], podspec: &Value) -> Comparison {
    let (pod, app) = (as_pod(cluster, "default", podspec), as_app(cluster, "default", podspec));
    assert!(app.is_ok() || !denials(&app).is_empty(), "{podspec}\n{app:?}");
    // What 1.34 cannot even decode, an older release accepts only by not knowing the field.
    let is_accepted = pod.is_ok() || (pod.code != 400 && others.iter().any(|plane| takes_whole(plane, podspec)));
    match (is_accepted, app.is_ok()) {
        (true, false) => Comparison::WronglyDenied(format!("{podspec}\n  {}", app.message())),
        (true, true) if pod.is_ok() => Comparison::Accepted,
        (true, true) => Comparison::AcceptedElsewhere,
        (false, false) => Comparison::Denied,
        (false, true) if pod.code == 403 => Comparison::DependsOnClass,
        (false, true) => Comparison::Missed(format!("{podspec}\n  {}", pod.message())),
    }
}

/// Fails on any wrong denial, and returns the share of the rejected podspecs that admitd denies.
fn denied_share(others: &[Plane], count: usize, seed: u64) -> f64 {
    const THREADS: usize = 4;
    let ((_replica, cluster), generator) = (cluster_with_loose_crd(), Podspecs::load());
    others.iter().for_each(add_classes);
    let results = at_once(THREADS, |thread| {
        let mut rng = Rng::with_seed(seed + thread as u64);
        Vec::from_iter((0..count / THREADS).map(|_| compare(&cluster, others, &generator.generate(&mut rng))))
    });
    let (mut missed, mut wrongly_denied) = (Vec::new(), Vec::new());
    for result in results.iter().flatten() {
        match result {
            Comparison::Missed(case) => missed.push(case.as_str()),
            Comparison::WronglyDenied(case) => wrongly_denied.push(case.as_str()),
            _ => {}
        }
    }
    let [accepted, elsewhere, denied, by_class] =
        [Comparison::Accepted, Comparison::AcceptedElsewhere, Comparison::Denied, Comparison::DependsOnClass]
            .map(|wanted| results.iter().flatten().filter(|result| **result == wanted).count());
    println!("missed:\n{}", missed.join("\n"));
    println!(
        "{accepted} accepted, {elsewhere} by another release, {denied} denied, {} missed, {by_class} depend on a class",
        missed.len()
    );
    assert!(wrongly_denied.is_empty(), "{} wrongly denied:\n{}", wrongly_denied.len(), wrongly_denied.join("\n"));
    assert!(accepted > count / 5 && denied > count / 5);
    denied as f64 / (denied + missed.len()) as f64
}

#[test]
fn no_podspec_that_becomes_a_pod_is_denied() {
    // Without the other releases, what only they accept counts as missed.
    assert!(denied_share(&[], 1_000, 100) > 0.9);
}

#[test]
#[ignore = "needs conda for Kubernetes 1.30"]
fn a_podspec_is_denied_when_no_release_takes_it() {
    let count = std::env::var("ADMITD_PODSPECS").map_or(4_000, |count| count.parse().unwrap());
    let others = [Plane::start(&LATER_GATES), Plane::start_release(&tools::oldest_api_server(), &[PRIVILEGED])];
    let share = denied_share(&others, count, 1);
    assert!(share >= 0.995, "{share}");
}

#[test]
fn the_unspoilt_podspecs_are_valid_and_pass_in_silence() {
    let ((_replica, cluster), newest) = (cluster_with_loose_crd(), Plane::start(&LATER_GATES));
    add_classes(&newest);
    for podspec in Podspecs::load().valid() {
        let (pod, app) = (as_pod(&newest, "default", &podspec), as_app(&cluster, "default", &podspec));
        assert!(pod.is_ok() && app.is_ok() && app.warnings.is_empty(), "{podspec}\n{}\n{app:?}", pod.message());
    }
}

/// The name of the type that an OpenAPI schema refers to, through any lists.
fn type_of(schema: &Value) -> Option<&str> {
    let reference = schema["$ref"].as_str().or(schema["allOf"][0]["$ref"].as_str());
    reference.and_then(|reference| reference.rsplit('/').next()).or_else(|| type_of(schema.get("items")?))
}

fn declared_fields(types: &Value, name: &str, all: &mut BTreeSet<String>) {
    for (key, schema) in types[name]["properties"].as_object().into_iter().flatten() {
        if all.insert(format!("{name}.{key}")) {
            type_of(schema).into_iter().for_each(|inner| declared_fields(types, inner, all));
        }
    }
}

fn used_fields(types: &Value, name: &str, value: &Value, all: &mut BTreeSet<String>) {
    value.as_array().into_iter().flatten().for_each(|item| used_fields(types, name, item, all));
    for (key, field) in value.as_object().into_iter().flatten() {
        all.insert(format!("{name}.{key}"));
        type_of(&types[name]["properties"][key]).into_iter().for_each(|inner| used_fields(types, inner, field, all));
    }
}

#[test]
fn the_generator_knows_every_field_of_the_openapi_document() {
    const PODSPEC: &str = "io.k8s.api.core.v1.PodSpec";
    let (types, generator) =
        (shared().0.api.get("/openapi/v3/api/v1").ok()["components"]["schemas"].take(), Podspecs::load());
    let (mut declared, mut used) = (BTreeSet::new(), BTreeSet::new());
    declared_fields(&types, PODSPEC, &mut declared);
    generator
        .valid()
        .iter()
        .chain([&generator.forbidden()])
        .for_each(|podspec| used_fields(&types, PODSPEC, podspec, &mut used));
    assert!(declared.len() > 400);
    assert_eq!(Vec::from_iter(declared.difference(&used)), [""; 0]);
}

#[test]
fn a_field_that_admitd_does_not_know_is_never_denied() {
    let (_replica, cluster) = cluster_with_loose_crd();
    let container = json!({
        "name": "main", "image": "web", "future": 1,
        "env": [{"name": "A", "valueFrom": {"vaultRef": {}}}], "envFrom": [{"vaultRef": {}}],
        "livenessProbe": {"quic": {}}, "lifecycle": {"preStop": {"drain": {}}},
        "volumeDevices": [{"name": "new", "devicePath": "/dev/new"}],
    });
    let podspec = json!({
        "containers": [container], "future": [], "resourceClaims": [{"name": "gpu", "source": {"resourceClaimName": "gpu"}}],
        "volumes": [{"name": "new", "tape": {}}, {"name": "all", "projected": {"sources": [{"tape": {}}]}}, {"name": "files", "downwardAPI": {"items": [{"path": "a", "nodeRef": {}}]}}],
    });
    let stored =
        cluster.api.create(&with(app("default", "shop", 1), &format!("{SERVICES}/0/podspec"), podspec.clone()));
    assert_eq!(stored.warnings, [""; 0]);
    assert_eq!(cluster.api.read(&stored.ok())["spec"]["codecoapp-msspec"][0]["podspec"], podspec);
}

#[test]
fn the_pod_security_warning_agrees_with_the_api_server() {
    let ((_replica, cluster), generator, mut rng) = (cluster_with_loose_crd(), Podspecs::load(), Rng::with_seed(7));
    let standards = [("baseline", "latest"), ("restricted", "latest"), ("baseline", "v1.28"), ("restricted", "v1.22")];
    for (position, (level, version)) in standards.into_iter().enumerate() {
        let name = format!("level-{position}");
        let labels =
            json!({"pod-security.kubernetes.io/enforce": level, "pod-security.kubernetes.io/enforce-version": version});
        cluster.api.create(&with(namespace(&name), "/metadata/labels", labels)).ok();
        let mut verdicts = [0, 0];
        for round in 0..400 {
            let podspec = generator.valid().get(round).cloned().unwrap_or_else(|| generator.generate(&mut rng));
            let podspec = if round % 4 > 0 { podspecs::hardened(podspec) } else { podspec };
            if !takes_whole(&cluster, &podspec) {
                continue;
            }
            let (pod, app) = (as_pod(&cluster, &name, &podspec), as_app(&cluster, &name, &podspec));
            let warning = app.warnings.iter().find(|warning| warning.contains("[codeco-pod-security]"));
            assert_eq!(
                warning.is_some(),
                pod.message().contains("violates PodSecurity"),
                "{level} {podspec}\n{}\n{warning:?}",
                pod.message()
            );
            assert!(app.is_ok() && warning.is_none_or(|warning| warning.contains(&format!("level \"{level}\""))));
            verdicts[usize::from(warning.is_some())] += 1;
        }
        assert!(verdicts.iter().all(|count| *count > 15), "{level}: {verdicts:?}");
    }
}
