//! Installing, upgrading and removing, in each of the three ways.

use xtask::pki::Authority;

use crate::support::proxy::Proxy;
use crate::support::*;

fn installed(kind: &str) -> Value {
    from_yaml(include_str!("../deploy/install.yaml")).into_iter().find(|object| object["kind"] == kind).unwrap()
}

fn assert_nothing_blocks(cluster: &Cluster) {
    wait_until("writes to pass", || cluster.api.dry_run(&app("default", "unchecked", 1)).is_ok());
    assert_eq!([MUTATING, VALIDATING].map(|path| cluster.api.get(path).code), [404, 404]);
}

#[test]
fn nothing_drifts_once_admitd_runs_and_the_edits_of_others_stay() {
    for source in [&["-f", "deploy/install.yaml", "--server-side=false"], &["-k", "deploy", "--server-side=true"]] {
        let cluster = bare_cluster();
        let kubectl = |verb| cluster.kubectl(&[&[verb], &source[..]].concat(), "");
        assert_eq!(kubectl("apply").stderr, "");
        let proxy = Proxy::start(&cluster);
        let _replica = cluster.serve(&proxy.options());
        let registration = || [MUTATING, VALIDATING].map(|path| cluster.api.get(path).ok());
        let running = registration();
        assert_eq!(kubectl("diff").ok(), "");
        kubectl("apply").ok();
        assert_eq!(registration(), running);

        // As AKS does, under its own field manager.
        proxy.take_calls();
        cluster.edit_hooks(|hook| {
            hook["namespaceSelector"] =
                json!({"matchExpressions": [{"key": "control-plane", "operator": "DoesNotExist"}]})
        });
        let edited = registration();
        let_repair_catch_up(&cluster, &cluster.api.create(&spd("default", "witness", "witness")).ok());
        kubectl("apply").ok();
        assert_eq!(
            (proxy.count("PATCH", "webhookconfigurations"), registration().map(|mut each| each["webhooks"].take())),
            (0, edited.map(|mut each| each["webhooks"].take()))
        );
    }
}

#[test]
fn the_deployment_is_safe_to_roll_and_its_pod_passes_the_restricted_level() {
    let (cluster, _) = shared();
    let spec = installed("Deployment")["spec"].take();
    assert_eq!(
        [
            &spec["replicas"],
            &spec["strategy"]["rollingUpdate"]["maxUnavailable"],
            &installed("PodDisruptionBudget")["spec"]["maxUnavailable"]
        ],
        [2, 0, 1]
    );
    assert!(!spec.to_string().contains("runAsUser"), "OpenShift chooses the user id");
    let pod = with(pod("admitd-system", json!({}), None), "/spec", spec["template"]["spec"].clone());
    cluster.api.dry_run(&pod).ok();
    assert!(cluster.api.dry_run(&with(pod, "/spec/securityContext", json!({}))).message().contains("restricted"));
    for probe in ["readinessProbe", "livenessProbe"] {
        assert_eq!(
            cluster.replica.ops(text(&spec["template"]["spec"]["containers"][0][probe]["httpGet"]["path"])).code(),
            200
        );
    }
}

#[test]
#[ignore = "needs kube-scheduler"]
fn replicas_are_spread_over_nodes_that_have_no_zone() {
    let cluster = installed_cluster();
    // The first is so much larger that the scheduler would otherwise put both there.
    for (name, size) in [("large", 1_000), ("small", 1), ("other", 1)] {
        let room = json!({"cpu": size.to_string(), "memory": format!("{size}Gi"), "pods": "100"});
        let metadata = json!({"name": name, "labels": {"kubernetes.io/hostname": name}});
        let node = json!({"apiVersion": "v1", "kind": "Node", "metadata": metadata, "status": {"allocatable": room}});
        cluster.api.merge(&cluster.api.create(&node).ok(), json!({"spec": {"taints": null}})).ok();
    }
    let mut scheduler = std::process::Command::new(xtask::tools::component("kube-scheduler"));
    scheduler.args(["--leader-elect=false", "--secure-port=0", "--kubeconfig"]).arg(&cluster.kubeconfig);
    let _scheduler = xtask::process::Process::spawn(&mut scheduler, &cluster.folder().join("scheduler.log"));
    let template = installed("Deployment")["spec"]["template"].take();
    let nodes = ["a", "b"].map(|name| {
        let replica = pod("admitd-system", template["metadata"]["labels"].clone(), None);
        let replica = with(with(replica, "/metadata/name", name.into()), "/spec", template["spec"].clone());
        cluster.api.create(&replica).ok();
        wait_for("a node", || cluster.api.read(&replica)["spec"]["nodeName"].as_str().map(String::from))
    });
    assert_ne!(nodes[0], nodes[1]);
}

