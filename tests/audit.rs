//! `admitd audit` on a cluster where admitd is not installed.

use std::collections::BTreeSet;

use crate::support::proxy::Proxy;
use crate::support::*;

#[test]
fn it_lists_what_admitd_would_deny_or_change_and_only_reads() {
    let cluster = bare_cluster();
    cluster.api.create(&namespace("other")).ok();
    for index in 0..40 {
        let name = format!("web-{index}");
        cluster.api.create(&deployment("default", &name)).ok();
        cluster
            .api
            .create(&with(
                spd("default", &name, &name),
                "/metadata/annotations",
                json!({SPD_HASH: spd_hash(&spd("", "", &name), "v0.5.38")}),
            ))
            .ok();
    }
    let twin = cluster.api.create(&spd("default", "web-twin", "web-0")).ok();
    cluster.api.set_status(&twin, spd_status(1, "1d")).ok();
    cluster.api.create(&spd("default", "stale", "absent")).ok();
    let app =
        cluster.api.create(&with(app("other", "shop", 1), &format!("{SERVICES}/0/serviceName"), "Shop".into())).ok();
    cluster.api.set_status(&app, with(app_status(2), "/status", "Error".into())).ok();
    cluster.api.create(&intent("other", "goal", "web", "default/p95latency")).ok();

    let (proxy, file) = (Proxy::start(&cluster), cluster.folder().join("audit-kubeconfig"));
    let mut kubeconfig: Value = serde_json::from_slice(&std::fs::read(&cluster.kubeconfig).unwrap()).unwrap();
    kubeconfig["clusters"][0]["cluster"]["server"] = proxy.options().server_url.into();
    kubeconfig["contexts"]
        .as_array_mut()
        .unwrap()
        .push(json!({"name": "other", "context": {"cluster": "local", "user": "local", "namespace": "other"}}));
    std::fs::write(&file, kubeconfig.to_string()).unwrap();
    let audit = |flags: &[&str]| admitd(&[&["audit", "--kubeconfig", file.to_str().unwrap()], flags].concat(), "");
    let found = |flags: &[&str]| {
        let ran = audit(&[flags, &["--format=json"]].concat());
        assert_eq!((ran.code, ran.stderr.as_str()), (Some(1), ""));
        BTreeSet::from_iter(
            findings(&ran)
                .iter()
                .map(|finding| [&finding["object"]["name"], &finding["rule"]].map(|part| text(part).to_owned())),
        )
    };
    let set = |pairs: &[[&str; 2]]| BTreeSet::from_iter(pairs.iter().map(|pair| pair.map(String::from)));
    let everywhere = [["codecoapps.codeco.he-codeco.eu", "codeco-crd-lacks-field"]];
    let in_default = [
        ["stale", "spd-name"],
        ["web-twin", "spd-name"],
        ["stale", "spd-stale-hash"],
        ["stale", "spd-target-missing"],
        ["web-twin", "spd-duplicate-target"],
        ["web-twin", "spd-undecodable"],
    ];
    let in_other = [
        ["shop", "codeco-service-name"],
        ["shop", "codeco-stale-hash"],
        ["shop", "codeco-missing-status-default"],
        ["shop", "unhealthy"],
        ["goal", "intent-target-no-namespace"],
        ["goal", "intent-profile-unusable"],
    ];
    assert_eq!(found(&["-A"]), set(&[&everywhere[..], &in_default, &in_other].concat()));
    assert_eq!(found(&[]), set(&[&everywhere[..], &in_default].concat()));
    assert_eq!(found(&["--context=other"]), set(&[&everywhere[..], &in_other].concat()));
    assert_eq!(found(&["-n", "other"]), found(&["--context=other"]));
    assert!(audit(&["-A"]).stdout.ends_with("43 healthy, 1 unhealthy, 0 unknown\n"));
    let calls = proxy.take_calls();
    assert!(!calls.is_empty() && calls.iter().all(|call| call.starts_with("GET ")), "{calls:?}");

    // What may not be read is named, and the rest is still audited.
    proxy.answer("GET", "/intents", 403, usize::MAX);
    let partial = audit(&["-A", "--format=json"]);
    assert!(
        partial.code == Some(2) && findings(&partial).iter().any(|finding| finding["rule"] == "spd-duplicate-target")
    );
}

#[test]
fn an_unreachable_cluster_or_a_broken_kubeconfig_is_an_error_that_shows_no_credential() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let closed = xtask::plane::kubeconfig(&format!("http://127.0.0.1:{}", xtask::process::free_port()), "", "hunter2")
        .to_string();
    for (content, cause) in [
        (closed.as_str(), "cannot reach the API server"),
        ("users:\n- user: {token: hunter2\n  name: [", "cannot find the cluster"),
    ] {
        std::fs::write(&file, content).unwrap();
        let ran = admitd(&["audit", "--kubeconfig", file.path().to_str().unwrap()], "");
        assert!(ran.code == Some(2) && ran.stderr.contains(cause) && !ran.stderr.contains("hunter2"), "{ran:?}");
    }
}

#[test]
fn it_honours_a_proxy_and_its_exceptions() {
    let (cluster, namespace) = shared();
    let audit = |exceptions: &str| {
        let mut command = std::process::Command::new(BINARY);
        command.args(["audit", "-n", &namespace]).env_clear().env("KUBECONFIG", &cluster.kubeconfig);
        let closed = format!("http://127.0.0.1:{}", xtask::process::free_port());
        Ran::new(command.env("HTTPS_PROXY", closed).env("NO_PROXY", exceptions), "")
    };
    assert!(audit("127.0.0.1").ok().starts_with("0 objects checked"));
    assert!(audit("example.com").failed().contains("cannot reach the API server"));
}

#[test]
fn with_warn_only_an_audit_passes_as_a_check_does() {
    let cluster = bare_cluster();
    ["web", "twin"].iter().for_each(|name| drop(cluster.api.create(&spd("default", name, "web")).ok()));
    let config = cluster.folder().join("config.yaml");
    let exit_code = |settings: &str| {
        std::fs::write(&config, settings).unwrap();
        let ran = admitd(
            &["audit", "--kubeconfig", cluster.kubeconfig.to_str().unwrap(), "--config", config.to_str().unwrap()],
            "",
        );
        assert!(ran.stdout.contains("spd-duplicate-target"), "{}{}", ran.stdout, ran.stderr);
        ran.code
    };
    assert_eq!(["{}", "warnOnly: true"].map(exit_code), [Some(1), Some(0)]);
}
