//! What the end of an attempt means for its stage.

use firesteel_protocol::control::ended::Outcome as Ending;
use firesteel_protocol::control::{Ended, FetchFailure, MapOutput, StageKey, Success, Work};

use super::DagScheduler;
use super::rollback::cannot_roll_back;
use crate::env::{Attempt, Env, summary};
use crate::tasks::Cause;
use crate::{ExecutorId, Outcome};

impl DagScheduler {
    pub fn attempt_ended(&mut self, env: &mut Env, executor: ExecutorId, ended: Ended) {
        let work = ended.work.unwrap_or_default();
        let Some(attempt) = self.tasks.take_attempt(env, executor, work.attempt) else { return };
        let outcome = match &ended.outcome {
            Some(Ending::Success(_)) => Outcome::Succeeded,
            Some(Ending::Failure(_)) => Outcome::Failed,
            Some(Ending::FetchFailure(_)) => Outcome::FetchFailed,
            _ if attempt.recalled_for.is_some() && work.micros == 0 => Outcome::TakenBack,
            _ => Outcome::Killed,
        };
        let error = match &ended.outcome {
            Some(Ending::Failure(failure)) => &failure.message,
            Some(Ending::FetchFailure(failure)) => &failure.message,
            _ => "",
        };
        self.tasks.attempt_ended(env, executor, &attempt, outcome, (work, error));
        match ended.outcome {
            Some(Ending::Success(_)) if attempt.stage.result => {
                self.delivered(env, attempt.stage, attempt.generation, attempt.partition);
            }
            Some(Ending::Success(success)) => self.mapped(env, executor, &attempt, success, work),
            Some(Ending::Failure(failure)) => self.tasks.failed(env, executor, &attempt, &failure),
            Some(Ending::FetchFailure(failure)) => self.fetch_failed(env, &attempt, &failure),
            Some(Ending::Killed(_)) | None => {}
        }
        self.unsettled |= self.tasks.wind_up(env, attempt.task);
    }

    /// The driver has taken a partition of a result stage from an attempt of this generation.
    pub fn delivered(&mut self, env: &mut Env, key: StageKey, generation: u32, partition: u32) {
        let Some(stage) = self.stage(key).filter(|_| key.result) else { return };
        if generation == stage.generation(&env.outputs) {
            self.count_delivery(env, key, partition);
        } else {
            self.abort_stage(env, stage.id, &cannot_roll_back(stage), None);
        }
    }

    pub(super) fn count_delivery(&mut self, env: &mut Env, key: StageKey, partition: u32) {
        let Some(stage) = self.stage_ids.get(&key).and_then(|id| self.stages.get_mut(id)) else {
            return;
        };
        if stage.result.as_mut().is_some_and(|result| result.deliver(partition)) {
            self.unsettled |= self.tasks.partition_done(env, stage.id, partition);
            self.unsettled |= stage.is_complete(&env.outputs);
        }
    }

    fn mapped(
        &mut self,
        env: &mut Env,
        from: ExecutorId,
        attempt: &Attempt,
        s: Success,
        work: Work,
    ) {
        let (id, map) = (attempt.stage.id, attempt.partition);
        let failed = env.cluster.executors.get(&from).and_then(|executor| executor.failed_epoch);
        let Some(shuffle) = env.outputs.shuffles.get(&id) else {
            // The executor may have stored it after it was told of the release.
            return self.release_on(env, from, vec![id], Vec::new());
        };
        // The output that readers were pointed to has been replaced, so it must be taken note of.
        let replaced = shuffle.holder(map) == Some(from);
        if failed.is_some_and(|failed| attempt.epoch <= failed) && !replaced {
            return;
        }
        let first = shuffle.fingerprint(map).is_none();
        let output = MapOutput { map, fingerprint: s.fingerprint };
        if !self.offer_output(env, from, id, attempt.generation, output) {
            // Twins on one executor could go on spoiling each other's output.
            self.tasks.kill_on(env, from, |twin| twin.computes() == attempt.computes());
        } else if !replaced {
            self.note_sizes(env, from, id, first, &s.reduce_bytes, work);
        }
    }

    fn fetch_failed(&mut self, env: &mut Env, attempt: &Attempt, failure: &FetchFailure) {
        let FetchFailure { shuffle: id, map, executor: holder, .. } = *failure;
        let current = attempt.task.filter(|task| !attempt.killed && self.tasks.is_latest(task.set));
        let Some(task) = current else { return };
        let Some(stage) = self.stages.get_mut(&task.set.stage) else { return };
        let draining = match env.outputs.shuffles.get(&id) {
            Some(shuffle) if holder == 0 => shuffle.lost_by_drain,
            _ => env.cluster.is_or_was_draining(holder),
        };
        stage.ignores_cache |= holder == 0 && stage.missing_inputs(env).is_empty();
        let counted = !(draining && env.config.retries.ignore_decommission_fetch_failure);
        let from = match holder {
            0 => ", which was lost".into(),
            _ => format!(" from {}", env.cluster.describe(holder, env.cluster.host_of(holder))),
        };
        let message = format!(
            "partition {} could not read output {map} of shuffle {id}{from}: {}",
            attempt.partition,
            summary(&failure.message)
        );
        self.tasks.fail_set(env, task.set, Cause::Input { counted }, message);

        if holder == 0 {
            return;
        }
        if env.outputs.shuffles.get(&id).is_some_and(|shuffle| shuffle.holder(map) == Some(holder))
        {
            self.lose_outputs(env, holder, id, &[map]);
        }
        if let Some(writer) = self.stage(StageKey::of_shuffle(id)).filter(|writer| writer.barrier)
            && env.outputs.shuffles.get(&id).is_some_and(|shuffle| shuffle.lost > 0)
            && self.tasks.active(writer.id).is_none()
        {
            self.start_generation(env, writer.id);
        }
        let host = env.cluster.host_of(holder);
        let suspects = match draining && env.config.retries.unregister_host {
            true => env.cluster.select(|executor| executor.host == host),
            false => vec![holder],
        };
        for suspect in suspects {
            self.distrust(env, suspect, attempt.epoch);
        }
        self.tasks.health.fetch_failed(env, holder);
    }

    /// Unregisters all the executor's outputs, at most once for each epoch.
    fn distrust(&mut self, env: &mut Env, id: ExecutorId, epoch: u64) {
        let Some(executor) = env.cluster.executors.get_mut(&id) else { return };
        if executor.failed_epoch < Some(epoch) {
            executor.failed_epoch = Some(epoch);
            self.lose_outputs_except(env, id, |_, _| false);
            env.outputs.epoch += 1;
        }
    }
}
