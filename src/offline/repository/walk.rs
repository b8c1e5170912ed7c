//! Finds the files below a folder that Git, the project and the flags do not leave out.

use std::path::{Path, PathBuf};

use ignore::WalkBuilder;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::Project;
use crate::offline::source::{self, Unreadable};
use crate::text;

const EXTENSIONS: [&str; 3] = ["yaml", "yml", "json"];

pub struct File {
    /// As the user would name it.
    pub path: PathBuf,
    /// With no link among its folders.
    pub absolute: PathBuf,
    /// On the command line.
    pub is_named: bool,
}

impl File {
    pub fn has_manifest_extension(&self) -> bool {
        self.path.extension().is_some_and(|own| EXTENSIONS.iter().any(|known| own.eq_ignore_ascii_case(known)))
    }

    /// Whether the walk has found it under one of these names.
    pub fn is_found_as(&self, names: &[&str]) -> bool {
        !self.is_named && self.path.file_name().is_some_and(|own| names.iter().any(|name| own == *name))
    }

    pub fn folder(&self) -> &Path {
        self.absolute.parent().unwrap_or(&self.absolute)
    }
}

/// Patterns in the syntax of `.gitignore`.
#[derive(Clone, Default)]
pub struct Exclusions {
    patterns: Option<Gitignore>,
    /// What they are relative to.
    folder: PathBuf,
}

impl Exclusions {
    pub fn new(patterns: &[String], folder: &Path) -> Result<Self, ignore::Error> {
        let mut builder = GitignoreBuilder::new("");
        for pattern in patterns {
            builder.add_line(None, pattern.trim_start_matches("./"))?;
        }
        let patterns = (!patterns.is_empty()).then(|| builder.build()).transpose()?;
        Ok(Self { patterns, folder: folder.into() })
    }

    pub fn moved(&self, from: &Path, to: &Path) -> Self {
        Self { patterns: self.patterns.clone(), folder: source::moved(&self.folder, from, to) }
    }

    /// For a path outside their own folder, they are relative to `root`.
    fn cover(&self, absolute: &Path, root: &Path, is_folder: bool) -> bool {
        self.patterns.as_ref().is_some_and(|patterns| {
            let relative = absolute.strip_prefix(&self.folder).or(absolute.strip_prefix(root));
            relative.is_ok_and(|relative| patterns.matched_path_or_any_parents(relative, is_folder).is_ignore())
        })
    }
}

/// The top of the Git repository that `path` lies in.
pub fn git_root(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| folder.join(".git").exists())
}

/// `path` itself or, in the order of their names, the regular files below it.
pub fn files(path: &Path, project: &Project, flagged: &Exclusions) -> Vec<Result<File, Unreadable>> {
    let root = path.canonicalize().unwrap_or_default();
    if source::is_standard_input(path) || !path.is_dir() {
        let is_excluded = root.parent().is_some_and(|folder| flagged.cover(&root, folder, false));
        return Vec::from_iter((!is_excluded).then(|| Ok(File { path: path.into(), absolute: root, is_named: true })));
    }
    let absolute = {
        let (named, root) = (path.to_owned(), root.clone());
        move |path: &Path| root.join(path.trim_prefix(&named))
    };
    // A folder that the user names is wanted, whatever the project says of it.
    let of_project = Some(project.exclusions.clone()).filter(|own| !own.cover(&root, &root, true));
    let exclusions =
        Vec::from_iter(of_project.into_iter().chain([flagged.clone()]).filter(|set| set.patterns.is_some()));
    let is_in_git = git_root(&root).is_some();
    let is_wanted = {
        let absolute = absolute.clone();
        move |entry: &ignore::DirEntry| {
            let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
            !exclusions.iter().any(|set| set.cover(&absolute(entry.path()), &root, is_folder))
        }
    };
    // Only what is committed counts, and not one user's own lists, so that all get the same verdict.
    let mut walk = WalkBuilder::new(path);
    walk.standard_filters(false).hidden(true).git_ignore(true).parents(is_in_git).require_git(is_in_git);
    let found = walk
        .sort_by_file_path(|a, b| a.as_os_str().cmp(b.as_os_str()))
        .filter_entry(is_wanted)
        .build()
        .filter_map(|entry| match entry {
            Ok(entry) => {
                let is_regular = entry.file_type()?.is_file() || (entry.path_is_symlink() && entry.path().is_file());
                is_regular
                    .then(|| Ok(File { absolute: absolute(entry.path()), path: entry.into_path(), is_named: false }))
            }
            // Git too passes over a line of .gitignore that it cannot read.
            Err(error) if !error.is_io() => None,
            Err(error) => Some(Err(Unreadable { name: source::shown(path), problem: text::plain(&error.to_string()) })),
        });
    found.collect()
}
