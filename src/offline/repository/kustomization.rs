//! Finds the outermost kustomizations and all that they refer to. kustomize has no switch against downloads, so
//! everything that it would load is looked at first.

use std::collections::{HashSet, VecDeque};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use rayon::prelude::*;
use regex::Regex;
use serde_json::Value;

use super::failure::Cause;
use super::render::{Job, Program, RenderOptions};
use super::walk::File;
use crate::offline::batch::BatchId;
use crate::offline::origin::{Origin, Overlay};
use crate::offline::source::{self, Source};
use crate::yaml;

const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];
/// Below these, `env` and `path` are the author's own keys.
const FREE_KEYS: [&str; 4] = ["labels", "commonlabels", "annotations", "commonannotations"];

/// kustomize takes a file for one of Git's repositories in these forms too. `key=` starts a generator's file.
static REMOTE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)^([^=\n]*=)?\s*([a-z][-+.a-z0-9]*://|git::|github\.com[:/]|[a-z][-a-z0-9]*@)").expect("a pattern")
});

/// What kustomize makes of a file.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Role {
    /// A patch or a generator's data, which leads nowhere.
    Data,
    /// Objects, or a folder with another kustomization.
    Resource,
    /// A generator's or transformer's settings, which name further files.
    Plugin,
}

/// `key` is in lowercase.
fn role_of(key: &str) -> Option<Role> {
    match key {
        "generators" | "transformers" | "validators" => Some(Role::Plugin),
        "resources" | "bases" | "components" => Some(Role::Resource),
        "crds"
        | "configurations"
        | "patches"
        | "patchesstrategicmerge"
        | "path"
        | "paths"
        | "files"
        | "env"
        | "envs"
        | "targetfilepath"
        | "valuesfile" => Some(Role::Data),
        _ => None,
    }
}

pub struct Kustomization {
    /// Its own first, and then those further in.
    pub files: Vec<PathBuf>,
    /// As its own file says. `None` for another program's file of that name.
    kind: Option<String>,
    obstacle: Option<Cause>,
}

/// Those that no other refers to. Together they cover all, even a cycle.
pub fn outermost_among(files: &[File]) -> Vec<Kustomization> {
    let own_files = Vec::from_iter(files.iter().filter(|file| file.is_found_as(&FILE_NAMES)));
    let mut all: Vec<_> = own_files.par_iter().map(|file| Kustomization::read(&file.absolute)).collect();
    all.retain(|found| found.kind.is_some());
    // One that refers to another has more files than that one.
    all.sort_by_key(|found| std::cmp::Reverse(found.files.len()));
    let mut covered = HashSet::new();
    all.retain(|found| {
        let is_outermost = !covered.contains(&found.files[0]);
        covered.extend(found.files.iter().filter(|_| !found.is_component()).cloned());
        is_outermost
    });
    all.sort_by(|a, b| a.files[0].cmp(&b.files[0]));
    all
}

impl Kustomization {
    fn read(file: &Path) -> Self {
        let mut search = Search::default();
        let head = search.documents(file).into_iter().next().unwrap_or_default();
        let is_own = head["apiVersion"].as_str().is_none_or(|version| version.starts_with("kustomize.config."));
        search.queue.push_back((file.into(), Role::Resource));
        while let Some((file, role)) = search.queue.pop_front() {
            search.read_kustomization(file, role);
        }
        let kind = is_own.then(|| head["kind"].as_str().unwrap_or_default().into());
        Self { files: search.files, kind, obstacle: search.obstacle }
    }

    /// It is nothing on its own, and is only built with what refers to it.
    fn is_component(&self) -> bool {
        self.kind.as_deref() == Some("Component")
    }

    pub fn job(self, options: &RenderOptions) -> Option<Job> {
        let file = self.files[0].clone();
        let folder = file.parent().filter(|_| !self.is_component())?.to_owned();
        let mut flags = Vec::new();
        if options.allows_plugins {
            flags.push("--enable-alpha-plugins");
            flags.extend(options.allows_remote.then_some("--enable-helm"));
        }
        let program = |name, words: &[&str]| Program {
            name,
            arguments: words.iter().chain(&flags).map(OsString::from).chain([folder.clone().into()]).collect(),
            environment: Vec::from_iter((!options.allows_remote).then_some(("GIT_ALLOW_PROTOCOL", ""))),
        };
        // kubectl has no such flag.
        let build: &[_] = if options.allows_plugins { &["build", "--enable-exec"] } else { &["build"] };
        Some(Job {
            programs: vec![program("kustomize", build), program("kubectl", &["kustomize"])],
            command_line: format!("kustomize build {}", source::shown(&folder)),
            file,
            obstacle: self.obstacle.filter(|_| !options.allows_remote),
            origin: Origin::Kustomize(Overlay::new(self.files.clone())),
            files: self.files,
            namespace: None,
            id: BatchId::Kustomization(folder),
        })
    }
}

