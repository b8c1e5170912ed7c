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
    let mut kubeconfig = proxy.kubeconfig(&cluster);
    kubeconfig["contexts"]
        .as_array_mut()
        .unwrap()
        .push(json!({"name": "other", "context": {"cluster": "local", "user": "local", "namespace": "other"}}));
    std::fs::write(&file, kubeconfig.to_string()).unwrap();
    let audit = |flags: &[&str]| audit(&file, flags);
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

    let table = audit(&["-A", "--summary", "--rule=spd-*", "--level=deny"]);
    assert_eq!(
        (table.code, Vec::from_iter(table.stdout.lines().take(4))),
        (
            Some(1),
            vec![
                "RULE                  LEVEL  FINDINGS  OBJECTS  NAMESPACES",
                "spd-duplicate-target  deny          1        1           1",
                "spd-undecodable       deny          1        1           1",
                "",
            ]
        )
    );
    let warnings = audit(&["-A", "--level=warn"]).ok();
    assert!(warnings.lines().any(|line| line.split_whitespace().eq(["spd-name", "warn", "2", "2", "1"])), "{warnings}");
    assert!(audit(&["--rule=spd-nam"]).failed().contains(r#"did you mean "spd-name"?"#));
    assert!(audit(&["-n", "absent"]).failed().contains("there is no namespace absent"));
}

#[test]
fn a_teams_user_gets_as_much_as_their_rights_allow() {
    let cluster = empty_cluster();
    cluster.add_crds(&[crd("codeco"), crd("spd")]);
    ["web", "twin"].iter().for_each(|name| drop(cluster.api.create(&spd("default", name, "web")).ok()));
    for command in [
        "create serviceaccount team",
        "create role team --verb=get,list --resource=serviceprofiledescriptors,deployments,statefulsets,daemonsets,replicasets",
        "create rolebinding team --role=team --serviceaccount=default:team",
    ] {
        cluster.kubectl(&Vec::from_iter(command.split(' ')), "").ok();
    }
    let ran = |flags: &[&str]| audit_as(&cluster, json!({"token": cluster.token_of("default", "team")}), flags);
    let found = findings(&ran(&["--format=json", "--level=deny"]));
    assert_eq!(
        Vec::from_iter(found.iter().map(|finding| text(&finding["rule"]))),
        ["spd-duplicate-target", "unchecked"]
    );
    assert!(
        text(&found[1]["message"]).contains("may not read CRDs, admitd's configuration or codecoapps, so"),
        "{found:?}"
    );
    assert_eq!([ran(&[]).code, ran(&["--level=warn"]).code, ran(&["-A"]).code], [Some(1), Some(0), Some(2)]);
}

fn audit_as(cluster: &Cluster, user: Value, flags: &[&str]) -> Ran {
    let file = cluster.folder().join("user-kubeconfig");
    std::fs::write(&file, with(kubeconfig(cluster), "/users/0/user", user).to_string()).unwrap();
    audit(&file, flags)
}

#[test]
#[ignore = "needs an openssl before 3.2, which makes such certificates"]
fn a_version_1_client_certificate_is_taken() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    let openssl = |words: &str| {
        Ran::new(std::process::Command::new("openssl").current_dir(&folder).args(words.split(' ')), "").ok()
    };
    openssl("req -x509 -newkey rsa:2048 -nodes -keyout ca.key -out ca -subj /CN=authority");
    openssl("req -newkey rsa:2048 -nodes -keyout key -out request -subj /CN=auditor/O=system:masters");
    openssl("x509 -req -in request -CA ca -CAkey ca.key -set_serial 1 -out certificate");
    assert!(openssl("x509 -in certificate -text").contains("Version: 1 "));
    let cluster = Cluster::empty(BINARY.as_ref(), &[&format!("--client-ca-file={}", path("ca").display())]);
    cluster.add_crds(&crds());
    cluster.api.create(&spd("default", "web", "web")).ok();
    let user = json!({"client-certificate": path("certificate"), "client-key": path("key")});
    assert!(audit_as(&cluster, user, &[]).ok().contains("2 objects checked"));
}

#[test]
fn an_enabled_workload_with_no_spd_is_named() {
    let cluster = bare_cluster();
    cluster.api.create(&namespace("other")).ok();
    let served = cluster.api.create(&deployment("default", "web")).ok();
    let owned = with(
        with(deployment("default", "web-1"), "/kind", "ReplicaSet".into()),
        "/metadata/ownerReferences",
        json!([reference_to(&served)]),
    );
    let plain = with(deployment("default", "plain"), "/metadata/annotations", json!({}));
    for object in [spd("default", "web", "web"), deployment("other", "web"), owned, plain] {
        cluster.api.create(&object).ok();
    }
    let found = findings(&audit(&cluster.kubeconfig, &["-A", "--rule=*unserved", "--format=json"]));
    let [finding] = &found[..] else { panic!("{found:?}") };
    assert_eq!(finding["object"], json!({"kind": "Deployment", "namespace": "other", "name": "web"}));
    assert!(text(&finding["message"]).contains(r#"one in "default" has a target of this name"#));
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
        let ran = audit(file.path(), &[]);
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
        let ran = audit(&cluster.kubeconfig, &["--config", config.to_str().unwrap()]);
        assert!(ran.stdout.contains("spd-duplicate-target"), "{}{}", ran.stdout, ran.stderr);
        ran.code
    };
    assert_eq!(["{}", "warnOnly: true"].map(exit_code), [Some(1), Some(0)]);
}
