//! The API server can always trust admitd, wherever its certificate comes from.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use xtask::pki::{self, Authority, Pair};
use xtask::replica::mount;
use xtask::wire::Peer;

use crate::support::proxy::Proxy;
use crate::support::*;

fn served(peer: &Peer) -> Vec<u8> {
    peer.connect().unwrap().served_certificate()
}

fn stored(cluster: &Cluster, key: &str) -> String {
    text(&cluster.api.get(SECRET).body["data"][key]).into()
}

fn assert_admits(cluster: &Cluster) {
    assert_eq!(cluster.api.dry_run(&app("default", "shop", 1)).ok()["spec"]["qosClass"], "BestEffort");
}

#[test]
fn replicas_that_start_together_share_one_certificate() {
    let cluster = installed_cluster();
    let replicas = at_once(3, |_| cluster.spawn(&Options::default()).ready());
    for replica in &replicas {
        cluster.route([replica]);
        assert_admits(&cluster);
    }
    assert_eq!(BTreeSet::from_iter(replicas.iter().map(|replica| served(&cluster.peer(replica)))).len(), 1);
    assert_eq!(cluster.ca_bundle().matches("BEGIN CERTIFICATE").count(), 1);
}

#[test]
fn leaf_and_ca_rotate_under_load_with_a_lagging_replica() {
    let cluster = installed_cluster();
    let (proxy, lifetimes) = (Proxy::start(&cluster), flags(&["--cert-lifetime=15s", "--ca-lifetime=30s"]));
    let replicas =
        [cluster.spawn(&lifetimes), cluster.spawn(&Options { flags: lifetimes.flags.clone(), ..proxy.options() })]
            .map(Replica::ready);
    cluster.route(&replicas);
    proxy.freeze("/secrets");
    proxy.answer("PATCH", "", 500, usize::MAX);
    let (mut authorities, mut leaves) = (BTreeSet::new(), BTreeSet::new());
    under_load(&cluster, || {
        wait_until("two new CAs", || {
            // The load's connections stay open, so these calls make the new handshakes.
            for replica in &replicas {
                leaves.insert((replica.address, served(&cluster.peer(replica))));
            }
            at_once(8, |_| assert_admits(&cluster));
            authorities.insert(stored(&cluster, "ca.key"));
            authorities.len() > 2
        });
    });
    assert!(
        replicas.iter().all(|replica| leaves.iter().filter(|(address, _)| *address == replica.address).count() >= 3)
    );
    for replica in &replicas {
        cluster.route([replica]);
        assert_admits(&cluster);
    }
}

#[test]
fn it_starts_from_an_expired_or_damaged_secret() {
    let cluster = installed_cluster();
    let short_lived = cluster.spawn(&flags(&["--cert-lifetime=6s", "--ca-lifetime=6s"])).ready();
    let expiry = short_lived.metric("admitd_certificate_expiry_timestamp_seconds", &[]);
    drop(short_lived);
    wait_until("the expiry", || std::time::UNIX_EPOCH.elapsed().unwrap().as_secs_f64() > expiry + 6.0);
    let foreign_key = BASE64_STANDARD.encode(Authority::generate().issue(&["x"]).key);
    for damage in [
        json!({}),
        json!({"tls.crt": "AAAA"}),
        json!({"tls.key": foreign_key}),
        json!({"ca.key": foreign_key}),
        json!({"ca.crt": null}),
    ] {
        cluster.api.call("PATCH", SECRET, "application/merge-patch+json", json!({"data": damage})).ok();
        let _replica = serve(&cluster);
        assert_admits(&cluster);
    }
}

