//! What the stored objects break, in the metrics and in OpenReports' Reports.

use crate::support::proxy::Proxy;
use crate::support::*;

/// Enough of the CRD for admitd. The corpus has the real one.
fn report_crd() -> Value {
    schemaless_crd("openreports.io/v1alpha1", "Report")
}

fn report_of(cluster: &Cluster, namespace: &str) -> Reply {
    cluster.api.get(&format!("/apis/openreports.io/v1alpha1/namespaces/{namespace}/reports/admitd"))
}

/// Each result as `result rule name`.
fn results(report: &Value) -> Vec<String> {
    let describe = |one: &Value| [&one["result"], &one["policy"], &one["resources"][0]["name"]].map(text).join(" ");
    report["results"].as_array().into_iter().flatten().map(describe).collect()
}

fn imageless(namespace: &str, name: &str) -> Value {
    with(app(namespace, name, 2), &format!("{SERVICES}/0/podspec/containers/0/image"), " hunter2".into())
}

#[test]
fn the_metric_follows_every_change_of_what_is_stored_without_a_read() {
    let cluster = bare_cluster();
    for object in
        [imageless("default", "a"), imageless("default", "b"), spd("default", "web", "web"), spd("default", "x", "web")]
    {
        cluster.api.create(&object).ok();
    }
    cluster.install();
    let waiver = json!({"names": ["b"], "level": "warn", "reason": "old"});
    cluster.configure(json!({"warnOnly": true, "overrides": [waiver]}));
    let proxy = Proxy::start(&cluster);
    let replica = cluster.serve(&proxy.options());
    let count = |rule: &str, level: &str| replica.metric("admitd_stored_findings", &[rule, level]);
    let expected =
        [("codeco-image", "deny"), ("codeco-image", "warn"), ("spd-duplicate-target", "deny"), ("spd-name", "warn")];
    assert_eq!(expected.map(|(rule, level)| count(rule, level)), [1.0; 4]);
    assert_eq!(replica.metric("admitd_stored_findings", &[]), 4.0);

    proxy.take_calls();
    cluster.api.set_status(&spd("default", "x", "web"), spd_status(1, "1d")).ok();
    wait_until("a faulty status", || count("spd-undecodable", "deny") == 1.0);
    assert_eq!(count("spd-name", "warn"), 1.0);
    cluster.api.set_status(&spd("default", "x", "web"), spd_status(1, "1h")).ok();
    cluster.api.delete(&spd("default", "web", "web")).ok();
    cluster.api.delete(&imageless("default", "b")).ok();
    let calls = proxy.take_calls();
    assert!(calls.iter().all(|call| !call.contains("namespaces/default")), "{calls:?}");
    cluster.api.merge(&imageless("default", "a"), json!({"spec": app("default", "a", 2)["spec"]})).ok();
    wait_until("all but the name to be mended", || replica.metric("admitd_stored_findings", &[]) == 1.0);
    assert_eq!((count("spd-name", "warn"), replica.logged("eport").len()), (1.0, 0));
}

pub fn assert_reports_are_kept(crd: Value) {
    let cluster = bare_cluster();
    ["clean", "crowded", "taken"].iter().for_each(|name| drop(cluster.api.create(&namespace(name)).ok()));
    let stored = [
        imageless("default", "shop"),
        spd("default", "odd", "web"),
        app("clean", "shop", 1),
        imageless("taken", "shop"),
    ];
    stored.iter().for_each(|object| drop(cluster.api.create(object).ok()));
    at_once(5, |part| {
        (0..50).for_each(|n| drop(cluster.api.create(&spd("crowded", &format!("a-{part}-{n}"), "web")).ok()))
    });
    cluster.install();
    let waiver = json!({"names": ["odd"], "level": "deny", "reason": "strict"});
    cluster.configure(json!({"repair": {"enabled": false}, "overrides": [waiver]}));
    let proxy = Proxy::start(&cluster);
    // None is running while the foreign one is made.
    cluster.add_crds(std::slice::from_ref(&crd));
    let foreign = json!({"apiVersion": "openreports.io/v1alpha1", "kind": "Report", "metadata": {"name": "admitd", "namespace": "taken"}});
    let foreign = cluster.api.create(&foreign).ok();
    let replicas = [(); 3].map(|()| cluster.serve(&proxy.options()));

    let wait_for_results =
        |expected: &[&str]| wait_until("the Report", || results(&report_of(&cluster, "default").body) == expected);
    wait_for_results(&["fail codeco-image shop", "fail spd-name odd"]);
    let shown = report_of(&cluster, "default").ok().to_string();
    assert!(shown.contains("(raised: strict)") && !shown.contains("hunter2"), "{shown}");
    let crowded = wait_for("the large Report", || Some(report_of(&cluster, "crowded")).filter(Reply::is_ok)).body;
    assert_eq!(
        (results(&crowded).len(), &crowded["summary"]["fail"], &crowded["summary"]["warn"]),
        (200, &json!(249), &json!(250))
    );

    // A change that leaves the findings as they are writes nothing.
    cluster.api.merge(&spd("crowded", "a-0-0", "web"), label("touched")).ok();
    cluster.api.delete(&stored[1]).ok();
    wait_for_results(&["fail codeco-image shop"]);
    cluster.api.delete(&stored[0]).ok();
    wait_until("the Report to go", || report_of(&cluster, "default").code == 404);
    assert_eq!([report_of(&cluster, "crowded").ok(), report_of(&cluster, "taken").ok()], [crowded, foreign]);
    assert_eq!(report_of(&cluster, "clean").code, 404);
    let writes =
        proxy.take_calls().into_iter().filter(|call| call.contains("/reports/") && !call.starts_with("GET")).count();
    assert!((4..=7).contains(&writes), "{writes} writes for 4 changes");

    // The CRD may go and come while admitd runs.
    cluster.api.delete(&crd).ok();
    wait_until("the CRD to go", || cluster.api.get(&path_of(&crd)).code == 404);
    cluster.add_crds(&[crd]);
    wait_until("the Report to come back", || report_of(&cluster, "taken").body["source"] == "admitd");
    assert!(replicas.iter().all(|replica| replica.logged("write a Report").is_empty()));
}

#[test]
fn each_namespace_with_findings_has_one_bounded_report_that_is_written_about_once() {
    assert_reports_are_kept(report_crd());
}
