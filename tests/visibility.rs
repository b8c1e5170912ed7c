//! Metrics, logs, warnings and audit annotations: complete, bounded, and free of objects' bodies.

use std::net::TcpStream;

use xtask::wire;

use crate::support::*;

#[test]
fn a_denial_is_one_log_line_and_in_the_audit_log_and_an_admission_is_none() {
    let folder = tempfile::tempdir().unwrap();
    let [policy, audit_log] = ["policy", "log"].map(|name| folder.path().join(name));
    let rule = json!({"level": "Metadata", "verbs": ["create"], "resources": [{"group": "codeco.he-codeco.eu"}]});
    std::fs::write(&policy, json!({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [rule]}).to_string())
        .unwrap();
    let cluster = Cluster::empty(
        BINARY.as_ref(),
        &[&format!("--audit-policy-file={}", policy.display()), &format!("--audit-log-path={}", audit_log.display())],
    );
    cluster.add_crds(&crds());
    cluster.install();
    let replica = serve(&cluster);
    cluster.wait_for_crd_field();

    let before = replica.logged("").len();
    (0..1_000).for_each(|_| drop(TcpStream::connect(replica.address).unwrap()));
    cluster.api.set_status(&cluster.api.create(&app("default", "fine", 1)).ok(), app_status(1)).ok();
    let container = json!({"name": "main", "image": " hunter2", "env": [{"name": "PASSWORD", "value": "hunter2"}]});
    let denied = with(
        with(app("default", "denied", 1), &format!("{SERVICES}/0/podspec/containers/0"), container),
        "/spec/appEnergyLimit",
        "hunter2".into(),
    );
    assert_denied(&cluster.api.create(&denied), "codeco-image", "spec.codecoapp-msspec[0].podspec.containers[0].image");

    let [line] = &replica.logged("")[before..] else { panic!("{}", replica.process.log()) };
    assert_eq!(
        ["message", "user", "kind", "name", "rules"].map(|key| text(&line[key])),
        ["denied", "admin", "CodecoApp", "denied", "codeco-image"]
    );
    assert!(text(&line["review"]).len() == 36 && !replica.process.log().contains("hunter2"));
    let annotations =
        [r#""rules.admitd.internal/denied":"codeco-image""#, r#""rules.admitd.internal/warned":"codeco-energy-limit""#];
    wait_until("the audit log", || {
        std::fs::read_to_string(&audit_log)
            .is_ok_and(|log| annotations.iter().all(|annotation| log.contains(annotation)))
    });

    assert_eq!(replica.metric("admitd_reviews_total", &["CodecoApp", "create", "denied"]), 1.0);
    assert_eq!(replica.metric("admitd_reviews_total", &["CodecoApp", "status", "patched"]), 1.0);
    assert_eq!(replica.metric("admitd_findings_total", &["codeco-image", "deny"]), 1.0);
    assert_eq!(
        replica.metric("admitd_review_duration_seconds_count", &[]),
        replica.metric("admitd_reviews_total", &[])
    );
}

#[test]
fn a_denial_under_no_rule_is_logged_with_its_cause() {
    let (cluster, namespace) = shared();
    let object = spd(&namespace, "web", "web");
    assert_eq!([(); 2].map(|()| cluster.api.create(&object).code), [201, 409]);
    assert_eq!(
        cluster.replica.logged(&format!(r#""namespace":"{namespace}""#))[0]["cause"],
        "an object of that name exists"
    );
}

#[test]
fn series_do_not_grow_with_names_and_a_forged_name_stays_text() {
    let cluster = installed_cluster();
    let replica = serve(&cluster);
    cluster.wait_for_crd_field();
    let (mut link, path) = (cluster.peer(&replica).connect().unwrap(), cluster.hook_path("/validate"));
    let mut series_after = |names: std::ops::Range<usize>| {
        for index in names {
            let known = app(&format!("team-{index}"), &format!("app-{index}\n\u{1b}[2J"), 0);
            for object in [with(known.clone(), "/kind", format!("Kind{index}").into()), known] {
                link.exchange(&wire::post(&path, review(&object, None, "").to_string().as_bytes())).unwrap();
            }
        }
        replica.ops("/metrics").text().lines().count()
    };
    assert_eq!(series_after(0..1), series_after(1..1_000));
    assert_eq!(replica.logged("\"denied\"")[0]["name"], r"app-0\n\u{1b}[2J");

    let (metrics, manual) = (replica.ops("/metrics").text(), include_str!("../docs/operations.md"));
    let alerts = include_str!("../deploy/chart/alerts.yaml")
        .split(|character: char| !character.is_alphanumeric() && character != '_');
    for name in alerts.filter(|word| word.starts_with("admitd_")) {
        assert!(manual.contains(name), "an alert uses {name}, which is not in the manual");
    }
    for name in metrics.lines().filter_map(|line| line.strip_prefix("# TYPE ")?.split(' ').next()) {
        assert!(manual.contains(name), "{name} is not in the manual");
    }
}

#[test]
fn kubectl_shows_a_warning_with_a_newline_and_counts_those_that_do_not_fit() {
    let (cluster, namespace) = shared();
    let mut object = with(app(&namespace, "noisy", 99), "/spec/appEnergyLimit", "two\nlines".into());
    object
        .pointer_mut(SERVICES)
        .unwrap()
        .as_array_mut()
        .unwrap()
        .iter_mut()
        .for_each(|service| service["serviceChannels"][0]["otherService"]["port"] = 1.into());
    let ran = cluster.kubectl(&["create", "-f", "-"], &object);
    let lines = Vec::from_iter(ran.stderr.lines());
    assert!(
        lines[0].starts_with(r#"Warning: spec.appEnergyLimit: [codeco-energy-limit] "two\nlines" is not"#),
        "{ran:?}"
    );
    assert_eq!(
        *lines.last().unwrap(),
        format!("Warning: and {} more warnings; admitd check lists them", 101 - lines.len())
    );
}

#[test]
fn a_missing_registration_is_a_log_line_and_a_gauge() {
    let cluster = installed_cluster();
    let replica = serve(&cluster);
    let state = || (replica.metric("admitd_registration_missing", &[]), replica.logged("is missing, so").len());
    assert_eq!(state(), (0.0, 0));
    cluster.kubectl(&["delete", "mutatingwebhookconfiguration,validatingwebhookconfiguration", "admitd"], "").ok();
    wait_until("both to be missed", || state() == (2.0, 2));
    cluster.install();
    wait_until("both to be back", || state() == (0.0, 2) && replica.logged("is back").len() == 2);
}
