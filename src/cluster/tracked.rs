//! Follows one custom kind: its CRD, which may come, change and go, and the objects stored under it.

use std::sync::Arc;

use parking_lot::{Mutex, RwLock};
use tokio::sync::watch;
use tokio::time::Instant;

use super::api::Url;
use super::index::{Entry, Index};
use super::watch::Event;
use super::{Cluster, Listener};
use crate::findings::{Finding, Level};
use crate::json::Json;
use crate::kinds::{Context, Kind, NoFacts, ObjectName, Scope, codeco_crd};
use crate::schema::Schema;

/// One revision of an established CRD.
pub struct Installed {
    revision: (String, i64),
    pub schema: Schema,
    /// A gap through which writes lose data.
    pub fault: Option<Finding>,
    pub seen: Instant,
}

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
    pub index: Mutex<Index>,
    installed: RwLock<Option<Arc<Installed>>>,
    pub crd_changes: watch::Sender<()>,
    /// Also signals every change to the index.
    pub phase: watch::Sender<Phase>,
}

pub fn crds() -> Url {
    Url::collection(&codeco_crd::KIND.resource(), "")
}

impl Installed {
    pub fn read(kind: &Kind, crd: Json<'_>, cluster: &Cluster) -> Option<Self> {
        let [uid, generation] = crd.get("metadata").pick(["uid", "generation"]);
        let mut conditions = crd.at(&["status", "conditions"]).items();
        conditions.find(|condition| {
            condition.get("type").text() == "Established" && condition.get("status").text() == "True"
        })?;
        let schema = Schema::outline_of_crd(crd, kind.version)?;
        let revision = (uid.text().into(), generation.as_i64().unwrap_or_default());
        Some(Self { revision, fault: (kind.schema_fault)(&schema, &cluster.config), schema, seen: Instant::now() })
    }
}

impl Tracked {
    pub fn new(kind: &'static Kind) -> Self {
        Self {
            kind,
            index: Mutex::new(Index::new(kind.exclusive.is_some())),
            installed: RwLock::default(),
            crd_changes: watch::Sender::new(()),
            phase: watch::Sender::new(Phase::Starting),
        }
    }

    pub fn installed(&self) -> Option<Arc<Installed>> {
        self.installed.read().clone()
    }

    pub fn is_complete(&self) -> bool {
        self.phase.borrow().is_complete()
    }

    pub async fn follow_crd(&self, cluster: &Cluster) {
        let name = self.kind.crd_name();
        let handle = |crd: Option<Json<'_>>| {
            let (old, new) = (self.installed(), crd.and_then(|crd| Installed::read(self.kind, crd, cluster)));
            if *self.phase.borrow() != Phase::Starting
                && old.as_ref().map(|old| &old.revision) == new.as_ref().map(|new| &new.revision)
            {
                return;
            }
            let had_fault = old.is_some_and(|old| old.fault.is_some());
            if let Some(fault) =
                new.as_ref().and_then(|new| new.fault.as_ref()).filter(|fault| !had_fault && fault.level != Level::Off)
            {
                tracing::warn!(crd = name, rule = fault.rule.id, "{} {}; {}", fault.path, fault.problem, fault.remedy);
            }
            let exists = new.is_some();
            *self.installed.write() = new.map(Arc::new);
            self.phase.send_modify(|phase| match (exists, *phase) {
                (true, Phase::Synced) => {}
                (true, _) => *phase = Phase::Listing,
                (false, _) => *phase = Phase::NoCrd,
            });
            self.crd_changes.send_replace(());
        };
        cluster.watches.run_one(&format!("crd/{}", self.kind.plural), crds(), &name, handle).await;
    }

    /// Lists again whenever what is right for an object may have changed: with the CRD, and with the
    /// selectors of the registration.
    pub async fn follow_objects(&self, cluster: &Cluster, listener: &dyn Listener) {
        let (mut crd_changes, mut registration) = (self.crd_changes.subscribe(), cluster.registration.subscribe());
        loop {
            crd_changes.mark_unchanged();
            let Ok(coverage) =
                registration.wait_for(|state| state.is_known()).await.map(|state| state.coverage(self.kind))
            else {
                return;
            };
            let follow = async {
                let Some(installed) = self.installed() else {
                    cluster.watches.forget(self.kind.plural);
                    self.index.lock().start_list();
                    self.end_list(listener);
                    return std::future::pending().await;
                };
                let handle = |event: Event<'_>| self.handle(event, &installed, cluster, listener);
                cluster.watches.run(self.kind.plural, Url::collection(&self.kind.resource(), ""), handle).await;
            };
            tokio::select! {
                () = follow => {}
                _ = crd_changes.changed() => {}
                () = async { drop(registration.wait_for(|state| state.coverage(self.kind) != coverage).await) } => {}
            }
        }
    }

    fn end_list(&self, listener: &dyn Listener) {
        let gone = self.index.lock().end_list();
        gone.iter().for_each(|name| listener.removed(self.kind, name));
    }

    fn handle(&self, event: Event<'_>, installed: &Installed, cluster: &Cluster, listener: &dyn Listener) {
        match event {
            Event::ListStarted => self.index.lock().start_list(),
            Event::Listed(object) | Event::Changed(object) => {
                let name = ObjectName::of(object);
                let context = Context {
                    config: &cluster.config,
                    schema: Some(&installed.schema),
                    facts: &NoFacts,
                    namespace: &name.namespace,
                };
                self.store(object, &name, &context);
                listener.stored(self.kind, object, &context, matches!(event, Event::Changed(_)));
            }
            Event::Deleted(object) => {
                let name = ObjectName::of(object);
                self.index.lock().delete(&name, object.at(&["metadata", "uid"]).text());
                listener.removed(self.kind, &name);
            }
            Event::ListEnded => self.end_list(listener),
        }
        self.phase.send_modify(|phase| {
            if matches!(event, Event::ListEnded) && *phase == Phase::Listing {
                *phase = Phase::Synced;
            }
        });
    }

    fn store(&self, object: Json<'_>, name: &ObjectName, context: &Context<'_>) {
        let [uid, generation] = object.get("metadata").pick(["uid", "generation"]);
        let (uid, generation) = (uid.text(), generation.as_i64().unwrap_or_default());
        // Most events are status writes, which leave a good spec good.
        let has_known_spec = self
            .index
            .lock()
            .get(name)
            .is_some_and(|old| (&*old.uid, old.generation, old.is_undecodable) == (uid, generation, false));
        let scopes: &[_] = if has_known_spec { &[Scope::StatusTypes] } else { &[Scope::SpecTypes, Scope::StatusTypes] };
        let undecodable = self.kind.first_undecodable(scopes, object, context);
        let target = (self.kind.target)(object, &name.namespace).map(Arc::new);
        let entry =
            Entry { uid: uid.into(), generation, target: target.clone(), is_undecodable: undecodable.is_some() };
        let mut index = self.index.lock();
        let old = index.insert(name.clone(), entry);
        let (kind, namespace) = (self.kind.kind, &*name.namespace);
        if let Some(finding) = undecodable.filter(|_| old.as_ref().is_none_or(|old| !old.is_undecodable)) {
            let (field, rule) = (finding.path, finding.rule.id);
            tracing::warn!(kind, namespace, name = &*name.name, %field, rule, "a stored object cannot be decoded by its consumers");
        }
        if let Some((exclusive, target)) = self
            .kind
            .exclusive
            .as_ref()
            .zip(target.filter(|new| old.is_none_or(|old| old.target.as_ref() != Some(new))))
            && let Some(other) = index.targeting(&target).find(|other| *other != name)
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
