//! What the end of an attempt means for its task and its set.

use std::mem::take;

use firesteel_protocol::control::{Failure, Fate, TaskAttempt, Work};

use super::{Cause, TaskRef, TaskScheduler};
use crate::dag::StageId;
use crate::env::{Attempt, Env, is_brief, summary};
use crate::{ExecutorId, Observation, Outcome};

/// How many of a set's failures are announced one by one.
const FAILURES_ANNOUNCED: u32 = 16;

impl TaskScheduler {
    /// Removes an attempt from its executor, where the next in the queue then starts.
    pub fn take_attempt(&mut self, env: &mut Env, from: ExecutorId, id: u64) -> Option<Attempt> {
        let executor = env.cluster.executors.get_mut(&from)?;
        let position = executor.attempts.iter().position(|attempt| attempt.id == id)?;
        let attempt = executor.attempts.remove(position)?;
        executor.last_busy = env.now;
        let last_slot = executor.attempts.get_mut(executor.slots as usize - 1);
        if let Some(next) = last_slot.filter(|next| next.started.is_none()) {
            next.started = Some(env.now);
            if let Some(set) = next.task.and_then(|task| self.sets.get_mut(&task.set)) {
                set.running += 1;
            }
            let recalled_for = next.recalled_for.as_mut().map(take);
            let started = next.describe(from);
            env.chronicle_task(started);
            self.end_recall(env, recalled_for);
        }
        self.freed.push(from);
        Some(attempt)
    }

    /// Accounts for an attempt that is no longer on its executor. To be followed by
    /// [`wind_up`](Self::wind_up).
    pub fn attempt_ended(
        &mut self,
        env: &mut Env,
        on: ExecutorId,
        attempt: &Attempt,
        outcome: Outcome,
        (work, error): (Work, &str),
    ) {
        if attempt.started.is_some() {
            let fate = match outcome {
                Outcome::Succeeded => Fate::Succeeded,
                Outcome::Failed | Outcome::FetchFailed | Outcome::Lost => Fate::Failed,
                Outcome::Killed | Outcome::TakenBack => Fate::Killed,
            };
            let (fate, work, error) = (fate.into(), Some(work), summary(error).into());
            env.chronicle_task(TaskAttempt { fate, work, error, ..attempt.describe(on) });
        }
        env.out.observe(Observation::AttemptEnded { outcome, locality: attempt.locality });
        self.end_recall(env, attempt.recalled_for);
        let Some(TaskRef { set: id, index }) = attempt.task else { return };
        let Some(set) = self.sets.get_mut(&id) else { return };
        set.attempts -= 1;
        set.running -= u32::from(attempt.started.is_some());
        let won = outcome == Outcome::Succeeded && !set.tasks[index as usize].done;
        let for_idle_slot = attempt.recalled_for.is_some_and(|idle| idle != 0);
        set.update(env, index, |task| {
            task.on[usize::from(task.on[0] != on)] = 0;
            task.done |= won;
            task.needs_slot = for_idle_slot;
            task.launched -= u32::from(outcome == Outcome::TakenBack);
        });
        let task = set.tasks[index as usize];
        if attempt.speculative {
            env.out.observe(Observation::CopyEnded { won });
        }
        if let Some(stragglers) = &mut set.stragglers {
            stragglers.unmark(env, &mut self.pods, index);
            match won {
                true => stragglers.succeeded(on, task.executors().next(), attempt, work),
                false if attempt.started.is_some() => {
                    stragglers.ran(index, env.cluster.host_of(on))
                }
                false => {}
            }
        }
        if won {
            set.note_success(work.micros);
            set.failures.clear_count(index);
            for loser in task.executors() {
                self.kill_on(env, loser, |other| other.task == attempt.task);
            }
        } else if task.is_pending() && !set.zombie && !for_idle_slot {
            self.revive = true;
        }
    }

    /// Retires or removes the set if the time has come. True if its stage must be looked at again.
    pub fn wind_up(&mut self, env: &mut Env, task: Option<TaskRef>) -> bool {
        let Some(set) = task.and_then(|task| self.sets.get(&task.set)) else { return false };
        let id = set.id;
        if set.zombie {
            if set.attempts == 0 {
                self.sets.remove(&id);
            }
            return false;
        }
        let (finished, starved) = (set.is_finished(), set.paused && set.pending > 0);
        if finished {
            self.retire(env, id, true);
        } else if set.spec.gang.is_some() {
            self.fail_if_gang_is_broken(env, id, "one of its tasks was lost or killed");
        }
        finished || starved
    }

