//! Finds Helm charts, and says how to render them without plugins or downloads.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use ignore::WalkBuilder;
use serde_json::Value;

use super::Repository;
use super::failure::Cause;
use super::project::Release;
use super::render::{Job, Program};
use super::walk::File;
use crate::kinds;
use crate::offline::batch::BatchId;
use crate::offline::origin::{Origin, Templates};
use crate::offline::source::{self, Source};
use crate::yaml::{self, Section};

const DESCRIPTOR: &str = "Chart.yaml";
/// What Helm reads and kubectl could not. A chart's other files, such as its examples, are plain manifests.
const RENDERED_PARTS: [&str; 3] = [DESCRIPTOR, "templates", "charts"];
/// Of the search for a chart by its name, which may start in any folder.
const MAX_SEARCHED_ENTRIES: usize = 20_000;

/// Their folders.
pub struct Charts(BTreeSet<PathBuf>);

impl Charts {
    /// Without subcharts, which their parents render.
    pub fn among(files: &[File]) -> Self {
        let descriptors = files.iter().filter(|file| file.is_found_as(&[DESCRIPTOR]));
        let all = Self(descriptors.map(|file| file.folder().into()).collect());
        Self(all.0.iter().filter(|folder| !all.covers(folder)).cloned().collect())
    }

    pub fn renders(&self, file: &File) -> bool {
        !self.0.is_empty() && !file.is_named && self.covers(&file.absolute)
    }

    fn covers(&self, path: &Path) -> bool {
        let mut parts = path.ancestors().filter(|part| RENDERED_PARTS.iter().any(|name| part.ends_with(name)));
        parts.any(|part| part.parent().is_some_and(|folder| self.0.contains(folder)))
    }

    pub fn jobs(&self, repository: &Repository<'_>) -> Vec<Job> {
        let mut jobs = Vec::new();
        for folder in self.0.iter().filter(|folder| descriptor(folder)["type"] != "library") {
            let listed = repository.project.releases.iter().filter(|release| release.chart == *folder);
            let mut releases = Vec::from_iter(listed.cloned());
            if releases.is_empty() {
                releases.push(Release { chart: folder.clone(), ..Release::default() });
            }
            jobs.extend(releases.into_iter().enumerate().map(|(number, release)| job(release, number, repository)));
        }
        jobs
    }
}

fn descriptor(folder: &Path) -> Value {
    let source = Source::read(&folder.join(DESCRIPTOR)).ok();
    let parsed = source.and_then(|source| yaml::parse(&source.text, &Section::whole(&source.text), None).ok());
    parsed.map_or_default(|parsed| parsed.value)
}

/// The folders of the charts near `folder`, by the charts' names.
pub fn charts_below(folder: &Path) -> HashMap<String, PathBuf> {
    let entries = WalkBuilder::new(folder).max_depth(Some(5)).build().take(MAX_SEARCHED_ENTRIES).flatten();
    let descriptors = entries.filter(|entry| entry.file_name() == DESCRIPTOR && entry.path().is_file());
    let mut folders = Vec::from_iter(descriptors.filter_map(|entry| Some(entry.path().parent()?.to_owned())));
    // Of two with one name, the outermost counts.
    folders.sort_by_key(|folder| std::cmp::Reverse((folder.components().count(), folder.clone())));
    folders.into_iter().filter_map(|folder| Some((descriptor(&folder)["name"].as_str()?.into(), folder))).collect()
}

fn job(release: Release, number: usize, repository: &Repository<'_>) -> Job {
    let Release { chart, values, name, namespace } = release;
    let options = repository.rendering;
    let mut shown =
        vec!["template".to_owned(), name.unwrap_or("release-name".into()), source::shown(&chart).to_string()];
    let mut arguments = vec!["template".into(), OsString::from(&shown[1]), chart.clone().into()];
    let target = namespace.as_deref().or(options.namespace.as_deref()).unwrap_or("default");
    arguments.push(format!("--namespace={target}").into());
    for file in &values {
        // Helm reads the flag as a line of CSV, and fetches a field that is a URL.
        arguments.push(format!("--values=\"{}\"", file.to_string_lossy().replace('"', "\"\"")).into());
        shown.push(format!("-f {}", source::shown(file)));
    }
    // Charts ask whether the cluster has a CRD before they use it.
    for kind in kinds::custom(repository.config) {
        arguments.push(format!("--api-versions={0},{0}/{1}", kind.api_version(), kind.kind).into());
    }
    // A chart's schema can refer to any URL.
    arguments.extend((!options.allows_remote).then(|| "--skip-schema-validation".into()));
    let environment = Vec::from_iter((!options.allows_plugins).then_some(("HELM_PLUGINS", "/nonexistent")));

    let (mut files, obstacle) = contents(&chart, repository.project.boundary(&chart));
    files.extend(values);
    Job {
        programs: vec![Program { name: "helm", arguments, environment }],
        command_line: format!("helm {}", shown.join(" ")),
        file: chart.join(DESCRIPTOR),
        files,
        obstacle,
        origin: Origin::Helm(Templates::in_chart(&chart)),
        namespace,
        id: BatchId::Chart(chart, number),
    }
}

/// Its files. Helm follows links, so a stranger's chart could have it print any file that one leads to.
fn contents(chart: &Path, boundary: &Path) -> (Vec<PathBuf>, Option<Cause>) {
    let mut files = Vec::new();
    let mut walk = WalkBuilder::new(chart);
    walk.standard_filters(false).follow_links(true);
    let mut obstacle = None;
    for entry in walk.build().flatten() {
        if entry.path_is_symlink() && !entry.path().canonicalize().is_ok_and(|target| target.starts_with(boundary)) {
            obstacle.get_or_insert(Cause::LinkLeadsOut(source::shown(entry.path())));
            if entry.path().is_dir() {
                break;
            }
        } else if entry.file_type().is_some_and(|kind| kind.is_file()) {
            files.push(entry.into_path());
        }
    }
    (files, obstacle)
}
