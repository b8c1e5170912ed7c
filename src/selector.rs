//! Kubernetes label selectors.

use std::collections::BTreeMap;

use serde::Deserialize;

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Selector {
    match_labels: BTreeMap<String, String>,
    match_expressions: Vec<Expression>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
struct Expression {
    key: String,
    operator: String,
    #[serde(default)]
    values: Vec<String>,
}

impl Selector {
    /// The labels that it looks at. With none, it matches everything.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.match_labels
            .keys()
            .chain(self.match_expressions.iter().map(|expression| &expression.key))
            .map(String::as_str)
    }

    pub fn matches<'s, 'l>(&'s self, label: impl Fn(&'s str) -> Option<&'l str>) -> bool {
        self.match_labels.iter().all(|(key, value)| label(key) == Some(value))
            && self.match_expressions.iter().all(|expression| {
                let value = label(&expression.key);
                let is_listed = || value.is_some_and(|value| expression.values.iter().any(|listed| listed == value));
                match expression.operator.as_str() {
                    "In" => is_listed(),
                    "NotIn" => !is_listed(),
                    "Exists" => value.is_some(),
                    "DoesNotExist" => value.is_none(),
                    _ => false,
                }
            })
    }
}
