//! The five layouts that Katalyst's hash has had.

use serde::{Deserialize, Serialize};

use crate::config::HashGeneration;
use crate::kinds::Context;
use crate::schema::Schema;

/// Named after the first katalyst-core release of each.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Deserialize, Serialize)]
pub enum Generation {
    #[serde(rename = "v0.2.0")]
    V0_2_0,
    #[serde(rename = "v0.4.0")]
    V0_4_0,
    #[serde(rename = "v0.4.1")]
    V0_4_1,
    #[serde(rename = "v0.5.4")]
    V0_5_4,
    #[serde(rename = "v0.5.38")]
    V0_5_38,
}

/// Oldest first, each with a field that its CRD introduced.
const MARKERS: [(Generation, &[&str]); 5] = [
    (Generation::V0_2_0, &["spec", "baselineRatio"]),
    (Generation::V0_4_0, &["spec", "baselinePercent"]),
    (Generation::V0_4_1, &["spec", "extendedIndicator"]),
    (Generation::V0_5_4, &["status", "aggMetrics", "scope"]),
    (Generation::V0_5_38, &["status", "aggMetrics", "items", "annotations"]),
];

impl Generation {
    pub fn all() -> impl Iterator<Item = Self> {
        MARKERS.into_iter().map(|(generation, _)| generation)
    }

    fn declared_by(schema: &Schema) -> Option<Self> {
        MARKERS.into_iter().rfind(|(_, marker)| schema.field(marker).is_some()).map(|(generation, _)| generation)
    }

    /// The configured one, else the installed CRD's, else the newest.
    pub fn in_use(context: &Context<'_>) -> Self {
        match context.config.spd.hash_generation {
            HashGeneration::Fixed(generation) => generation,
            HashGeneration::Auto => context.schema.and_then(Self::declared_by).unwrap_or(Self::V0_5_38),
        }
    }

    /// Whether metric items have `annotations` in place of `kind`, `apiVersion` and `metadata`.
    pub fn has_plain_items(self) -> bool {
        self >= Self::V0_5_38
    }
}
