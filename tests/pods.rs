//! A new Pod learns the name of its workload's SPD.

use std::process::Command;

use xtask::process::Process;

use crate::support::proxy::Proxy;
use crate::support::*;

const SPD_NAME: &str = "spd.katalyst.kubewharf.io/name";

fn replica_set(owner: &Value) -> Value {
    let metadata = json!({"namespace": owner["metadata"]["namespace"], "generateName": "set-", "ownerReferences": [reference_to(owner)]});
    json!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "metadata": metadata, "spec": {"selector": owner["spec"]["selector"], "template": owner["spec"]["template"]}})
}

/// With the Pod hook added by hand. The test with real controllers takes the chart's.
fn cluster_marking(pods: Value) -> Cluster {
    let cluster = installed_cluster();
    cluster.configure(json!({"pods": pods}));
    let rule = json!({"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"]});
    let outside_system = json!({"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": ["kube-system"]});
    let hook = json!({
        "name": "pods.admitd.internal", "admissionReviewVersions": ["v1"], "sideEffects": "None", "failurePolicy": "Ignore", "timeoutSeconds": 1,
        "clientConfig": cluster.api.get(MUTATING).ok()["webhooks"][0]["clientConfig"],
        "rules": [rule], "namespaceSelector": {"matchExpressions": [outside_system]},
    });
    cluster.api.json_patch(MUTATING, json!([{"op": "add", "path": "/webhooks/-", "value": hook}])).ok();
    let reading = json!({"apiGroups": ["apps", "batch"], "resources": ["deployments", "statefulsets", "daemonsets", "replicasets", "jobs"], "verbs": ["get", "list"]});
    let role = "/apis/rbac.authorization.k8s.io/v1/clusterroles/admitd";
    cluster.api.json_patch(role, json!([{"op": "add", "path": "/rules/-", "value": reading}])).ok();
    cluster
}

fn profile(cluster: &Cluster, replica: &Replica, spd: Value) {
    let known = replica.metric("admitd_stored_objects", &["ServiceProfile"]);
    cluster.api.create(&spd).ok();
    wait_until_indexed(replica, known + 1.0);
}

fn marked(cluster: &Cluster, pod: &Value) -> String {
    annotation(&cluster.api.read(&cluster.api.create(pod).ok()), SPD_NAME).into()
}

#[test]
fn pods_are_marked_by_owner_or_selector_within_their_namespace_and_at_little_cost() {
    let cluster = cluster_marking(json!({"enabled": true}));
    let proxy = Proxy::start(&cluster);
    let replica = cluster.serve(&proxy.options());
    let [web, api] = ["web", "api"].map(|name| cluster.api.create(&deployment("default", name)).ok());
    profile(&cluster, &replica, spd("default", "web-profile", "web"));
    profile(&cluster, &replica, spd("default", "api-profile", "api"));

    // The owner outranks a selector that matches too.
    let owned = pod("default", json!({"app": "api"}), Some(&cluster.api.create(&replica_set(&web)).ok()));
    proxy.take_calls();
    at_once(10, |_| {
        (0..100).for_each(|_| assert_eq!(annotation(&cluster.api.create(&owned).ok(), SPD_NAME), "web-profile"))
    });
    assert!(proxy.count("GET", "/apis/apps/") <= 6, "{:?}", proxy.take_calls());

    let named = |name: &str| {
        with(pod("default", json!({"app": "api"}), None), "/metadata/annotations", json!({SPD_NAME: name}))
    };
    assert_eq!(
        [marked(&cluster, &named("web-profile")), marked(&cluster, &named("gone"))],
        ["web-profile", "api-profile"]
    );
    assert_eq!(marked(&cluster, &pod("default", json!({"app": "other"}), None)), "");
    let mirror = with(
        with(named(""), "/metadata/annotations", json!({"kubernetes.io/config.mirror": "x"})),
        "/spec/nodeName",
        "node".into(),
    );
    assert_eq!(marked(&cluster, &mirror), "");

    proxy.take_calls();
    assert_eq!(marked(&cluster, &pod(&new_namespace(&cluster), json!({"app": "api"}), Some(&api))), "");
    assert_eq!(proxy.count("GET", "/apis/apps/"), 0);
    cluster.api.create(&deployment("kube-system", "api")).ok();
    profile(&cluster, &replica, spd("kube-system", "api", "api"));
    assert_eq!(marked(&cluster, &pod("kube-system", json!({"app": "api"}), None)), "");

    let late = cluster.api.create(&with(deployment("default", "late"), "/metadata/annotations", json!({}))).ok();
    profile(&cluster, &replica, spd("default", "late-profile", "late"));
    let of_late = pod("default", json!({}), Some(&late));
    assert_eq!(marked(&cluster, &of_late), "");
    cluster.api.merge(&late, deployment("default", "late")).ok();
    wait_until("the workload to count as enabled", || marked(&cluster, &of_late) == "late-profile");

    // Neither a look-up that hangs nor a replica that is gone keeps a Pod out.
    let _hung = proxy.hold_request("GET", "/replicasets/");
    assert_eq!(marked(&cluster, &pod("default", json!({}), Some(&cluster.api.create(&replica_set(&api)).ok()))), "");
    drop(replica);
    assert_eq!(marked(&cluster, &owned), "");
}