#[derive(Default)]
struct Search {
    /// Kustomizations, each with the role of its resources.
    queue: VecDeque<(PathBuf, Role)>,
    seen: HashSet<(PathBuf, Role)>,
    files: Vec<PathBuf>,
    /// The first sign that kustomize might fetch something.
    obstacle: Option<Cause>,
}

impl Search {
    /// False if it was there already.
    fn note(&mut self, file: &Path, role: Role) -> bool {
        let is_new = self.seen.insert((file.into(), role));
        self.files.extend(is_new.then(|| file.into()));
        is_new
    }

    fn documents(&mut self, file: &Path) -> Vec<Value> {
        let documents = Source::read(file).ok().and_then(|source| documents_of(&source.text));
        documents.unwrap_or_else(|| {
            self.obstacle.get_or_insert(Cause::Unreadable(source::shown(file)));
            Vec::new()
        })
    }

    fn read_kustomization(&mut self, file: PathBuf, role: Role) {
        if !self.note(&file, role) {
            return;
        }
        for document in self.documents(&file) {
            // Patches could turn a plugin's settings into any others.
            let mut keys = document.as_object().into_iter().flatten().map(|(key, _)| key.as_str());
            if role == Role::Plugin && keys.any(|key| !["apiVersion", "kind", "resources"].contains(&key)) {
                self.obstacle.get_or_insert(Cause::BuiltPlugin(source::shown(&file)));
            }
            self.follow(&document, None, &file, role);
        }
    }

    /// Looks at every reference in `value`. They are relative to the kustomization `file`.
    fn follow(&mut self, value: &Value, role: Option<Role>, file: &Path, resources: Role) {
        match (value, role) {
            (Value::Array(items), _) => items.iter().for_each(|item| self.follow(item, role, file, resources)),
            (Value::Object(fields), _) => {
                for (key, field) in fields {
                    // As Go matches keys, by Unicode's case folding.
                    let key = key.to_uppercase().to_lowercase();
                    if FREE_KEYS.contains(&key.as_str()) {
                        continue;
                    }
                    let role = if key == "resources" { Some(resources) } else { role_of(&key) };
                    self.follow(field, role, file, resources);
                }
            }
            (Value::String(reference), Some(role)) => self.resolve(reference, role, file),
            _ => {}
        }
    }

    fn resolve(&mut self, reference: &str, role: Role, file: &Path) {
        if REMOTE.is_match(reference) {
            self.obstacle.get_or_insert(Cause::Remote(source::shown(file)));
            return;
        }
        let beside = |name: &str| file.parent()?.join(name).canonicalize().ok();
        let path = beside(reference).or_else(|| beside(reference.split_once('=')?.1));
        // Settings can stand in place of their file's name.
        let mut settings = Vec::new();
        if role == Role::Plugin && reference.contains(':') {
            settings = documents_of(reference).unwrap_or_else(|| {
                self.obstacle.get_or_insert(Cause::Unreadable(source::shown(file)));
                Vec::new()
            });
        }
        match path {
            Some(folder) if folder.is_dir() && role != Role::Data => {
                let inner = FILE_NAMES.iter().map(|name| folder.join(name)).filter(|inner| inner.is_file());
                self.queue.extend(inner.map(|inner| (inner, role)));
            }
            Some(path) if path.is_file() && self.note(&path, role) && role == Role::Plugin => {
                settings.extend(self.documents(&path));
            }
            _ => {}
        }
        settings.iter().for_each(|settings| self.follow(settings, None, file, Role::Resource));
    }
}

fn documents_of(text: &str) -> Option<Vec<Value>> {
    let parse = |section| yaml::parse(text, section, None).ok().map(|document| document.value);
    yaml::split(text).iter().map(parse).collect()
}
