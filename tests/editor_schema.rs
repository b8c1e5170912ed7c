//! `admitd schema`.

use std::process::Command;

use crate::support::folder::*;
use crate::support::*;

const KINDS: [&str; 4] = ["codecoapp", "serviceprofiledescriptor", "intent", "kpiprofile"];

fn schema(arguments: &[&str]) -> Value {
    serde_json::from_str(&admitd(&[&["schema"], arguments].concat(), "").ok()).unwrap()
}

/// The paths of the fields below `schema` that have no description.
fn undescribed(schema: &Value, path: &str) -> Vec<String> {
    let fields = schema.get("items").unwrap_or(schema)["properties"].as_object().into_iter().flatten();
    let below = fields.flat_map(|(key, field)| {
        let path = format!("{path}.{key}");
        let is_described_further = !path.contains(".podspec.") || path.ends_with(".containers");
        let further = if is_described_further { undescribed(field, &path) } else { Vec::new() };
        further.into_iter().chain(field.get("description").is_none().then_some(path))
    });
    below.collect()
}

#[test]
fn every_field_of_a_spec_is_described_down_to_a_containers() {
    for kind in KINDS {
        let spec = &schema(&[kind])["properties"]["spec"];
        assert!(spec["description"].is_string() && spec["properties"].is_object());
        assert_eq!(undescribed(spec, kind), [""; 0]);
    }
    assert_eq!(schema(&["SPD"]), schema(&["ServiceProfileDescriptor"]));
    assert!(admitd(&["schema", "pod"], "").failed().contains("Intent or KPIProfile"));
}

#[test]
fn a_given_crd_keeps_its_own_fields_and_words() {
    let own = json!({"type": "number", "minimum": 0, "exclusiveMinimum": true, "description": "Ours."});
    let given = with(crd("intent"), "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/priority", own);
    let folder = Folder::with(&[("crd.json", &given.to_string())]);
    let flag = format!("--crd={}", folder.path("crd.json").display());
    assert_eq!(
        schema(&["intent", &flag])["properties"]["spec"]["properties"]["priority"],
        json!({"type": ["number", "null"], "exclusiveMinimum": 0, "description": "Ours."})
    );
    assert!(admitd(&["schema", "spd", &flag], "").failed().contains("no CRD of ServiceProfileDescriptor"));
}

#[test]
#[ignore = "needs Go, for kubeconform"]
fn kubeconform_takes_the_examples_and_refuses_what_the_schema_does() {
    let folder = Folder::with(&[]);
    KINDS.iter().for_each(|kind| folder.write(&format!("{kind}.json"), schema(&[kind]).to_string()));
    let validate = |manifest: &str| {
        let mut kubeconform = Command::new(xtask::tools::kubeconform());
        kubeconform.args(["-skip=Deployment", "-schema-location"]).arg(folder.path("{{.ResourceKind}}.json"));
        Ran::new(&mut kubeconform, manifest)
    };
    for example in ["app", "spd", "intent"] {
        validate(&std::fs::read_to_string(repository(&format!("examples/{example}.yaml"))).unwrap()).ok();
    }
    validate(&app_with("resources: {limits: {cpu: 1, memory: 1Gi}, requests: null}")).ok();
    for (line, field) in [("readynessProbe: {}", "readynessProbe"), ("ports: [{containerPort: '80'}]", "containerPort")]
    {
        let ran = validate(&app_with(line));
        assert!(ran.code == Some(1) && ran.stdout.contains(field), "{ran:?}");
    }
}
