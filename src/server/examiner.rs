//! Runs the pipeline on a review's body, as often as its look-ups require. The body is parsed anew for each run, since
//! a parsed one takes up to 16 times the memory and must not be kept through a wait.

use std::sync::Arc;

use tokio::time::{Instant, timeout_at};

use super::Replica;
use super::intake::Received;
use crate::cluster::crd::Installed;
use crate::cluster::inquiry::Inquiry;
use crate::config::Overrides;
use crate::kinds::{Context, Kind};
use crate::pipeline::{self, Evaluation, Stage};
use crate::review::{self, Annotations, Malformed, Request};

pub struct Examiner {
    replica: &'static Replica,
    body: Received,
    annotations: Annotations,
    inquiry: Inquiry<'static>,
    /// A CRD that the watch has not brought yet.
    fetched: Option<Arc<Installed>>,
    lookup_deadline: Instant,
}

/// A parsed review, and what is known for it.
pub struct Case<'c> {
    pub request: &'c Request<'c>,
    pub overrides: Overrides<'static>,
    inquiry: &'c Inquiry<'static>,
    installed: Option<Arc<Installed>>,
}

impl Case<'_> {
    pub fn evaluate(&self, kind: &Kind, stage: Stage<'_>) -> Evaluation {
        pipeline::evaluate(kind, stage, &self.request.write, &self.context())
    }

    pub fn context(&self) -> Context<'_> {
        let schema = self.installed.as_ref().map(|installed| &installed.schema);
        let (config, namespace) = (&self.inquiry.cluster.config, self.request.namespace);
        Context { schema, facts: self.inquiry, overrides: &self.overrides, ..Context::new(config, namespace) }
    }

    pub fn lacks_crd(&self, kind: &Kind) -> bool {
        self.installed.is_none() && kind.crd.is_some()
    }
}

impl Examiner {
    pub fn new(replica: &'static Replica, body: Received, annotations: Annotations, lookup_deadline: Instant) -> Self {
        Self { replica, body, annotations, inquiry: replica.cluster.inquiry(), fetched: None, lookup_deadline }
    }

    /// One run, with the facts that are at hand.
    pub async fn examine<T: Send + 'static>(
        &mut self,
        look: impl FnOnce(&Case<'_>) -> T + Send + 'static,
    ) -> Result<T, Malformed> {
        let (cluster, fetched, annotations) = (&*self.replica.cluster, self.fetched.clone(), self.annotations);
        let inquiry = std::mem::replace(&mut self.inquiry, cluster.inquiry());
        let run = move |bytes: &[u8]| {
            let document = review::parse(bytes, annotations)?;
            let request = &Request::read(document.root(), &cluster.config)?;
            let watched = request.kind.and_then(|kind| cluster.tracked(kind)?.installed());
            let overrides = cluster.config.overrides_for(request.namespace, request.write.object, Some(request.user));
            let result = look(&Case { request, overrides, inquiry: &inquiry, installed: watched.or(fetched) });
            Ok::<_, Malformed>((result, inquiry))
        };
        let (result, inquiry) = self.replica.turns.run(&self.body, run).await?;
        self.inquiry = inquiry;
        Ok(result)
    }

    pub fn has_open_questions(&self) -> bool {
        self.inquiry.has_open_questions()
    }

    /// `result`, or what `look` gives once it has all the facts that it asks for. Lets go of the body.
    pub async fn settle<T: Send + 'static>(mut self, mut result: T, look: fn(&Case<'_>) -> T) -> Result<T, Malformed> {
        while self.has_open_questions() {
            // Boxed, as are the other calls, so that the many reviews that make none do not carry their size.
            Box::pin(self.inquiry.answer(self.lookup_deadline)).await;
            result = self.examine(look).await?;
        }
        Ok(result)
    }

    /// An object can follow its CRD so closely that the watch has not brought that yet. Says whether there is one.
    pub async fn fetch_crd(&mut self, kind: &Kind) -> bool {
        let fetch = Installed::fetch(&self.replica.cluster.client, kind);
        self.fetched = timeout_at(self.lookup_deadline, fetch).await.ok().and_then(Result::ok).flatten().map(Arc::new);
        self.fetched.is_some()
    }
}
