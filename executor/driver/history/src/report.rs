//! What the pages show, gathered from events. It forgets the oldest, so that its size is bounded.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::Millis;
use crate::event::{
    DESCRIPTION, EXECUTION, Event, JobEnd, JobStart, Properties, StageInfo, TaskEnd, TaskInfo,
};

pub(crate) const MAX_ACTIONS: usize = 1000;
pub(crate) const MAX_ATTEMPTS: usize = 100_000;

/// An application's jobs, stages and tasks, as far as its events have told them.
#[derive(Default)]
pub struct Report {
    pub(crate) name: String,
    pub(crate) id: String,
    pub(crate) began: Millis,
    pub(crate) ended: Option<Millis>,
    /// The latest time in any event.
    pub(crate) latest: Millis,
    pub(crate) settings: Properties,
    /// The host of each executor, by its id.
    pub(crate) executors: BTreeMap<u32, String>,
    /// Numbered from 1, by age.
    pub(crate) actions: BTreeMap<u64, Action>,
    pub(crate) stages: BTreeMap<u32, Stage>,
    /// The action of each running query and job, by their ids.
    executions: HashMap<u64, u64>,
    jobs: HashMap<u64, u64>,
    kept_attempts: usize,
}

/// What a program asked for at once: a query with all its jobs, or one job over RDDs.
#[derive(Default)]
pub(crate) struct Action {
    pub description: String,
    pub began: Millis,
    pub ended: Millis,
    pub running_jobs: u32,
    pub error: Option<String>,
    pub stages: BTreeSet<u32>,
}

#[derive(Default)]
pub(crate) struct Stage {
    pub info: StageInfo,
    /// The action that it last ran for.
    pub action: u64,
    /// When its first attempt began.
    pub began: Option<Millis>,
    pub succeeded: u32,
    pub failed: u32,
    /// Its tasks' attempts, by their ids.
    pub attempts: BTreeMap<u64, Attempt>,
}

pub(crate) struct Attempt {
    pub partition: u32,
    pub number: u32,
    pub executor: u32,
    pub is_copy: bool,
    pub began: Millis,
    pub ended: Millis,
    pub outcome: Outcome,
    pub bytes_read: u64,
    pub bytes_written: u64,
}

#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Outcome {
    Running,
    Succeeded,
    Killed,
    Failed(Box<str>),
}

impl Report {
    pub(crate) fn apply(&mut self, event: Event) {
        match event {
            Event::Environment(environment) => self.settings = environment.settings,
            Event::ApplicationStart(application) => {
                (self.name, self.id, self.began) =
                    (application.name, application.id, application.time)
            }
            Event::ApplicationEnd(application) => self.ended = Some(application.time),
            Event::ExecutionStart(execution) => {
                let action = self.begin(execution.description, execution.time);
                self.executions.insert(execution.id, action);
            }
            Event::ExecutionEnd(execution) => drop(self.executions.remove(&execution.id)),
            Event::JobStart(job) => self.job_started(job),
            Event::JobEnd(job) => self.job_ended(job),
            Event::StageSubmitted(stage) | Event::StageCompleted(stage) => self.update(stage.info),
            Event::TaskStart(task) => drop(self.attempt(task.stage, task.info)),
            Event::TaskEnd(task) => self.task_ended(task),
            Event::LogStart(_) | Event::ExecutorAdded(_) | Event::Other => {}
        }
    }

    fn begin(&mut self, description: String, began: Millis) -> u64 {
        let number = self.actions.last_key_value().map_or(1, |(last, _)| last + 1);
        self.actions
            .insert(number, Action { description, began, ended: began, ..Action::default() });
        let oldest = self
            .actions
            .iter()
            .find(|(_, action)| action.running_jobs == 0)
            .map(|(number, _)| *number);
        if let Some(oldest) = oldest.filter(|_| self.actions.len() > MAX_ACTIONS) {
            for id in self.actions.remove(&oldest).unwrap_or_default().stages {
                let removed =
                    self.stages.extract_if(id..=id, |_, stage| stage.action == oldest).next();
                self.kept_attempts -= removed.map_or(0, |(_, stage)| stage.attempts.len());
            }
        }
        number
    }

