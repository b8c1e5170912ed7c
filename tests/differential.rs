//! The offline commands against the real server's dry run.

use std::collections::BTreeSet;

use fastrand::Rng;

use crate::support::*;

/// Only a cluster can tell that something does not exist, and dry runs do not see each other.
const NEEDS_CLUSTER: [&str; 5] = [
    "codeco-shared-service",
    "spd-target-missing",
    "intent-target-missing",
    "intent-profile-unusable",
    "intent-shared-target",
];

/// Sends each object through the server and through `check` and `mutate`, which must agree. Returns
/// the server's replies.
pub fn assert_agreement(cluster: &Cluster, crds: &[Value], surroundings: &[Value], objects: &[Value]) -> Vec<Reply> {
    let file = list_file(crds);
    let flags = ["--crd", file.path().to_str().unwrap()];
    compare(&flags, surroundings, objects, |object| cluster.api.dry_run(object))
}

fn compare(flags: &[&str], surroundings: &[Value], objects: &[Value], dry_run: impl Fn(&Value) -> Reply) -> Vec<Reply> {
    let input: String = surroundings.iter().chain(objects).map(|object| format!("{object}\n")).collect();
    let offline = |command: &[&str]| admitd(&[command, &["-", "--validate=ignore"], flags].concat(), &input);
    let (found, printed) = (findings(&offline(&["check", "--format=json"])), offline(&["mutate"]).stdout);
    let printed = Vec::from_iter(
        admitd::yaml::split(&printed).iter().map(|section| admitd::yaml::parse(&printed, section, None).unwrap().value),
    );

    let compare = |object: &Value| {
        let (reply, name) = (dry_run(object), &object["metadata"]["name"]);
        let ours = found
            .iter()
            .filter(|finding| finding["object"]["name"] == *name)
            .map(|finding| (text(&finding["rule"]), text(&finding["field"])));
        let comparable = |(rule, _): &(&str, &str)| !NEEDS_CLUSTER.contains(rule);
        let (ours, theirs) = (
            BTreeSet::from_iter(ours.filter(comparable)),
            BTreeSet::from_iter(denials(&reply).into_iter().chain(warnings(&reply)).filter(comparable)),
        );
        if !reply.is_ok() && !reply.message().contains("admitd.internal") {
            assert!(
                !ours.is_empty() && ours.iter().all(|(rule, _)| *rule == "schema"),
                "{object}\n{ours:?}\n{reply:?}"
            );
        } else if reply.warnings.iter().any(|warning| warning.contains("more warnings")) {
            assert!(ours.is_superset(&theirs), "{object}");
        } else {
            assert_eq!(ours, theirs, "{object}\n{reply:?}");
        }
        let outcome = |stored: &Value| (stored["spec"].clone(), stored["metadata"]["annotations"].clone());
        assert_eq!(
            printed.iter().find(|printed| printed["metadata"]["name"] == *name).map(outcome),
            reply.is_ok().then(|| outcome(&reply.body)),
            "{object}"
        );
        reply
    };
    objects.iter().map(compare).collect()
}

#[test]
fn check_and_mutate_agree_with_the_servers_dry_run() {
    let (cluster, namespace) = shared();
    let (mut rng, fixtures, surroundings) = (Rng::with_seed(2027), fixtures::all(), fixtures::surroundings(&namespace));
    surroundings.iter().for_each(|object| drop(cluster.api.create(object).ok()));
    let mut objects = Vec::from_iter(
        (0..800).map(|index| generate::object(&mut rng, &fixtures, &namespace, &format!("case-{index}"))),
    );
    // Offline they would take each other's target, which dry runs do not.
    let mut targets = BTreeSet::new();
    objects.retain(|object| {
        let target = object["spec"]["targetRef"].to_string().replace(r#""apiVersion":"apps/v1","#, "");
        object["kind"] != "ServiceProfileDescriptor"
            || targets.insert(object["spec"]["targetRef"]["name"].as_str().map_or(target, String::from))
    });

    let replies = assert_agreement(&cluster, &crds(), &surroundings, &objects);
    let (admitted, denied) = (
        replies.iter().filter(|reply| reply.is_ok()).count(),
        replies.iter().filter(|reply| !denials(reply).is_empty()).count(),
    );
    assert!(
        [admitted, denied, replies.len() - admitted - denied].iter().all(|count| *count > 100),
        "{admitted} admitted, {denied} denied of {}",
        replies.len()
    );
}

#[test]
fn so_they_do_on_updates_of_objects_that_were_stored_with_faults() {
    let (cluster, mut rng, fixtures) = (bare_cluster(), Rng::with_seed(2028), fixtures::all());
    let surroundings = fixtures::surroundings("default");
    surroundings.iter().for_each(|object| drop(cluster.api.create(object).ok()));
    let (mut stored, mut objects) = (Vec::new(), Vec::new());
    for name in (0..700).map(|index| format!("case-{index}")) {
        let old = generate::object(&mut rng, &fixtures, "default", &name);
        let is_spd = old["kind"] == "ServiceProfileDescriptor";
        // Offline they would take each other's target, which dry runs do not.
        let is_apart = |object: &Value| !is_spd || object["spec"]["targetRef"]["name"] == name;
        if !is_apart(&old) || !cluster.api.create(&old).is_ok() {
            continue;
        }
        if is_spd {
            cluster.api.set_status(&old, old["status"].clone()).ok();
        }
        stored.push(cluster.api.read(&old));
        let new = match rng.usize(..4) {
            0 => with(old, "/metadata/labels", json!({"tier": "edge"})),
            1 => generate::damage(&mut rng, old, "/spec"),
            2 if is_spd => with(old, "/metadata/name", format!("{name}-twin").into()),
            2 if old["kind"] == "CodecoApp" => with(old, "/spec/appEnergyLimit", "20".into()),
            _ => std::iter::repeat_with(|| generate::object(&mut rng, &fixtures, "default", &name))
                .find(|new| new["kind"] == old["kind"])
                .unwrap(),
        };
        objects.extend(is_apart(&new).then_some(new));
    }
    cluster.install();
    cluster.configure(json!({"repair": {"enabled": false}}));
    let _replica = serve(&cluster);

    let dry_run = |object: &Value| match stored.iter().find(|old| path_of(old) == path_of(object)) {
        Some(old) => {
            let replacement = with(object.clone(), "/metadata/resourceVersion", version(old).into());
            cluster.api.call("PUT", &format!("{}?dryRun=All", path_of(object)), "application/json", replacement)
        }
        None => cluster.api.dry_run(object),
    };
    let [base, crd_file] = [&stored[..], &crds()].map(list_file);
    let [base, crd_file, kubeconfig] =
        [base.path(), crd_file.path(), &cluster.kubeconfig].map(|path| path.to_str().unwrap());
    compare(&["--base", base, "--crd", crd_file], &surroundings, &objects, dry_run);
    let replies = compare(&["--live", "--kubeconfig", kubeconfig], &[], &objects, dry_run);
    let count = |words: &str| replies.iter().filter(|reply| format!("{reply:?}").contains(words)).count();
    let counts = ["as already stored", "spd-duplicate-target", "code: 422", "code: 200"].map(count);
    assert!(counts.iter().all(|count| *count >= 10), "{counts:?}");
}
