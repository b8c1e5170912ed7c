//! Follows one custom kind: its CRD, which may come, change and go, and the objects stored under it.

use std::sync::Arc;

use kube::api::ListParams;
use parking_lot::Mutex;
use tokio::sync::watch;

use super::crd::{self, Installed};
use super::faults::{self, Faults, Part};
use super::index::{Entry, Index};
use super::raw_object::RawObject;
use super::watch::Event;
use super::{Cluster, Subscriber};
use crate::config::Config;
use crate::findings::{Finding, Level};
use crate::kinds::{Context, Kind, ObjectName, Scope, Target};
use crate::pipeline;

#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    Starting,
    NoCrd,
    Listing,
    Synced,
}

impl Phase {
    /// Whether the index reflects a complete list, or there is nothing to list.
    pub fn is_complete(self) -> bool {
        matches!(self, Self::NoCrd | Self::Synced)
    }
}

pub struct Tracked {
    pub kind: &'static Kind,
    pub crd: watch::Sender<Option<Arc<Installed>>>,
    pub phase: watch::Sender<Phase>,
    pub index: Mutex<Index>,
    pub index_changes: watch::Sender<()>,
}

impl Tracked {
    pub fn new(kind: &'static Kind) -> Self {
        Self {
            kind,
            crd: watch::Sender::new(None),
            phase: watch::Sender::new(Phase::Starting),
            index: Mutex::new(Index::new(kind.exclusive.is_some())),
            index_changes: watch::Sender::new(()),
        }
    }

    pub fn installed(&self) -> Option<Arc<Installed>> {
        self.crd.borrow().clone()
    }

    /// A gap in the installed CRD through which writes lose data.
    pub fn schema_fault(&self, config: &Config) -> Option<Finding> {
        (self.kind.schema_fault)(&self.installed()?.schema, config)
    }

    pub fn is_complete(&self) -> bool {
        self.phase.borrow().is_complete()
    }

    pub async fn wait_until_complete(&self) {
        self.phase.subscribe().wait_for(|phase| phase.is_complete()).await.ok();
    }

    /// Never returns.
    pub async fn follow_crd(&self, cluster: &Cluster) {
        let handle =
            |crd: Option<_>| self.set_crd(crd.and_then(|crd| Installed::read(self.kind, crd)), &cluster.config);
        cluster
            .watches
            .run_one(&format!("crd/{}", self.kind.plural), crd::api(&cluster.client), &self.kind.crd_name(), handle)
            .await;
    }

    fn set_crd(&self, installed: Option<Installed>, config: &Config) {
        let is_known =
            self.installed().as_ref().map(|old| &old.revision) == installed.as_ref().map(|new| &new.revision);
        if is_known && *self.phase.borrow() != Phase::Starting {
            return;
        }
        let had_fault = self.schema_fault(config).is_some();
        self.phase.send_modify(|phase| match (&installed, *phase) {
            (Some(_), Phase::Synced) => {}
            (Some(_), _) => *phase = Phase::Listing,
            (None, _) => *phase = Phase::NoCrd,
        });
        self.crd.send_replace(installed.map(Arc::new));
        if let Some(fault) = self.schema_fault(config).filter(|fault| !had_fault && fault.level != Level::Off) {
            tracing::warn!(
                crd = self.kind.crd_name(),
                rule = fault.rule.id,
                "{} {}; {}",
                fault.path,
                fault.problem,
                fault.remedy
            );
        }
    }

    /// Lists again whenever what is right for an object may have changed: with the CRD, the selectors of the
    /// registration, and an override that lapses. Never returns.
    pub async fn follow_objects(&self, cluster: &Cluster, subscriber: &dyn Subscriber) {
        let (mut crd, mut registration) = (self.crd.subscribe(), cluster.registration.subscribe());
        let mut lapsed = cluster.lapsed.subscribe();
        registration.wait_for(|registration| registration.is_known()).await.ok();
        loop {
            lapsed.mark_unchanged();
            let (installed, coverage) = (crd.borrow_and_update().clone(), registration.borrow().coverage(self.kind));
            let follow = async {
                let Some(installed) = installed else {
                    cluster.watches.forget(self.kind.plural);
                    self.index.lock().start_list();
                    self.end_list(subscriber);
                    return std::future::pending().await;
                };
                let api = RawObject::api(&cluster.client, &self.kind.resource(), "");
                let handle = |event| self.handle(event, &installed, &cluster.config, subscriber);
                cluster.watches.run(self.kind.plural, api, ListParams::default(), handle).await;
            };
            tokio::select! {
                () = follow => {}
                _ = crd.changed() => {}
                _ = lapsed.changed() => {}
                () = async { drop(registration.wait_for(|registration| registration.coverage(self.kind) != coverage).await) } => {}
            }
        }
    }

