//! The chart's alerts and dashboard, on a real Prometheus that scrapes a replica.

use std::collections::BTreeSet;
use std::io::{BufReader, Write};
use std::net::TcpStream;
use std::process::Command;

use xtask::process::{Process, free_port};
use xtask::wire;

use crate::support::*;

#[test]
#[ignore = "needs helm, and prometheus and promtool on PATH"]
fn the_alerts_fire_and_every_panel_has_data() {
    let cluster = bare_cluster();
    ["web", "twin"].iter().for_each(|name| drop(cluster.api.create(&spd("default", name, "web")).ok()));
    let lapsed = json!({"level": "warn", "reason": "over", "until": "2020-01-01"});
    let values = json!({"config": {"overrides": [lapsed]}, "dashboard": {"enabled": true}});
    apply_chart(&cluster, values.clone());
    let shipped = cluster.api.get("/api/v1/namespaces/admitd-system/configmaps/admitd-dashboard").ok();
    assert_eq!(shipped["metadata"]["labels"]["grafana_dashboard"], "1");
    let dashboard: Value = serde_json::from_str(text(&shipped["data"]["admitd.json"])).unwrap();
    let mut replica = serve(&cluster);

    let mut promtool = Command::new("promtool");
    Ran::new(promtool.args(["check", "rules"]).arg(repository("deploy/chart/alerts.yaml")), "").ok();
    let rendered = from_yaml(&render(&cluster, &with(values, "/prometheusRule/enabled", true.into())).ok());
    let mut rules = rendered.into_iter().find(|object| object["kind"] == "PrometheusRule").unwrap()["spec"].take();
    // The same conditions, without the minutes for which they must hold.
    rules["groups"][0]["rules"].as_array_mut().unwrap().iter_mut().for_each(|rule| rule["for"] = "0s".into());
    let scrape = json!({"job_name": "admitd", "static_configs": [{"targets": [replica.ops_address.to_string()]}]});
    let settings = json!({"global": {"scrape_interval": "1s", "evaluation_interval": "1s"}, "rule_files": ["rules"], "scrape_configs": [scrape]});
    for (name, content) in [("rules", rules), ("prometheus.yml", settings)] {
        std::fs::write(cluster.folder().join(name), content.to_string()).unwrap();
    }
    let address = format!("127.0.0.1:{}", free_port());
    let mut command = Command::new("prometheus");
    command.current_dir(cluster.folder()).args(["--config.file=prometheus.yml", "--storage.tsdb.path=series"]);
    let _prometheus = Process::spawn(
        command.arg(format!("--web.listen-address={address}")),
        &cluster.folder().join("prometheus.log"),
    );
    let query = |expression: &str| {
        let encoded = percent_encoding::utf8_percent_encode(expression, percent_encoding::NON_ALPHANUMERIC);
        let mut socket = TcpStream::connect(&address).ok()?;
        write!(socket, "GET /api/v1/query?query={encoded} HTTP/1.1\r\nhost: prometheus\r\n\r\n").ok()?;
        let reply = wire::Message::read(&mut BufReader::new(socket)).ok()?;
        assert_ne!(reply.code(), 400, "{expression}: {}", reply.text());
        serde_json::from_str::<Value>(&reply.text()).ok()?["data"]["result"].as_array().cloned()
    };
    let wait_for_alerts = |expected: &[&str]| {
        wait_until("the alerts", || {
            let firing = query(r#"ALERTS{alertstate="firing"}"#).unwrap_or_default();
            BTreeSet::from_iter(firing.iter().map(|alert| text(&alert["metric"]["alertname"])))
                == BTreeSet::from_iter(expected.iter().copied())
        })
    };
    wait_for_alerts(&["AdmitdDuplicateTarget", "AdmitdOverrideLapsed"]);

    let targets = dashboard["panels"].as_array().unwrap().iter().flat_map(|panel| panel["targets"].as_array().unwrap());
    for expression in targets.map(|target| text(&target["expr"]).replace("$__rate_interval", "1m")) {
        wait_until(&expression, || {
            cluster.api.dry_run(&app("default", "empty", 0));
            cluster.api.dry_run(&spd("default", "third", "web"));
            cluster.peer(&replica).post("/validate", "{}");
            query(&expression).is_some_and(|series| series.iter().any(|one| one["value"][1] != "NaN"))
        });
    }

    cluster.api.delete(&spd("default", "twin", "web")).ok();
    cluster.kubectl(&["delete", "validatingwebhookconfiguration", "admitd"], "").ok();
    cluster.api.set_status(&spd("default", "web", "web"), spd_status(1, "1d")).ok();
    wait_for_alerts(&["AdmitdNotRegistered", "AdmitdOverrideLapsed", "AdmitdUndecodableObject"]);
    replica.process.kill();
    wait_for_alerts(&["AdmitdDown"]);
}
