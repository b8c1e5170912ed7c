//! The project file, `.admitd.yaml`. It may come from a stranger, so it names nothing outside its folder.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use schemars::JsonSchema;
use serde::Deserialize;

use super::walk::{Exclusions, git_root};
use crate::config;
use crate::offline::batch::BatchId;
use crate::offline::source::{self, Source};
use crate::text;

const FILE_NAME: &str = ".admitd.yaml";

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Settings {
    config: String,
    crds: Vec<String>,
    exclude: Vec<String>,
    clusters: Vec<String>,
    charts: Vec<ChartSettings>,
}

#[derive(Deserialize, JsonSchema)]
struct ChartSettings {
    path: String,
    #[serde(default)]
    values: Vec<String>,
    #[serde(default)]
    #[schemars(pattern("^([a-z0-9][-.a-z0-9]*)?$"))]
    release: String,
    #[serde(default)]
    #[schemars(pattern("^([a-z0-9][-a-z0-9]*)?$"))]
    namespace: String,
}

/// One way in which a chart is installed.
#[derive(Clone, Default)]
pub struct Release {
    pub chart: PathBuf,
    pub values: Vec<PathBuf>,
    pub name: Option<String>,
    pub namespace: Option<String>,
}

/// All paths are absolute.
#[derive(Default)]
pub struct Project {
    /// Of the project file. Empty if there is none.
    root: PathBuf,
    pub config: Option<PathBuf>,
    pub crds: Vec<PathBuf>,
    pub(super) exclusions: Exclusions,
    clusters: GlobSet,
    pub(super) releases: Vec<Release>,
}

impl Project {
    /// The nearest project file at or above `path`, within its Git repository.
    pub fn find(path: &Path) -> Result<Self> {
        let start = path.canonicalize().ok().filter(|_| !source::is_standard_input(path));
        let start = start.map_or_else(std::env::current_dir, Ok).context("there is no working folder")?;
        let top = git_root(&start).unwrap_or(Path::new(""));
        let mut folders = start.ancestors().take_while(|folder| folder.starts_with(top));
        folders.find(|folder| folder.join(FILE_NAME).is_file()).map_or_else(|| Ok(Self::default()), Self::load)
    }

    fn load(root: &Path) -> Result<Self> {
        let source = Source::read(&within(root, FILE_NAME)?)?;
        let settings = config::read_settings(&source.text, config::schema_of::<Settings>(), |_| Vec::new())
            .map_err(|errors| config::ConfigError::in_file(&errors, &source.name))?;
        Self::new(root, &settings).with_context(|| source.name.clone())
    }

    fn new(root: &Path, settings: &Settings) -> Result<Self> {
        let all_within = |names: &[String]| names.iter().map(|name| within(root, name)).collect::<Result<Vec<_>>>();
        let given = |setting: &String| Some(setting.clone()).filter(|setting| !setting.is_empty());
        let mut clusters = GlobSetBuilder::new();
        for pattern in &settings.clusters {
            let pattern = pattern.trim_start_matches("./").trim_end_matches('/');
            clusters.add(GlobBuilder::new(pattern).literal_separator(true).build()?);
        }
        let releases = settings.charts.iter().map(|entry| {
            let chart = within(root, &entry.path)?;
            ensure!(chart.join("Chart.yaml").is_file(), "{} has no Chart.yaml", text::quoted(&entry.path));
            let (name, namespace) = (given(&entry.release), given(&entry.namespace));
            Ok(Release { chart, values: all_within(&entry.values)?, name, namespace })
        });
        Ok(Self {
            root: root.into(),
            config: given(&settings.config).map(|name| within(root, &name)).transpose()?,
            crds: all_within(&settings.crds)?,
            exclusions: Exclusions::new(&settings.exclude, root)?,
            clusters: clusters.build()?,
            releases: releases.collect::<Result<_>>()?,
        })
    }

    pub fn has_file(&self) -> bool {
        self.root.is_absolute()
    }

    /// Its layout, for a copy of the folder `from` that lies at `to`.
    pub fn moved(&self, from: &Path, to: &Path) -> Self {
        let moved = |path: &PathBuf| source::moved(path, from, to);
        let releases = self.releases.iter().map(|release| {
            // A file of the copy may be a link where the project's own is none.
            let values = release.values.iter().filter_map(|file| moved(file).canonicalize().ok());
            let values = values.filter(|file| file.starts_with(to)).collect();
            Release { chart: moved(&release.chart), values, ..release.clone() }
        });
        Self {
            root: moved(&self.root),
            exclusions: self.exclusions.moved(from, to),
            clusters: self.clusters.clone(),
            releases: releases.collect(),
            ..Self::default()
        }
    }

    pub(super) fn cluster_of(&self, file: &Path) -> BatchId {
        let relative = file.strip_prefix(&self.root).ok().filter(|_| !self.clusters.is_empty());
        let mut folders = relative.into_iter().flat_map(|relative| relative.ancestors().skip(1));
        let cluster = folders.find(|folder| self.clusters.is_match(folder));
        cluster.map_or(BatchId::LooseFiles, |folder| BatchId::Folder(self.root.join(folder)))
    }

    /// The folder that no link in the chart at `folder` may lead out of.
    pub(super) fn boundary<'p>(&'p self, folder: &'p Path) -> &'p Path {
        let own = Some(self.root.as_path()).filter(|root| self.has_file() && folder.starts_with(root));
        git_root(folder).or(own).unwrap_or(folder)
    }
}

fn within(root: &Path, name: &str) -> Result<PathBuf> {
    let path = root.join(name).canonicalize().with_context(|| format!("cannot find {}", text::quoted(name)))?;
    ensure!(path.starts_with(root), "{} lies outside the project's folder", text::quoted(name));
    ensure!(path.is_file() || path.is_dir(), "{} is no file or folder", text::quoted(name));
    Ok(path)
}
