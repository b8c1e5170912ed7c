//! Lets pure rules use facts from the cluster: they run, what they asked for is fetched, they run again.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use futures_util::future::join_all;
use tokio::time::{Instant, timeout_at};

use super::Cluster;
use super::index::Index;
use super::lookup::ServedKinds;
use crate::kinds::{Answer, Facts, Kind, MAX_TARGETING, ObjectName, Query, Target};

struct Inquiry<'c> {
    cluster: &'c Cluster,
    answers: HashMap<Query, Option<Answer>>,
    open: RefCell<Vec<Query>>,
    served_kinds: Option<Option<ServedKinds>>,
    wants_served_kinds: Cell<bool>,
    kubernetes_minor: Option<Option<u32>>,
    wants_kubernetes_minor: Cell<bool>,
}

impl Cluster {
    /// The result of `run` once it has all it asks for, or with what there is at the deadline.
    pub async fn with_facts<T>(&self, deadline: Instant, run: impl Fn(&dyn Facts) -> T) -> T {
        let mut inquiry = Inquiry {
            cluster: self,
            answers: HashMap::new(),
            open: RefCell::default(),
            served_kinds: None,
            wants_served_kinds: Cell::new(false),
            kubernetes_minor: None,
            wants_kubernetes_minor: Cell::new(false),
        };
        loop {
            let result = run(&inquiry);
            let (open, wants_served_kinds) = (inquiry.open.take(), inquiry.wants_served_kinds.take());
            let wants_kubernetes_minor = inquiry.wants_kubernetes_minor.take();
            if open.is_empty() && !wants_served_kinds && !wants_kubernetes_minor {
                return result;
            }
            // Boxed, so that the many reviews that ask for nothing do not carry this future's size.
            Box::pin(async {
                let answers =
                    join_all(open.iter().map(|query| timeout_at(deadline, self.lookups.objects(query)))).await;
                inquiry.answers.extend(open.into_iter().zip(answers.into_iter().map(|answer| answer.ok().flatten())));
                if wants_kubernetes_minor {
                    inquiry.kubernetes_minor =
                        Some(timeout_at(deadline, self.lookups.kubernetes_minor()).await.ok().flatten());
                }
                if wants_served_kinds {
                    inquiry.served_kinds = Some(self.lookups.served_kinds(deadline).await);
                }
            })
            .await;
        }
    }
}

impl Inquiry<'_> {
    fn indexed<T: Default>(&self, kind: &Kind, read: impl FnOnce(&Index) -> T) -> T {
        self.cluster.tracked(kind).map(|tracked| read(&tracked.index.lock())).unwrap_or_default()
    }
}

impl Facts for Inquiry<'_> {
    fn objects(&self, query: Query) -> Option<Answer> {
        let answer = self.answers.get(&query);
        if answer.is_none() && !self.open.borrow().contains(&query) {
            self.open.borrow_mut().push(query);
        }
        answer?.clone()
    }

    fn groups_serving(&self, kind: &str) -> Option<Vec<String>> {
        self.wants_served_kinds.set(self.served_kinds.is_none());
        let served = self.served_kinds.as_ref()?.as_ref()?;
        Some(served.iter().filter(|(served, _)| served == kind).map(|(_, group)| group.clone()).collect())
    }

    fn kubernetes_minor(&self) -> Option<u32> {
        self.wants_kubernetes_minor.set(self.kubernetes_minor.is_none());
        self.kubernetes_minor?
    }

    fn targeting(&self, kind: &Kind, target: &Target) -> Vec<ObjectName> {
        self.indexed(kind, |index| index.targeting(target).take(MAX_TARGETING).cloned().collect())
    }

    fn targets_in(&self, kind: &Kind, namespace: &str) -> Vec<(Target, Box<str>)> {
        self.indexed(kind, |index| {
            index.targets_in(namespace).map(|(target, name)| (target.clone(), name.name.clone())).collect()
        })
    }

    fn has_targets_in(&self, kind: &Kind, namespace: &str) -> bool {
        self.indexed(kind, |index| index.targets_in(namespace).next().is_some())
    }

    fn exists(&self, kind: &Kind, name: &ObjectName) -> bool {
        self.indexed(kind, |index| index.get(name).is_some())
    }
}