#[test]
fn workload_kinds_are_configurable() {
    let workloads = json!([{"apiVersion": "batch/v1", "kind": "Job", "resource": "jobs"}]);
    let cluster = cluster_marking(json!({"enabled": true, "workloads": workloads}));
    let replica = serve(&cluster);
    let web = cluster.api.create(&deployment("default", "web")).ok();
    let job_spec = json!({"template": with(web["spec"]["template"].clone(), "/spec/restartPolicy", "Never".into())});
    let job = cluster.api.create(&json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": deployment("default", "batch")["metadata"], "spec": job_spec})).ok();
    profile(&cluster, &replica, spd("default", "web", "web"));
    profile(
        &cluster,
        &replica,
        with(
            spd("default", "batch", ""),
            "/spec/targetRef",
            json!({"apiVersion": "batch/v1", "kind": "Job", "name": "batch"}),
        ),
    );
    assert_eq!([&job, &web].map(|owner| marked(&cluster, &pod("default", json!({}), Some(owner)))), ["batch", ""]);
}

#[test]
#[ignore = "needs helm and kube-controller-manager"]
fn the_real_controllers_pods_are_marked() {
    let cluster = chart_cluster(json!({"config": {"pods": {"enabled": true}}}));
    let replica = serve(&cluster);
    let mut manager = Command::new(xtask::tools::component("kube-controller-manager"));
    manager
        .args(["--controllers=deployment,replicaset", "--leader-elect=false", "--secure-port=0", "--kubeconfig"])
        .arg(&cluster.kubeconfig);
    let _manager = Process::spawn(&mut manager, &cluster.folder().join("manager.log"));
    profile(&cluster, &replica, spd("default", "web-profile", "web"));
    cluster.api.create(&with(deployment("default", "web"), "/spec/replicas", 20.into())).ok();
    let pods = wait_for("the Pods", || {
        Some(cluster.api.list("/api/v1/namespaces/default/pods")).filter(|pods| pods.len() == 20)
    });
    assert_eq!(Vec::from_iter(pods.iter().map(|pod| annotation(pod, SPD_NAME))), ["web-profile"; 20]);
}

#[test]
fn the_hook_is_off_by_default() {
    let (cluster, namespace) = shared();
    cluster.api.create(&deployment(&namespace, "web")).ok();
    cluster.api.create(&spd(&namespace, "web", "web")).ok();
    let pod = pod(&namespace, json!({"app": "web"}), None);
    assert_eq!(marked(&cluster, &pod), "");
    assert_eq!(
        cluster.peer(&cluster.replica).post(&cluster.hook_path("/mutate"), review(&pod, None, "")).json()["response"]["patch"],
        json!(null)
    );
}
