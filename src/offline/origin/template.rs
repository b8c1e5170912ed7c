//! From Helm's output back to a template, by the `# Source:` line before each document.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use crate::findings::Finding;
use crate::offline::Diagnostic;
use crate::offline::location::Location;
use crate::offline::repository::charts_below;
use crate::offline::source::{self, Source};
use crate::yaml::FieldSpan;

#[derive(Default)]
pub struct Templates {
    /// The chart's folder, unless someone else ran Helm.
    chart: Option<PathBuf>,
    /// Then these are the candidates, by name.
    nearby_charts: OnceLock<HashMap<String, PathBuf>>,
    by_comment: Mutex<HashMap<String, Arc<Template>>>,
}

pub struct Template {
    pub name: Arc<str>,
    /// Not there if it is in a packaged chart.
    source: Option<Source>,
}

impl Templates {
    pub fn in_chart(folder: &Path) -> Self {
        Self { chart: Some(folder.into()), ..Self::default() }
    }

    pub fn of(&self, document: &str) -> Option<Arc<Template>> {
        let comment = document.lines().next()?.strip_prefix("# Source: ")?;
        let mut known = self.by_comment.lock();
        Some(known.entry(comment.into()).or_insert_with(|| self.find(Path::new(comment)).into()).clone())
    }

    /// Helm starts the path with the chart's name, not with its folder.
    fn find(&self, stated: &Path) -> Template {
        let mut steps = stated.components();
        let chart_name = steps.next().and_then(|first| first.as_os_str().to_str()).unwrap_or_default();
        let nearby = || self.nearby_charts.get_or_init(|| charts_below(Path::new("."))).get(chart_name);
        let stays_in_chart = steps.clone().all(|step| matches!(step, Component::Normal(_)));
        let path = self.chart.as_ref().or_else(nearby).filter(|_| stays_in_chart).map(|chart| chart.join(steps));
        let source = path.as_ref().filter(|path| path.is_file()).and_then(|path| Source::read(path).ok());
        Template { name: source::shown(path.as_deref().unwrap_or(stated)), source }
    }
}

impl Template {
    /// Gives a line only where just one has the field as it was rendered or, failing that, its key.
    pub fn place(&self, finding: Finding, rendered: &Source, span: &FieldSpan) -> Diagnostic {
        let location = self.source.as_ref().and_then(|template| {
            let only = |wanted: &str, ends_value: bool| {
                let mut places = template.text.match_indices(wanted).map(|(start, _)| start).filter(|start| {
                    let is_word = |character: char| character.is_alphanumeric() || "-_./".contains(character);
                    let runs_on = ends_value && template.text[start + wanted.len()..].starts_with(is_word);
                    !runs_on && !template.text[..*start].ends_with(is_word)
                });
                places.next().filter(|_| places.next().is_none())
            };
            let key = &rendered.text[span.head.clone()];
            let field = span.scalar.as_ref().and_then(|value| rendered.text.get(span.head.start..value.end));
            if let Some((field, start)) = field.and_then(|field| Some((field, only(field, true)?))) {
                let scalar = Some(start..start + field.len());
                let span = FieldSpan { head: start..start + key.len(), scalar, ..span.clone() };
                return Some(Location::of_field(template, &span, &finding));
            }
            let start = only(&format!("{key}:"), false).filter(|_| !key.is_empty())?;
            Some(Location::of_range(template, start..start + key.len()))
        });
        Diagnostic::new(finding, Some(self.name.clone()), location)
    }
}
