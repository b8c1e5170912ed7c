//! How soon the stored objects' findings are in OpenReports' Reports.

use serde_json::json;
use xtask::cluster::Cluster;
use xtask::objects::*;
use xtask::replica::Options;
use xtask::wait_until;

use super::{Bench, table, timed};

const APPS_EACH: usize = 20;

pub fn run(bench: &Bench) {
    table(&["Namespaces of 20 faulty apps", "From ready to the last Report, s", "admitd's CPU since its start, s"]);
    for namespaces in [50, 500] {
        let cluster = Cluster::empty(&bench.admitd, &[]);
        cluster.add_crds(&[crd("codeco"), schemaless_crd("openreports.io/v1alpha1", "Report")]);
        super::in_parallel(0..namespaces, |team| {
            let team = format!("team-{team}");
            cluster.api.create(&namespace(&team)).ok();
            for index in 0..APPS_EACH {
                let object = app(&team, &format!("shop-{index}"), 1);
                cluster.api.create(&with(object, "/spec/codecoapp-msspec/0/serviceName", "Not_A_Name".into())).ok();
            }
        });
        cluster.install();
        cluster.configure(json!({"repair": {"enabled": false}}));
        let replica = cluster.serve(&Options::default());
        let reports = || cluster.api.list("/apis/openreports.io/v1alpha1/reports");
        let (took, ()) = timed(|| wait_until("the Reports", || reports().len() == namespaces));
        assert!(reports().iter().all(|report| report["summary"]["fail"] == APPS_EACH));
        println!("| {namespaces} | {:.1} | {:.2} |", took.as_secs_f64(), replica.process.cpu().as_secs_f64());
    }
}
