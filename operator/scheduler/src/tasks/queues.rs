//! Taking attempts back from executors' queues, so that none waits while a slot is idle.

use std::collections::BTreeSet;

use firesteel_protocol::control::Kill;
use firesteel_protocol::control::to_executor::Message;

use super::offers::{WorkerOffer, takes_tasks};
use super::{SetId, TaskScheduler};
use crate::env::{Attempt, Env, Outbox};
use crate::{ExecutorId, Map};

/// How many of the longest queues an idle slot looks in.
const QUEUES_SEARCHED: usize = 8;

/// The executors that have attempts to spare, by how many.
#[derive(Default)]
pub(super) struct Queues {
    by_length: BTreeSet<(usize, ExecutorId)>,
    lengths: Map<ExecutorId, usize>,
}

impl Queues {
    pub fn refresh(&mut self, env: &Env, id: ExecutorId) {
        let queued = env.cluster.executors.get(&id).into_iter().flat_map(|holder| holder.queued());
        let length = queued.filter(|attempt| attempt.can_be_taken_back()).count();
        let listed = match length {
            0 => self.lengths.remove(&id),
            _ => self.lengths.insert(id, length),
        };
        if listed.unwrap_or(0) != length {
            self.by_length.remove(&(listed.unwrap_or(0), id));
            self.by_length.extend((length > 0).then_some((length, id)));
        }
    }
}

impl TaskScheduler {
    /// Finds a queued attempt for each slot that these executors still have free.
    pub(super) fn balance_queues(&mut self, env: &mut Env, executors: &[ExecutorId]) {
        executors.iter().for_each(|executor| self.queues.refresh(env, *executor));
        for id in executors {
            while !self.queues.by_length.is_empty() && self.take_back_for(env, *id).is_some() {}
        }
    }

    fn take_back_for(&mut self, env: &mut Env, id: ExecutorId) -> Option<()> {
        let idle = env.cluster.executors.get(&id)?;
        if idle.free_slots() <= idle.awaited || !takes_tasks(env, idle) {
            return None;
        }
        let offer = WorkerOffer::new(&env.cluster, idle, 1);
        let fits = |attempt: &Attempt| {
            let task = attempt.task.filter(|_| attempt.can_be_taken_back());
            task.and_then(|task| Some((self.sets.get(&task.set)?, task.index))).is_some_and(
                |(set, index)| {
                    !set.failures.bars_set(env, &offer)
                        && set.failures.admits(env, &set.spec, index, &offer)
                },
            )
        };
        let mut longest = self.queues.by_length.iter().rev().take(QUEUES_SEARCHED);
        let (from, position) = longest.find_map(|(_, from)| {
            Some((*from, env.cluster.executors.get(from)?.attempts.iter().rposition(fits)?))
        })?;
        let attempt = env.cluster.executors.get_mut(&from)?.attempts.get_mut(position)?;
        recall(&mut env.out, from, attempt, id);
        env.cluster.executors.get_mut(&id)?.awaited += 1;
        self.queues.refresh(env, from);
        Some(())
    }

    /// Takes back every queued attempt of the sets that pass `test`.
    pub(super) fn recall_queued(&mut self, env: &mut Env, test: impl Fn(SetId) -> bool) {
        for id in env.cluster.select(|executor| executor.queued().next().is_some()) {
            self.recall_on(env, id, &test);
        }
    }

    pub fn recall_on(&mut self, env: &mut Env, id: ExecutorId, test: impl Fn(SetId) -> bool) {
        let Some(executor) = env.cluster.executors.get_mut(&id) else { return };
        // From the back, so that they end up pending in their first order.
        for attempt in executor.attempts.iter_mut().rev() {
            if attempt.can_be_taken_back() && attempt.task.is_some_and(|task| test(task.set)) {
                recall(&mut env.out, id, attempt, 0);
            }
        }
        self.queues.refresh(env, id);
    }

    /// The attempt has started or ended, so the slot that it was taken back for must look again.
    pub(super) fn end_recall(&mut self, env: &mut Env, recalled_for: Option<ExecutorId>) {
        if let Some(idle) = recalled_for.and_then(|id| env.cluster.executors.get_mut(&id)) {
            idle.awaited = idle.awaited.saturating_sub(1);
            self.freed.push(idle.id);
        }
    }
}

fn recall(out: &mut Outbox, from: ExecutorId, attempt: &mut Attempt, for_slot_on: ExecutorId) {
    attempt.recalled_for = Some(for_slot_on);
    out.tell(from, Message::Kill(Kill { attempt: attempt.id, only_if_queued: true }));
}
