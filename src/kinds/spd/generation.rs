//! The five layouts that Katalyst's hash has had.

use crate::kinds::Context;
use crate::schema::Schema;

/// Named after the first katalyst-core release of each.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Generation {
    V0_2_0,
    V0_4_0,
    V0_4_1,
    V0_5_4,
    V0_5_38,
}

/// Newest first, each with a field that its CRD introduced.
const GENERATIONS: [(Generation, &str, &[&str]); 5] = [
    (Generation::V0_5_38, "v0.5.38", &["status", "aggMetrics", "items", "annotations"]),
    (Generation::V0_5_4, "v0.5.4", &["status", "aggMetrics", "scope"]),
    (Generation::V0_4_1, "v0.4.1", &["spec", "extendedIndicator"]),
    (Generation::V0_4_0, "v0.4.0", &["spec", "baselinePercent"]),
    (Generation::V0_2_0, "v0.2.0", &["spec", "baselineRatio"]),
];

impl Generation {
    pub fn named(name: &str) -> Option<Self> {
        GENERATIONS.iter().find(|(_, known, _)| *known == name).map(|(generation, ..)| *generation)
    }

    fn declared_by(schema: &Schema) -> Option<Self> {
        GENERATIONS.iter().find(|(_, _, marker)| schema.field(marker).is_some()).map(|(generation, ..)| *generation)
    }

    /// The configured one, else the installed CRD's, else the newest.
    pub fn in_use(context: &Context<'_>) -> Self {
        Self::named(&context.config.spd.hash_generation)
            .or_else(|| Self::declared_by(context.schema?))
            .unwrap_or(Self::V0_5_38)
    }

    /// Whether metric items have `annotations` in place of `kind`, `apiVersion` and `metadata`.
    pub fn has_plain_items(self) -> bool {
        self >= Self::V0_5_38
    }
}