    fn job_started(&mut self, JobStart { id, time, stages, mut properties, .. }: JobStart) {
        let execution = properties.get(EXECUTION).and_then(|id| id.parse().ok());
        let number = execution.and_then(|id| self.executions.get(&id).copied());
        let number = number.unwrap_or_else(|| {
            let last = stages.iter().max_by_key(|stage| stage.id).map(|stage| stage.name.clone());
            self.begin(properties.remove(DESCRIPTION).or(last).unwrap_or_default(), time)
        });
        let Some(action) = self.actions.get_mut(&number) else { return };
        self.jobs.insert(id, number);
        action.running_jobs += 1;
        for info in stages {
            action.stages.extend(info.parents.iter().chain([&info.id]));
            let stage = self.stages.entry(info.id).or_insert(Stage { info, ..Stage::default() });
            if stage.info.completed.is_none() {
                stage.action = number;
            }
        }
    }

    fn job_ended(&mut self, JobEnd { id, time, result }: JobEnd) {
        self.latest = self.latest.max(time);
        let action = self.jobs.remove(&id).and_then(|number| self.actions.get_mut(&number));
        if let Some(action) = action {
            (action.running_jobs, action.ended) = (action.running_jobs - 1, time);
            let error = result.exception.map(|exception| exception.message.unwrap_or_default());
            action.error = action.error.take().or(error);
        }
    }

    fn update(&mut self, info: StageInfo) {
        if let Some(stage) = self.stages.get_mut(&info.id) {
            stage.began = stage.began.or(info.submitted);
            stage.info = StageInfo { tasks: info.tasks.max(stage.info.tasks), ..info };
        }
    }

    fn attempt(&mut self, stage: u32, task: TaskInfo) -> Option<&mut Attempt> {
        self.latest = self.latest.max(task.launched).max(task.finished);
        // Spark's local mode calls its executor "driver".
        let executor = task.executor.parse().unwrap_or(0);
        self.executors.entry(executor).or_insert(task.host);
        if !self.stages.get(&stage)?.attempts.contains_key(&task.id) {
            if self.kept_attempts >= MAX_ATTEMPTS {
                let (_, older) =
                    self.stages.range_mut(..stage).find(|(_, older)| !older.attempts.is_empty())?;
                self.kept_attempts -= std::mem::take(&mut older.attempts).len();
            }
            self.kept_attempts += 1;
        }
        Some(self.stages.get_mut(&stage)?.attempts.entry(task.id).or_insert(Attempt {
            partition: task.partition,
            number: task.attempt,
            executor,
            is_copy: task.speculative,
            began: task.launched,
            ended: task.launched,
            outcome: Outcome::Running,
            bytes_read: 0,
            bytes_written: 0,
        }))
    }

    fn task_ended(&mut self, TaskEnd { stage, reason, info, metrics, .. }: TaskEnd) {
        let outcome = match (info.killed, info.failed) {
            (true, _) => Outcome::Killed,
            (_, true) => Outcome::Failed(reason.description.unwrap_or(reason.kind).into()),
            _ => Outcome::Succeeded,
        };
        if let Some(stage) = self.stages.get_mut(&stage) {
            stage.succeeded += u32::from(outcome == Outcome::Succeeded);
            stage.failed += u32::from(matches!(outcome, Outcome::Failed(_)));
        }
        let times = (info.launched, info.finished.max(info.launched));
        if let Some(attempt) = self.attempt(stage, info) {
            ((attempt.began, attempt.ended), attempt.outcome) = (times, outcome);
            (attempt.bytes_read, attempt.bytes_written) =
                (metrics.input.bytes, metrics.output.bytes);
        }
    }
}