#[test]
fn an_overlay_can_move_it_to_another_namespace() {
    let cluster = bare_cluster();
    let overlay = folder::Folder::with(&[("kustomization.yaml", "resources: [deploy]\nnamespace: platform")]);
    overlay.link("deploy", repository("deploy"));
    cluster.kubectl(&["apply", "-k", overlay.path("").to_str().unwrap()], "").ok();
    let _replica = cluster.serve(&Options { namespace: Some("platform"), ..Options::default() });
    let stored = cluster.api.create(&spd("default", "web", "web")).ok();
    assert_taken(&cluster.api.create(&spd("default", "twin", "web")), "web");

    let flow = cluster.api.get("/apis/flowcontrol.apiserver.k8s.io/v1/flowschemas/admitd").ok();
    assert_eq!(
        flow["spec"]["rules"][0]["subjects"][0]["serviceAccount"],
        json!({"name": "admitd", "namespace": "platform"})
    );
    let retarget_as = |namespace| {
        let api = cluster.api.with_token(&cluster.token_of(namespace, "admitd"));
        api.call("PATCH", &format!("{}?dryRun=All", path_of(&stored)), "application/merge-patch+json", retarget("api"))
    };
    wait_until("its account to be confined", || {
        retarget_as("platform").message().contains("admitd may not change spec")
    });
    // A team's account of the same name is not.
    for command in [
        "serviceaccount admitd",
        "role own --verb=patch --resource=spd",
        "rolebinding own --role=own --serviceaccount=default:admitd",
    ] {
        cluster.kubectl(&Vec::from_iter(["create"].into_iter().chain(command.split(' '))), "").ok();
    }
    wait_until("the team's right", || retarget_as("default").is_ok());
}

#[test]
fn the_account_can_do_no_more_than_it_needs() {
    let (cluster, namespace) = shared();
    let api = cluster.api.with_token(&cluster.token_of("admitd-system", "admitd"));
    let other_secret = secret("other", json!({}));
    let attempts = [
        api.get("/api/v1/namespaces/admitd-system/secrets"),
        api.create(&other_secret),
        api.apply(&other_secret, "admitd"),
        api.get("/apis/apiextensions.k8s.io/v1/customresourcedefinitions"),
        api.merge(&crd("spd"), json!({})),
        api.json_patch(&MUTATING.replace("/admitd", "/other"), json!([])),
        api.get("/apis/apps/v1/deployments"),
        api.get(&LEASES.replace("admitd-system", "kube-system")),
        api.delete(&spd(&namespace, "web", "")),
    ];
    assert_eq!(attempts.map(|reply| reply.code), [403; 9]);
}

#[test]
fn uninstalling_leaves_nothing_that_blocks_a_write_whether_admitd_is_alive_or_dead() {
    let cluster = installed_cluster();
    let proxy = Proxy::start(&cluster);
    let replica = cluster.serve(&proxy.options());
    cluster.kubectl(&["delete", "mutatingwebhookconfiguration,validatingwebhookconfiguration", "admitd"], "").ok();
    let reads = proxy.count("GET", "/secrets/");
    cluster.api.call("DELETE", SECRET, "application/json", "").ok();
    wait_until("admitd to notice", || proxy.count("GET", "/secrets/") > reads);
    assert_nothing_blocks(&cluster);

    cluster.install();
    wait_until("admitd to work again", || {
        cluster.api.dry_run(&app("default", "shop", 1)).body["spec"]["qosClass"] == "BestEffort"
    });
    drop(replica);
    // No controller runs here to finish the Namespace.
    cluster.kubectl(&["delete", "-f", "deploy/install.yaml", "--wait=false"], "").ok();
    assert_nothing_blocks(&cluster);
}

