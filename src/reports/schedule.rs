//! What is known of the stored Reports, and when each namespace's is next looked at.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use compact_str::CompactString;
use tokio::time::Instant;

/// Before a Report that someone else changed is put right, or a failed write is tried again. Replicas of two
/// configurations disagree during a rollout, and must not write in turns.
pub const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Clone, PartialEq)]
pub enum Stored {
    Own {
        version: String,
        digest: String,
    },
    /// Someone else's of the same name, which is left alone.
    Foreign,
}

#[derive(Default)]
pub struct Schedule {
    stored: BTreeMap<CompactString, Stored>,
    due: BTreeMap<CompactString, Instant>,
    /// Whether `stored` reflects a whole list.
    is_listed: bool,
}

impl Schedule {
    pub fn start_list(&mut self) {
        (self.is_listed, self.stored) = (false, BTreeMap::new());
    }

    /// `with_objects` are the namespaces that may need a Report.
    pub fn end_list(&mut self, with_objects: BTreeSet<CompactString>) {
        self.is_listed = true;
        let known = Vec::from_iter(self.stored.keys().cloned());
        known.into_iter().chain(with_objects).for_each(|namespace| self.look_in(namespace, Duration::ZERO));
    }

    pub fn observe(&mut self, namespace: CompactString, stored: Option<Stored>) {
        match stored {
            Some(stored) => self.stored.insert(namespace.clone(), stored),
            None => self.stored.remove(&namespace),
        };
        self.look_in(namespace, PATIENCE);
    }

    /// After `delay`, unless it is due sooner.
    pub fn look_in(&mut self, namespace: CompactString, delay: Duration) {
        let time = Instant::now() + delay;
        self.due.entry(namespace).and_modify(|due| *due = time.min(*due)).or_insert(time);
    }

    pub fn take_due(&mut self) -> Vec<CompactString> {
        let (now, is_listed) = (Instant::now(), self.is_listed);
        self.due.extract_if(.., |_, due| is_listed && *due <= now).map(|(namespace, _)| namespace).collect()
    }

    pub fn stored(&self, namespace: &str) -> Option<Stored> {
        self.stored.get(namespace).cloned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_change_of_objects_is_due_at_once_and_one_of_the_report_after_a_minute() {
        let mut schedule = Schedule::default();
        schedule.observe("left".into(), Some(Stored::Foreign));
        schedule.look_in("early".into(), Duration::ZERO);
        assert!(schedule.take_due().is_empty());
        schedule.end_list(["shop".into()].into());
        assert_eq!(schedule.take_due(), ["early", "left", "shop"].map(Box::from));

        schedule.observe("shop".into(), None);
        schedule.observe("lab".into(), None);
        schedule.look_in("lab".into(), Duration::ZERO);
        assert_eq!(schedule.take_due(), [Box::from("lab")]);
        tokio::time::advance(PATIENCE).await;
        assert_eq!((schedule.take_due(), schedule.take_due()), (vec!["shop".into()], vec![]));
    }
}
