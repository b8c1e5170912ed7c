//! Lets pure rules use facts from the cluster: they run, what they asked for is fetched, they run again.

use std::cell::RefCell;
use std::time::Duration;

use compact_str::CompactString;
use futures_util::future::join_all;
use tokio::time::Instant;

use super::Cluster;
use super::index::Index;
use crate::kinds::{Fact, Facts, Kind, MAX_TARGETING, ObjectName, Question, Target};

pub struct Inquiry<'c> {
    pub cluster: &'c Cluster,
    /// A review asks only a few questions.
    asked: RefCell<Vec<Asked>>,
}

struct Asked {
    question: Question,
    max_age: Duration,
    state: State,
}

enum State {
    Open,
    Answered(Fact),
    Unanswerable,
}

impl Cluster {
    pub fn inquiry(&self) -> Inquiry<'_> {
        Inquiry { cluster: self, asked: RefCell::default() }
    }

    /// The result of `run` once it has all it asks for, or with what there is at the deadline.
    pub async fn with_facts<T>(&self, deadline: Instant, run: impl Fn(&dyn Facts) -> T) -> T {
        let mut inquiry = self.inquiry();
        loop {
            let result = run(&inquiry);
            if !inquiry.has_open_questions() {
                return result;
            }
            inquiry.answer(deadline).await;
        }
    }
}

impl Inquiry<'_> {
    pub fn has_open_questions(&self) -> bool {
        self.asked.borrow().iter().any(|asked| matches!(asked.state, State::Open))
    }

    /// Closes every open question, with or without an answer.
    pub async fn answer(&mut self, deadline: Instant) {
        let lookups = &self.cluster.lookups;
        let open = self.asked.get_mut().iter_mut().filter(|asked| matches!(asked.state, State::Open));
        let answers = Vec::from_iter(open.map(async |asked| {
            let answer = lookups.ask(&asked.question, asked.max_age, deadline).await;
            asked.state = answer.map_or(State::Unanswerable, State::Answered);
        }));
        join_all(answers).await;
    }

    /// `None` for a kind that is turned off, and so not watched.
    fn read_index<T>(&self, kind: &Kind, read: impl FnOnce(&Index) -> T) -> Option<T> {
        self.cluster.tracked(kind).map(|tracked| read(&tracked.index.lock()))
    }
}

impl Facts for Inquiry<'_> {
    fn ask(&self, question: Question, max_age: Duration) -> Option<Fact> {
        let mut all = self.asked.borrow_mut();
        match all.iter().find(|asked| asked.max_age == max_age && asked.question == question).map(|asked| &asked.state)
        {
            Some(State::Answered(fact)) => Some(fact.clone()),
            Some(State::Open | State::Unanswerable) => None,
            None => self.cluster.lookups.remembered(&question, max_age).or_else(|| {
                all.push(Asked { question, max_age, state: State::Open });
                None
            }),
        }
    }

    fn targeting(&self, kind: &Kind, target: &Target) -> Option<Vec<ObjectName>> {
        self.read_index(kind, |index| index.targeting(target).take(MAX_TARGETING).cloned().collect())
    }

    fn targets_in(&self, kind: &Kind, namespace: &str, limit: usize) -> Option<Vec<(Target, CompactString)>> {
        self.read_index(kind, |index| {
            index.targets_in(namespace).take(limit).map(|(target, name)| (target.clone(), name.name.clone())).collect()
        })
    }

    fn exists(&self, kind: &Kind, name: &ObjectName) -> Option<bool> {
        self.read_index(kind, |index| index.get(name).is_some())
    }
}
