//! From paths to text.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;
use walkdir::WalkDir;

use crate::text;

const MAX_FILE_BYTES: u64 = 64 << 20;
const EXTENSIONS: [&str; 3] = ["yaml", "yml", "json"];

pub struct Source {
    pub name: Arc<str>,
    pub text: Result<String, String>,
}

impl Source {
    /// `-` is standard input.
    pub fn read(path: &Path) -> Self {
        if path == Path::new("-") {
            return Self { name: "<stdin>".into(), text: decode(io::stdin().lock(), 0) };
        }
        let open = || std::fs::File::open(path).and_then(|file| Ok((file.metadata()?.len(), file)));
        Self {
            name: shown(path),
            text: open().map_err(|error| error.to_string()).and_then(|(size, file)| decode(file, size)),
        }
    }
}

fn shown(path: &Path) -> Arc<str> {
    text::plain(&path.strip_prefix(".").unwrap_or(path).to_string_lossy()).into()
}

fn decode(reader: impl Read, size: u64) -> Result<String, String> {
    let too_large = || format!("the input is over the limit of {} MiB", MAX_FILE_BYTES >> 20);
    if size > MAX_FILE_BYTES {
        return Err(too_large());
    }
    let mut bytes = Vec::with_capacity(size as usize + 1);
    if reader.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes).map_err(|error| error.to_string())? as u64
        > MAX_FILE_BYTES
    {
        return Err(too_large());
    }
    // Like kubectl: a byte order mark selects UTF-16, and a stray byte becomes U+FFFD.
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

/// Files as they are named, and the manifests below folders in the order of their names.
pub fn read_all(paths: &[PathBuf]) -> Vec<Source> {
    let mut files = Vec::new();
    for path in paths {
        if !path.is_dir() {
            files.push(Ok(path.clone()));
            continue;
        }
        let is_visible =
            |entry: &walkdir::DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
        let is_manifest = |path: &Path| {
            path.extension()
                .is_some_and(|extension| EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known)))
        };
        for entry in WalkDir::new(path).sort_by_file_name().into_iter().filter_entry(is_visible) {
            match entry {
                Ok(entry) if entry.file_type().is_dir() || !is_manifest(entry.path()) => {}
                Ok(entry) => files.push(Ok(entry.into_path())),
                Err(error) => files.push(Err(Source {
                    name: shown(error.path().unwrap_or(path)),
                    text: Err(text::plain(&error.to_string())),
                })),
            }
        }
    }
    files.into_par_iter().map(|file| file.map_or_else(|failed| failed, |path| Source::read(&path))).collect()
}
