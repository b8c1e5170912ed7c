//! A replica's memory does not depend on what is stored.

use crate::support::proxy::{Proxy, SPDS};
use crate::support::*;

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "reads /proc")]
fn memory_grows_with_names_and_not_with_bodies_or_secrets_also_through_a_relist() {
    let cluster = bare_cluster();
    let bulk = json!({"example.com/bulk": "x".repeat(4_000)});
    at_once(8, |thread| {
        for name in (0..1_250).map(|index| format!("web-{thread}-{index}")) {
            cluster.api.create(&with(spd("default", &name, &name), "/metadata/annotations", bulk.clone())).ok();
        }
    });
    cluster.install();
    cluster.configure(json!({"repair": {"enabled": false}}));
    for index in 0..40 {
        cluster.api.create(&secret(&format!("unrelated-{index}"), json!({"bulk": "x".repeat(1_000_000)}))).ok();
    }
    let proxy = Proxy::start(&cluster);
    let replica = cluster.serve(&proxy.options());
    proxy.freeze(SPDS);
    cluster.api.delete(&spd("default", "web-0-0", "")).ok();
    proxy.answer("WATCH", SPDS, 410, 1);
    proxy.cut_watches();
    wait_until("the relist", || replica.metric("admitd_stored_objects", &[]) == 9_999.0);

    // The bodies alone are 40 MB, and so are the Secrets.
    assert!(peak_without_code(&replica) < 30.0);
}

/// Large objects behind small ones, and the shapes that take the most memory for their size.
fn assert_bounded_by_any_objects(cluster: Cluster) {
    cluster.add_crds(&crds());
    let with_args = |name: &str, args: Value| {
        with(app("default", name, 1), &format!("{SERVICES}/0/podspec/containers/0/args"), args)
    };
    (0..16).for_each(|index| drop(cluster.api.create(&app("default", &format!("a-{index}"), 1)).ok()));
    (0..200).for_each(|index| {
        drop(cluster.api.create(&with_args(&format!("b-{index}"), json!(["x".repeat(500_000)]))).ok())
    });
    for (name, values) in [("numbers", json!(vec![0; 150_000])), ("maps", json!(vec![json!({}); 100_000]))] {
        let dense = json!([{"name": "Custom", "indicators": {"values": values}}]);
        cluster.api.create(&with(spd("default", name, name), "/spec/extendedIndicator", dense)).ok();
    }
    cluster.install();
    // An unoptimised binary would take minutes to rewrite them all.
    cluster.configure(json!({"repair": {"enabled": false}}));
    let proxy = Proxy::start(&cluster);
    let replica = cluster.serve(&proxy.options());
    cluster.wait_for_crd_field();
    proxy.freeze("/codecoapps");
    cluster.api.delete(&app("default", "a-0", 1)).ok();
    proxy.cut_watches();
    wait_until("the relist", || replica.metric("admitd_stored_objects", &["CodecoApp"]) == 215.0);
    assert_peak_below(&replica, 96.0);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "reads /proc")]
fn no_size_shape_or_order_of_objects_takes_much_memory() {
    assert_bounded_by_any_objects(empty_cluster());
}

#[test]
#[ignore = "needs the oldest supported kube-apiserver"]
fn nor_on_the_oldest_supported_release() {
    assert_bounded_by_any_objects(oldest_empty_cluster());
}
