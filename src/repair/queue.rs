//! Which repair comes next. Lanes take turns, and so do fresh changes, the backlog and the lanes that fail.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use tokio::time::Instant;

use super::lane::{JobEnd, Lane, Priority, Schedule};
use crate::kinds::{Kind, ObjectName};

/// All failing lanes together get no more than this, so that they leave workers and pace to the others.
const MAX_RETRIES_RUNNING: usize = 4;
const BETWEEN_RETRIES: Duration = Duration::from_millis(200);

/// A kind's plural and a namespace.
type LaneName = (&'static str, Arc<str>);

/// The lanes of one class take turns.
#[derive(Clone, Copy, PartialEq)]
enum Class {
    Fresh,
    Backlog,
    Retry,
}

const CLASSES: [Class; 3] = [Class::Fresh, Class::Backlog, Class::Retry];

/// One object that a worker has taken.
pub struct Job {
    pub plural: &'static str,
    pub namespace: Arc<str>,
    pub name: Arc<str>,
    class: Class,
}

pub enum Poll {
    Ready(Job),
    NotBefore(Instant),
    /// Until an object is noticed or a job ends.
    Idle,
}

pub struct Queue {
    lanes: HashMap<LaneName, Lane>,
    /// By class, the lanes with a job to start, in the order in which they can. Being served sends a lane to the back.
    rotations: [BTreeSet<(Instant, LaneName)>; 3],
    /// The class that goes first next time.
    next_class: usize,
    retries_running: usize,
    next_retry: Instant,
}

/// When a lane can start a job of a class, and with which priority.
fn next_start(lane: &Lane, class: Class) -> Option<(Instant, Priority)> {
    let of = |priority| Some((lane.next_start(priority)?, priority));
    match (class, lane.is_failing()) {
        (Class::Fresh, false) => of(Priority::Fresh),
        (Class::Backlog, false) => of(Priority::Backlog),
        (Class::Retry, true) => {
            [Priority::Fresh, Priority::Backlog].into_iter().filter_map(of).min_by_key(|(start, _)| *start)
        }
        _ => None,
    }
}

impl Queue {
    pub fn new() -> Self {
        Self {
            lanes: HashMap::default(),
            rotations: Default::default(),
            next_class: 0,
            retries_running: 0,
            next_retry: Instant::now(),
        }
    }

    pub fn notice(&mut self, kind: &Kind, object: &ObjectName, version: &str, schedule: Schedule) {
        self.change_lane((kind.plural, Arc::from(&*object.namespace)), |lane| {
            lane.notice(&object.name, version, schedule)
        });
    }

    pub fn withdraw(&mut self, kind: &Kind, object: &ObjectName) {
        if !self.lanes.is_empty() {
            self.change_lane((kind.plural, Arc::from(&*object.namespace)), |lane| lane.withdraw(&object.name));
        }
    }

    pub fn poll(&mut self) -> Poll {
        let in_turn = CLASSES.into_iter().cycle().skip(self.next_class).take(CLASSES.len());
        let heads = Vec::from_iter(in_turn.filter_map(|class| Some((class, self.head(class)?))));
        let Some((class, (_, lane_name))) = heads.iter().find(|(_, (start, _))| *start <= Instant::now()).cloned()
        else {
            return heads.iter().map(|(_, (start, _))| *start).min().map_or(Poll::Idle, Poll::NotBefore);
        };
        let name = self.change_lane(lane_name.clone(), |lane| lane.start(next_start(lane, class)?.1));
        self.next_class = class as usize + 1;
        if class == Class::Retry {
            self.retries_running += 1;
            self.next_retry = Instant::now() + BETWEEN_RETRIES;
        }
        let (plural, namespace) = lane_name;
        Poll::Ready(Job { plural, namespace, name: name.expect("a lane in a rotation has a job"), class })
    }

    pub fn finish(&mut self, job: Job, end: JobEnd) {
        self.retries_running -= usize::from(job.class == Class::Retry);
        self.change_lane((job.plural, job.namespace), |lane| lane.finish(job.name, end));
    }

    pub fn waiting_count(&self) -> usize {
        self.lanes.values().map(Lane::waiting_count).sum()
    }

    pub fn has_retries(&self) -> bool {
        self.retries_running > 0 || !self.rotations[Class::Retry as usize].is_empty()
    }

    fn head(&self, class: Class) -> Option<(Instant, LaneName)> {
        let (start, lane) = self.rotations[class as usize].first()?.clone();
        match class {
            Class::Retry => (self.retries_running < MAX_RETRIES_RUNNING).then(|| (start.max(self.next_retry), lane)),
            Class::Fresh | Class::Backlog => Some((start, lane)),
        }
    }

    /// Keeps the rotations in step with the lane, and drops the lane once it is empty.
    fn change_lane<T>(&mut self, name: LaneName, change: impl FnOnce(&mut Lane) -> T) -> T {
        let lane = self.lanes.entry(name.clone()).or_insert_with(Lane::new);
        let place = |lane: &Lane, class| next_start(lane, class).map(|(start, _)| (start, name.clone()));
        let before = CLASSES.map(|class| place(lane, class));
        let result = change(lane);
        for ((rotation, class), before) in self.rotations.iter_mut().zip(CLASSES).zip(before) {
            before.inspect(|place| _ = rotation.remove(place));
            rotation.extend(place(lane, class));
        }
        if lane.is_empty() {
            self.lanes.remove(&name);
        }
        result
    }
}

#[cfg(test)]
mod tests;
