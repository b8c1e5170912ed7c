//! Objects and reviews of any size, for the tests and the benchmark.

use std::fs;

use serde_json::{Value, json};

use crate::repository;

pub const ENTRIES: &str = "/status/appMetrics/serviceMetrics";
pub const APP_HASH: &str = "codeco.he-codeco.eu/config-hash";
pub const SPD_HASH: &str = "spd.katalyst.kubewharf.io/config.hash";

pub fn from_yaml(text: &str) -> Vec<Value> {
    let mut options = serde_saphyr::Options::default();
    options.budget = None;
    serde_saphyr::from_multiple_with_options(text, options).unwrap()
}

/// The built-in CRD of the kind in `src/kinds/{folder}`.
pub fn crd(folder: &str) -> Value {
    let read = |path: &str| fs::read_to_string(repository("src/kinds").join(path)).unwrap();
    from_yaml(&read(&format!("{folder}/crd.yaml")).replace("$PODSPEC", read("codeco/podspec/schema.json").trim_end()))
        .remove(0)
}

/// Stands in for another project's CRD.
pub fn schemaless_crd(api_version: &str, kind: &str) -> Value {
    let ((group, version), plural) = (api_version.split_once('/').unwrap(), kind.to_lowercase() + "s");
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.{group}")},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": version, "served": true, "storage": true, "schema": schema}],
        },
    })
}

pub fn crds() -> [Value; 4] {
    ["codeco", "spd", "intent", "kpi_profile"].map(crd)
}

fn object(api_version: &str, kind: &str, namespace: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"namespace": namespace, "name": name}, "spec": spec})
}

pub fn namespace(name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
}

/// In admitd's own namespace.
pub fn secret(name: &str, string_data: Value) -> Value {
    let metadata = json!({"namespace": "admitd-system", "name": name});
    json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": string_data})
}

/// A valid app whose services form a ring.
pub fn app(namespace: &str, name: &str, services: usize) -> Value {
    let service = |index: usize| {
        let container = json!({
            "name": "main",
            "image": format!("example.com/shop/part-{index}:1.0"),
            "ports": [{"containerPort": 8080, "name": "http", "protocol": "TCP"}],
            "resources": {"requests": {"cpu": "250m", "memory": "128Mi"}, "limits": {"cpu": "1", "memory": "1Gi"}},
        });
        let channel = json!({
            "channelName": format!("link-{index}"),
            "otherService": {"appName": name, "serviceName": format!("part-{}", (index + 1) % services), "port": 8080},
            "advancedChannelSettings": {"minBandwidth": "5M", "maxDelay": "20m", "frameSize": "1500", "sendInterval": "5m"},
        });
        let channels = Vec::from_iter((services > 1).then_some(channel));
        json!({"serviceName": format!("part-{index}"), "podspec": {"containers": [container]}, "serviceChannels": channels})
    };
    let spec = json!({"appName": name, "codecoapp-msspec": Vec::from_fn(services, service)});
    object("codeco.he-codeco.eu/v1alpha1", "CodecoApp", namespace, name, spec)
}

/// With what production podspecs have: env, probes, volumes, security contexts and scheduling.
pub fn furnished_app(namespace: &str, name: &str, services: usize) -> Value {
    let from_secret = json!({"secretKeyRef": {"name": "database", "key": "password"}});
    let container = json!({
        "imagePullPolicy": "IfNotPresent",
        "env": [
            {"name": "LOG_LEVEL", "value": "info"}, {"name": "DATABASE_HOST", "value": "database.shop.svc"}, {"name": "DATABASE_PASSWORD", "valueFrom": from_secret},
            {"name": "POD_NAME", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}},
        ],
        "livenessProbe": {"httpGet": {"path": "/healthz", "port": "http"}, "periodSeconds": 10},
        "readinessProbe": {"httpGet": {"path": "/readyz", "port": 8080}, "initialDelaySeconds": 5},
        "volumeMounts": [{"name": "settings", "mountPath": "/etc/shop", "readOnly": true}, {"name": "scratch", "mountPath": "/tmp"}],
        "securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}},
    });
    let podspec = json!({
        "serviceAccountName": "shop",
        "securityContext": {"runAsNonRoot": true, "runAsUser": 1000, "seccompProfile": {"type": "RuntimeDefault"}},
        "nodeSelector": {"kubernetes.io/arch": "arm64"},
        "tolerations": [{"key": "edge", "operator": "Exists", "effect": "NoSchedule"}],
        "volumes": [{"name": "settings", "configMap": {"name": "shop"}}, {"name": "scratch", "emptyDir": {"sizeLimit": "1Gi"}}],
    });
    let mut object = app(namespace, name, services);
    for service in object["spec"]["codecoapp-msspec"].as_array_mut().unwrap() {
        json_patch::merge(&mut service["podspec"], &podspec);
        json_patch::merge(&mut service["podspec"]["containers"][0], &container);
    }
    object
}

