//! What a replica remembers of the stored objects of one kind: names, targets and the rules that they break, never bodies.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use compact_str::CompactString;
use foldhash::HashMap;
use smallvec::SmallVec;
use tokio::time::Instant;

use super::faults::Faults;
use crate::findings::{Level, Rule};
use crate::kinds::{Kind, ObjectName, Target};

pub struct Entry {
    pub uid: Box<str>,
    pub generation: i64,
    pub target: Option<Arc<Target>>,
    pub is_undecodable: bool,
    pub faults: Faults,
    /// The level that sharing its target would have.
    pub conflict_level: Level,
}

impl Entry {
    fn is_reported_like(&self, other: &Self) -> bool {
        (&self.uid, &self.target, &self.faults, self.conflict_level)
            == (&other.uid, &other.target, &other.faults, other.conflict_level)
    }
}

#[derive(Default)]
pub struct Index {
    /// With the list during or after which each was last seen.
    objects: BTreeMap<Arc<ObjectName>, (Entry, u32)>,
    by_target: BTreeMap<Arc<Target>, SmallVec<Arc<ObjectName>, 1>>,
    /// The last generation of objects that are gone, by uid. Only kept where targets are claimed.
    departed: Option<HashMap<Box<str>, (i64, Instant)>>,
    list: u32,
    /// The namespaces whose faults may have changed. Only kept once someone asks.
    changed: Option<BTreeSet<CompactString>>,
}

impl Index {
    pub fn new(remembers_departures: bool) -> Self {
        Self { departed: remembers_departures.then(HashMap::default), ..Self::default() }
    }

    /// Returns the entry that it replaces.
    pub fn insert(&mut self, name: ObjectName, entry: Entry) -> Option<Entry> {
        let replaced = self.take(&name);
        if let Some(old) = replaced.as_ref().filter(|old| old.uid != entry.uid) {
            self.depart(&old.uid, old.generation);
        }
        if replaced.as_ref().is_none_or(|old| !old.is_reported_like(&entry)) {
            self.note_change(&name);
        }
        let name = Arc::new(name);
        if let Some(target) = &entry.target {
            let names = self.by_target.entry(target.clone()).or_default();
            names.insert(names.partition_point(|other| *other < name), name.clone());
        }
        self.objects.insert(name, (entry, self.list));
        replaced
    }

    /// A DELETED event, which proves that every write to that uid is over.
    pub fn delete(&mut self, name: &ObjectName, uid: &str) {
        self.take(name);
        self.note_change(name);
        self.depart(uid, i64::MAX);
    }

    fn note_change(&mut self, name: &ObjectName) {
        if let Some(changed) = &mut self.changed {
            changed.insert(name.namespace.clone());
        }
    }

    /// The first time, all that have objects, since any may have changed after `namespaces` was asked.
    pub fn take_changed(&mut self) -> BTreeSet<CompactString> {
        self.changed.replace(BTreeSet::new()).unwrap_or_else(|| self.namespaces())
    }

    pub fn namespaces(&self) -> BTreeSet<CompactString> {
        BTreeSet::from_iter(self.objects.keys().map(|name| &name.namespace)).into_iter().cloned().collect()
    }

