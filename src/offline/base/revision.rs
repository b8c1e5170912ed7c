//! Writes a Git revision to a temporary folder. A checkout would run the filters and hooks that the repository asks for.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::offline::source;
use crate::text;

struct Blob<'a> {
    id: &'a str,
    path: &'a Path,
    size: u64,
    is_link: bool,
}

impl<'a> Blob<'a> {
    /// From `MODE TYPE ID SIZE\tPATH`. `None` for a submodule, and for what could not be read or safely written.
    fn parse(entry: &'a [u8]) -> Option<Self> {
        let (description, path) = entry.split_at(entry.iter().position(|byte| *byte == b'\t')?);
        let [mode, "blob", id, size] = Vec::from_iter(str::from_utf8(description).ok()?.split_whitespace())[..] else {
            return None;
        };
        let (path, size) = (Path::new(OsStr::from_bytes(&path[1..])), size.parse().ok()?);
        let stays_inside = path.components().all(|step| matches!(step, Component::Normal(name) if name != ".git"));
        (stays_inside && size <= source::MAX_BYTES).then_some(Self { id, path, size, is_link: mode == "120000" })
    }
}

pub fn export(repository: &Path, revision: &str) -> Result<TempDir> {
    let git = |arguments: &[&str]| {
        let mut git = Command::new("git");
        git.arg("-C").arg(repository).args(arguments);
        git
    };
    let listing =
        git(&["ls-tree", "-r", "-l", "-z", "--end-of-options", revision]).output().context("cannot run git")?;
    ensure!(
        listing.status.success(),
        "git cannot read the revision {}; a shallow clone may have to fetch it first\n{}",
        text::quoted(revision),
        String::from_utf8_lossy(&listing.stderr).trim()
    );
    let blobs = Vec::from_iter(listing.stdout.split(|byte| *byte == 0).filter_map(Blob::parse));
    let mut ids = tempfile::tempfile()?;
    ids.write_all(String::from_iter(blobs.iter().flat_map(|blob| [blob.id, "\n"])).as_bytes())?;
    ids.rewind()?;

    let folder = tempfile::tempdir()?;
    // So that no file above it counts.
    fs::create_dir(folder.path().join(".git"))?;
    let mut reader = git(&["cat-file", "--batch", "--buffer"]).stdin(ids).stdout(Stdio::piped()).spawn()?;
    let written = write(&blobs, BufReader::new(reader.stdout.take().expect("it is piped")), folder.path());
    let status = reader.wait()?;
    written.context("cannot write the revision to a temporary folder")?;
    ensure!(status.success(), "git cannot read the files of {}", text::quoted(revision));
    Ok(folder)
}

/// `contents` has each blob after a line of its own, and before a line end.
fn write(blobs: &[Blob<'_>], mut contents: impl BufRead, folder: &Path) -> io::Result<()> {
    let mut links = Vec::new();
    for blob in blobs {
        let path = folder.join(blob.path);
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        contents.skip_until(b'\n')?;
        let mut content = contents.by_ref().take(blob.size);
        if blob.is_link {
            let mut target = Vec::new();
            content.read_to_end(&mut target)?;
            links.push((target, path));
        } else {
            io::copy(&mut content, &mut File::create(path)?)?;
        }
        contents.skip_until(b'\n')?;
    }
    // Last, so that nothing is written through one.
    links.into_iter().try_for_each(|(target, path)| std::os::unix::fs::symlink(OsStr::from_bytes(&target), path))
}
