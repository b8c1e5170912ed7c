//! The second half of a check: the rules that span objects, and the way from their findings back to the text.

use std::collections::{BTreeMap, HashSet};

use rayon::prelude::*;

use super::base::Stored;
use super::batch::{Batch, Member};
use super::candidate::{Candidate, Referent};
use super::check::{Checked, Checker, Item};
use super::inventory::{FindingsByPosition, Inventory};
use super::origin::{Document, Object, Origin};
use super::{Diagnostic, Outcome, manifest};
use crate::config::Resource;
use crate::findings::{Finding, Findings, general};
use crate::json::Path;
use crate::text;
use crate::yaml::Parsed;

/// Findings within one input, by document and then by object.
type Later = BTreeMap<usize, BTreeMap<usize, Findings>>;

impl Checker<'_> {
    /// Adds the findings of those rules to the items' outcomes.
    pub(super) fn cross_check(&self, batch: &Batch, inputs: &mut [Checked<'_>], stored: &[&Stored]) {
        let (mut findings, mut positions) = (self.judge_together(batch, inputs, stored), 0..);
        let mut affected = Vec::new();
        for input in inputs {
            let mut later = Later::new();
            for (document, items) in input.documents.iter_mut().enumerate() {
                let candidates = items.iter_mut().enumerate().filter(|(_, item)| item.candidate.is_some());
                for ((object, item), position) in candidates.zip(&mut positions) {
                    if let Some(findings) = findings.remove(&position) {
                        drop_outdated_advice(item, &findings);
                        later.entry(document).or_default().insert(object, findings);
                    }
                }
            }
            affected.extend((!later.is_empty()).then_some((input, later)));
        }
        affected.into_par_iter().for_each(|(input, later)| self.place_in_input(input, later));
    }

    fn judge_together(&self, batch: &Batch, inputs: &mut [Checked<'_>], stored: &[&Stored]) -> FindingsByPosition {
        let items = inputs.iter_mut().flat_map(|input| &mut input.documents).flatten();
        let referents = Vec::from_iter(items.filter_map(|item| Some(*item.referent.take()?)));
        let items = inputs.iter().flat_map(|input| &input.documents).flatten();
        let candidates = Vec::from_iter(items.filter_map(|item| item.candidate.as_deref()));

        let mut inventory = Inventory::new(&self.crds.served, self.live);
        stored.iter().flat_map(|stored| &stored.referents).chain(&referents).for_each(|known| inventory.add(known));
        let holders = Vec::from_iter(stored.iter().flat_map(|stored| &stored.holders));
        let mut all = inventory.judge(&holders, &candidates, self.config);
        for (position, finding) in self.renamed_targets(batch, &candidates, &referents) {
            all.entry(position).or_default().add(finding);
        }
        all
    }

    /// kustomize changes a workload's name, but not a reference to it in a kind that it does not know.
    /// Each finding comes with its candidate's position.
    fn renamed_targets(&self, batch: &Batch, candidates: &[&Candidate], built: &[Referent]) -> Vec<(usize, Finding)> {
        let [Member::Read(input)] = &batch.members[..] else { return Vec::new() };
        let Origin::Kustomize(overlay) = &input.origin else { return Vec::new() };
        let (rule, built) = (&general::RENAMED_TARGET, HashSet::<_>::from_iter(built.iter().map(Referent::as_target)));
        let renamed = candidates.iter().enumerate().filter_map(|(position, candidate)| {
            let target = candidate.claim().filter(|target| Resource::apps(&target.kind).is_some())?;
            (!built.contains(target) && overlay.is_written(target)).then(|| {
                let (kind, name) = (&target.kind, text::quoted(&target.name));
                let problem = format!("kustomize has renamed or moved {kind} {name}, but not this reference");
                (
                    position,
                    Finding::new(rule, self.config.level(rule), Path::of(&["spec", "targetRef", "name"]), problem),
                )
            })
        });
        renamed.collect()
    }

    /// Neither text nor spans were kept, so an input is read again for the few findings that come this late.
    fn place_in_input(&self, checked: &mut Checked<'_>, mut later: Later) {
        let input = checked.member.open().ok().flatten().filter(|input| input.fingerprint() == checked.fingerprint);
        let Some(input) = input else {
            for (document, findings) in later {
                findings.into_iter().for_each(|(object, findings)| {
                    add_without_line(findings, &mut checked.documents[document][object].outcome)
                });
            }
            return;
        };
        let later = Vec::from_iter((0..checked.documents.len()).map(|document| later.remove(&document)));
        (input.documents(), &mut checked.documents, later).into_par_iter().for_each(|(document, items, later)| {
            later.into_iter().for_each(|later| self.place_in_document(&document, items, later));
        });
    }

    fn place_in_document(&self, document: &Document<'_>, items: &mut [Item], mut later: BTreeMap<usize, Findings>) {
        let mut items = items.iter_mut().enumerate();
        let reread = manifest::each_object(document.text(), &document.section, |Parsed { value, spans, .. }| {
            if let Some((findings, item)) = items.next().and_then(|(object, item)| Some((later.remove(&object)?, item)))
            {
                let name = manifest::name_of(&value, self.namespace);
                document.report(findings, &Object::new(&value, &name, &spans), &mut item.outcome);
            }
        });
        // A syntax error was reported on the first reading.
        reread.ok();
    }
}

/// For a file that has changed since it was checked.
fn add_without_line(findings: Findings, outcome: &mut Outcome) {
    let file = outcome.file.clone();
    outcome.add(findings, |finding| Diagnostic::new(finding, file.clone(), None));
}

/// Advice to name an object after its target would lead to the old name of a target that was renamed.
fn drop_outdated_advice(item: &mut Item, later: &Findings) {
    if later.listed.iter().any(|finding| finding.rule.id == general::RENAMED_TARGET.id)
        && let Some(exclusive) = item.candidate.as_ref().and_then(|candidate| candidate.kind.exclusive.as_ref())
    {
        item.outcome.diagnostics.retain(|found| found.finding.rule.id != exclusive.naming_rule.id);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use xtask::objects::spd;

    use super::*;
    use crate::config::Config;
    use crate::offline::Crds;
    use crate::offline::groups::Groups;

    /// The rule and the line of each finding about two SPDs of one target, whose file is `disturb`ed half-way.
    fn conflicts_after(disturb: impl FnOnce(&std::path::Path)) -> Vec<(&'static str, Option<usize>)> {
        let (folder, config) = (tempfile::tempdir().unwrap(), &Config::default());
        let path = folder.path().join("spds.json");
        std::fs::write(&path, format!("{}\n{}", spd("shop", "other", "web"), spd("shop", "web", "web"))).unwrap();
        let (crds, progress) = (Crds::load([], config).0, indicatif::ProgressBar::hidden());
        let checker = Checker::new(config, &crds, &progress);
        let members = vec![Member::Found(path.clone(), Arc::new(Groups::new(config)))];
        let batch = &Batch { members, ..Batch::default() };
        let (mut inputs, _) = batch.map_inputs(|member, input| checker.read_input(member, input, &[]));
        disturb(&path);
        checker.cross_check(batch, &mut inputs, &[]);
        let found = inputs[0].documents[1][0].outcome.diagnostics.iter();
        found.map(|found| (found.finding.rule.id, found.location.as_ref().map(|place| place.start.line))).collect()
    }

    #[test]
    fn a_file_that_changes_during_a_check_keeps_its_findings_and_gets_no_wrong_line() {
        assert_eq!(conflicts_after(|_| {}), [("spd-duplicate-target", Some(2))]);
        let edit = |path: &std::path::Path| {
            std::fs::write(path, format!("\n\n{}", std::fs::read_to_string(path).unwrap())).unwrap()
        };
        assert_eq!(conflicts_after(edit), [("spd-duplicate-target", None)]);
        assert_eq!(conflicts_after(|path| std::fs::remove_file(path).unwrap()), [("spd-duplicate-target", None)]);
    }
}
