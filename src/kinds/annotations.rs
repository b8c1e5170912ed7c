//! The annotations that admitd writes.

use crate::json::{Json, Patch};

pub fn path(key: &str) -> [&str; 3] {
    ["metadata", "annotations", key]
}

/// Leaves out one that does not fit, since the API server would refuse the whole write for it.
pub fn set(object: Json<'_>, key: &str, value: &str, patch: &mut Patch) {
    let others = object.at(&["metadata", "annotations"]).entries().filter(|(other, _)| *other != key);
    let taken: usize = others.map(|(other, value)| other.len() + value.text().len()).sum();
    if taken + key.len() + value.len() <= crate::names::MAX_ANNOTATION_BYTES {
        patch.set(object, &path(key), value);
    }
}