#[test]
#[ignore = "needs helm"]
fn helm_installs_in_warn_only_upgrades_and_uninstalls() {
    let cluster = bare_cluster();
    let helm = |verb: &[&str]| cluster.helm(&[verb, &["--namespace=webhooks"]].concat(), "").ok();
    let (options, invalid) = (
        Options { namespace: Some("webhooks"), ..Options::default() },
        with(app("default", "shop", 1), "/spec", json!({})),
    );
    let notes =
        helm(&["install", "admitd", "deploy/chart", "--create-namespace", "--set=config.warnOnly=true,replicas=1"]);
    assert!(notes.contains("With one replica"), "{notes}");
    assert!(cluster.api.dry_run(&invalid).is_ok(), "warn-only blocks nothing, even before admitd runs");
    let warning = cluster.serve(&options);
    assert_eq!(warnings(&cluster.api.dry_run(&invalid)), [("codeco-no-services", "spec.codecoapp-msspec")]);
    assert_eq!(warning.logged("cannot "), [""; 0]);

    helm(&["upgrade", "admitd", "deploy/chart", "--set=config.warnOnly=false"]);
    let _enforcing = cluster.serve(&options);
    assert_denied(&cluster.api.dry_run(&invalid), "codeco-no-services", "spec.codecoapp-msspec");
    cluster.wait_for_crd_field();

    // Helm creates before it deletes, so the manual renames an SPD by deleting the old one first.
    let chart = cluster.folder().join("profile");
    std::fs::create_dir_all(chart.join("templates")).unwrap();
    std::fs::write(chart.join("Chart.yaml"), "{apiVersion: v2, name: profile, version: 1.0.0}").unwrap();
    std::fs::write(chart.join("templates/spd.yaml"), spd("default", "{{ .Values.name }}", "web").to_string()).unwrap();
    let release = |name: &str| {
        cluster.helm(&["upgrade", "--install", "profile", chart.to_str().unwrap(), &format!("--set=name={name}")], "")
    };
    release("old").ok();
    assert!(release("new").failed().contains("delete spd old"));
    cluster.kubectl(&["-n", "default", "delete", "spd", "old"], "").ok();
    release("new").ok();
    assert_eq!(holders(&cluster, "default", "web"), ["new"]);

    helm(&["uninstall", "admitd"]);
    assert_nothing_blocks(&cluster);
}

#[test]
#[ignore = "needs helm"]
fn no_change_of_the_configuration_fails_a_write_while_the_old_replica_still_runs() {
    let cluster = bare_cluster();
    let upgrade = |config: Value| {
        let arguments =
            "upgrade --install admitd deploy/chart -n admitd-system --create-namespace --reset-values --values=-";
        cluster.helm(&Vec::from_iter(arguments.split(' ')), json!({"config": config})).ok();
    };
    upgrade(json!({}));
    let replica = serve(&cluster);
    cluster.wait_for_crd_field();
    let measured = store_measured(&cluster, "measured");
    let changes = [
        json!({"warnOnly": true}),
        json!({"rules": {"spd-duplicate-target": "warn"}, "repair": {"enabled": false}, "ido": {"enabled": false}}),
        json!({"reports": {"enabled": false}, "codecoApp": {"crdHook": false}}),
        json!({}),
    ];
    for (round, config) in changes.into_iter().enumerate() {
        let change = std::thread::scope(|scope| {
            let change = scope.spawn(|| upgrade(config));
            for number in (0..10_000).take_while(|number| *number < 20 || !change.is_finished()) {
                let name = format!("web-{round}-{number}");
                cluster.api.create(&spd("default", &name, &name)).ok();
                assert_eq!(failures(&cluster.api.set_status(&measured, app_status(2)).ok()), failures(&measured));
            }
            change.join()
        });
        change.unwrap();
        cluster.api.create(&spd("default", &format!("after-{round}"), &format!("after-{round}"))).ok();
    }
    assert_eq!(replica.logged("cannot "), [""; 0]);
}

