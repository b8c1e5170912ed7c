//! Promise 2: an SPD that follows its workload wins over Katalyst's placeholder.

use std::collections::BTreeSet;

use crate::support::*;

fn authored(namespace: &str, name: &str, workload: &str) -> Value {
    with(spd(namespace, name, workload), "/spec/businessIndicator", json!([bounds("RPCLatency", 1.0, 9.0)]))
}

/// Long enough for a test on a busy machine, and cut short by the author's SPD.
fn patient_cluster() -> (Cluster, Replica) {
    let cluster = installed_cluster();
    cluster.configure(json!({"spd": {"placeholderDelay": "7s"}}));
    let replica = serve(&cluster);
    (cluster, replica)
}

/// Runs `action` beside a stand-in for Katalyst's controller, which gives each new Deployment a placeholder.
fn beside_katalyst(cluster: &Cluster, action: impl FnOnce()) {
    let stop = Stop::default();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let mut seen = BTreeSet::new();
            wait_until("the test to end", || {
                for mut workload in cluster.api.list("/apis/apps/v1/namespaces/default/deployments") {
                    if seen.insert(text(&workload["metadata"]["uid"]).to_owned()) {
                        json_patch::merge(&mut workload, &json!({"apiVersion": "apps/v1", "kind": "Deployment"}));
                        scope.spawn(move || cluster.api.create(&placeholder(&workload)));
                    }
                }
                stop.is_due()
            });
        });
        stop.after(action);
    });
}

fn wait_for_claim_on(cluster: &Cluster, workload: &str) {
    let is_claim = |lease: &Value| annotation(lease, "admitd/target").contains(&format!("\"{workload}\""));
    wait_until("the placeholder's claim", || cluster.api.list(LEASES).iter().any(is_claim));
}

#[track_caller]
fn assert_in_force(cluster: &Cluster, name: &str) {
    let stored = cluster.api.read(&spd("default", name, name));
    assert!(
        stored["spec"]["businessIndicator"][0]["name"] == "RPCLatency"
            && stored["metadata"]["ownerReferences"].is_null(),
        "{stored}"
    );
}

#[test]
fn the_authors_spd_overtakes_a_placeholder_that_came_first_and_one_of_another_name_does_not() {
    let (cluster, _replica) = patient_cluster();
    beside_katalyst(&cluster, || {
        for (name, mode) in [("client", "--server-side=false"), ("server", "--server-side=true")] {
            cluster.api.create(&deployment("default", name)).ok();
            wait_for_claim_on(&cluster, name);
            cluster.kubectl(&["apply", mode, "-f", "-"], authored("default", name, name)).ok();
            assert_in_force(&cluster, name);
        }
        cluster.api.create(&deployment("default", "web")).ok();
        wait_for_claim_on(&cluster, "web");
        let misnamed =
            || Some(cluster.api.create(&authored("default", "other", "web"))).filter(|reply| reply.code != 429);
        let denial = wait_for("the placeholder to be stored", misnamed);
        assert_taken(&denial, "web");
        assert!(
            denial.message().contains("name this SPD \"web\"") && !denial.message().contains("delete"),
            "{denial:?}"
        );
    });
    assert_eq!(holders(&cluster, "default", "web"), ["web"]);
    ["client", "server"].iter().for_each(|name| assert_in_force(&cluster, name));
}

#[test]
#[ignore = "needs helm"]
fn a_workload_and_its_spd_install_together_in_every_way() {
    let (cluster, _replica) = patient_cluster();
    let both = |name: &str| format!("{}\n---\n{}", deployment("default", name), authored("default", name, name));
    let chart = cluster.folder().join("workload");
    std::fs::create_dir_all(chart.join("templates")).unwrap();
    std::fs::write(chart.join("Chart.yaml"), "{apiVersion: v2, name: workload, version: 1.0.0}").unwrap();
    std::fs::write(chart.join("templates/all.yaml"), both("{{ .Release.Name }}")).unwrap();
    beside_katalyst(&cluster, || {
        for round in 0..9 {
            let name = format!("web-{round}");
            let ran = match round % 3 {
                0 => cluster.kubectl(&["apply", "-f", "-"], format!("---\n{}", both(&name))),
                1 => cluster.kubectl(&["apply", "--server-side", "-f", "-"], format!("---\n{}", both(&name))),
                _ => cluster.helm(&["install", &name, chart.to_str().unwrap()], ""),
            };
            ran.ok();
            assert_in_force(&cluster, &name);
        }
    });
}
