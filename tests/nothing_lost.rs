//! Promise 1: no stall, outage, replacement of the CRD or change of `warnOnly` costs a measured value.

use fastrand::Rng;
use rustix::process::Signal;

use crate::support::*;

/// ACM's own CRD, which lacks the field.
fn replace_crd(cluster: &Cluster) -> Reply {
    wait_for("a replacement that meets no other write", || {
        let version = cluster.api.read(&crd("codeco"))["metadata"]["resourceVersion"].take();
        Some(cluster.api.replace(&with(crd("codeco"), "/metadata/resourceVersion", version)))
            .filter(|reply| reply.code != 409)
    })
}

fn has_field(cluster: &Cluster) -> bool {
    cluster.api.read(&crd("codeco")).pointer(CRD_FIELD).is_some()
}

#[test]
fn while_admitd_stalls_or_is_down_only_a_crd_write_that_drops_the_field_is_refused() {
    let cluster = installed_cluster();
    let replica = serve(&cluster);
    cluster.wait_for_crd_field();
    let stored = store_measured(&cluster, "shop");
    replica.process.signal(Signal::STOP);
    assert!(replace_crd(&cluster).message().contains("codecoapp-crd-field.admitd.internal"));
    drop(replica);
    assert!(replace_crd(&cluster).message().contains("codecoapp-crd-field.admitd.internal"));
    cluster.api.merge(&crd("codeco"), label("touched")).ok();
    cluster.kubectl(&["replace", "-f", "-"], crd("spd")).ok();
    assert_eq!(failures(&cluster.api.merge(&stored, label("touched")).ok()), ["0", "0.75"]);
}

#[test]
#[ignore = "needs helm"]
fn warn_only_keeps_what_is_stored_adds_nothing_and_fails_closed_only_for_a_measured_value() {
    let cluster = installed_cluster();
    let enforcing = serve(&cluster);
    cluster.wait_for_crd_field();
    let (measured, unmeasured) =
        (store_measured(&cluster, "measured"), cluster.api.create(&app("default", "unmeasured", 1)).ok());
    cluster.api.set_status(&unmeasured, app_status(1)).ok();
    drop(enforcing);
    apply_chart(&cluster, json!({"config": {"warnOnly": true}}));
    let warning = serve(&cluster);
    replace_crd(&cluster).ok();
    assert_eq!(failures(&cluster.api.set_status(&measured, app_status(3)).ok()), ["0", "0.75", "absent"]);

    drop(warning);
    cluster.api.set_status(&unmeasured, app_status(2)).ok();
    assert!(cluster.api.set_status(&measured, app_status(2)).message().contains("codecoapp-measured.admitd.internal"));
    assert!(!replace_crd(&cluster).is_ok() && has_field(&cluster));
    assert_eq!(failures(&cluster.api.read(&measured)), ["0", "0.75", "absent"]);
}

#[test]
#[ignore = "needs helm"]
fn no_schedule_of_stalls_outages_replacements_and_modes_loses_a_measured_value() {
    let values = |warn_only| json!({"config": {"warnOnly": warn_only}, "webhook": {"timeoutSeconds": 3}});
    let cluster = chart_cluster(values(false));
    let mut replica = Some(serve(&cluster));
    cluster.wait_for_crd_field();
    let (stored, mut rng) = (store_measured(&cluster, "shop"), Rng::with_seed(13));
    let (mut is_stalled, mut warn_only, mut history, mut written) = (false, false, Vec::new(), 0);
    for step in 0..40 {
        let event = rng.choice(["stall", "outage", "restart", "restart", "replace", "replace", "mode"]).unwrap();
        history.push(event);
        // Writes go on while the event takes effect, and again after it.
        let write = |round: usize| {
            let status = || cluster.api.set_status(&stored, app_status(2 + (step + round) % 3)).is_ok();
            at_once(2, |writer| {
                if writer == 0 {
                    status()
                } else {
                    cluster.api.merge(&stored, label(&format!("step-{step}-{round}"))).is_ok()
                }
            })[0]
        };
        std::thread::scope(|scope| {
            scope.spawn(|| write(0));
            match event {
                "stall" => {
                    is_stalled = !is_stalled;
                    replica.iter().for_each(|replica| {
                        replica.process.signal(if is_stalled { Signal::STOP } else { Signal::CONT })
                    });
                }
                "outage" => replica = None,
                "restart" => (replica, is_stalled) = (Some(serve(&cluster)), false),
                "replace" => drop(replace_crd(&cluster)),
                // A running replica keeps its mode until a restart, as in a rollout that takes its time.
                _ => {
                    warn_only = !warn_only;
                    apply_chart(&cluster, values(warn_only));
                }
            }
        });
        written += usize::from(write(1));
        assert_eq!(failures(&cluster.api.read(&stored))[1], "0.75", "after {history:?}");
    }
    assert!(written >= 10, "only {written} status writes were stored");
}
