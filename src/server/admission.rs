//! Turns a review into a verdict: the pipeline, fed with what the cluster knows.

use std::time::Duration;

use tokio::time::Instant;

use super::Replica;
use super::examiner::{Case, Examiner};
use super::intake::{FREE_BYTES, Received};
use crate::cluster::claims::{Attempt, Availability, ClaimRequest, Claims};
use crate::cluster::registration::ConfigurationKind;
use crate::config::Overrides;
use crate::findings::Findings;
use crate::json::Document;
use crate::kinds::{Context, Kind, Placeholder, Target, Write};
use crate::pipeline::{self, Next, Stage, Uniqueness};
use crate::quota::Share;
use crate::review::{Annotations, Malformed, Operation, Refusal, Request, Summary, Verdict};

/// Look-ups only advise, so a slow API server costs the advice and not the write.
const LOOKUP_TIME: Duration = Duration::from_secs(2);
/// About what a finding takes, with its part of the reply.
const FINDING_BYTES: usize = 1 << 10;

pub struct Decided {
    pub summary: Summary,
    pub verdict: Verdict,
    /// The namespace's memory that a large verdict takes, until it is sent.
    pub memory: Option<Share>,
}

/// What the rules that span objects say.
#[derive(Default)]
struct References {
    findings: Findings,
    placeholder: Option<Placeholder>,
}

/// What is left to do after the rules that need only the object.
struct CrossCheck {
    references: References,
    claim: Option<Claim>,
}

struct Claim {
    request: ClaimRequest,
    /// For the words of a conflict, which is found once the body is gone.
    overrides: Overrides<'static>,
}

pub async fn decide(
    replica: &'static Replica,
    hook: ConfigurationKind,
    body: Received,
    started: Instant,
    deadline: Instant,
) -> Result<Decided, Malformed> {
    let admission = Admission { replica, deadline, lookup_deadline: deadline.min(started + LOOKUP_TIME) };
    let examiner = |annotations| Examiner::new(replica, body, annotations, admission.lookup_deadline);
    match hook {
        ConfigurationKind::Mutating => admission.mutate(examiner(Annotations::Needed)).await,
        ConfigurationKind::Validating => admission.validate(examiner(Annotations::Unread)).await,
    }
}

/// The kind to judge it as, or the verdict on a review that no hook can look at.
fn kind_or<T>(case: &Case<'_>, verdict: impl FnOnce(Verdict) -> T, judge: impl FnOnce(&'static Kind) -> T) -> T {
    match case.request.kind {
        None => verdict(Verdict::default()),
        Some(_) if !case.request.write.object.is_map() => verdict(Verdict::refused(Refusal::BadRequest)),
        Some(kind) => judge(kind),
    }
}

fn mutation(case: &Case<'_>) -> Verdict {
    kind_or(
        case,
        |verdict| verdict,
        |kind| {
            let evaluation = case.evaluate(kind, Stage::Mutation);
            Verdict::patching(evaluation.patch, evaluation.findings)
        },
    )
}

fn validation(case: &Case<'_>) -> (Verdict, Option<CrossCheck>) {
    kind_or(
        case,
        |verdict| (verdict, None),
        |kind| {
            let evaluation = case.evaluate(kind, Stage::Validation);
            let Next::CrossCheck { claim } = evaluation.next else { return (Verdict::of(evaluation.findings), None) };
            let claim = claim.map(|target| Claim {
                request: claim_request(case.request, target, pipeline::uniqueness(kind, &case.context())),
                overrides: case.overrides.clone(),
            });
            (Verdict::of(evaluation.findings), Some(CrossCheck { references: references(case), claim }))
        },
    )
}

fn references(case: &Case<'_>) -> References {
    let Some(kind) = case.request.kind else { return References::default() };
    let placeholder = match case.evaluate(kind, Stage::Placeholder).next {
        Next::GiveWay(placeholder) if !case.request.dry_run => Some(placeholder),
        _ => None,
    };
    References { findings: case.evaluate(kind, Stage::References).findings, placeholder }
}

fn claim_request(request: &Request<'_>, target: Target, uniqueness: Uniqueness) -> ClaimRequest {
    let [uid, generation] = request.write.object.get("metadata").pick(["uid", "generation"]);
    let generation = generation.as_i64().unwrap_or(1);
    ClaimRequest {
        target,
        name: request.name().into(),
        needs_free_name: uniqueness != Uniqueness::Advised
            && request.operation == Operation::Create
            && !request.is_server_side_apply(),
        attempt: Attempt { review: request.uid.into(), uid: uid.text().into(), generation },
        is_read_only: request.dry_run,
        uniqueness,
    }
}

struct Admission {
    replica: &'static Replica,
    deadline: Instant,
    lookup_deadline: Instant,
}

