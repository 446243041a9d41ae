//! Cuts jobs into stages, and decides which stages run.
//!
//! Events only change facts, such as which outputs exist. [`DagScheduler::settle`] then works out
//! from the facts what should run, so every kind of recovery takes the same path.

mod allowance;
mod completion;
mod failure;
mod inputs;
mod jobs;
mod lineage;
mod map_outputs;
mod rollback;
mod settle;
mod stage;

use std::collections::BTreeMap;

use firesteel_protocol::control::{JobEnded, Progress, StageKey, StageProgress};

use self::jobs::ActiveJob;
use self::stage::Stage;
pub(crate) use self::stage::StageId;
use crate::Map;
use crate::env::Env;
use crate::tasks::TaskScheduler;

pub(crate) struct DagScheduler {
    pub tasks: TaskScheduler,
    /// The driver mints ids in order, so the first is the oldest.
    jobs: BTreeMap<u64, ActiveJob>,
    /// Parents come before their children.
    stages: BTreeMap<StageId, Stage>,
    stage_ids: Map<StageKey, StageId>,
    next_stage: StageId,
    /// While the driver is not connected: the endings that it has missed.
    pub missed: Option<Vec<JobEnded>>,
    /// A fact has changed since the stages were last settled.
    pub unsettled: bool,
}

impl DagScheduler {
    pub fn new(tasks: TaskScheduler) -> Self {
        Self {
            tasks,
            jobs: BTreeMap::new(),
            stages: BTreeMap::new(),
            stage_ids: Map::default(),
            next_stage: 0,
            missed: None,
            unsettled: false,
        }
    }

    pub fn job_count(&self) -> usize {
        self.jobs.len()
    }

    pub fn stage_count(&self) -> usize {
        self.stages.len()
    }

    pub fn has_started_a_stage(&self) -> bool {
        self.tasks.has_had_a_set()
    }

    pub fn uses_dataset(&self, dataset: u64) -> bool {
        self.stages.values().any(|stage| stage.lineage.contains(dataset))
    }

    /// Whether the stage may still launch tasks.
    pub fn is_unfinished(&self, env: &Env, key: StageKey) -> bool {
        self.stage(key).is_some_and(|stage| !stage.is_complete(&env.outputs))
    }

    pub fn progress(&self, env: &Env) -> Progress {
        let open = self.stages.values().filter(|stage| stage.history.open);
        let stages = open.map(|stage| {
            let (done, tasks) = stage.progress(&env.outputs);
            let set = self.tasks.active(stage.id);
            let (running, failed) = set.map_or((0, 0), |set| (set.running, set.failure_count()));
            let (stage_id, attempt) = (stage.id, stage.history.attempts.saturating_sub(1));
            StageProgress {
                stage: Some(stage.key),
                stage_id,
                tasks,
                done,
                running,
                attempt,
                failed,
            }
        });
        Progress { stages: stages.collect() }
    }

    fn stage(&self, key: StageKey) -> Option<&Stage> {
        self.stages.get(self.stage_ids.get(&key)?)
    }
}