#[test]
fn a_secret_of_the_first_release_is_adopted_unchanged() {
    let cluster = installed_cluster();
    let ca_key = rcgen::KeyPair::generate().unwrap();
    let mut parameters = rcgen::CertificateParams::default();
    (parameters.is_ca, parameters.not_before) =
        (rcgen::IsCa::Ca(rcgen::BasicConstraints::Constrained(0)), rcgen::date_time_ymd(2026, 1, 1));
    let (ca, key) = (parameters.self_signed(&ca_key).unwrap().pem(), rcgen::KeyPair::generate().unwrap());
    let mut leaf =
        rcgen::CertificateParams::new([SERVICE_NAME.into(), format!("{SERVICE_NAME}.cluster.local")]).unwrap();
    leaf.distinguished_name.push(rcgen::DnType::CommonName, "admitd");
    let leaf = leaf.signed_by(&key, &rcgen::Issuer::from_params(&parameters, &ca_key)).unwrap();
    let data =
        json!({"ca.crt": ca, "ca.key": ca_key.serialize_pem(), "tls.crt": leaf.pem(), "tls.key": key.serialize_pem()});
    let secret = cluster.api.create(&secret("admitd-tls", data)).ok();

    let replica = serve(&cluster);
    assert_eq!((served(&cluster.peer(&replica)), cluster.api.read(&secret)), (leaf.der().to_vec(), secret));
}

#[test]
fn a_wiped_bundle_returns_and_a_deleted_secret_fails_no_write() {
    let cluster = installed_cluster();
    let replica = serve(&cluster);
    let bundle = cluster.ca_bundle();
    cluster.kubectl(&["replace", "-f", "-"], from_yaml(include_str!("../deploy/install.yaml")).pop().unwrap()).ok();
    wait_until("the bundle", || {
        cluster.ca_bundle() == bundle && cluster.api.dry_run(&app("default", "shop", 1)).is_ok()
    });

    let first = served(&cluster.peer(&replica));
    under_load(&cluster, || {
        cluster.api.call("DELETE", SECRET, "application/json", "").ok();
        wait_until("a new certificate", || served(&cluster.peer(&replica)) != first);
    });
    cluster.route([&replica]);
    assert_admits(&cluster);
}

#[test]
#[ignore = "needs helm"]
fn mounted_files_are_reloaded_and_a_bad_pair_is_passed_over() {
    let authority = Authority::generate();
    let cluster = chart_cluster(json!({"tls": {"mode": "secret", "secretName": "own", "caBundle": authority.pem()}}));
    let [first, second] = [(); 2].map(|()| authority.issue(&[SERVICE_NAME]));
    cluster.api.create(&secret("own", json!({"tls.crt": first.certificate, "tls.key": first.key}))).ok();
    let replica = serve(&cluster);
    let peer = cluster.peer(&replica);
    let swap = |certificate: &Pair, key: &Pair| {
        mount(
            &replica.root.join("etc/admitd/tls"),
            [("tls.crt".into(), certificate.certificate.clone().into()), ("tls.key".into(), key.key.clone().into())],
        );
    };
    let original = served(&peer);
    swap(&second, &first);
    wait_until("the complaint", || !replica.logged("no usable pair").is_empty());
    let untrusted = Authority::generate().issue(&[SERVICE_NAME]);
    swap(&untrusted, &untrusted);
    wait_until("the untrusted one to be held back", || !replica.logged("waits to be trusted").is_empty());
    assert_eq!(served(&peer), original);
    swap(&second, &second);
    wait_until("the new certificate", || served(&peer) != original);
    cluster.route([&replica]);
    assert_admits(&cluster);

    let own_rights = cluster.api.with_token(&cluster.token_of("admitd-system", "admitd"));
    assert_eq!(own_rights.get(&SECRET.replace("admitd-tls", "own")).code, 403);
}

