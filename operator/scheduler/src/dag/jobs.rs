//! How jobs begin and end, and with them their stages.

use std::sync::Arc;
use std::time::Duration;

use firesteel_protocol::control::happening::Kind;
use firesteel_protocol::control::job::Goal;
use firesteel_protocol::control::{Dataset, Job, JobEnded, StageKey, to_driver};
use firesteel_protocol::control::{JobBegun, JobStage};

use super::allowance::lineage_bytes;
use super::lineage::{InvalidJob, Lineage, shuffles_read};
use super::stage::{Deliveries, History, Stage};
use super::{DagScheduler, StageId};
use crate::env::{Basis, Env};
use crate::{Observation, Set};

pub(super) struct ActiveJob {
    /// Its whole lineage's, ending with its goal.
    pub stages: Vec<StageId>,
    pub side_effects: bool,
    pub pool: String,
    pub slot_check: SlotCheck,
    /// What it takes of the application's allowance.
    pub bytes: usize,
}

/// A job with a barrier stage waits while the executors lack slots for all that stage's tasks.
#[derive(Default)]
pub(super) struct SlotCheck {
    pub failures: u32,
    pub next: Duration,
}

/// The end of a job that no task's error has caused.
pub(super) fn ending(job: u64, error: Option<String>) -> JobEnded {
    JobEnded { job, error, detail: None }
}

impl DagScheduler {
    /// `basis` is what the driver has recorded for the job's result stage.
    pub fn submit_job(&mut self, env: &mut Env, job: Job, basis: Basis) {
        let id = job.id;
        if self.jobs.contains_key(&id) {
            return;
        }
        if let Err(why) = self.add_job(env, job, basis) {
            self.announce_end(env, ending(id, Some(format!("job {id} is refused: {why}"))));
        }
    }

    fn add_job(&mut self, env: &mut Env, job: Job, basis: Basis) -> Result<(), InvalidJob> {
        let lineage_bytes = lineage_bytes(&job);
        let (dataset, written, wanted) = match job.goal.ok_or(InvalidJob::NoGoal)? {
            Goal::Result(result) => (result.dataset, None, Some(result.partitions)),
            Goal::Shuffle(id) => {
                let shuffle = job.shuffles.iter().find(|shuffle| shuffle.id == id);
                let shuffle = *shuffle.ok_or(InvalidJob::UnknownShuffle(id))?;
                (shuffle.dataset, Some(shuffle), None)
            }
        };
        let barriers: Set<_> = job.datasets.iter().filter(|d| d.barrier).map(|d| d.id).collect();
        let lineage = Arc::new(Lineage::new(job.datasets, &job.shuffles, dataset)?);
        let shuffles: Vec<_> = lineage.shuffles.iter().copied().chain(written).collect();
        let result_tasks = wanted.as_ref().map_or(0, |_| lineage.dataset(dataset).partitions);
        let bytes = self.admit(env, (&lineage, lineage_bytes), &shuffles, result_tasks as usize)?;
        if env.config.allocation.is_some() && barriers.iter().any(|id| lineage.contains(*id)) {
            return Err(InvalidJob::BarrierWithDynamicAllocation);
        }
        let count = lineage.dataset(dataset).partitions;
        let result = wanted.map(|wanted| Deliveries::new(&wanted, count, basis));
        let result = result.map(|owed| owed.ok_or(InvalidJob::OutOfRange(dataset))).transpose()?;

        let mut stages = Vec::new();
        for shuffle in shuffles {
            let status = env.outputs.shuffles.entry(shuffle.id).or_default();
            status.set_shape(lineage.dataset(shuffle.dataset).partitions, shuffle.reduces);
            status.in_use = true;
            let stage =
                self.use_stage(job.id, StageKey::of_shuffle(shuffle.id), &lineage, shuffle.dataset);
            stage.checksummed = shuffle.checksummed;
            stages.push(stage.id);
        }
        if result.is_some() {
            let stage = self.use_stage(job.id, StageKey::of_job(job.id), &lineage, dataset);
            stage.result = result;
            stages.push(stage.id);
        }
        let described = stages.iter().filter_map(|id| self.stages.get(id)).map(|stage| {
            let Dataset { name, partitions, .. } = stage.lineage.dataset(stage.dataset);
            let (key, name, reads) = (Some(stage.key), name.clone(), stage.reads.clone());
            JobStage { key, id: stage.id, name, tasks: *partitions, reads }
        });
        env.out.chronicle(Kind::JobBegun(JobBegun { job: job.id, stages: described.collect() }));
        let slot_check = SlotCheck::default();
        let Job { id, side_effects, pool, .. } = job;
        self.jobs.insert(id, ActiveJob { stages, side_effects, pool, slot_check, bytes });
        self.unsettled = true;
        Ok(())
    }

