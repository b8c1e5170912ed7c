//! Resource claims: those that the Pod lists, and their use by containers.

use foldhash::HashSet;

use super::faults::string;
use super::formats::{DNS_LABEL, DNS_SUBDOMAIN};
use super::{Faults, Pod, REJECTED};
use crate::findings::{Level, Report, Rule, Text};
use crate::json::Json;

pub static CLAIM: Rule = Rule {
    id: "codeco-resource-claim",
    level: Level::Deny,
    summary: "A resource claim is invalid, or a container uses one that the podspec does not list",
    why: REJECTED,
    remedy: "list each claim once under podspec.resourceClaims",
};

pub fn check_pod_claims<'a>(claims: Json<'a>, report: &mut Report<'a>) {
    const SOURCES: [&str; 2] = ["resourceClaimName", "resourceClaimTemplateName"];
    let faults = &mut Faults::new(report, &CLAIM);
    faults.unique(claims.items().map(|claim| claim.get("name")), "claim");
    for claim in claims.items() {
        faults.format(claim.get("name"), &DNS_LABEL);
        faults.exactly_one_of(claim, &SOURCES, &["name"]);
        for source in claim.pick(SOURCES) {
            faults.format(source.present(), &DNS_SUBDOMAIN);
        }
    }
}

/// A container may use a claim whole, or each of its requests once.
pub fn check_used<'a>(claims: Json<'a>, pod: &Pod<'a>, report: &mut Report<'a>) {
    if claims.is_absent() {
        return;
    }
    let faults = &mut Faults::new(report, &CLAIM);
    let (mut used, mut used_requests) = (HashSet::default(), HashSet::default());
    for [name, request] in claims.items().map(|claim| claim.pick(["name", "request"])) {
        faults.format(request.non_empty(), &DNS_LABEL);
        let Some(claim) = string(name) else { continue };
        if !pod.claim_names.contains(claim) {
            let remedy = faults.report.suggest(claim, pod.claim_names.iter().copied());
            faults.add(name, || Text::new("is no entry of podspec.resourceClaims", remedy));
        }
        let is_first_use = used.insert(claim);
        let overlaps = request.text().is_empty() || used_requests.contains(&(claim, ""));
        if !used_requests.insert((claim, request.text())) || (!is_first_use && overlaps) {
            faults.deny(name, "is used by an earlier entry too", "use the claim once, or each of its requests once");
        }
    }
}
