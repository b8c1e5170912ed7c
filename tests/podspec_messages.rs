//! What an author is told about a podspec: the value to write, and never a secret.

use crate::support::*;

fn with_container(fields: Value) -> Value {
    let mut container = json!({"name": "main", "image": "web"});
    container.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    with_podspec(json!({"containers": [container]}))
}

fn with_podspec(podspec: Value) -> Value {
    with(app("default", "shop", 1), &format!("{SERVICES}/0/podspec"), podspec)
}

#[test]
fn the_remedy_is_the_value_to_write() {
    let limits = |limits: Value| with_container(json!({"resources": {"limits": limits}}));
    let mode = json!({"containers": [{"name": "main", "image": "web"}], "volumes": [{"name": "a", "secret": {"secretName": "a", "defaultMode": 644}}]});
    let cases = [
        (with_podspec(mode), "codeco-volume", "write 0644 in YAML, or 420 in JSON"),
        (
            with_container(json!({"livenessProbe": {"tcpSocket": {"port": "8080"}}})),
            "codeco-probe",
            "write 8080, without quotes",
        ),
        (with_container(json!({"ports": [{"containerPort": "8080"}]})), "schema", "write 8080, without quotes"),
        (with_container(json!({"ports": [{"containerPort": 8080.000001}]})), "codeco-undecodable", "write 8080"),
        (limits(json!({"cpu": 0.5})), "schema", r#"write "0.5" or 500m"#),
        (limits(json!({"memory": "1GB"})), "schema", "write 1G or 1Gi"),
        (limits(json!({"memory": "128m"})), "codeco-quantity-unit", r#"did you mean "128Mi"?"#),
        (limits(json!({"cpu": "250M"})), "codeco-quantity-unit", r#"did you mean "250m"?"#),
        (
            with_container(
                json!({"env": [{"name": "APP", "valueFrom": {"fieldRef": {"fieldPath": "metadata.labels.app"}}}]}),
            ),
            "codeco-env",
            r#"did you mean "metadata.labels['app']"?"#,
        ),
        (
            with_container(json!({"imagePullPolicy": "always"})),
            "codeco-policy",
            r#"did you mean "Always"? If your Kubernetes takes this value, set rules.codeco-policy to off in admitd's configuration"#,
        ),
    ];
    for (object, rule, remedy) in cases {
        let found = findings(&admitd(&["check", "--format=json", "-"], object.to_string()));
        assert_eq!(
            Vec::from_iter(found.iter().map(|finding| [text(&finding["rule"]), text(&finding["remedy"])])),
            [[rule, remedy]]
        );
    }
}

#[test]
fn no_message_quotes_an_env_value() {
    let (cluster, namespace) = shared();
    let entries = [
        json!([{"name": "PIN", "value": 7_654_321}]),
        json!([{"name": "PIN=7654321"}]),
        json!(["PIN=7654321"]),
        json!("PIN=7654321"),
        json!([{"name": "PIN", "valueFrom": "7654321"}]),
        json!([{"name": "PIN", "value": "7654321", "valueFrom": {"secretKeyRef": {"name": "access", "key": "pin"}}}]),
    ];
    for object in entries.map(|env| with_container(json!({"env": env}))) {
        for format in ["text", "json", "sarif", "junit", "github"] {
            let ran = admitd(&["check", "--format", format, "-"], object.to_string());
            assert!(ran.code == Some(1) && !ran.stdout.contains("7654321"), "{ran:?}");
        }
        // Sent straight to admitd, since the API server's own message for a wrong type comes first.
        let review = review(&with(object, "/metadata/namespace", namespace.as_str().into()), None, "");
        let answer = cluster.peer(&cluster.replica).post(&cluster.hook_path("/validate"), review).json();
        assert!(answer["response"]["allowed"] == false && !answer.to_string().contains("7654321"), "{answer}");
    }
}

#[test]
fn check_takes_the_pod_security_level_from_a_namespace_in_its_input() {
    let enforcing =
        with(namespace("default"), "/metadata/labels", json!({"pod-security.kubernetes.io/enforce": "baseline"}));
    let privileged = with_container(json!({"securityContext": {"privileged": true}}));
    let found = |input: String| findings(&admitd(&["check", "--format=json", "-"], input));
    assert_eq!(found(privileged.to_string()), [json!(null); 0]);
    let warned = found(format!("{privileged}{enforcing}"));
    assert_eq!(
        Vec::from_iter(warned.iter().map(|finding| [text(&finding["rule"]), text(&finding["field"])])),
        [["codeco-pod-security", "spec.codecoapp-msspec[0].podspec.containers[0].securityContext.privileged"]]
    );
}