    /// A partition is done, by whichever attempt. True if that ends the stage's active set.
    pub fn partition_done(&mut self, env: &mut Env, stage: StageId, partition: u32) -> bool {
        let Some(set) = self.active_mut(stage) else { return false };
        let Some(index) = set.index_of(partition) else { return false };
        set.update(env, index, |task| task.done = true);
        let (id, finished) = (set.id, set.is_finished());
        if let Some(stragglers) = self.sets.get_mut(&id).and_then(|set| set.stragglers.as_mut()) {
            stragglers.unmark(env, &mut self.pods, index);
        }
        if finished {
            self.retire(env, id, true);
        }
        finished
    }

    /// Has the stage's active set run these maps again. Gives how many of them are its own.
    pub fn reopen(&mut self, env: &mut Env, stage: StageId, maps: &[u32]) -> u32 {
        let Some(set) = self.active_mut(stage) else { return 0 };
        let indices: Vec<_> = maps.iter().rev().filter_map(|map| set.index_of(*map)).collect();
        for index in &indices {
            set.update(env, *index, |task| task.done = false);
        }
        let id = set.id;
        self.fail_if_gang_is_broken(env, id, "the output of one of its tasks was lost");
        self.revive = true;
        indices.len() as u32
    }

    /// The task's own code has failed.
    pub fn failed(&mut self, env: &mut Env, on: ExecutorId, attempt: &Attempt, failure: &Failure) {
        let Some(task) = attempt.task.filter(|_| !attempt.killed) else { return };
        let (message, earlier) = (summary(&failure.message), self.failures.len());
        if failure.refused || failure.repeats && env.config.retries.ladder.is_some() {
            let place = env.cluster.describe(on, env.cluster.host_of(on));
            let message = format!("partition {} failed in {place}: {message}", attempt.partition);
            self.fail_set(env, task.set, Cause::Fatal, message);
        } else {
            self.count_failure(env, task, on, message, true);
        }
        if let Some(given_up) = self.failures.get_mut(earlier) {
            given_up.detail = failure.detail.clone().filter(is_brief);
        }
    }

    fn count_failure(
        &mut self,
        env: &mut Env,
        task: TaskRef,
        on: ExecutorId,
        why: &str,
        is_task_error: bool,
    ) {
        let Some(set) = self.sets.get_mut(&task.set) else { return };
        if set.zombie || set.tasks[task.index as usize].done {
            return;
        }
        let host = env.cluster.host_of(on);
        let count = set.failures.record(env, task.index, on, host);
        let (partition, limit) =
            (set.spec.partitions[task.index as usize], env.config.retries.task_attempts);
        let place = env.cluster.describe(on, host);
        let message =
            format!("partition {partition} failed (try {count} of {limit}) in {place}: {why}");
        if set.failures.total() <= FAILURES_ANNOUNCED {
            let (stage, attempt) = (&set.spec.name, task.set.attempt + 1);
            env.out.warn("TaskFailed", format!("{stage}, attempt {attempt}: {message}"));
        }
        if set.spec.gang.is_some() {
            self.fail_set(env, task.set, Cause::Barrier, message);
        } else if count >= limit {
            let cause = set.gave_up_on(task.index, !(is_task_error && set.spec.side_effects));
            self.fail_set(env, task.set, cause, message);
        }
    }

    /// Ends all an executor's attempts. Those that were running become suspects.
    pub fn executor_dropped_out(&mut self, env: &mut Env, id: ExecutorId) {
        let Some(executor) = env.cluster.executors.get_mut(&id) else { return };
        let attempts = take(&mut executor.attempts);
        let running =
            attempts.iter().filter(|attempt| attempt.started.is_some() && !attempt.killed);
        executor.suspects.extend(running.filter_map(|attempt| attempt.task));
        for attempt in attempts.iter().rev() {
            self.attempt_ended(
                env,
                id,
                attempt,
                Outcome::Lost,
                (Work::default(), "its executor was lost"),
            );
        }
        for attempt in &attempts {
            self.wind_up(env, attempt.task);
        }
        for set in self.sets.values_mut() {
            set.briefed.remove(&id);
        }
        self.queues.refresh(env, id);
    }

    /// Settles what became of an executor that dropped out: it `crashed` like this, or did not.
    pub fn judge_suspects(&mut self, env: &mut Env, id: ExecutorId, crashed: Option<&str>) {
        let Some(executor) = env.cluster.executors.get_mut(&id) else { return };
        let suspects = take(&mut executor.suspects);
        if let Some(how) = crashed.filter(|_| executor.draining.is_none()) {
            suspects.into_iter().for_each(|task| self.count_failure(env, task, id, how, false));
        }
    }

    /// Follows a new census of the executors.
    pub fn executors_changed(&mut self, env: &Env) {
        for set in self.sets.values_mut().filter(|set| !set.zombie) {
            set.delay.recompute(&env.cluster, &set.waiting);
        }
        self.revive = true;
    }
}
