//! Reads the configuration with the manifest reader and the schema validator, which know lines and
//! near misses.

use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use super::Config;
use crate::findings::{Rule, general};
use crate::schema::Schema;
use crate::yaml::{self, Position};

#[derive(Debug)]
pub struct ConfigError {
    pub position: Position,
    pub message: String,
}

/// The file's JSON schema. The chart's values schema is generated from it.
pub fn schema(rules: &[&Rule]) -> Value {
    let settings =
        SchemaSettings::draft07().with(|settings| (settings.inline_subschemas, settings.meta_schema) = (true, None));
    let mut schema = settings.into_generator().into_root_schema_for::<Config>().to_value();
    // YAML 1.1, and with it Helm, reads a bare `off` as false.
    let level = json!({"enum": ["deny", "warn", "off", false]});
    let adjustable = rules.iter().filter(|rule| rule.id != general::UNREADABLE.id);
    let levels = Value::from_iter(adjustable.map(|rule| (rule.id, level.clone())));
    schema["properties"]["rules"] = json!({"type": "object", "properties": levels});
    schema
}

/// Every setting's default, and every rule's. The chart reads them.
pub fn defaults(rules: &[&Rule]) -> Value {
    json!(Config { rules: rules.iter().map(|rule| (rule.id.into(), rule.level)).collect(), ..Config::default() })
}

pub fn parse(text: &str, rules: &[&Rule]) -> Result<Config, Vec<ConfigError>> {
    let error = |offset, message: String| ConfigError { position: yaml::Lines::new(text).position(offset), message };
    let mut documents = Vec::new();
    for span in yaml::split(text) {
        let document = yaml::parse(text, &span, None).map_err(|fault| vec![error(fault.offset, fault.message)])?;
        documents.extend((!document.value.is_null()).then_some(document));
    }
    if let Some(second) = documents.get(1) {
        return Err(vec![error(
            second.spans.start(),
            "the configuration is one YAML document, and this is a second".into(),
        )]);
    }
    let Some(mut document) = documents.pop() else { return Ok(Config::default()) };

    let schema: Schema = serde_json::from_value(schema(rules)).expect("the schema is well formed");
    let mut faults = schema.prune_and_default(&mut document.value);
    faults.extend(schema.validate(&document.value));
    faults.append(&mut document.repeated_keys);
    faults.sort_by_key(|fault| document.spans.find(&fault.path).start);
    if !faults.is_empty() {
        let describe = |fault: crate::schema::Fault| {
            let remedy = fault.text.remedy.map(|remedy| format!("; {remedy}")).unwrap_or_default();
            let value = fault.value.map(|value| value + " ").unwrap_or_default();
            error(
                document.spans.find(&fault.path).start,
                format!("{}: {value}{}{remedy}", fault.path, fault.text.problem),
            )
        };
        return Err(faults.into_iter().map(describe).collect());
    }

    let levels = document.value.get_mut("rules").and_then(Value::as_object_mut);
    levels.into_iter().flatten().filter(|(_, level)| level.is_boolean()).for_each(|(_, level)| *level = json!("off"));
    serde_json::from_value(document.value).map_err(|fault| vec![error(0, fault.to_string())])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::findings::Level;

    fn errors(text: &str) -> Vec<String> {
        let errors = parse(text, &general::RULES).unwrap_err();
        errors.iter().map(|error| format!("{}: {}", error.position.line, error.message)).collect()
    }

    #[test]
    fn a_bare_off_is_a_level_and_other_defaults_stay() {
        let config =
            parse("rules: {unhealthy: off}\ncodecoApp:\n  specDefaults: {qosClass: Gold}\nspd:\n", &general::RULES)
                .unwrap();
        assert_eq!(config.level(&general::UNHEALTHY), Level::Off);
        assert_eq!(
            Vec::from_iter(config.codeco_app.spec_defaults.iter()),
            [("qosClass", "Gold"), ("securityClass", "None")]
        );
    }

    #[test]
    fn every_mistake_has_a_line_and_a_suggestion() {
        assert_eq!(
            errors("# rollout\nwarnonly: true\nrules:\n  unhealty: warn\n  schema: dney\n"),
            [
                r#"2: warnonly: is not a known field; did you mean "warnOnly"?"#,
                r#"4: rules.unhealty: is not a known field; did you mean "unhealthy"?"#,
                r#"5: rules.schema: "dney" is not one of "deny", "warn", "off", false; did you mean "deny"?"#,
            ]
        );
    }

    #[test]
    fn a_repeated_key_or_second_document_is_not_dropped_in_silence() {
        assert!(errors("warnOnly: true\nwarnOnly: false\n")[0].starts_with("2: warnOnly: is written twice"));
        assert!(errors("warnOnly: true\n---\nspd: {}\n")[0].contains("second"));
    }
}