#[test]
#[ignore = "needs helm"]
fn the_values_for_managed_platforms_reach_the_pod_and_the_hooks() {
    let digest = format!("sha256:{}", "0".repeat(64));
    let values = json!({
        "hostNetwork": true, "ports": {"https": 10260, "ops": 10261}, "image": {"digest": digest}, "logLevel": "info",
        "extraArgs": ["--shutdown-delay=1s"], "extraEnv": [{"name": "NO_PROXY", "value": "*"}], "podSecurityContext": {"runAsUser": 7},
        "commonLabels": {"team": "edge", "app.kubernetes.io/name": "other"}, "serviceAccount": {"annotations": {"role": "a"}},
        "webhook": {"matchConditions": [{"name": "not-a-restore", "expression": "object.metadata.name != 'restored'"}]},
    });
    let cluster = chart_cluster(values.clone());
    let rendered = from_yaml(&render(&cluster, &values).ok());
    for object in rendered.iter().filter(|object| object.is_object() && object["kind"] != "Namespace") {
        assert_eq!(
            object["metadata"]["labels"],
            json!({"team": "edge", "app.kubernetes.io/name": "admitd"}),
            "{}",
            object["kind"]
        );
    }
    let of_kind = |kind: &str| rendered.iter().find(|object| object["kind"] == kind).unwrap();
    assert_eq!(of_kind("ServiceAccount")["metadata"]["annotations"]["role"], "a");
    let podspec = of_kind("Deployment")["spec"]["template"]["spec"].clone();
    let podspec =
        cluster.api.dry_run(&with(pod("admitd-system", json!({}), None), "/spec", podspec)).ok()["spec"].take();
    let container = &podspec["containers"][0];
    assert_eq!(
        [
            &container["ports"][0]["hostPort"],
            &container["ports"][1]["hostPort"],
            &podspec["securityContext"]["runAsUser"]
        ],
        [10260, 10261, 7]
    );
    assert!(
        ["--listen=:10260", "--shutdown-delay=1s", "NO_PROXY", &digest]
            .iter()
            .all(|part| container.to_string().contains(part))
    );

    let _replica = serve(&cluster);
    assert_eq!(
        ["restored", "shop"].map(|name| cluster.api.create(&with(app("default", name, 1), "/spec", json!({}))).code),
        [201, 422]
    );
}

#[test]
#[ignore = "needs helm"]
fn every_option_renders_the_same_twice_and_applies_and_a_wrong_value_does_not() {
    let cluster = empty_cluster();
    let stand_in = |kind| schemaless_crd("monitoring.coreos.com/v1", kind);
    cluster.add_crds(&[crd("codeco"), stand_in("ServiceMonitor"), stand_in("PrometheusRule")]);
    let on = json!({"enabled": true});
    let values = json!({
        "config": {"exemptNamespaces": ["default"], "rules": {"codeco-image": false}, "ido": {"enabled": false}, "codecoApp": {"crdHook": false}, "repair": {"enabled": false}},
        "webhook": {"failurePolicy": "Ignore", "namespaceSelector": {"matchLabels": {"admitd": "on"}}, "annotations": {"admissions.enforcer/disabled": "true"}},
        "tls": {"extraNames": ["admitd.example.com"], "clientCA": Authority::generate().pem()},
        "networkPolicy": {"enabled": true, "reviewsFrom": [{"ipBlock": {"cidr": "192.0.2.0/24"}}]}, "serviceMonitor": on, "prometheusRule": on,
        "tolerations": [{"operator": "Exists"}], "nodeSelector": {"edge": "no"}, "priorityClassName": "system-cluster-critical",
    });
    let rendered = render(&cluster, &values).ok();
    assert_eq!(rendered, render(&cluster, &values).ok());
    assert!(!rendered.contains("intents, kpiprofiles") && !rendered.contains("codecoapp-crd"), "{rendered}");
    cluster.kubectl(&["apply", "--server-side", "-f", "-"], &rendered).ok();
    assert_eq!(serve(&cluster).logged("cannot "), [""; 0]);

    // When a platform takes a selector that the chart sets, an apply conflicts until it is forced.
    cluster.edit_hooks(|hook| hook["namespaceSelector"] = json!({"matchLabels": {"platform": "owned"}}));
    assert!(cluster.kubectl(&["apply", "--server-side", "-f", "-"], &rendered).failed().contains("namespaceSelector"));
    cluster.kubectl(&["apply", "--server-side", "--force-conflicts", "-f", "-"], &rendered).ok();

    for (wrong, named) in [
        (json!({"replica": 3}), "replica"),
        (json!({"config": {"rules": {"codeco-imag": "warn"}}}), "codeco-imag"),
        (json!({"tls": {"mode": "secret"}}), "needs tls."),
    ] {
        assert!(render(&cluster, &wrong).failed().contains(named));
    }
}