    /// Adds `job` to the users of a stage, which is created if it is the first.
    fn use_stage(&mut self, job: u64, key: StageKey, from: &Arc<Lineage>, root: u64) -> &mut Stage {
        let pipeline: Vec<&Dataset> = from.pipeline(root, |_| false);
        let reads = shuffles_read(&pipeline);
        let mut parents =
            reads.iter().filter_map(|shuffle| self.stage(StageKey::of_shuffle(*shuffle)));
        let input_varies = parents.any(|parent| parent.input_varies || parent.output_varies());
        let id = *self.stage_ids.entry(key).or_insert_with(|| {
            self.next_stage += 1;
            self.next_stage - 1
        });
        let stage = self.stages.entry(id).or_insert_with(|| Stage {
            id,
            key,
            lineage: Arc::clone(from),
            dataset: root,
            reads,
            result: None,
            jobs: Default::default(),
            barrier: pipeline.iter().any(|dataset| dataset.barrier),
            indeterminate: from.is_indeterminate(root),
            checksummed: false,
            input_varies,
            ignores_cache: false,
            history: History::default(),
        });
        stage.jobs.insert(job);
        stage
    }

    /// Fails the job, unless it has ended, and stops the stages that no other job needs.
    pub fn cancel(&mut self, env: &mut Env, job: u64) {
        self.end_job(env, ending(job, Some(format!("job {job} was cancelled"))));
    }

    /// Cancels every job that the driver no longer waits for.
    pub fn keep_jobs(&mut self, env: &mut Env, kept: &Set<u64>) {
        let dropped: Vec<_> = self.jobs.keys().copied().filter(|id| !kept.contains(id)).collect();
        for id in dropped {
            self.cancel(env, id);
        }
    }

    /// Takes a job from the driver's report, where it lists only the partitions still owed.
    pub fn resubmit_job(&mut self, env: &mut Env, job: Job, basis: Basis) {
        let key = StageKey::of_job(job.id);
        let known = self.stage(key).map(|stage| stage.missing_partitions(&env.outputs));
        match (known, &job.goal) {
            (Some(missing), Some(Goal::Result(result))) => {
                let owed: Set<_> = result.partitions.iter().copied().collect();
                for partition in missing.into_iter().filter(|missing| !owed.contains(missing)) {
                    self.count_delivery(env, key, partition);
                }
            }
            _ => self.submit_job(env, job, basis),
        }
    }

    pub(super) fn end_job(&mut self, env: &mut Env, ended: JobEnded) {
        let id = ended.job;
        let Some(job) = self.jobs.remove(&id) else { return };
        self.announce_end(env, ended);
        for stage in job.stages {
            let Some(users) = self.stages.get_mut(&stage).map(|stage| &mut stage.jobs) else {
                continue;
            };
            users.remove(&id);
            if users.is_empty() {
                self.remove_stage(env, stage);
            }
        }
        self.unsettled = true;
    }

    fn announce_end(&mut self, env: &mut Env, ended: JobEnded) {
        env.out.observe(Observation::JobEnded { succeeded: ended.error.is_none() });
        match &mut self.missed {
            Some(missed) => missed.push(ended),
            None => env.out.tell_driver(to_driver::Message::JobEnded(ended)),
        }
    }

    fn remove_stage(&mut self, env: &mut Env, id: StageId) {
        let Some(stage) = self.stages.remove(&id) else { return };
        self.stage_ids.remove(&stage.key);
        self.tasks.stop_stage(env, id, stage.key);
        self.tasks.close_stage(env, stage.key);
        if !stage.key.result
            && let Some(shuffle) = env.outputs.shuffles.get_mut(&stage.key.id)
        {
            (shuffle.in_use, shuffle.unused_since) = (false, env.now);
            if shuffle.released {
                self.release(env, vec![stage.key.id], Vec::new());
            }
        }
    }
}
