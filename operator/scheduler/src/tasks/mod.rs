//! Matches the tasks of task sets to executors' offers, and retries those that fail.
//!
//! An attempt is kept in one place, its executor's list. The cost of a task does not depend on how
//! many other tasks or executors there are; only rarer events look at every executor.

mod barrier;
mod delay;
mod ending;
mod exclusion;
mod health;
mod launch;
mod offers;
mod pending;
mod pool;
mod queues;
mod set;
mod speculation;

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use firesteel_protocol::control::happening::Kind;
use firesteel_protocol::control::{ErrorDetail, StageKey, to_executor};
use rand::SeedableRng;
use rand::rngs::SmallRng;

use self::health::HealthTracker;
use self::offers::WorkerOffer;
pub(crate) use self::pending::PreferredLocations;
use self::pool::Pools;
pub(crate) use self::set::{TaskSet, TaskSetManager};
use self::speculation::PodRequests;
use crate::dag::StageId;
use crate::env::{Env, HostId, IdGenerator, Timer};
use crate::{ExecutorId, Map, Observation, Set};

/// One attempt of a stage.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct SetId {
    pub stage: StageId,
    pub attempt: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct TaskRef {
    pub set: SetId,
    /// Its position in the set, which need not be its partition.
    pub index: u32,
}

/// A task set that has given up.
pub(crate) struct SetFailure {
    pub stage: StageId,
    pub cause: Cause,
    pub message: String,
    /// Of the task's own error, if that made the set give up.
    pub detail: Option<ErrorDetail>,
}

pub(crate) enum Cause {
    /// No retry could help.
    Fatal,
    /// Partition `culprit` has run out of attempts or of places. With every failure in the set.
    Tasks { culprit: u32, failures: Vec<(u32, ExecutorId, HostId)>, earns_retry: bool },
    /// Its input was unreadable or has changed.
    Input { counted: bool },
    /// One of the tasks of a barrier stage has failed.
    Barrier,
}

pub(crate) struct TaskScheduler {
    /// Active sets, and zombies that still have attempts.
    sets: BTreeMap<SetId, TaskSetManager>,
    /// The active sets in FIFO order, each with its job.
    order: BTreeSet<(u64, SetId)>,
    pub pools: Pools,
    pub health: HealthTracker,
    pub pods: PodRequests,
    failures: VecDeque<SetFailure>,
    /// The executors that may have loaded each stage.
    opened: Map<StageKey, Set<ExecutorId>>,
    /// Every executor is to be offered once this event has been taken in.
    revive: bool,
    /// Otherwise, these are.
    freed: Vec<ExecutorId>,
    queues: queues::Queues,
    attempt_ids: IdGenerator,
    rounds: u64,
    /// Only to reuse its memory.
    offers: Vec<WorkerOffer>,
    random: SmallRng,
    had_a_set: bool,
    has_launched: bool,
}

impl TaskScheduler {
    pub fn new(term: u32, seed: u64) -> Self {
        Self {
            sets: BTreeMap::new(),
            order: BTreeSet::new(),
            pools: Pools::default(),
            health: HealthTracker::default(),
            pods: PodRequests::new(term),
            failures: VecDeque::new(),
            opened: Map::default(),
            revive: false,
            freed: Vec::new(),
            queues: queues::Queues::default(),
            attempt_ids: IdGenerator::new(term, 0),
            rounds: 0,
            offers: Vec::new(),
            random: SmallRng::seed_from_u64(seed),
            had_a_set: false,
            has_launched: false,
        }
    }

    /// The stage must have no active set.
    pub fn submit(&mut self, env: &mut Env, set: TaskSet) {
        let id = SetId { stage: set.stage, attempt: set.attempt };
        self.sets.range_mut(sets_of(id.stage)).for_each(|(_, old)| old.superseded = true);
        let SetId { stage, attempt } = id;
        env.out.observe(Observation::StageStarted { stage, attempt });
        env.out.chronicle(Kind::StageBegun(set.key));
        if !std::mem::replace(&mut self.had_a_set, true) {
            env.wake_within(Timer::Starvation, env.config.starvation_timeout);
        }
        if let Some(speculation) = &env.config.speculation {
            env.wake_within(Timer::Speculation, speculation.interval);
        }
        self.order.insert((set.job, id));
        self.sets.insert(id, TaskSetManager::new(env, set));
        self.make_way_for(env, id);
        self.revive = true;
    }

