//! From a path to text.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use crate::text;
use crate::yaml::{Lines, Position};

pub const MAX_BYTES: u64 = 64 << 20;

pub struct Source {
    /// Fit to be printed.
    pub name: Arc<str>,
    pub text: String,
    /// `None` for what another program printed.
    pub path: Option<PathBuf>,
    /// Most files have no finding, and need none.
    lines: OnceLock<Lines>,
}

#[derive(Debug, thiserror::Error)]
#[error("{name}: {problem}")]
pub struct Unreadable {
    pub name: Arc<str>,
    pub problem: String,
}

impl Source {
    pub fn new(name: &str, text: String) -> Self {
        Self { name: name.into(), text, path: None, lines: OnceLock::new() }
    }

    /// `-` is standard input.
    pub fn read(path: &Path) -> Result<Self, Unreadable> {
        let (name, path, bytes) = if is_standard_input(path) {
            ("<stdin>".into(), None, read_limited(io::stdin().lock(), 0))
        } else {
            (shown(path), Some(path.into()), read_file(path))
        };
        match bytes {
            Ok(bytes) => Ok(Self { name, text: decode(&bytes), path, lines: OnceLock::new() }),
            Err(error) => Err(Unreadable { name, problem: error.to_string() }),
        }
    }

    pub fn position(&self, offset: usize) -> Position {
        self.lines.get_or_init(|| Lines::new(&self.text)).position(&self.text, offset)
    }
}

pub fn is_standard_input(path: &Path) -> bool {
    path == Path::new("-")
}

/// Relative to the working folder where it lies in that, since code scanning takes no other.
pub fn shown(path: &Path) -> Arc<str> {
    static WORKING_FOLDER: OnceLock<PathBuf> = OnceLock::new();
    let base = match path.is_absolute() {
        true => WORKING_FOLDER.get_or_init(|| std::env::current_dir().unwrap_or_default()),
        false => Path::new("."),
    };
    match path.trim_prefix(base).to_string_lossy().as_ref() {
        "" => ".".into(),
        name => text::plain(name).into(),
    }
}

/// Where `path` is in a copy of the folder `from` that lies at `to`.
pub fn moved(path: &Path, from: &Path, to: &Path) -> PathBuf {
    path.strip_prefix(from).map_or_else(|_| path.into(), |within| to.join(within))
}

/// Like kubectl: a byte order mark selects UTF-16, and a stray byte becomes U+FFFD.
pub fn decode(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}

pub fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    let file = std::fs::File::open(path)?;
    read_limited(&file, file.metadata()?.len())
}

fn read_limited(reader: impl Read, size: u64) -> io::Result<Vec<u8>> {
    if size <= MAX_BYTES {
        let mut bytes = Vec::with_capacity(size as usize + 1);
        if reader.take(MAX_BYTES + 1).read_to_end(&mut bytes)? as u64 <= MAX_BYTES {
            return Ok(bytes);
        }
    }
    Err(io::Error::other(format!("the input is over the limit of {} MiB", MAX_BYTES >> 20)))
}
