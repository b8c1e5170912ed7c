//! No restart, drain or change of a setting fails a write.

use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use xtask::cluster::{SECRET, SERVICE_NAME};
use xtask::objects::*;
use xtask::pki::{self, Authority};
use xtask::process::Process;
use xtask::wire::Peer;
use xtask::{repository, wait_until};

use crate::installation::*;
use crate::writers::{no_write_fails, writes_fail_only_while_the_paths_change};

/// Whether an app with no services is admitted, and whether its rule is named.
fn verdict() -> (bool, bool) {
    let reply = API.dry_run(&with(app("default", "empty", 1), "/spec", json!({})));
    let said = format!("{} {}", reply.message(), reply.warnings.concat());
    (reply.is_ok(), said.contains("spec.codecoapp-msspec: [codeco-no-services]"))
}

fn drain() {
    let log = tempfile::NamedTempFile::new().unwrap();
    let drain = Process::spawn(Command::new("kubectl").args(["drain", "node", "--timeout=120s"]), log.path());
    // The evicted replica has nowhere to go, so the budget holds on to the other.
    wait_until("one eviction and one refusal", || {
        [" evicted", "violate the pod's disruption budget"].iter().all(|said| drain.log().contains(said))
    });
    drop(drain);
    kubectl("uncordon node");
    wait_for_rollout();
}

#[test]
fn a_restart_a_drain_and_each_change_of_the_configuration() {
    for way in [Way::Helm, Way::Yaml] {
        let installation = Installation::new(way);
        assert_eq!(verdict(), (false, true));
        if way == Way::Yaml {
            no_write_fails("a restart", || {
                kubectl("-n admitd-system rollout restart deployment/admitd");
                wait_for_rollout();
            });
            no_write_fails("a drain", drain);
        }
        for (values, expected) in [
            (json!({"config": {"warnOnly": true}}), (true, true)),
            (json!({"config": {"rules": {"codeco-no-services": "off"}}, "ports": {"https": 10260}}), (true, false)),
            (json!({}), (false, true)),
        ] {
            no_write_fails(&format!("{way:?} {values}"), || installation.change(values.clone(), || ()));
            assert_eq!(verdict(), expected, "{values}");
        }
        installation.uninstall();
    }
}

fn add_cert_manager_crds() {
    for kind in ["Issuer", "Certificate"] {
        run("kubectl apply -f -", schemaless_crd("cert-manager.io/v1", kind)).ok();
    }
    kubectl("wait --for=condition=Established crd --all");
}

fn store_certificate(secret_name: &str, authority: &Authority, names: &[&str]) {
    let pair = authority.issue(names);
    let data = json!({"tls.crt": pair.certificate, "tls.key": pair.key, "ca.crt": authority.pem()});
    API.create(&secret(secret_name, data)).ok();
}

/// What cert-manager does once the chart's Certificate is there.
fn play_cert_manager(authority: &Authority) {
    let wanted = API.get("/apis/cert-manager.io/v1/namespaces/admitd-system/certificates/admitd").ok()["spec"].take();
    let names = Vec::from_iter(wanted["dnsNames"].as_array().unwrap().iter().filter_map(Value::as_str));
    store_certificate(wanted["secretName"].as_str().unwrap(), authority, &names);
}

fn assert_all_serve_a_certificate_of(ca: &str) {
    for pod in API.list(PODS) {
        let address = format!("{}:8443", pod["status"]["podIP"].as_str().unwrap()).parse().unwrap();
        Peer { address, name: SERVICE_NAME.into(), tls: pki::client(ca, None) }.connect().unwrap();
    }
}

#[test]
fn every_change_of_the_tls_mode() {
    for way in [Way::Helm, Way::Yaml] {
        let installation = Installation::new(way);
        add_cert_manager_crds();
        let mut from = "self-managed";
        // Each ordered pair once.
        for to in ["secret", "cert-manager", "self-managed", "cert-manager", "secret", "self-managed"] {
            let authority = Authority::generate();
            let mut tls = json!({"mode": to});
            if to == "secret" {
                store_certificate("own", &authority, &[SERVICE_NAME]);
                tls = json!({"mode": to, "secretName": "own", "caBundle": authority.pem()});
            }
            let meanwhile = || _ = (to == "cert-manager").then(|| play_cert_manager(&authority));
            no_write_fails(&format!("{way:?} {from} to {to}"), || installation.change(json!({"tls": tls}), meanwhile));

            let own_ca = || BASE64_STANDARD.decode(API.get(SECRET).ok()["data"]["ca.crt"].as_str().unwrap()).unwrap();
            let ca = if to == "self-managed" { String::from_utf8(own_ca()).unwrap() } else { authority.pem() };
            assert_all_serve_a_certificate_of(&ca);
            // So that a return to that mode brings a CA that the API server has never seen.
            let left_behind = match from {
                "secret" => "own",
                "cert-manager" => "admitd-serving",
                _ => "admitd-tls",
            };
            kubectl(&format!("-n admitd-system delete secret {left_behind}"));
            from = to;
        }
    }
}

#[test]
fn the_upgrade_from_the_last_release_and_the_way_back() {
    // `.ci/release` links it there, since the node has neither cargo nor its cache.
    let old = repository("target/last-release/source/deploy").display().to_string();
    for way in [Way::Helm, Way::Yaml] {
        let installation = Installation::prepare(way);
        match way {
            Way::Helm => helm(&format!("install admitd {old}/chart --create-namespace"), &json!({})),
            Way::Yaml => kubectl(&format!("apply -f {old}/install.yaml")),
        };
        installation.wait_until_it_works();
        let stored = API.create(&spd("default", "web", "web")).ok();
        let certificate = API.get(SECRET).ok()["data"].take();
        let assert_nothing_is_lost = || {
            assert_eq!((&API.read(&stored), &API.get(SECRET).ok()["data"]), (&stored, &certificate));
            assert!(
                API.create(&spd("default", "twin", "web")).message().contains("spec.targetRef: [spd-duplicate-target]")
            );
        };

        no_write_fails(&format!("{way:?} the new image"), || {
            kubectl(&format!("-n admitd-system set image deployment/admitd admitd=admitd:{VERSION}"));
            wait_for_rollout();
        });
        writes_fail_only_while_the_paths_change(&format!("{way:?} the new manifests"), || {
            installation.apply_release();
            wait_for_rollout();
        });
        assert_nothing_is_lost();

        writes_fail_only_while_the_paths_change(&format!("{way:?} the way back"), || {
            match way {
                Way::Helm => helm("rollback admitd 1 --force-conflicts", &json!({})),
                Way::Yaml => kubectl(&format!("apply -f {old}/install.yaml")),
            };
            wait_for_rollout();
        });
        assert_nothing_is_lost();
    }
}
