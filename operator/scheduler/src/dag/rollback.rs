//! Keeps a stage from mixing two versions of input that can vary.
//!
//! Before such a stage starts, the driver records which version of each input it reads. If an input
//! is later found to differ, under this scheduler or another, the stage starts a new generation.
//! That changes the input of its own readers in turn.

use firesteel_protocol::control::StageKey;

use super::stage::Stage;
use super::{DagScheduler, StageId};
use crate::env::{Basis, Env};
use crate::tasks::{Cause, SetFailure};

impl DagScheduler {
    /// For each input its generation, then a digest of its rows, which is `None` if not yet known.
    fn input_versions(&self, env: &Env, stage: &Stage) -> Vec<Option<u64>> {
        let parents = stage.reads.iter().filter_map(|id| {
            Some((self.stage(StageKey::of_shuffle(*id))?, env.outputs.shuffles.get(id)?))
        });
        let versions = parents.flat_map(|(parent, shuffle)| {
            let varies = parent.output_varies();
            let generation =
                if varies || parent.input_varies { shuffle.basis.generation } else { 0 };
            [Some(generation.into()), if varies { shuffle.digest() } else { Some(0) }]
        });
        versions.collect()
    }

    fn is_stale(&self, env: &Env, stage: &Stage) -> bool {
        let Some(basis) = stage.basis(&env.outputs).filter(|basis| !basis.inputs.is_empty()) else {
            return false;
        };
        let mut versions = self.input_versions(env, stage).into_iter().zip(&basis.inputs);
        versions.any(|(current, recorded)| current.is_some_and(|current| current != *recorded))
    }

    pub(super) fn roll_back_if_stale(&mut self, env: &mut Env, id: StageId) {
        let Some(stage) = self.stages.get(&id).filter(|stage| self.is_stale(env, stage)) else {
            return;
        };
        let set = self.tasks.active(id);
        let (active, running) = (set.is_some(), set.is_some_and(|set| !set.paused));
        if stage.result.as_ref().is_some_and(|result| running || result.any_delivered()) {
            let cause = cannot_roll_back(stage);
            // The record makes the driver refuse what is still on its way.
            self.start_generation(env, id);
            return self.abort_stage(env, id, &cause, None);
        }
        let message = "its input was computed again, and may have other rows".to_owned();
        env.out.warn("StageRolledBack", format!("{stage} starts over: {message}"));
        self.start_generation(env, id);
        if active {
            let cause = Cause::Input { counted: true };
            self.attempt_failed(env, SetFailure { stage: id, cause, message, detail: None });
        }
    }

    /// Drops all that the stage has computed, and kills what it is computing.
    pub(super) fn start_generation(&mut self, env: &mut Env, id: StageId) {
        let Some(stage) = self.stages.get_mut(&id) else { return };
        record(env, stage, |basis| {
            basis.generation += 1;
            basis.inputs.clear();
        });
        if !stage.key.result
            && let Some(shuffle) = env.outputs.shuffles.get_mut(&stage.key.id)
        {
            shuffle.clear();
            env.outputs.mark_moved(stage.key.id);
            env.outputs.epoch += 1;
        }
        self.tasks.stop_stage(env, id, stage.key);
        self.unsettled = true;
    }

    /// Settles what the stage's next attempt is computed from. False until the driver has that.
    pub(super) fn fix_basis(&mut self, env: &mut Env, id: StageId) -> bool {
        let Some(stage) = self.stages.get(&id) else { return false };
        let shuffle = env.outputs.shuffles.get(&stage.key.id).filter(|_| !stage.key.result);
        let all_or_none = stage.barrier || stage.indeterminate && !stage.checksummed;
        if all_or_none && shuffle.is_some_and(|shuffle| shuffle.lost > 0 && shuffle.has_begun()) {
            self.start_generation(env, id);
            return false;
        }
        let unrecorded = stage.basis(&env.outputs).is_some_and(|basis| basis.inputs.is_empty());
        let inputs = (stage.input_varies && unrecorded).then(|| self.input_versions(env, stage));
        let Some(stage) = self.stages.get_mut(&id) else { return false };
        if let Some(inputs) = inputs {
            let inputs = inputs.into_iter().map(Option::unwrap_or_default).collect();
            record(env, stage, |basis| basis.inputs = inputs);
        }
        stage.basis(&env.outputs).is_some_and(|basis| env.records.in_force(basis.serial))
    }
}

pub(super) fn cannot_roll_back(stage: &Stage) -> String {
    format!(
        "{stage} cannot go on: its input is indeterminate and had to be computed again, so the rows \
         it has returned may not match the rest"
    )
}

fn record(env: &mut Env, stage: &mut Stage, change: impl FnOnce(&mut Basis)) {
    let basis = match &mut stage.result {
        Some(result) => Some(&mut result.basis),
        None => env.outputs.shuffles.get_mut(&stage.key.id).map(|shuffle| &mut shuffle.basis),
    };
    if let Some(basis) = basis {
        change(basis);
        env.records.write(&mut env.out, stage.key, basis);
    }
}
