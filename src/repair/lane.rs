//! The objects of one kind and namespace that need repair. What goes wrong in a lane slows only that lane.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use tokio::time::Instant;

use crate::retry::backoff;

const LONGEST_OBJECT_PAUSE: Duration = Duration::from_secs(30);
const LONGEST_LANE_PAUSE: Duration = Duration::from_secs(5);
/// Of a lane whose last write went through. Any other runs one job at a time, in case it hangs in another webhook.
const MAX_RUNNING: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Priority {
    /// A change that just happened.
    Fresh,
    Backlog,
}

/// When an object is to be repaired.
#[derive(Clone, Copy)]
pub struct Schedule {
    pub due: Instant,
    pub priority: Priority,
    pub failures: u32,
}

/// How a job ended.
#[derive(Debug, PartialEq)]
pub enum JobEnd {
    Mended,
    NotNeeded,
    /// Another write came first, and brings an event of its own.
    Conflict,
    /// It waits until the object has another version.
    Denied {
        version: Box<str>,
    },
    /// Nothing in the lane can be repaired for this long.
    Deferred(Duration),
    Failed,
}

enum State {
    Waiting(Schedule),
    /// With what the watch has said of the object since the job began.
    Running(Schedule, Meanwhile),
    Denied {
        version: Box<str>,
    },
}

enum Meanwhile {
    Nothing,
    /// It was deleted, or needs no repair any more.
    Withdrawn,
    Changed {
        version: Box<str>,
        schedule: Schedule,
    },
}

#[derive(Clone, Copy, PartialEq)]
enum Record {
    Untried,
    Working,
    Failing { times: u32 },
}

pub struct Lane {
    objects: HashMap<Arc<str>, State>,
    /// By [`Priority`].
    waiting: [BTreeSet<(Instant, Arc<str>)>; 2],
    running: usize,
    record: Record,
    /// When it was last served, or when its pause ends.
    not_before: Instant,
}

impl Lane {
    pub fn new() -> Self {
        Self {
            objects: HashMap::default(),
            waiting: Default::default(),
            running: 0,
            record: Record::Untried,
            not_before: Instant::now(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.objects.is_empty()
    }

    pub fn is_failing(&self) -> bool {
        matches!(self.record, Record::Failing { .. })
    }

    pub fn waiting_count(&self) -> usize {
        self.waiting.iter().map(BTreeSet::len).sum()
    }

    /// When a job of that priority can start, if one waits and the lane has room for it.
    pub fn next_start(&self, priority: Priority) -> Option<Instant> {
        let limit = if self.record == Record::Working { MAX_RUNNING } else { 1 };
        let (due, _) = self.waiting[priority as usize].first().filter(|_| self.running < limit)?;
        Some(self.not_before.max(*due))
    }

    /// The watch has shown an object that needs repair.
    pub fn notice(&mut self, name: &str, version: &str, schedule: Schedule) {
        match self.objects.get_mut(name) {
            Some(State::Running(_, meanwhile)) => *meanwhile = Meanwhile::Changed { version: version.into(), schedule },
            Some(State::Denied { version: denied }) if **denied == *version => {}
            // It keeps its place, so that an object that never rests is neither starved nor retried early.
            Some(State::Waiting(old))
                if old.failures > 0 || old.priority == Priority::Fresh || schedule.priority == Priority::Backlog => {}
            _ => {
                self.withdraw(name);
                self.wait(name.into(), schedule);
            }
        }
    }

    pub fn withdraw(&mut self, name: &str) {
        if let Some(State::Running(_, meanwhile)) = self.objects.get_mut(name) {
            *meanwhile = Meanwhile::Withdrawn;
        } else if let Some((name, State::Waiting(schedule))) = self.objects.remove_entry(name) {
            self.waiting[schedule.priority as usize].remove(&(schedule.due, name));
        }
    }

    /// The name of the first object that waits with that priority.
    pub fn start(&mut self, priority: Priority) -> Option<Arc<str>> {
        let (_, name) = self.waiting[priority as usize].pop_first()?;
        if let Some(state) = self.objects.get_mut(&name)
            && let State::Waiting(schedule) = *state
        {
            *state = State::Running(schedule, Meanwhile::Nothing);
        }
        self.running += 1;
        self.not_before = Instant::now();
        Some(name)
    }

    pub fn finish(&mut self, name: Arc<str>, end: JobEnd) {
        let Some(State::Running(schedule, meanwhile)) = self.objects.remove(&name) else { return };
        self.running -= 1;
        self.keep_record(&end);
        match (end, meanwhile) {
            (_, Meanwhile::Withdrawn) => {}
            (JobEnd::Failed, _) => {
                let due = Instant::now() + backoff(schedule.failures + 3, LONGEST_OBJECT_PAUSE);
                self.wait(name, Schedule { due, priority: Priority::Backlog, failures: schedule.failures + 1 });
            }
            (JobEnd::Denied { version: denied }, Meanwhile::Changed { version, schedule }) if version != denied => {
                self.wait(name, schedule)
            }
            (JobEnd::Denied { version }, _) => _ = self.objects.insert(name, State::Denied { version }),
            (JobEnd::Deferred(_), _) => self.wait(name, schedule),
            (_, Meanwhile::Changed { schedule, .. }) => self.wait(name, schedule),
            (_, Meanwhile::Nothing) => {}
        }
    }

    fn keep_record(&mut self, end: &JobEnd) {
        match end {
            JobEnd::Mended | JobEnd::Conflict | JobEnd::Denied { .. } => self.record = Record::Working,
            JobEnd::NotNeeded => {}
            JobEnd::Deferred(pause) => self.not_before = Instant::now() + *pause,
            JobEnd::Failed => {
                let times = if let Record::Failing { times } = self.record { times + 1 } else { 1 };
                self.record = Record::Failing { times };
                self.not_before = Instant::now() + backoff(times, LONGEST_LANE_PAUSE);
            }
        }
    }

    fn wait(&mut self, name: Arc<str>, schedule: Schedule) {
        self.waiting[schedule.priority as usize].insert((schedule.due, name.clone()));
        self.objects.insert(name, State::Waiting(schedule));
    }
}