impl Admission {
    async fn mutate(&self, mut examiner: Examiner) -> Result<Decided, Malformed> {
        let first = |case: &Case<'_>| {
            let lacking_crd = case.request.kind.filter(|kind| !case.request.write.to_status && case.lacks_crd(kind));
            (case.request.summary(), mutation(case), lacking_crd)
        };
        let (summary, mut verdict, lacking_crd) = examiner.examine(first).await?;
        if let Some(kind) = lacking_crd
            && Box::pin(examiner.fetch_crd(kind)).await
        {
            verdict = examiner.examine(mutation).await?;
        }
        let mut verdict = examiner.settle(verdict, mutation).await?;
        let memory = self.reserve(&summary.namespace, &mut verdict);
        Ok(Decided { summary, verdict, memory })
    }

    async fn validate(&self, mut examiner: Examiner) -> Result<Decided, Malformed> {
        let (summary, (mut verdict, cross_check)) =
            examiner.examine(|case| (case.request.summary(), validation(case))).await?;
        let memory = self.reserve(&summary.namespace, &mut verdict);
        if let Some(CrossCheck { references: known, claim }) = cross_check {
            // With questions open, those are only part of the findings, and are not kept through the wait.
            let known = if examiner.has_open_questions() { References::default() } else { known };
            let references = examiner.settle(known, references);
            match summary.kind.and_then(|kind| self.replica.cluster.claims(kind)).zip(claim) {
                Some((claims, claim)) => Box::pin(self.claim_beside(references, claims, claim, &mut verdict)).await?,
                None => verdict.findings.extend(references.await?.findings),
            }
        }
        Ok(Decided { summary, verdict, memory })
    }

    /// Cuts a large verdict down if its namespace has too many of those already.
    fn reserve(&self, namespace: &str, verdict: &mut Verdict) -> Option<Share> {
        let bytes = verdict.patch.size() * 2 + verdict.findings.listed.len() * FINDING_BYTES;
        if bytes <= FREE_BYTES {
            return None;
        }
        let memory = self.replica.verdict_bytes.try_take(namespace, bytes);
        if memory.is_none() {
            verdict.findings.keep_first(FREE_BYTES / FINDING_BYTES);
            if !std::mem::take(&mut verdict.patch).is_empty() {
                verdict.refusal = Some(Refusal::Busy("too many large reviews are in progress in this namespace"));
            }
        }
        memory
    }

    /// The claim comes last among whatever can deny: a claim that is not used makes rivals wait.
    async fn claim_beside(
        &self,
        references: impl Future<Output = Result<References, Malformed>>,
        claims: &Claims,
        mut claim: Claim,
        verdict: &mut Verdict,
    ) -> Result<(), Malformed> {
        let is_denied = verdict.findings.denies();
        let (references, claimed) = if claims.must_follow_references {
            let references = references.await?;
            let is_denied = is_denied || references.findings.denies();
            (references, self.claim(claims, &mut claim, is_denied).await)
        } else {
            let (references, claimed) = tokio::join!(references, self.claim(claims, &mut claim, is_denied));
            (references?, claimed)
        };
        verdict.findings.extend(references.findings);
        verdict.findings.extend(claimed.findings);
        verdict.refusal = claimed.refusal;
        if let Some(placeholder) = references.placeholder.filter(|_| verdict.allows()) {
            claims.give_way(&claim.request, placeholder, self.deadline).await;
        }
        Ok(())
    }

    async fn claim(&self, claims: &Claims, Claim { request, overrides }: &mut Claim, is_denied: bool) -> Verdict {
        request.is_read_only |= is_denied;
        let is_decisive = request.uniqueness != Uniqueness::Advised && !is_denied;
        match claims.claim(request, if is_decisive { self.deadline } else { self.lookup_deadline }).await {
            Availability::TakenBy(holder) => {
                Verdict::of(self.conflict(claims.tracked.kind, &request.target, &holder, overrides))
            }
            Availability::Free => Verdict::default(),
            _ if !is_decisive => Verdict::default(),
            Availability::NameTaken => Verdict::refused(Refusal::AlreadyExists),
            Availability::Busy(why) => Verdict::refused(Refusal::Busy(why)),
            Availability::Unknown(error) => Verdict::refused(Refusal::Unavailable(format!(
                "admitd cannot make sure that the target is free: {error}"
            ))),
        }
    }

    /// This stage reads nothing of the object, which is gone by now.
    fn conflict(&self, kind: &Kind, target: &Target, holder: &str, overrides: &Overrides<'_>) -> Findings {
        let (config, nothing) = (&self.replica.cluster.config, Document::default());
        let context = Context { overrides, ..Context::new(config, &target.namespace) };
        pipeline::evaluate(kind, Stage::Conflict { target, holder }, &Write::creation(nothing.root()), &context)
            .findings
    }
}
