//! Turns a review into a verdict: the pipeline, fed with what the cluster knows.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, timeout_at};

use crate::cluster::Cluster;
use crate::cluster::claims::{Attempt, Availability, ClaimRequest, Claims};
use crate::cluster::crd::Installed;
use crate::cluster::registration::ConfigurationKind;
use crate::findings::Findings;
use crate::kinds::{Context, Facts, Kind, NoFacts, Target};
use crate::pipeline::{self, Evaluation, Next, Stage};
use crate::review::{Operation, Refusal, Request, Verdict};

/// Look-ups only advise, so a slow API server costs the advice and not the write.
const LOOKUP_TIME: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, PartialEq)]
pub enum Hook {
    Mutate,
    Validate,
}

impl Hook {
    pub fn configuration(self) -> ConfigurationKind {
        match self {
            Self::Mutate => ConfigurationKind::Mutating,
            Self::Validate => ConfigurationKind::Validating,
        }
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Mutate => "mutate",
            Self::Validate => "validate",
        }
    }
}

struct Admission<'a> {
    cluster: &'a Cluster,
    request: &'a Request<'a>,
    kind: &'static Kind,
    installed: Option<Arc<Installed>>,
    deadline: Instant,
    lookup_deadline: Instant,
}

pub async fn decide(
    cluster: &Cluster,
    hook: Hook,
    request: &Request<'_>,
    started: Instant,
    deadline: Instant,
) -> Verdict {
    let Some(kind) = request.kind else { return Verdict::default() };
    if !request.write.object.is_map() {
        return Verdict::refused(Refusal::BadRequest);
    }
    let (tracked, lookup_deadline) = (cluster.tracked(kind), deadline.min(started + LOOKUP_TIME));
    let mut installed = tracked.and_then(|tracked| tracked.installed());
    // An object can follow its CRD so closely that the watch has not brought the CRD yet.
    if installed.is_none() && tracked.is_some() && hook == Hook::Mutate && !request.write.to_status {
        // Boxed, as are the other calls, so that the many reviews that make none do not carry their size.
        if let Ok(Ok(fetched)) = Box::pin(timeout_at(lookup_deadline, Installed::fetch(&cluster.client, kind))).await {
            installed = fetched.map(Arc::new);
        }
    }
    let admission = Admission { cluster, request, kind, installed, deadline, lookup_deadline };
    match hook {
        Hook::Mutate => admission.mutate().await,
        Hook::Validate => admission.validate().await,
    }
}

impl Admission<'_> {
    fn evaluate(&self, stage: Stage<'_>, facts: &dyn Facts) -> Evaluation {
        let schema = self.installed.as_ref().map(|installed| &installed.schema);
        let context = Context { config: &self.cluster.config, schema, facts, namespace: self.request.namespace };
        pipeline::evaluate(self.kind, stage, &self.request.write, &context)
    }

    async fn evaluate_with_facts(&self, stage: Stage<'_>) -> Evaluation {
        self.cluster.with_facts(self.lookup_deadline, |facts| self.evaluate(stage, facts)).await
    }

    async fn mutate(&self) -> Verdict {
        let Evaluation { patch, findings, .. } = self.evaluate_with_facts(Stage::Mutation).await;
        Verdict { patch, findings, refusal: None }
    }

    async fn validate(&self) -> Verdict {
        let Evaluation { mut findings, next, .. } = self.evaluate(Stage::Validation, &NoFacts);
        let Next::CrossCheck { claim } = next else { return Verdict::of(findings) };
        match self.cluster.claims(self.kind).zip(claim) {
            Some((claims, target)) => Box::pin(self.cross_check_and_claim(findings, claims, target)).await,
            None => {
                findings.extend(self.evaluate_with_facts(Stage::References).await.findings);
                Verdict::of(findings)
            }
        }
    }

    /// The claim comes last among whatever can deny: a claim that is not used makes rivals wait.
    async fn cross_check_and_claim(&self, mut findings: Findings, claims: &Claims, target: Target) -> Verdict {
        let references = self.evaluate_with_facts(Stage::References);
        let (references, claim) = if claims.must_follow_references {
            let references = references.await;
            let is_denied = findings.denies() || references.findings.denies();
            (references, self.claim(claims, target, is_denied).await)
        } else {
            tokio::join!(references, self.claim(claims, target, findings.denies()))
        };
        findings.extend(references.findings);
        findings.extend(claim.findings);
        Verdict { findings, ..claim }
    }

    async fn claim(&self, claims: &Claims, target: Target, is_denied: bool) -> Verdict {
        let request = self.request;
        let [uid, generation] = request.write.object.get("metadata").pick(["uid", "generation"]);
        let claim = ClaimRequest {
            target,
            name: request.name(),
            needs_free_name: claims.is_enforced
                && request.operation == Operation::Create
                && !request.is_server_side_apply(),
            attempt: Attempt {
                review: request.uid.into(),
                uid: uid.text().into(),
                generation: generation.as_i64().unwrap_or(1),
            },
            is_read_only: request.dry_run || is_denied,
        };
        let is_decisive = claims.is_enforced && !is_denied;
        match claims.claim(&claim, if is_decisive { self.deadline } else { self.lookup_deadline }).await {
            Availability::TakenBy(holder) => Verdict::of(
                self.evaluate(Stage::Conflict { target: &claim.target, holder: &holder }, &NoFacts).findings,
            ),
            Availability::Free => Verdict::default(),
            _ if !is_decisive => Verdict::default(),
            Availability::NameTaken => Verdict::refused(Refusal::AlreadyExists),
            Availability::Busy(why) => Verdict::refused(Refusal::Busy(why)),
            Availability::Unknown(error) => Verdict::refused(Refusal::Unavailable(format!(
                "admitd cannot make sure that the target is free: {error}"
            ))),
        }
    }
}
