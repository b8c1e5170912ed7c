//! Field paths, printed as the API server prints them.

use std::fmt;

/// One step into a value. A walk borrows its keys, and copies them only for a [`Path`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Step<Key = String> {
    Key(Key),
    Index(usize),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Path(pub Vec<Step>);

impl Path {
    pub fn of(keys: &[&str]) -> Self {
        keys.iter().map(Step::Key).collect()
    }
}

impl<Key: AsRef<str>> FromIterator<Step<Key>> for Path {
    fn from_iter<Steps: IntoIterator<Item = Step<Key>>>(steps: Steps) -> Self {
        let owned = steps.into_iter().map(|step| match step {
            Step::Key(key) => Step::Key(key.as_ref().into()),
            Step::Index(index) => Step::Index(index),
        });
        Self(owned.collect())
    }
}

impl fmt::Display for Path {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_word = |key: &str| {
            (1..64).contains(&key.len())
                && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
        };
        for (position, step) in self.0.iter().enumerate() {
            match step {
                Step::Index(index) => write!(out, "[{index}]")?,
                Step::Key(key) if !is_word(key) => write!(out, "[{}]", crate::text::quoted(key))?,
                Step::Key(key) => write!(out, "{}{key}", if position == 0 { "" } else { "." })?,
            }
        }
        Ok(())
    }
}
