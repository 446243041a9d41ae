//! Brings what runs in line with the facts: ends what is done, and submits what is needed and ready.

use std::mem::take;
use std::ops::Bound::{Excluded, Unbounded};

use firesteel_protocol::control::StageKey;

use super::jobs::ending;
use super::stage::{History, Stage};
use super::{DagScheduler, StageId, inputs};
use crate::env::{Env, Timer};
use crate::tasks::TaskSet;
use crate::{Observation, Set};

impl DagScheduler {
    pub fn settle(&mut self, env: &mut Env) {
        loop {
            while let Some(failure) = self.tasks.next_failure() {
                self.attempt_failed(env, failure);
            }
            if !(take(&mut self.unsettled) | take(&mut env.cache.changed)) {
                return;
            }
            let mut from = Unbounded;
            while let Some((&id, _)) = self.stages.range((from, Unbounded)).next() {
                self.review(env, id);
                from = Excluded(id);
            }
            let mut visited = Set::default();
            for job in self.jobs.keys().copied().collect::<Vec<_>>() {
                self.advance(env, job, &mut visited);
            }
        }
    }

    fn review(&mut self, env: &mut Env, id: StageId) {
        self.roll_back_if_stale(env, id);
        let Some(stage) = self.stages.get_mut(&id) else { return };
        if !stage.is_complete(&env.outputs) {
            if self.tasks.active(id).is_some() {
                let starved = !stage.missing_inputs(env).is_empty();
                self.tasks.set_paused(env, id, starved);
            }
        } else if stage.history.open {
            stage.history = History { attempts: stage.history.attempts, ..History::default() };
            env.outputs.epoch += u64::from(!stage.key.result);
            self.tasks.close_stage(env, stage.key);
        }
    }

    /// Ends the job if it is done, and otherwise submits those of its stages that can start.
    fn advance(&mut self, env: &mut Env, job: u64, visited: &mut Set<StageId>) {
        let Some(goal) = self.goal_of(job) else { return };
        if goal.is_complete(&env.outputs) {
            return self.end_job(env, ending(job, None));
        }
        let mut stack = vec![goal.id];
        if !self.has_slots_for_barriers(env, job) {
            return;
        }
        let mut ready = Vec::new();
        while let Some(id) = stack.pop() {
            let Some(stage) = self.stages.get(&id).filter(|_| visited.insert(id)) else { continue };
            if env.now < stage.history.not_before {
                env.timers.fire_by(Timer::Resubmit, stage.history.not_before);
                continue;
            }
            // Tasks that have started may have read their input before it was lost.
            let set = self.tasks.active(id);
            if set.is_some_and(|set| !set.paused || set.pending == 0) {
                continue;
            }
            let waiting = stack.len();
            stack.extend(self.missing_parents(env, stage));
            if set.is_none() && stack.len() == waiting {
                ready.push(id);
            }
        }
        ready.sort_unstable();
        for stage in ready {
            self.submit_stage(env, stage, job);
        }
    }

    pub(super) fn goal_of(&self, job: u64) -> Option<&Stage> {
        self.stages.get(self.jobs.get(&job)?.stages.last()?)
    }

    pub(super) fn missing_parents(&self, env: &Env, stage: &Stage) -> Vec<StageId> {
        let inputs = stage.missing_inputs(env).into_iter();
        inputs
            .filter_map(|shuffle| self.stage_ids.get(&StageKey::of_shuffle(shuffle)).copied())
            .collect()
    }

    fn has_slots_for_barriers(&mut self, env: &mut Env, id: u64) -> bool {
        let Some(job) = self.jobs.get_mut(&id) else { return false };
        let stages = job.stages.iter().filter_map(|stage| self.stages.get(stage));
        let gangs = stages.filter(|stage| stage.barrier && !stage.is_complete(&env.outputs));
        let (needed, slots) = (gangs.map(Stage::width).max().unwrap_or(0), env.cluster.live.slots);
        let check = &mut job.slot_check;
        if u64::from(needed) <= slots {
            check.failures = 0;
            return true;
        }
        if check.next <= env.now {
            check.failures += 1;
            check.next = env.now.saturating_add(env.config.barrier_check_interval);
            let message = format!(
                "job {id} has a barrier stage whose {needed} tasks must all run at once, and the \
                 executors have {slots} slots"
            );
            if check.failures > env.config.barrier_checks {
                self.end_job(env, ending(id, Some(message)));
                return false;
            }
            env.out.warn("BarrierLacksSlots", message);
        }
        env.timers.fire_by(Timer::Resubmit, check.next);
        false
    }

    /// Starts an attempt at the stage's missing partitions, on behalf of `job`.
    fn submit_stage(&mut self, env: &mut Env, id: StageId, job: u64) {
        let Some(stage) = self.stages.get(&id).filter(|_| self.jobs.contains_key(&job)) else {
            return;
        };
        let limit = env.config.retries.stage_attempts;
        if stage.history.attempts >= limit {
            let cause = format!("{stage} has had the {limit} attempts that its settings allow");
            return self.abort_stage(env, id, &cause, None);
        }
        if !self.fix_basis(env, id) {
            return;
        }
        let (Some(stage), Some(owner)) = (self.stages.get_mut(&id), self.jobs.get(&job)) else {
            return;
        };
        let partitions = stage.missing_partitions(&env.outputs);
        let shuffle = env.outputs.shuffles.get_mut(&stage.key.id).filter(|_| !stage.key.result);
        let lost = shuffle.map_or(0, |shuffle| take(&mut shuffle.lost));
        if lost > 0 {
            env.out
                .observe(Observation::Recomputing { outputs: lost.min(partitions.len() as u32) });
        }
        let failed_on = stage.history.failed_on.iter();
        let set = TaskSet {
            stage: id,
            attempt: stage.history.attempts,
            key: stage.key,
            name: stage.to_string(),
            generation: stage.generation(&env.outputs),
            epoch: env.outputs.epoch,
            job,
            pool: owner.pool.clone(),
            reads: stage.reads.clone(),
            gang: stage.barrier.then(|| stage.width()),
            side_effects: owner.side_effects && stage.key.result,
            report_sizes: inputs::wants_sizes(env, stage),
            places: inputs::preferred_places(env, stage, &partitions),
            input_bytes: inputs::input_bytes(env, stage, &partitions),
            shunned: failed_on.map(|(p, on)| (*p, on.iter().map(|on| on.0).collect())).collect(),
            partitions,
        };
        stage.history.attempts += 1;
        stage.history.open = true;
        self.tasks.submit(env, set);
    }
}