/// As ACM writes it: without `avgServiceFailure`.
pub fn app_status(pods: usize) -> Value {
    let entry = |index: usize| {
        json!({
            "serviceName": format!("part-{}", index / 4), "podName": format!("shop-part-{}-{}", index / 4, index % 4),
            "nodeName": format!("edge-node-{}", index % 7), "clusterName": "edge-cluster-1",
            "avgServiceCpu": format!("0.{:06}", index * 7919 % 1_000_000), "avgServiceMemory": format!("{}.000000", 17_000_000 + index * 4096),
        })
    };
    let node = |index| json!({"nodeName": format!("edge-node-{index}"), "avgNodeCpu": "0.314159", "avgNodeMemory": "8254390272.000000"});
    json!({"appMetrics": {"numPods": pods, "serviceMetrics": Vec::from_fn(pods, entry)}, "nodeMetrics": Vec::from_fn(3, node)})
}

pub fn spd(namespace: &str, name: &str, deployment: &str) -> Value {
    let spec = json!({"targetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": deployment}});
    object("workload.katalyst.kubewharf.io/v1alpha1", "ServiceProfileDescriptor", namespace, name, spec)
}

/// The empty SPD that Katalyst creates for a workload.
pub fn placeholder(workload: &Value) -> Value {
    let [namespace, name] = ["namespace", "name"].map(|key| workload["metadata"][key].as_str().unwrap());
    let owned = with(spd(namespace, name, name), "/metadata/ownerReferences", json!([reference_to(workload)]));
    with(owned, "/spec/baselinePercent", 100.into())
}

pub fn bounds(name: &str, lower: f64, upper: f64) -> Value {
    json!({"name": name, "indicators": [{"indicatorLevel": "LowerBound", "value": lower}, {"indicatorLevel": "UpperBound", "value": upper}]})
}

pub fn spd_status(items: usize, window: &str) -> Value {
    let item = |index: usize| {
        let usage = json!({"cpu": format!("{}m", 100 + index % 900), "memory": format!("{}Mi", 64 + index % 512)});
        json!({"timestamp": format!("2026-03-01T{:02}:{:02}:00Z", index / 60 % 24, index % 60), "window": window, "containers": [{"name": "main", "usage": usage}]})
    };
    json!({"aggMetrics": [{"aggregator": "avg", "items": Vec::from_fn(items, item)}]})
}

/// Enabled for profiling, and selecting `app: {name}`.
pub fn deployment(namespace: &str, name: &str) -> Value {
    let template = json!({"metadata": {"labels": {"app": name}}, "spec": {"containers": [{"name": "main", "image": "example.com/main:1"}]}});
    let mut deployment = object(
        "apps/v1",
        "Deployment",
        namespace,
        name,
        json!({"selector": {"matchLabels": {"app": name}}, "template": template}),
    );
    deployment["metadata"]["annotations"] = json!({"spd.katalyst.kubewharf.io/enable": "true"});
    deployment
}

