//! Whether a text mentions one of admitd's API groups, which is what makes its faults admitd's business.

use std::fs::File;
use std::io;
use std::path::Path;

use aho_corasick::AhoCorasick;

use crate::config::Config;
use crate::kinds;

pub struct Groups(AhoCorasick);

impl Groups {
    pub fn new(config: &Config) -> Self {
        Self(AhoCorasick::new(kinds::custom(config).map(|kind| kind.group)).expect("a few short names"))
    }

    pub fn are_in(&self, text: &str) -> bool {
        self.0.is_match(text)
    }

    /// For a file of any size.
    pub fn are_in_file(&self, path: &Path) -> io::Result<bool> {
        Ok(self.0.stream_find_iter(File::open(path)?).next().transpose()?.is_some())
    }
}