    pub fn active(&self, stage: StageId) -> Option<&TaskSetManager> {
        self.sets.range(sets_of(stage)).next_back().map(|(_, set)| set).filter(|set| !set.zombie)
    }

    fn active_mut(&mut self, stage: StageId) -> Option<&mut TaskSetManager> {
        let latest = self.sets.range_mut(sets_of(stage)).next_back();
        latest.map(|(_, set)| set).filter(|set| !set.zombie)
    }

    pub fn sets(&self) -> impl Iterator<Item = &TaskSetManager> {
        self.sets.values()
    }

    pub fn is_latest(&self, id: SetId) -> bool {
        self.sets.get(&id).is_some_and(|set| !set.superseded)
    }

    pub fn has_had_a_set(&self) -> bool {
        self.had_a_set
    }

    pub fn next_failure(&mut self) -> Option<SetFailure> {
        self.failures.pop_front()
    }

    /// Whether the last round of offers has left something to act on.
    pub fn has_more_to_do(&self) -> bool {
        self.revive || !self.failures.is_empty() || !self.health.evictions.is_empty()
    }

    /// Has every executor offered.
    pub fn revive(&mut self) {
        self.revive = true;
    }

    /// A set whose input has been lost launches nothing until that is back.
    pub fn set_paused(&mut self, env: &mut Env, stage: StageId, paused: bool) {
        let Some(set) = self.active_mut(stage).filter(|set| set.paused != paused) else { return };
        set.paused = paused;
        match paused {
            true => self.recall_queued(env, |set| set.stage == stage),
            false => self.revive = true,
        }
    }

    /// Makes a set a zombie. What it is running goes on.
    fn retire(&mut self, env: &mut Env, id: SetId, succeeded: bool) {
        let Some(set) = self.sets.get_mut(&id).filter(|set| !set.zombie) else { return };
        set.zombie = true;
        self.order.remove(&(set.spec.job, id));
        env.out.observe(Observation::StageEnded {
            stage: id.stage,
            attempt: id.attempt,
            succeeded,
        });
        env.out.chronicle(if succeeded { Kind::StageSucceeded } else { Kind::StageFailed }(
            set.spec.key,
        ));
        if let Some(stragglers) = set.stragglers.take() {
            self.pods.withdraw_all(env, &stragglers);
        }
        if succeeded {
            self.health.set_succeeded(env, &set.failures);
        }
        if set.attempts == 0 {
            self.sets.remove(&id);
        } else if set.attempts > set.running {
            self.recall_queued(env, |set| set == id);
        }
    }

    /// Retires a set, if it is active, and reports why.
    pub fn fail_set(&mut self, env: &mut Env, id: SetId, cause: Cause, message: String) {
        if self.sets.get(&id).is_some_and(|set| !set.zombie) {
            self.retire(env, id, false);
            self.failures.push_back(SetFailure { stage: id.stage, cause, message, detail: None });
        }
    }

    /// Retires the stage's active set and kills all the stage's attempts.
    pub fn stop_stage(&mut self, env: &mut Env, stage: StageId, key: StageKey) {
        if self.sets.range(sets_of(stage)).any(|(_, set)| set.attempts > 0) {
            for executor in env.cluster.select(|executor| !executor.attempts.is_empty()) {
                self.kill_on(env, executor, |attempt| attempt.stage == key);
            }
        }
        if let Some(id) = self.active(stage).map(|set| set.id) {
            self.retire(env, id, false);
        }
    }

    pub fn note_open(&mut self, executor: ExecutorId, key: StageKey) {
        self.opened.entry(key).or_default().insert(executor);
    }

    /// Lets executors drop what they have loaded for the stage.
    pub fn close_stage(&mut self, env: &mut Env, key: StageKey) {
        for executor in self.opened.remove(&key).into_iter().flatten() {
            env.out.tell(executor, to_executor::Message::StageEnded(key));
        }
    }

    pub fn warn_if_starved(&self, env: &mut Env) {
        if self.has_launched {
            return;
        }
        if !self.order.is_empty() {
            let message = "the first job has not been given any resources; check that executors \
                           are starting, and that the cluster has room for them";
            env.out.warn("NoResources", message.into());
        }
        env.wake_within(Timer::Starvation, env.config.starvation_timeout);
    }
}

fn sets_of(stage: StageId) -> std::ops::RangeInclusive<SetId> {
    SetId { stage, attempt: 0 }..=SetId { stage, attempt: u32::MAX }
}
