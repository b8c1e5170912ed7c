//! From the last release to this one and back, in either order of image and manifests.

use xtask::release::{self, Release};

use crate::support::*;

struct Installation {
    cluster: Cluster,
    release: Release,
    uses_helm: bool,
    /// An SPD and an app, as the last release stored them.
    objects: [Value; 2],
    /// Their Leases and the certificate.
    upkeep: Value,
}

fn upkeep(cluster: &Cluster) -> Value {
    json!([cluster.api.list(LEASES), cluster.api.get(SECRET).ok()["data"]])
}

impl Installation {
    fn of_last_release(uses_helm: bool) -> (Self, Replica) {
        let mut this = Self {
            cluster: bare_cluster(),
            release: release::last(),
            uses_helm,
            objects: Default::default(),
            upkeep: json!(null),
        };
        match uses_helm {
            true => this.helm(&["install", "admitd", this.release.chart.to_str().unwrap(), "--create-namespace"]),
            false => this.apply_old(),
        }
        let (replica, cluster) = (this.start_old(), &this.cluster);
        cluster.wait_for_crd_field();
        let app = store_measured(cluster, "shop");
        (this.objects, this.upkeep) = ([cluster.api.create(&spd("default", "web", "web")).ok(), app], upkeep(cluster));
        (this, replica)
    }

    fn helm(&self, arguments: &[&str]) {
        self.cluster.helm(&[arguments, &["--namespace=admitd-system"]].concat(), "").ok();
    }

    fn apply_old(&self) {
        let is_helm_3 = || self.cluster.helm(&["version", "--short"], "").ok().starts_with("v3");
        match self.uses_helm {
            true if is_helm_3() => self.helm(&["rollback", "admitd", "1"]),
            true => self.helm(&["rollback", "admitd", "1", "--force-conflicts"]),
            false => drop(self.cluster.kubectl(&["apply", "-f", self.release.manifest.to_str().unwrap()], "").ok()),
        }
    }

    fn apply_new(&self) {
        match self.uses_helm {
            true => self.helm(&["upgrade", "admitd", "deploy/chart"]),
            false => self.cluster.install(),
        }
    }

    fn start_old(&self) -> Replica {
        let replica = Replica::spawn(&self.release.binary, &self.cluster, &Options::default()).ready();
        self.cluster.route([&replica]);
        replica
    }

    #[track_caller]
    fn assert_all_works_and_nothing_is_lost(&self, path_start: &str) {
        let cluster = &self.cluster;
        wait_until("writes to pass", || cluster.api.dry_run(&app("default", "new", 1)).is_ok());
        assert!(cluster.hook_path("/mutate").starts_with(path_start));
        assert_taken(&cluster.api.create(&spd("default", "twin", "web")), "web");
        assert_eq!(failures(&cluster.api.set_status(&self.objects[1], app_status(2)).ok()), ["0", "0.75"]);
        assert_eq!(self.objects.each_ref().map(|object| cluster.api.read(object)), self.objects);
        assert_eq!(upkeep(cluster), self.upkeep);
    }
}

#[test]
#[ignore = "needs helm, and builds the last release"]
fn in_one_step_writes_return_with_the_first_replica_of_either_release() {
    for uses_helm in [false, true] {
        let (installation, old) = Installation::of_last_release(uses_helm);
        installation.apply_new();
        let new = serve(&installation.cluster);
        drop(old);
        installation.assert_all_works_and_nothing_is_lost("/mutate/admitd-");

        // Applying the same again changes nothing that admitd wrote.
        let registration =
            || [MUTATING, VALIDATING].map(|path| installation.cluster.api.get(path).ok()["webhooks"].take());
        let before = registration();
        installation.apply_new();
        assert_eq!(registration(), before);

        installation.apply_old();
        installation.assert_all_works_and_nothing_is_lost("/mutate");
        assert_eq!(installation.cluster.hook_path("/mutate"), "/mutate");
        let _old = installation.start_old();
        drop(new);
        installation.assert_all_works_and_nothing_is_lost("/mutate");
    }
}

#[test]
#[ignore = "builds the last release"]
fn the_new_image_serves_the_old_manifests_and_the_old_image_cannot_replace_it_under_the_new() {
    let (installation, old) = Installation::of_last_release(false);
    let cluster = &installation.cluster;
    let new = cluster.spawn(&Options::default()).ready();
    under_load(cluster, || cluster.service.set_endpoints([new.address]));
    cluster.route([&new]);
    drop(old);
    installation.assert_all_works_and_nothing_is_lost("/mutate");
    installation.apply_new();
    installation.assert_all_works_and_nothing_is_lost("/mutate/admitd-");

    let deployment = cluster.api.get(DEPLOYMENT).ok();
    let flags = deployment.pointer(ARGUMENTS).unwrap().as_array().unwrap().iter().map(text);
    let mut old_image = std::process::Command::new(&installation.release.binary);
    assert!(
        Ran::new(old_image.args(flags.into_iter().filter(|flag| !flag.contains("$("))).arg("--help").env_clear(), "")
            .failed()
            .contains("--secret-lifetime")
    );
}
