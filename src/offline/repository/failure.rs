//! Says why a chart or kustomization was not rendered.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use regex::Regex;

use crate::config::Config;
use crate::findings::{Text, general};
use crate::offline::groups::Groups;
use crate::offline::{Outcome, source};
use crate::text;

/// A renderer's own message can quote a whole patch or a Secret's literal, so it is only searched for these.
const KNOWN_CAUSES: [(&str, &str); 17] = [
    ("missing in charts/ directory", "its dependencies are missing, which helm dependency build fetches"),
    ("unknown flag: --skip-schema-validation", "this needs Helm 3.16 or later"),
    ("requires kubeVersion", "it asks for another release of Kubernetes than Helm assumes"),
    ("don't meet the specifications", "its values do not fit its schema"),
    ("nil pointer", "a template needs a value, which a values file in .admitd.yaml can give"),
    ("execution error", "a template needs a value, which a values file in .admitd.yaml can give"),
    ("YAML parse error", "a template's output is not YAML"),
    ("parse error", "a template has a fault of syntax"),
    ("--enable-helm", "it renders a chart, which needs --allow-plugins and --allow-remote"),
    ("plugins disabled", "it needs a plugin, which needs --allow-plugins"),
    ("already registered id", "it has one object twice"),
    ("failed to find unique target", "a patch fits no object"),
    ("cycle detected", "it refers to itself"),
    ("security; file", "it refers to a file outside its folder"),
    ("no such file or directory", "a file that it names is missing"),
    ("MalformedYAMLError", "one of its files is not YAML"),
    ("invalid Kustomization", "a kustomization has an unknown or mistyped field"),
];

/// The names are of the files at fault.
pub enum Cause {
    Remote(Arc<str>),
    /// A kustomization that makes a plugin's settings, which may then name anything.
    BuiltPlugin(Arc<str>),
    /// What it refers to cannot be told.
    Unreadable(Arc<str>),
    LinkLeadsOut(Arc<str>),
    NotInstalled(Vec<&'static str>),
    TooSlow(Duration),
    Interrupted(&'static str, io::Error),
    /// With the renderer's standard error.
    Refused(String),
}

pub struct Failure {
    pub cause: Cause,
    pub command_line: String,
    pub file: PathBuf,
    pub files: Vec<PathBuf>,
}

impl Failure {
    /// An error only where it may hide one of admitd's objects.
    pub fn outcome(self, groups: &Groups, config: &Config) -> Outcome {
        let (reason, remedy) = self.words();
        let words = Text::new(format!("this cannot be rendered: {reason}"), remedy);
        let file = Some(source::shown(&self.file));
        if self.files.iter().any(|file| groups.are_in_file(file).unwrap_or_default()) {
            return Outcome::unreadable(file, None, words);
        }
        Outcome::general(&general::UNRENDERED, config, file, words)
    }

    fn words(&self) -> (String, String) {
        let allow = "pass --allow-remote if you trust this repository".to_owned();
        let run_it = format!("run {} to see more, or exclude its folder", self.command_line);
        match &self.cause {
            Cause::Remote(file) => (format!("{file} refers to something remote"), allow),
            Cause::BuiltPlugin(file) => (format!("{file} builds settings that could refer to something remote"), allow),
            Cause::Unreadable(file) => (format!("{file} is not YAML"), run_it),
            Cause::LinkLeadsOut(link) => (format!("{link} leads out of the repository"), "remove that link".into()),
            Cause::NotInstalled(names) => (format!("there is no {} on PATH", text::listed(names)), "install it".into()),
            Cause::TooSlow(limit) => (format!("it took over {limit:?}"), "raise --render-timeout".into()),
            Cause::Interrupted(name, error) => (format!("{name} did not finish: {error}"), run_it),
            Cause::Refused(message) => {
                let known = KNOWN_CAUSES.iter().find(|(sign, _)| message.contains(sign));
                let template = Regex::new(r"templates/[-\w./]+\.(yaml|yml|tpl|txt)(:\d+)?").expect("a pattern");
                let place = template.find(message).map_or_default(|place| format!(" ({})", place.as_str()));
                (format!("{}{place}", known.map_or("its renderer failed", |(_, reason)| reason)), run_it)
            }
        }
    }
}