    /// Visits each rule that each object breaks, in one namespace or in all. Of those with one target, all but the first do.
    pub fn each_fault(
        &self,
        namespace: Option<&str>,
        kind: &Kind,
        mut visit: impl FnMut(&ObjectName, &Entry, &'static Rule, Level),
    ) {
        let (first, is_wanted) =
            (namespace.unwrap_or_default(), |own: &str| namespace.is_none_or(|wanted| wanted == own));
        let objects = self.objects.range::<ObjectName, _>(ObjectName::new(first, "")..);
        for (name, (entry, _)) in objects.take_while(|(name, _)| is_wanted(&name.namespace)) {
            let faults = entry.faults.as_slice();
            for (position, fault) in faults.iter().enumerate() {
                // Its spec and its status may break the same.
                if faults[..position].iter().all(|earlier| !std::ptr::eq(earlier.rule(), fault.rule())) {
                    visit(name, entry, fault.rule(), fault.level);
                }
            }
        }
        let Some(exclusive) = &kind.exclusive else { return };
        let targets = self.by_target.range::<Target, _>(Target::new(first, "", "")..);
        for name in targets.take_while(|(target, _)| is_wanted(&target.namespace)).flat_map(|(_, names)| &names[1..]) {
            if let Some(entry) = self.get(name).filter(|entry| entry.conflict_level != Level::Off) {
                visit(name, entry, exclusive.rule, entry.conflict_level);
            }
        }
    }

    fn take(&mut self, name: &ObjectName) -> Option<Entry> {
        let (entry, _) = self.objects.remove(name)?;
        if let Some((target, names)) =
            entry.target.as_ref().and_then(|target| Some((target, self.by_target.get_mut(target)?)))
        {
            names.retain(|other| **other != *name);
            if names.is_empty() {
                self.by_target.remove(target);
            }
        }
        Some(entry)
    }

    fn depart(&mut self, uid: &str, generation: i64) {
        if let Some(departed) = &mut self.departed {
            departed.insert(uid.into(), (generation, Instant::now()));
        }
    }

    pub fn forget_departures(&mut self, older_than: Duration) {
        if let Some(departed) = &mut self.departed {
            departed.retain(|_, (_, since)| since.elapsed() < older_than);
            departed.shrink_to_fit();
        }
    }

    pub fn start_list(&mut self) {
        self.list = self.list.wrapping_add(1);
    }

    /// Drops what the list did not bring, and returns its names. Absence proves nothing about writes
    /// in flight, so only the generation that was seen counts.
    pub fn end_list(&mut self) -> Vec<Arc<ObjectName>> {
        let gone: Vec<_> =
            self.objects.iter().filter(|(_, (_, list))| *list != self.list).map(|(name, _)| name.clone()).collect();
        for name in &gone {
            if let Some(entry) = self.take(name) {
                self.depart(&entry.uid, entry.generation);
                self.note_change(name);
            }
        }
        gone
    }

    pub fn get(&self, name: &ObjectName) -> Option<&Entry> {
        self.objects.get(name).map(|(entry, _)| entry)
    }

    /// Whether the object with this uid was seen at this generation or later, or seen deleted.
    pub fn has_seen(&self, name: &ObjectName, uid: &str, generation: i64) -> bool {
        let stored = self.get(name).filter(|entry| *entry.uid == *uid).map(|entry| entry.generation);
        stored.or_else(|| Some(self.departed.as_ref()?.get(uid)?.0)).is_some_and(|seen| seen >= generation)
    }

    /// In the index's own allocation, if it has one.
    pub fn share(&self, target: Target) -> Arc<Target> {
        self.by_target.get_key_value(&target).map_or_else(|| target.into(), |(shared, _)| shared.clone())
    }

    /// In the order of their names.
    pub fn targeting(&self, target: &Target) -> impl Iterator<Item = &ObjectName> {
        self.by_target.get(target).into_iter().flatten().map(|name| &**name)
    }

    pub fn targets_in(&self, namespace: &str) -> impl Iterator<Item = (&Target, &ObjectName)> {
        let from = self.by_target.range::<Target, _>(Target::new(namespace, "", "")..);
        from.take_while(move |(target, _)| *target.namespace == *namespace)
            .map(|(target, names)| (&**target, &*names[0]))
    }

    pub fn object_count(&self) -> usize {
        self.objects.len()
    }

    pub fn undecodable_count(&self) -> usize {
        self.objects.values().filter(|(entry, _)| entry.is_undecodable).count()
    }

    pub fn shared_target_count(&self) -> usize {
        self.by_target.values().filter(|names| names.len() > 1).count()
    }
}
