//! The schemas to check against: those that the user gives, else admitd's own.

use std::sync::{Arc, OnceLock};

use serde::Deserialize;
use serde_json::Value;

use super::source::{Source, Unreadable};
use super::{Diagnostic, Outcome, manifest};
use crate::config::Config;
use crate::findings::{Finding, Findings, Text, general};
use crate::json::{Document, Path};
use crate::kinds::{self, Context, KINDS, Kind, ServedKind, Write, codeco_crd};
use crate::pipeline::{self, Stage};
use crate::schema::Schema;

pub struct Crd {
    pub schema: Schema,
    /// The same as it is written. As text, since parsed it would hold megabytes.
    pub openapi: String,
    pub has_status_subresource: bool,
    /// Given by the user, and so taken to be what the cluster has.
    pub is_given: bool,
}

pub struct Crds {
    /// In the order of [`KINDS`].
    by_kind: Vec<OnceLock<Crd>>,
    /// Of every given CRD, or all that a live cluster has.
    pub served: Arc<[ServedKind]>,
}

impl Crd {
    /// As the cluster stores it, once admitd has seen it.
    fn read(kind: &Kind, mut crd: Value, is_given: bool, config: &Config) -> Option<Self> {
        if (codeco_crd::KIND.enabled)(config) {
            let context = Context::new(config, "");
            pipeline::evaluate(
                &codeco_crd::KIND,
                Stage::Mutation,
                &Write::creation(Document::from_value(&crd).root()),
                &context,
            )
            .patch
            .apply(&mut crd);
        }
        let is_served = |version: &&mut Value| version["name"] == kind.version && version["served"] != false;
        let version = crd.pointer_mut("/spec/versions")?.as_array_mut()?.iter_mut().find(is_served)?;
        let openapi = version.pointer_mut("/schema/openAPIV3Schema")?.take();
        let has_status_subresource = version["subresources"]["status"].is_object();
        Some(Self {
            schema: Schema::deserialize(&openapi).ok()?,
            openapi: openapi.to_string(),
            has_status_subresource,
            is_given,
        })
    }
}

impl Crds {
    /// Also returns what is wrong with the files.
    pub fn load(
        sources: impl IntoIterator<Item = Result<Source, Unreadable>>,
        config: &Config,
    ) -> (Self, Vec<Outcome>) {
        let mut crds = Self { by_kind: KINDS.iter().map(|_| OnceLock::new()).collect(), served: [].into() };
        let (mut served, mut outcomes) = (Vec::new(), Vec::new());
        for source in sources {
            let source = match source {
                Ok(source) => source,
                Err(unreadable) => {
                    outcomes.push(unreadable.into());
                    continue;
                }
            };
            let (file, known) = (Some(source.name.clone()), served.len());
            let mut outcome = Outcome { file: file.clone(), ..Outcome::default() };
            let read = manifest::each_object_of_file(&source.text, |object| {
                outcome.add(crds.take(object.value, &mut served, config), |finding| {
                    Diagnostic::new(finding, file.clone(), None)
                });
            });
            match read {
                Err(error) => outcomes.push(Outcome::unparsable(&source, error)),
                Ok(()) if served.len() == known => {
                    let words = Text::new(
                        "this file holds no CustomResourceDefinition",
                        "save one with kubectl get crd NAME -o yaml".to_owned(),
                    );
                    outcomes.push(Outcome::unreadable(file, None, words));
                }
                Ok(()) => outcomes.extend((!outcome.diagnostics.is_empty()).then_some(outcome)),
            }
        }
        (Self { served: served.into(), ..crds }, outcomes)
    }

    fn take(&mut self, crd: Value, served: &mut Vec<ServedKind>, config: &Config) -> Findings {
        let mut findings = Findings::default();
        let (Some(name), Some(group), true) = (
            crd["spec"]["names"]["kind"].as_str(),
            crd["spec"]["group"].as_str(),
            crd["kind"] == codeco_crd::KIND.kind,
        ) else {
            return findings;
        };
        served.push(ServedKind { kind: name.into(), group: group.into() });
        let Some(kind) = kinds::custom(config).find(|kind| (kind.kind, kind.group) == (name, group)) else {
            return findings;
        };
        let mut report =
            |rule, problem: String| findings.add(Finding::new(rule, config.level(rule), Path::default(), problem));
        match Crd::read(kind, crd, true, config) {
            Some(given) => {
                if given.schema.has_cel_rules() {
                    report(
                        &general::UNCHECKED,
                        format!("the CRD of {} has CEL rules, which are not evaluated", kind.kind),
                    );
                }
                self.by_kind[position(kind)] = given.into();
            }
            None => report(
                &general::UNREADABLE,
                format!("the CRD of {} serves no {} with a readable schema", kind.kind, kind.version),
            ),
        }
        findings
    }

    pub fn of(&self, kind: &Kind, config: &Config) -> &Crd {
        self.by_kind[position(kind)].get_or_init(|| {
            Crd::read(kind, kind.crd.expect("a custom kind")(), false, config).expect("a built-in CRD has a schema")
        })
    }
}

fn position(kind: &Kind) -> usize {
    KINDS.iter().position(|known| *known == kind).expect("a registered kind")
}