    fn end_list(&self, subscriber: &dyn Subscriber) {
        let gone = self.index.lock().end_list();
        gone.iter().for_each(|name| subscriber.removed(self.kind, name));
    }

    fn handle(&self, event: Event<RawObject>, installed: &Installed, config: &Config, subscriber: &dyn Subscriber) {
        match &event {
            Event::ListStarted => self.index.lock().start_list(),
            Event::Listed(object) | Event::Changed(object) => {
                let name = object.name();
                let overrides = &config.overrides_for(&name.namespace, object.json(), None);
                let context =
                    Context { schema: Some(&installed.schema), overrides, ..Context::new(config, &name.namespace) };
                let is_fresh = matches!(event, Event::Changed(_));
                self.store(object, &name, &context, is_fresh);
                subscriber.stored(self.kind, object, &context, is_fresh);
            }
            Event::Deleted(object) => {
                self.index.lock().delete(&object.name(), object.uid());
                subscriber.removed(self.kind, &object.name());
            }
            Event::ListEnded => {
                self.end_list(subscriber);
                if *self.phase.borrow() == Phase::Listing {
                    self.phase.send_replace(Phase::Synced);
                }
            }
        }
        self.index_changes.send_replace(());
    }

    fn store(&self, object: &RawObject, name: &ObjectName, context: &Context<'_>, is_fresh: bool) {
        let (uid, generation) = (object.uid(), object.generation());
        // Most events are status writes, which leave a spec as good or bad as it was.
        let same_spec = |old: &&Entry| is_fresh && *old.uid == *uid && old.generation == generation;
        let known = self
            .index
            .lock()
            .get(name)
            .filter(same_spec)
            .map(|old| (old.is_undecodable, old.faults.as_slice().to_vec()));
        let scopes: &[_] = match known {
            Some((false, _)) => &[Scope::StatusTypes],
            _ => &[Scope::SpecTypes, Scope::StatusTypes],
        };
        let undecodable = self.kind.first_undecodable(scopes, object.json(), context);
        let target = (self.kind.target)(object.json(), &name.namespace).filter(Target::is_possible).map(Arc::new);
        let find = |part| faults::find(self.kind, part, object.json(), context);
        let mut faults = known.map_or_else(|| find(Part::Spec), |(_, faults)| faults);
        faults.retain(|fault| fault.part == Part::Spec);
        faults.extend(undecodable.iter().flat_map(|_| find(Part::Status)));
        let entry = Entry {
            uid: uid.into(),
            generation,
            target: target.clone(),
            is_undecodable: undecodable.is_some(),
            faults: Faults::new(&faults),
            conflict_level: pipeline::conflict_level(self.kind, context),
        };
        let old = self.index.lock().insert(name.clone(), entry);

        let (kind, namespace) = (self.kind.kind, &*name.namespace);
        if let Some(finding) = undecodable.filter(|_| old.as_ref().is_none_or(|old| !old.is_undecodable)) {
            let (field, rule) = (finding.path, finding.rule.id);
            tracing::warn!(kind, namespace, name = &*name.name, %field, rule, "a stored object cannot be decoded by its consumers");
        }
        if let Some(exclusive) = &self.kind.exclusive
            && let Some(target) = target.filter(|new| old.is_none_or(|old| old.target.as_ref() != Some(new)))
            && let Some(other) = self.index.lock().targeting(&target).find(|other| *other != name)
        {
            tracing::warn!(
                kind,
                namespace,
                name = &*name.name,
                other = &*other.name,
                rule = exclusive.rule.id,
                "two stored objects have one target"
            );
        }
    }
}
