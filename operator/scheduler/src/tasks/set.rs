//! One attempt of a stage, and the state of each of its tasks.

use std::ops::RangeInclusive;
use std::time::Duration;

use firesteel_protocol::control::StageKey;

use super::SetId;
use super::delay::DelaySchedule;
use super::exclusion::Failures;
use super::offers::Turn;
use super::pending::{PendingTasks, PreferredLocations};
use super::speculation::Stragglers;
use crate::dag::StageId;
use crate::env::Env;
use crate::{ExecutorId, Map, Set};

/// An executor's queue holds this much work for each slot, so that short tasks travel in batches.
const QUEUED_MICROS: u64 = 10_000;
const QUEUE_PER_SLOT: RangeInclusive<u64> = 2..=256;

/// The tasks that the DAG scheduler wants run.
pub(crate) struct TaskSet {
    pub stage: StageId,
    pub attempt: u32,
    pub key: StageKey,
    /// The stage, as messages name it.
    pub name: String,
    pub generation: u32,
    pub epoch: u64,
    /// The oldest job that needs it, which gives it its priority and pool.
    pub job: u64,
    pub pool: String,
    pub reads: Vec<u64>,
    /// For a barrier stage: how many tasks must start together.
    pub gang: Option<u32>,
    pub side_effects: bool,
    pub report_sizes: bool,
    /// In order, one for each task.
    pub partitions: Vec<u32>,
    /// One for each task, or none.
    pub places: Vec<PreferredLocations>,
    /// One for each task, or none.
    pub input_bytes: Vec<u64>,
    /// The executors that have failed each partition in earlier sets.
    pub shunned: Map<u32, Vec<ExecutorId>>,
}

impl TaskSet {
    pub fn places_of(&self, index: u32) -> &PreferredLocations {
        self.places.get(index as usize).unwrap_or(PreferredLocations::ANYWHERE)
    }
}

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Task {
    /// The executors of its attempts. 0 stands for none.
    pub on: [ExecutorId; 2],
    /// How many attempts it has had.
    pub launched: u32,
    pub done: bool,
    /// It was taken back from a queue for an idle slot, and is not queued again.
    pub needs_slot: bool,
}

impl Task {
    pub fn is_pending(&self) -> bool {
        !self.done && self.on == [0, 0]
    }

    pub fn executors(self) -> impl Iterator<Item = ExecutorId> {
        self.on.into_iter().filter(|executor| *executor != 0)
    }
}

pub(crate) struct TaskSetManager {
    pub id: SetId,
    pub spec: TaskSet,
    pub(super) tasks: Vec<Task>,
    pub(super) waiting: PendingTasks,
    pub(super) delay: DelaySchedule,
    pub(super) failures: Failures,
    /// `None` if it is never speculated.
    pub(super) stragglers: Option<Box<Stragglers>>,
    pub(super) turn: Turn,
    /// The executors that have been told what its tasks need.
    pub(super) briefed: Set<ExecutorId>,
    created: Duration,
    put_back: Map<u32, Duration>,
    pub pending: u32,
    done: u32,
    /// A moving mean of what its tasks took.
    usual_micros: Option<u64>,
    /// Queued or running.
    pub attempts: u32,
    pub running: u32,
    pub zombie: bool,
    /// A later attempt of its stage has been submitted.
    pub superseded: bool,
    pub paused: bool,
    /// It fails then, unless it is found a place that is not excluded.
    pub unschedulable_until: Option<Duration>,
}

impl TaskSetManager {
    pub(super) fn new(env: &Env, spec: TaskSet) -> Self {
        let count = spec.partitions.len() as u32;
        let mut waiting = PendingTasks::default();
        for index in (0..count).rev() {
            waiting.add(index, spec.places_of(index), &env.cluster);
        }
        Self {
            id: SetId { stage: spec.stage, attempt: spec.attempt },
            tasks: vec![Task::default(); count as usize],
            delay: DelaySchedule::new(env, &waiting),
            waiting,
            failures: Failures::default(),
            stragglers: Stragglers::for_set(env, &spec),
            turn: Turn::default(),
            briefed: Set::default(),
            created: env.now,
            put_back: Map::default(),
            pending: count,
            done: 0,
            usual_micros: None,
            attempts: 0,
            running: 0,
            zombie: false,
            superseded: false,
            paused: false,
            unschedulable_until: None,
            spec,
        }
    }

    pub(super) fn index_of(&self, partition: u32) -> Option<u32> {
        self.spec.partitions.binary_search(&partition).ok().map(|index| index as u32)
    }

    pub(super) fn note_success(&mut self, micros: u64) {
        let usual = self.usual_micros.unwrap_or(micros);
        self.usual_micros = Some(usual - usual / 16 + micros / 16);
    }

    pub(super) fn queue_per_slot(&self, env: &Env) -> u32 {
        let tasks =
            self.usual_micros.and_then(|micros| QUEUED_MICROS.checked_div(micros)).unwrap_or(0);
        let fitting = tasks.clamp(*QUEUE_PER_SLOT.start(), *QUEUE_PER_SLOT.end());
        env.config.queue_per_slot.unwrap_or(fitting as u32)
    }

    pub fn failure_count(&self) -> u32 {
        self.failures.total()
    }

    /// Copies that wait for a place.
    pub fn pending_copies(&self) -> u32 {
        self.stragglers.as_ref().map_or(0, |stragglers| stragglers.marked())
    }

    pub(super) fn wants_slots(&self) -> bool {
        !self.paused && self.pending + self.pending_copies() > 0
    }

    pub(super) fn is_finished(&self) -> bool {
        self.done as usize == self.tasks.len()
    }

    pub(super) fn has_started(&self) -> bool {
        self.tasks.iter().any(|task| task.launched > 0)
    }

    /// When the task last became pending. To be asked once for each launch.
    pub(super) fn ready_since(&mut self, index: u32) -> Duration {
        self.put_back.remove(&index).unwrap_or(self.created)
    }

    /// The only way to change a task. One that becomes pending goes ahead of the rest.
    pub(super) fn update(&mut self, env: &Env, index: u32, change: impl FnOnce(&mut Task)) {
        let task = &mut self.tasks[index as usize];
        let before = *task;
        change(task);
        self.done = self.done + u32::from(task.done) - u32::from(before.done);
        match (before.is_pending(), task.is_pending()) {
            (true, false) => self.pending -= 1,
            (false, true) => {
                self.pending += 1;
                self.waiting.add(index, self.spec.places_of(index), &env.cluster);
                self.put_back.insert(index, env.now);
            }
            _ => {}
        }
    }
}
