//! `check --fix`: makes the findings' corrections in their files, and changes no other byte.

mod correction;

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
pub use correction::{Correction, Edit};
use encoding_rs::{Encoding, UTF_8, UTF_16LE};
use rayon::prelude::*;

use super::{Outcome, source};
use crate::yaml;

/// For each file, how many findings were fixed in it, or why it was left as it is.
pub fn apply(outcomes: &[Outcome]) -> Vec<(PathBuf, Result<usize>)> {
    let mut by_file: BTreeMap<PathBuf, Vec<&Correction>> = BTreeMap::new();
    for correction in outcomes.iter().flat_map(|outcome| &outcome.diagnostics).flat_map(|found| &found.correction) {
        // A link stays a link.
        let path = correction.source.path.as_ref().and_then(|path| path.canonicalize().ok());
        path.into_iter().for_each(|path| by_file.entry(path).or_default().push(correction));
    }
    let fix = |(path, corrections): (PathBuf, Vec<_>)| {
        let count = fix_file(&path, corrections).with_context(|| format!("cannot fix {}", source::shown(&path)));
        (path, count)
    };
    by_file.into_par_iter().map(fix).collect()
}

fn fix_file(path: &Path, mut corrections: Vec<&Correction>) -> Result<usize> {
    let metadata = fs::metadata(path)?;
    ensure!(metadata.is_file() && !metadata.permissions().readonly(), "it is read-only, or no regular file");
    let bytes = source::read_file(path)?;
    let (text, mut compared) = (source::decode(&bytes), HashSet::new());
    let is_current = |found: &&Correction| !compared.insert(Arc::as_ptr(&found.source)) || found.source.text == text;
    ensure!(corrections.iter().all(is_current), "it has changed since it was checked");

    // Several overlays find the same fault in their base.
    corrections.sort_by_key(|correction| &correction.edits);
    let mut end = 0;
    corrections.retain(|Correction { edits, .. }| {
        let is_apart = edits[0].start >= end;
        end = if is_apart { edits[edits.len() - 1].end + 1 } else { end };
        is_apart
    });
    let edited = edit(&bytes, &text, corrections.iter().flat_map(|correction| &correction.edits));
    // A stray tab that may follow a quoted value cannot follow a bare one.
    ensure!(syntax_errors(&source::decode(&edited)) <= syntax_errors(&text), "kubectl could no longer read it");

    // Written beside it and then moved, so that it is never half written.
    let mut replacement = tempfile::NamedTempFile::new_in(path.parent().context("it has no folder")?)?;
    replacement.write_all(&edited)?;
    // Only root may give a file away, and anyone else keeps it as their own.
    std::os::unix::fs::fchown(replacement.as_file(), Some(metadata.uid()), Some(metadata.gid())).ok();
    replacement.as_file().set_permissions(metadata.permissions())?;
    replacement.as_file().sync_all()?;
    replacement.persist(path)?;
    Ok(corrections.len())
}

fn syntax_errors(text: &str) -> usize {
    yaml::split(text).iter().filter(|section| yaml::parse(text, section, Some(&mut drop)).is_err()).count()
}

/// Makes `edits` of `text` in the `bytes` that it was decoded from, in their encoding.
fn edit<'e>(bytes: &[u8], text: &str, edits: impl Iterator<Item = &'e Edit>) -> Vec<u8> {
    let (encoding, mark_length) = Encoding::for_bom(bytes).unwrap_or((UTF_8, 0));
    let (mut edited, mut rest) = (bytes[..mark_length].to_vec(), &bytes[mark_length..]);
    let mut take = |part: &str| {
        let length = if encoding == UTF_8 { utf8_length(part, rest) } else { 2 * part.encode_utf16().count() };
        rest.split_off(..length).unwrap_or_default()
    };
    let mut done = 0;
    for Edit { start, end, text: new } in edits {
        edited.extend_from_slice(take(&text[done..*start]));
        take(&text[*start..*end]);
        match encoding {
            _ if encoding == UTF_8 => edited.extend_from_slice(new.as_bytes()),
            _ if encoding == UTF_16LE => edited.extend(new.encode_utf16().flat_map(u16::to_le_bytes)),
            _ => edited.extend(new.encode_utf16().flat_map(u16::to_be_bytes)),
        }
        done = *end;
    }
    edited.extend_from_slice(rest);
    edited
}

/// How many of `bytes` were decoded to `part`. A U+FFFD may stand for stray bytes, such as a Latin-1 letter.
fn utf8_length(part: &str, bytes: &[u8]) -> usize {
    part.chars().fold(0, |length, character| {
        let next = &bytes[length..bytes.len().min(length + 4)];
        let stray = next.utf8_chunks().next().filter(|chunk| chunk.valid().is_empty());
        length + stray.map_or(character.len_utf8(), |chunk| chunk.invalid().len())
    })
}