/// With only a `generateName`, as a controller creates it.
pub fn pod(namespace: &str, labels: Value, owner: Option<&Value>) -> Value {
    let spec = json!({"containers": [{"name": "main", "image": "example.com/main:1"}]});
    let metadata = json!({"namespace": namespace, "generateName": "pod-", "labels": labels, "ownerReferences": Vec::from_iter(owner.map(reference_to))});
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
}

pub fn reference_to(owner: &Value) -> Value {
    json!({"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": owner["metadata"]["name"], "uid": owner["metadata"]["uid"], "controller": true})
}

pub fn intent(namespace: &str, name: &str, target: &str, profile: &str) -> Value {
    let spec =
        json!({"targetRef": {"name": target}, "objectives": [{"name": "goal", "value": 0.5, "measuredBy": profile}]});
    object("ido.intel.com/v1alpha1", "Intent", namespace, name, spec)
}

pub fn kpi_profile(namespace: &str, name: &str) -> Value {
    let spec = json!({"type": "latency", "query": "up", "props": {"endpoint": "http://prometheus.monitoring:9090/api/v1/query"}});
    object("ido.intel.com/v1alpha1", "KPIProfile", namespace, name, spec)
}

/// `object` with the value at a JSON pointer set, and the maps on the way created.
pub fn with(mut object: Value, pointer: &str, value: Value) -> Value {
    let slot =
        pointer.split('/').skip(1).fold(&mut object, |node, token| match (token.parse::<usize>(), node.is_array()) {
            (Ok(index), true) => &mut node[index],
            _ => &mut node[token.replace("~1", "/")],
        });
    *slot = value;
    object
}

/// Of `value`, which is at `at`, and of everything in it.
pub fn pointers(value: &Value, at: &str) -> Vec<String> {
    let fields = value.as_object().into_iter().flatten().map(|(key, child)| (key.replace('/', "~1"), child));
    let items = value.as_array().into_iter().flatten().enumerate().map(|(index, child)| (index.to_string(), child));
    fields.chain(items).flat_map(|(step, child)| pointers(child, &format!("{at}/{step}"))).chain([at.into()]).collect()
}

fn group_version_kind(object: &Value) -> Value {
    let api_version = object["apiVersion"].as_str().unwrap();
    let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
    json!({"group": group, "version": version, "kind": object["kind"]})
}

pub fn review(object: &Value, old: Option<&Value>, sub_resource: &str) -> Value {
    let user = json!({"username": "system:serviceaccount:codeco:operator", "groups": ["system:serviceaccounts", "system:authenticated"]});
    let request = json!({
        "uid": format!("{:032x}", fastrand::u128(..)), "kind": group_version_kind(object), "requestKind": group_version_kind(object),
        "subResource": sub_resource, "namespace": object["metadata"]["namespace"], "name": object["metadata"]["name"],
        "operation": if old.is_some() { "UPDATE" } else { "CREATE" }, "userInfo": user, "object": object, "oldObject": old, "dryRun": false,
    });
    json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request})
}

/// With the request's members in the API server's order.
pub fn serialize(review: &Value) -> String {
    const ORDER: [&str; 9] =
        ["uid", "kind", "subResource", "requestKind", "name", "namespace", "operation", "userInfo", "object"];
    let mut members = Vec::from_iter(review["request"].as_object().unwrap());
    members.sort_by_key(|(key, _)| ORDER.iter().position(|known| known == key).unwrap_or(ORDER.len()));
    let request = Vec::from_iter(members.iter().map(|(key, value)| format!(r#""{key}":{value}"#))).join(",");
    format!(r#"{{"kind":{},"apiVersion":{},"request":{{{request}}}}}"#, review["kind"], review["apiVersion"])
}

/// What Karmada sends to an interpreter.
pub fn interpretation(object: &Value, operation: &str) -> Value {
    let request = json!({"uid": "asked", "kind": group_version_kind(object), "name": object["metadata"]["name"], "operation": operation, "object": object, "replicas": 0});
    json!({"apiVersion": "config.karmada.io/v1alpha1", "kind": "ResourceInterpreterContext", "request": request})
}
