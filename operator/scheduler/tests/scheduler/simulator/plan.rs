//! A random application: its settings, its graph of stages, and its jobs.

use std::collections::BTreeSet;

use firesteel_protocol::control::job::Goal;
use firesteel_protocol::control::{Determinism, Job, StageKey};
use firesteel_settings::Settings;
use rand::RngExt;
use rand::seq::IndexedRandom;

use super::Random;
use super::faults::CALM;
use super::world::Millis;
use crate::lineage::{dataset, job_of};

/// That of the shortest tasks, when the scheduler is left to choose.
const LONGEST_QUEUE: u32 = 256;
pub const MAX_STEPS: usize = 6;
pub const MAX_PARTITIONS: u32 = 7;

/// One dataset. Its id and its shuffle's are its position.
#[derive(Debug)]
pub struct Step {
    pub partitions: u32,
    pub parents: Vec<u64>,
    pub millis: Millis,
    /// A task that is run again often gives other rows.
    pub indeterminate: bool,
    pub checksummed: bool,
    pub cached: bool,
    pub barrier: bool,
    /// Its first partition fails wherever it runs.
    pub poisoned: bool,
}

#[derive(Debug)]
pub struct PlannedJob {
    pub at: Millis,
    pub step: u64,
    /// It wants the step's partitions, and not its shuffle.
    pub result: bool,
    pub cancel_at: Option<Millis>,
}

#[derive(Debug)]
pub struct Plan {
    pub settings: Settings,
    pub executors: u32,
    pub slots: u32,
    pub queue_per_slot: u32,
    pub steps: Vec<Step>,
    /// A job's id is its position.
    pub jobs: Vec<PlannedJob>,
    /// Nothing but a fault can fail one of its jobs.
    pub benign: bool,
}

impl Plan {
    pub fn draw(random: &mut Random) -> Self {
        let (executors, slots) = (random.random_range(1..=4), random.random_range(1..=3));
        let queue_per_slot = *[0, 1, 2, LONGEST_QUEUE].choose(random).unwrap();
        let mut settings = Settings::from_iter([("spark.executor.cores", slots.to_string())]);
        if queue_per_slot < LONGEST_QUEUE {
            settings.set("spark.firesteel.executor.queuedTasksPerSlot", queue_per_slot.to_string());
        }
        settings.extend([
            ("spark.dynamicAllocation.maxExecutors", "5"),
            ("spark.dynamicAllocation.executorIdleTimeout", "3s"),
            ("spark.excludeOnFailure.timeout", "20s"),
            ("spark.scheduler.excludeOnFailure.unschedulableTaskSetTimeout", "10s"),
            ("spark.scheduler.barrier.maxConcurrentTasksCheck.maxFailures", "2"),
        ]);
        let mut maybe = |chance, key: &str, value: &str| {
            random
                .random_bool(chance)
                .then(|| settings.set(format!("spark.{key}"), value))
                .is_some()
        };
        maybe(0.4, "speculation", "true");
        maybe(0.3, "scheduler.mode", "FAIR");
        maybe(0.2, "task.maxFailures", "3");
        maybe(0.3, "locality.wait", "300ms");
        maybe(0.3, "decommission.enabled", "true");
        maybe(0.3, "excludeOnFailure.killExcludedExecutors", "true");
        maybe(0.3, "excludeOnFailure.application.fetchFailure.enabled", "true");
        let excludes = maybe(0.2, "excludeOnFailure.enabled", "true");
        let elastic = maybe(0.2, "dynamicAllocation.enabled", "true");

        let varies = random.random_bool(0.4);
        let mut steps = Vec::new();
        for id in 0..random.random_range(1..=MAX_STEPS as u64) {
            let barrier = !elastic && random.random_bool(0.04);
            let most = if barrier { MAX_PARTITIONS.min(executors * slots) } else { MAX_PARTITIONS };
            steps.push(Step {
                partitions: random.random_range(1..=most),
                parents: (0..id)
                    .filter(|p| random.random_bool(1.4 / (id - p + 1) as f64))
                    .collect(),
                millis: *[1, 5, 100, 600, 1500].choose(random).unwrap(),
                indeterminate: varies && random.random_bool(0.4),
                checksummed: random.random_bool(0.3),
                cached: !varies && random.random_bool(0.15),
                barrier,
                poisoned: random.random_bool(0.02),
            });
        }
        let count = random.random_range(1..=5);
        let span = if random.random_bool(0.5) { CALM } else { CALM / 5 };
        let mut starts: Vec<_> = (0..count).map(|_| random.random_range(0..span)).collect();
        starts.sort_unstable();
        let last = steps.len() as u64 - 1;
        let jobs = starts.into_iter().map(|at| PlannedJob {
            at,
            step: random.random_range(0..=last * 2).min(last),
            result: random.random_bool(0.75),
            cancel_at: random.random_bool(0.08).then(|| at + random.random_range(1..4000)),
        });
        let jobs = jobs.collect();
        let benign = !(excludes || varies || steps.iter().any(|s| s.barrier || s.poisoned));
        Self { settings, executors, slots, queue_per_slot, steps, jobs, benign }
    }

    pub fn step_of(&self, stage: StageKey) -> (u64, &Step) {
        let id = if stage.result { self.jobs[stage.id as usize].step } else { stage.id };
        (id, &self.steps[id as usize])
    }

    /// The job's own step, and all before it that it depends on.
    pub fn lineage(&self, job: u64) -> BTreeSet<u64> {
        let mut steps = BTreeSet::from([self.jobs[job as usize].step]);
        for (id, step) in self.steps.iter().enumerate().rev() {
            if steps.contains(&(id as u64)) {
                steps.extend(&step.parents);
            }
        }
        steps
    }

    pub fn job(&self, id: u64) -> Job {
        let datasets = self.lineage(id).into_iter().map(|id| {
            let step = &self.steps[id as usize];
            let mut dataset = dataset(id, step.partitions, &step.parents);
            if step.indeterminate {
                dataset.set_determinism(Determinism::Indeterminate);
            }
            dataset.barrier = step.barrier;
            dataset
        });
        let mut job = job_of(id, MAX_PARTITIONS, datasets.collect());
        for shuffle in &mut job.shuffles {
            shuffle.checksummed = self.steps[shuffle.id as usize].checksummed;
        }
        let planned = &self.jobs[id as usize];
        if !planned.result {
            job.goal = Some(Goal::Shuffle(planned.step));
        }
        Job { pool: format!("pool-{}", id % 2), ..job }
    }
}
