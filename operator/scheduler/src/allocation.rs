//! Dynamic allocation: how many executors the load calls for, and which idle ones may go.

use std::time::Duration;

use crate::config::Allocation;
use crate::env::{Env, Executor, Timer};
use crate::tasks::TaskScheduler;
use crate::{Action, ExecutorId, Removal, Scheduler, Set, Start};

const INTERVAL: Duration = Duration::from_millis(100);

pub(crate) struct Allocator {
    rules: Allocation,
    target: u32,
    /// The target that the host has.
    announced: u32,
    step: u32,
    /// While tasks are pending: when the target next grows.
    grow_at: Option<Duration>,
    /// The initial target holds until a stage is submitted or an executor times out.
    starting: bool,
}

/// What the task sets ask for.
#[derive(Default)]
struct Demand {
    pending: u64,
    copies: u64,
    attempts: u64,
    unschedulable_sets: u64,
}

impl Demand {
    fn of(tasks: &TaskScheduler) -> Self {
        let mut demand = Self::default();
        for set in tasks.sets() {
            // A queued attempt waits for a slot just as a pending task does.
            demand.attempts += u64::from(set.running);
            demand.pending += u64::from(set.attempts - set.running);
            if !(set.zombie || set.paused) {
                demand.pending += u64::from(set.pending);
                demand.copies += u64::from(set.pending_copies());
                demand.unschedulable_sets += u64::from(set.unschedulable_until.is_some());
            }
        }
        demand
    }
}

impl Scheduler {
    pub(crate) fn allocate(&mut self) {
        let (Some(allocator), env) = (&mut self.allocator, &mut self.env) else { return };
        env.wake_within(Timer::Allocation, INTERVAL);
        if self.recovery.is_some() {
            return;
        }
        let idle = allocator.timed_out(env);
        allocator.starting &= idle.is_empty() && !self.dag.has_started_a_stage();
        if !allocator.starting {
            allocator.follow(env, &Demand::of(&self.dag.tasks));
        }
        if allocator.announced != allocator.target {
            allocator.announced = allocator.target;
            env.out.ask_host(Action::SetTarget(allocator.target));
        }
        let spare = env.cluster.live.executors.len().saturating_sub(allocator.target as usize);
        idle.into_iter().take(spare).for_each(|executor| self.evict(executor, Removal::Idle));
    }
}

impl Allocator {
    pub fn new(rules: Allocation, start: &Start) -> Self {
        let target = rules.initial.max(start.running.len() as u32).min(rules.max);
        Self { target, announced: rules.initial, step: 1, grow_at: None, starting: true, rules }
    }

    fn need(&self, env: &Env, demand: &Demand) -> u32 {
        let slots = env.config.executor_slots;
        let executors =
            |tasks: u64| (tasks as f64 * self.rules.ratio / f64::from(slots)).ceil() as u32;
        let mut need = executors(demand.pending + demand.copies + demand.attempts);
        // A copy never runs beside its original.
        need += u32::from(need == 1 && slots > 1 && demand.copies > 0);
        if demand.unschedulable_sets > 0 {
            let live = env.cluster.live.executors.len() as u32;
            need = need.max(live + executors(demand.unschedulable_sets));
        }
        need
    }

    fn follow(&mut self, env: &Env, demand: &Demand) {
        let need = self.need(env, demand);
        let Allocation { min, max, backlog_timeout, sustained_backlog_timeout, .. } = self.rules;
        if demand.pending + demand.copies == 0 {
            (self.grow_at, self.step) = (None, 1);
        } else {
            self.grow_at.get_or_insert(env.now.saturating_add(backlog_timeout));
        }
        if need < self.target {
            (self.target, self.step) = (need.max(min), 1);
        } else if self.grow_at.is_some_and(|at| at <= env.now) {
            let from = self.target.max(env.cluster.live.executors.len() as u32);
            let wanted = from.saturating_add(self.step);
            self.target = wanted.min(need).clamp(min, max);
            self.step = if self.target == wanted { self.step.saturating_mul(2) } else { 1 };
            self.grow_at = Some(env.now.saturating_add(sustained_backlog_timeout));
        }
    }

    /// The executors that have been idle for long enough, given what they hold.
    fn timed_out(&self, env: &Env) -> Vec<ExecutorId> {
        let rules = &self.rules;
        let idle_for = |executor: &Executor, timeout| env.now - executor.last_busy >= timeout;
        let executors = env.cluster.live_executors();
        let mut idle: Vec<_> = executors
            .filter(|e| e.attempts.is_empty() && idle_for(e, rules.idle_timeout))
            .collect();
        if !idle.is_empty() {
            let caching: Set<_> = env.cache.all_holders().collect();
            idle.retain(|e| !caching.contains(&e.id) || idle_for(e, rules.cached_idle_timeout));
        }
        if let Some(timeout) = rules.shuffle_timeout {
            idle.retain(|executor| {
                let mut held = env.outputs.held_by(executor.id);
                held.all(|(_, shuffle)| {
                    let unused_for = env.now - shuffle.unused_since;
                    !shuffle.in_use && unused_for >= timeout && idle_for(executor, timeout)
                })
            });
        }
        idle.into_iter().map(|executor| executor.id).collect()
    }
}
