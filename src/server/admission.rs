//! Turns a review into a verdict: the pure rules, fed with what the cluster knows.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, timeout_at};

use crate::cluster::Cluster;
use crate::cluster::claims::{Attempt, Bid, Outcome};
use crate::cluster::tracked::{Installed, crds};
use crate::findings::{Findings, Level};
use crate::kinds::{Context, Facts, Kind, NoFacts, Scope};
use crate::review::{Operation, Refusal, Request, Verdict};

/// Look-ups only advise, so a slow API server costs the advice and not the write.
const LOOKUP_TIME: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, PartialEq)]
pub enum Hook {
    Mutate,
    Validate,
}

impl Hook {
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
        let crd = Box::pin(timeout_at(lookup_deadline, cluster.api.get(&crds().join(&kind.crd_name())))).await;
        installed = crd.ok().and_then(|crd| Installed::read(kind, crd.ok()??.root(), cluster)).map(Arc::new);
    }
    let admission = Admission { cluster, request, kind, installed, deadline, lookup_deadline };
    let mut verdict = match hook {
        Hook::Mutate => admission.mutate().await,
        Hook::Validate => admission.validate().await,
    };
    if cluster.config.warn_only {
        verdict.findings.only_warn();
    }
    verdict
}

impl Admission<'_> {
    fn context<'c>(&'c self, facts: &'c dyn Facts) -> Context<'c> {
        let schema = self.installed.as_ref().map(|installed| &installed.schema);
        Context { config: &self.cluster.config, schema, facts, namespace: self.request.namespace }
    }

    fn judge(&self, scope: &[Scope], facts: &dyn Facts) -> Findings {
        self.kind.judge(scope, self.request.write.object, self.request.write.old, &self.context(facts))
    }

    async fn mutate(&self) -> Verdict {
        let write = &self.request.write;
        let patch =
            self.cluster.with_facts(self.lookup_deadline, |facts| self.kind.patch(write, &self.context(facts))).await;
        let mut verdict = Verdict { patch, ..Verdict::default() };
        if write.to_status {
            // Judged here, since a validating hook would cost every status write a second call.
            verdict.findings = self.judge(&[Scope::StatusTypes], &NoFacts);
        }
        if let Some(mut fault) =
            self.installed.as_ref().filter(|_| write.to_status).and_then(|installed| installed.fault.clone())
        {
            // The CRD is not the writer's fault.
            fault.level = fault.level.max(Level::Warn);
            verdict.findings.add(fault);
        }
        verdict
    }

    async fn validate(&self) -> Verdict {
        let write = &self.request.write;
        let mut verdict = Verdict::default();
        if write.to_status {
            verdict.findings = self.judge(&[Scope::StatusTypes], &NoFacts);
        } else if write.changes_spec() {
            verdict.findings = self.judge(&[Scope::SpecTypes, Scope::Spec], &NoFacts);
            if !write.old.is_some_and(|old| (self.kind.keeps_references)(write.object, old)) {
                Box::pin(self.consult_cluster(&mut verdict)).await;
            }
        }
        verdict
    }

    /// The claim comes last among whatever can deny: a claim that is not used makes rivals wait.
    async fn consult_cluster(&self, verdict: &mut Verdict) {
        let references = self.cluster.with_facts(self.lookup_deadline, |facts| self.judge(&[Scope::References], facts));
        let is_denied = verdict.findings.denies();
        let (references, claim) =
            if self.kind.exclusive.is_none() || self.kind.may_deny(Scope::References, &self.cluster.config) {
                let references = references.await;
                let is_denied = is_denied || references.denies();
                (references, self.claim(is_denied).await)
            } else {
                tokio::join!(references, self.claim(is_denied))
            };
        verdict.findings.extend(references);
        verdict.findings.extend(claim.findings);
        verdict.refusal = claim.refusal;
    }

    async fn claim(&self, is_denied: bool) -> Verdict {
        let (request, config, mut verdict) = (self.request, &self.cluster.config, Verdict::default());
        let (Some(claims), Some(exclusive)) = (self.cluster.claims(self.kind), &self.kind.exclusive) else {
            return verdict;
        };
        let target = (self.kind.target)(request.write.object, request.namespace);
        let Some(target) = target.filter(|_| config.level(exclusive.rule) != Level::Off) else { return verdict };
        let [uid, generation] = request.write.object.get("metadata").pick(["uid", "generation"]);
        // The API server rejects such names itself, and a forged review must not fill a Lease with them.
        if [request.name(), uid.text(), &target.namespace, &target.kind, &target.name]
            .iter()
            .any(|name| name.len() > 253)
        {
            return verdict;
        }
        let bid = Bid {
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
            is_probe: request.dry_run || is_denied,
        };
        let is_decisive = claims.is_enforced && !is_denied;
        let refusal = match claims.admit(&bid, if is_decisive { self.deadline } else { self.lookup_deadline }).await {
            Outcome::Free => None,
            Outcome::TakenBy(holder) => {
                verdict.findings.add((exclusive.taken)(&bid.target, &holder, config));
                None
            }
            Outcome::NameTaken => Some(Refusal::AlreadyExists),
            Outcome::Busy(why) => Some(Refusal::Busy(why)),
            Outcome::Failed(error) => {
                Some(Refusal::Unavailable(format!("admitd cannot make sure that the target is free: {error}")))
            }
        };
        Verdict { refusal: refusal.filter(|_| is_decisive), ..verdict }
    }
}
