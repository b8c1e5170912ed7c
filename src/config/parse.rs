//! Reads the configuration with the manifest reader and the schema validator, which know lines and
//! near misses.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Config, overrides};
use crate::findings::{Level, Rule, general};
use crate::schema::{Fault, Schema};
use crate::yaml::{self, Position, Section};

#[derive(Debug)]
pub struct ConfigError {
    pub position: Position,
    pub message: String,
}

impl ConfigError {
    /// A line for each.
    pub fn in_file(errors: &[Self], name: &str) -> anyhow::Error {
        let line =
            |Self { position, message }: &Self| format!("{name}:{}:{}: {message}", position.line, position.column);
        anyhow::anyhow!(Vec::from_iter(errors.iter().map(line)).join("\n"))
    }
}

pub fn schema_of<T: JsonSchema>() -> Value {
    let settings =
        SchemaSettings::draft07().with(|settings| (settings.inline_subschemas, settings.meta_schema) = (true, None));
    settings.into_generator().into_root_schema_for::<T>().to_value()
}

/// The file's JSON schema. The chart's values schema is generated from it.
pub fn schema(rules: &[&Rule]) -> Value {
    let mut schema = schema_of::<Config>();
    // YAML 1.1, and with it Helm, reads a bare `off` as false.
    let level = json!({"enum": ["deny", "warn", "off", false]});
    let adjustable = rules.iter().filter(|rule| rule.id != general::UNREADABLE.id);
    let levels = Value::from_iter(adjustable.map(|rule| (rule.id, level.clone())));
    schema["properties"]["rules"] = json!({"type": "object", "properties": levels});
    schema["properties"]["overrides"]["items"]["properties"]["level"] = level;
    schema
}

/// Every setting's default, and every rule's. The chart reads them.
pub fn defaults(rules: &[&Rule]) -> Value {
    json!(Config { rules: rules.iter().map(|rule| (rule.id.into(), rule.level)).collect(), ..Config::default() })
}

pub fn parse(text: &str, rules: &[&'static Rule]) -> Result<Config, Vec<ConfigError>> {
    let mut config: Config = read_settings(text, schema(rules), |settings| {
        let spell_out = |level: &mut Value| *level = if level.is_boolean() { "off".into() } else { level.take() };
        settings
            .get_mut("rules")
            .and_then(Value::as_object_mut)
            .into_iter()
            .flatten()
            .for_each(|(_, level)| spell_out(level));
        let entries = settings.get_mut("overrides").and_then(Value::as_array_mut).into_iter().flatten();
        entries.filter_map(|entry| entry.get_mut("level")).for_each(spell_out);
        overrides::find_faults(&settings["overrides"], rules)
    })?;
    let mut entries = std::mem::take(&mut config.overrides);
    entries.iter_mut().for_each(|entry| entry.resolve(rules, |rule| config.level(rule) == Level::Off));
    Ok(Config { overrides: entries, ..config })
}

/// Reads a file of one document that satisfies `schema`, and decodes it unless `adjust` finds further faults.
pub fn read_settings<T: Default + DeserializeOwned>(
    text: &str,
    schema: Value,
    adjust: impl FnOnce(&mut Value) -> Vec<Fault>,
) -> Result<T, Vec<ConfigError>> {
    let lines = yaml::Lines::new(text);
    let error = |offset, message: String| ConfigError { position: lines.position(text, offset), message };
    let mut document =
        yaml::parse(text, &Section::whole(text), None).map_err(|fault| vec![error(fault.offset, fault.message)])?;
    match document.value {
        Value::Null => return Ok(T::default()),
        Value::Object(_) => {}
        // It may be the wrong file, and hold a secret.
        _ => return Err(vec![error(0, "this is no map of settings".into())]),
    }

    let schema: Schema = serde_json::from_value(schema).expect("the schema is well formed");
    let mut faults = schema.prune_and_default(&mut document.value);
    faults.extend(schema.validate(&document.value));
    faults.append(&mut document.ignored);
    faults.extend(adjust(&mut document.value));
    let offset = |fault: &Fault| document.spans.find(&fault.path).head.start;
    faults.sort_by_key(offset);
    if !faults.is_empty() {
        let describe = |fault: &Fault| {
            let path = if fault.path.0.is_empty() { String::new() } else { format!("{}: ", fault.path) };
            let value = fault.value.as_ref().map_or_default(|value| format!("{value} "));
            let remedy = fault.text.remedy.as_ref().map_or_default(|remedy| format!("; {remedy}"));
            error(offset(fault), format!("{path}{value}{}{remedy}", fault.text.problem))
        };
        return Err(faults.iter().map(describe).collect());
    }
    serde_json::from_value(document.value).map_err(|fault| vec![error(0, fault.to_string())])
}

#[cfg(test)]
mod tests {
    use super::*;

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
    fn yaml_that_only_kubectl_refuses_is_taken() {
        for text in ["%YAML 1.2\n---\nwarnOnly: true\n---\n", "--- {warnOnly: true}", "warnOnly: true\n\t\nspd: {}"] {
            assert!(parse(text, &general::RULES).unwrap().warn_only, "{text}");
        }
    }

    #[test]
    fn a_value_is_read_as_the_standard_says() {
        let read = |text| {
            let schema = json!({"type": "object", "properties": {"a": {"type": "array"}}});
            read_settings::<Value>(text, schema, |_| Vec::new()).unwrap()["a"].take()
        };
        assert_eq!(read("a: [\"b\\/c\", web-?, 'd\te']"), json!(["b/c", "web-?", "d\te"]));
        assert_eq!(read("a:\t# why\n\t# not\n-\tb\t\n"), json!(["b"]));
    }

    #[test]
    fn a_repeated_key_or_second_document_is_not_dropped_in_silence() {
        assert!(errors("warnOnly: true\nwarnOnly: false\n")[0].starts_with("2: warnOnly: is written twice"));
        assert!(errors("warnOnly: true\n---\nspd: {}\n")[0].contains("second"));
    }
}
