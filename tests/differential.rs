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
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, crds.iter().map(Value::to_string).collect::<String>()).unwrap();
    let input: String = surroundings.iter().chain(objects).map(|object| format!("{object}\n")).collect();
    let offline = |command: &[&str]| {
        admitd(&[command, &["-", "--validate=ignore", "--crd", file.path().to_str().unwrap()]].concat(), &input)
    };
    let (found, printed) = (findings(&offline(&["check", "--format=json"])), offline(&["mutate"]).stdout);
    let printed = Vec::from_iter(
        admitd::yaml::split(&printed).iter().map(|section| admitd::yaml::parse(&printed, section, None).unwrap().value),
    );

    let compare = |object: &Value| {
        let (reply, name) = (cluster.api.dry_run(object), &object["metadata"]["name"]);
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