#[test]
#[ignore = "needs helm"]
fn with_cert_manager_it_follows_a_new_ca_and_fails_no_write() {
    let (cluster, authority) = (bare_cluster(), Authority::generate());
    let rendered = from_yaml(
        &render(&cluster, &json!({"tls": {"mode": "cert-manager", "extraNames": ["10.0.0.7", "admitd.example.com"]}}))
            .ok(),
    );
    let (for_cert_manager, rest): (Vec<_>, Vec<_>) =
        rendered.into_iter().partition(|object| object["apiVersion"] == "cert-manager.io/v1");
    cluster.kubectl(&["apply", "-f", "-"], json!({"apiVersion": "v1", "kind": "List", "items": rest})).ok();

    // The test plays cert-manager: it issues the Certificate.
    let wanted = &for_cert_manager
        .iter()
        .find(|object| object["kind"] == "Certificate" && object["metadata"]["name"] == "admitd")
        .unwrap()["spec"];
    assert_eq!(
        (&wanted["dnsNames"], &wanted["ipAddresses"]),
        (&json!([SERVICE_NAME, "admitd.example.com"]), &json!(["10.0.0.7"]))
    );
    let issued_by = |authority: &Authority| {
        let Pair { certificate, key } = authority.issue(&[SERVICE_NAME]);
        [("tls.crt", certificate), ("tls.key", key), ("ca.crt", authority.pem())]
    };
    cluster.api.create(&secret(text(&wanted["secretName"]), Value::from_iter(issued_by(&authority)))).ok();
    let replica = serve(&cluster);
    assert_eq!(cluster.ca_bundle(), authority.pem());

    let first = served(&cluster.peer(&replica));
    under_load(&cluster, || {
        let renewed = issued_by(&Authority::generate()).map(|(name, pem)| (name.into(), pem.into()));
        mount(&replica.root.join("etc/admitd/tls"), renewed);
        wait_until("the new certificate", || served(&cluster.peer(&replica)) != first);
    });
    cluster.route([&replica]);
    assert_admits(&cluster);
    wait_until("the old CA's mark", || cluster.ca_bundle().starts_with("admitd removes this CA at "));
}

#[test]
fn without_a_ca_file_it_leaves_the_bundle_to_others() {
    let (cluster, authority) = (installed_cluster(), Authority::generate());
    let Pair { certificate, key } = authority.issue(&[SERVICE_NAME]);
    let files = folder::Folder::with(&[("cert", &certificate), ("key", &key)]);
    let [certificate, key] = ["cert", "key"].map(|name| format!("--tls-{name}-file={}", files.path(name).display()));
    let replica = cluster.spawn(&flags(&[&certificate, &key]));
    wait_until("the reason", || replica.ops("/readyz").text().contains("caBundle is empty"));
    let bundle = Authority::generate().pem() + &authority.pem();
    cluster.inject_ca(&bundle);
    let replica = replica.ready();
    cluster.route([&replica]);
    assert_admits(&cluster);
    assert_eq!(cluster.ca_bundle(), bundle);
}

#[test]
#[ignore = "needs helm"]
fn client_certificates_can_be_required_of_all_but_karmada() {
    let (folder, clients) = (tempfile::tempdir().unwrap(), Authority::generate());
    let Pair { certificate, key } = clients.issue(&["kube-apiserver"]);
    let recipe = |name: &str| {
        let text = std::fs::read_to_string(repository("certs/client-auth").join(name)).unwrap();
        std::fs::write(
            folder.path().join(name),
            text.replace("/etc/kubernetes/admitd", folder.path().to_str().unwrap()),
        )
        .unwrap();
        format!("--admission-control-config-file={}", folder.path().join(name).display())
    };
    std::fs::write(folder.path().join("client.crt"), certificate).unwrap();
    std::fs::write(folder.path().join("client.key"), key).unwrap();
    recipe("kubeconfig.yaml");
    let cluster = Cluster::empty(BINARY.as_ref(), &[&recipe("admission.yaml")]);
    cluster.add_crds(&crds());
    apply_chart(&cluster, json!({"tls": {"clientCA": clients.pem()}}));
    let replica = serve(&cluster);
    assert_admits(&cluster);

    let (anonymous, app) = (cluster.peer(&replica), app("default", "shop", 1));
    assert_eq!(
        [
            anonymous.post(&cluster.hook_path("/validate"), review(&app, None, "")).code(),
            anonymous.post("/interpret", interpretation(&app, "InterpretHealth")).code()
        ],
        [401, 200]
    );
    let stranger =
        Peer { tls: pki::client(&cluster.ca_bundle(), Some(&Authority::generate().issue(&["x"]))), ..anonymous };
    assert!(stranger.connect().and_then(|mut link| link.exchange(&xtask::wire::post("/validate", b"{}"))).is_err());
}
