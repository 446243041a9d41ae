//! A set's counted failures, and the places that they bar.

use super::offers::{WorkerOffer, takes_tasks};
use super::{Cause, SetId, TaskScheduler, TaskSet, TaskSetManager};
use crate::env::{Env, HostId};
use crate::{ExecutorId, Map, Removal, Set};

#[derive(Default)]
pub(super) struct Failures {
    by_task: Map<u32, TaskFailures>,
    /// The tasks that have failed on each executor.
    pub by_executor: Map<ExecutorId, (HostId, Set<u32>)>,
    /// How many executors of each host the whole set avoids.
    barred_on_host: Map<HostId, u32>,
    total: u32,
}

#[derive(Default)]
struct TaskFailures {
    /// Since it last succeeded.
    count: u32,
    places: Vec<(ExecutorId, HostId)>,
}

impl Failures {
    /// Gives the task's count.
    pub fn record(&mut self, env: &Env, index: u32, executor: ExecutorId, host: HostId) -> u32 {
        let (_, tasks) = self.by_executor.entry(executor).or_insert((host, Set::default()));
        if tasks.insert(index) && tasks.len() == env.config.exclusion.stage.executor as usize {
            *self.barred_on_host.entry(host).or_default() += 1;
        }
        self.total += 1;
        let task = self.by_task.entry(index).or_default();
        task.places.push((executor, host));
        task.count += 1;
        task.count
    }

    pub fn clear_count(&mut self, index: u32) {
        if let Some(task) = self.by_task.get_mut(&index) {
            task.count = 0;
        }
    }

    pub fn total(&self) -> u32 {
        self.total
    }

    pub fn bars_set(&self, env: &Env, offer: &WorkerOffer) -> bool {
        let exclusion = &env.config.exclusion;
        let tasks = || self.by_executor.get(&offer.executor).map_or(0, |(_, tasks)| tasks.len());
        let executors = || self.barred_on_host.get(&offer.host).copied().unwrap_or(0);
        exclusion.in_task_sets
            && (tasks() >= exclusion.stage.executor as usize || executors() >= exclusion.stage.host)
    }

    fn bars_task(&self, env: &Env, index: u32, offer: &WorkerOffer) -> bool {
        let exclusion = &env.config.exclusion;
        exclusion.in_task_sets
            && self.by_task.get(&index).is_some_and(|TaskFailures { places, .. }| {
                let here = places.iter().filter(|(executor, _)| *executor == offer.executor);
                let on_host = places.iter().filter(|(_, host)| *host == offer.host);
                here.count() >= exclusion.task.executor as usize
                    || on_host.count() >= exclusion.task.host as usize
            })
    }

    /// The executors that the task is not barred from.
    fn open_to(&self, env: &Env, index: u32) -> impl Iterator<Item = ExecutorId> {
        let executors = env.cluster.live_executors().filter(|executor| takes_tasks(env, executor));
        let offers = executors.map(|executor| WorkerOffer::new(&env.cluster, executor, 0));
        let open = offers.filter(move |o| !self.bars_set(env, o) && !self.bars_task(env, index, o));
        open.map(|offer| offer.executor)
    }

    /// Whether the task may run at an offer that the set is not barred from. It returns to an
    /// executor that failed it in an earlier set only if there is no other.
    pub fn admits(&self, env: &Env, spec: &TaskSet, index: u32, offer: &WorkerOffer) -> bool {
        let shunned = spec.shunned.get(&spec.partitions[index as usize]);
        let shunned = shunned.filter(|shunned| shunned.contains(&offer.executor));
        !self.bars_task(env, index, offer)
            && shunned.is_none_or(|shunned| self.open_to(env, index).all(|e| shunned.contains(&e)))
    }
}

impl TaskSetManager {
    pub(super) fn gave_up_on(&self, index: u32, earns_retry: bool) -> Cause {
        let partition = |index: u32| self.spec.partitions[index as usize];
        let failures = self.failures.by_task.iter().flat_map(|(index, task)| {
            task.places.iter().map(|(executor, host)| (partition(*index), *executor, *host))
        });
        Cause::Tasks { culprit: partition(index), failures: failures.collect(), earns_retry }
    }
}

impl TaskScheduler {
    /// Finds a way out for each set whose next task is barred from every executor.
    pub(super) fn check_schedulable(&mut self, env: &mut Env) {
        if env.config.exclusion.is_on() {
            for (_, id) in self.order.clone() {
                self.check_set(env, id);
            }
        }
    }

    fn check_set(&mut self, env: &mut Env, id: SetId) {
        let Some(set) = self.sets.get_mut(&id).filter(|set| !set.paused) else { return };
        let next = set.waiting.next(|index| set.tasks[index as usize].is_pending());
        let Some(index) = next.filter(|index| set.failures.open_to(env, *index).next().is_none())
        else {
            set.unschedulable_until = None;
            return;
        };
        let idle = env.cluster.live_executors().find(|executor| executor.attempts.is_empty());
        let partition = set.spec.partitions[index as usize];
        let message = format!("partition {partition} is excluded from every executor");
        match set.unschedulable_until {
            Some(until) if env.now < until => {}
            None if env.cluster.live.executors.is_empty() => {}
            None if idle.is_some() || env.config.allocation.is_some() => {
                let timeout = env.config.exclusion.unschedulable_timeout;
                set.unschedulable_until = Some(env.now.saturating_add(timeout));
                self.health.evictions.extend(idle.map(|idle| (idle.id, Removal::Excluded)));
                let stage = &set.spec.name;
                env.out
                    .warn("Unschedulable", format!("{stage} waits for a new executor: {message}"));
            }
            _ => {
                let cause = set.gave_up_on(index, !set.spec.side_effects);
                self.fail_set(env, id, cause, message);
            }
        }
    }
}
