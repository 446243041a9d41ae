//! Turns what the scheduler tells of jobs, stages and tasks into Spark's events.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use firesteel_history::event::{self, DESCRIPTION, EXECUTION, Operator, Properties, StageInfo};
use firesteel_history::{Event, History, Millis, now};
use firesteel_protocol::control::happening::Kind;
use firesteel_protocol::control::{Chronicle, Fate, JobBegun, StageKey, TaskAttempt};
use firesteel_settings::redact;

/// A statement can be megabytes long.
const MAX_DESCRIPTION_BYTES: usize = 16 << 10;

/// The jobs of one query. It shows from its first job until it is dropped.
pub(crate) struct Execution {
    pub id: u64,
    description: String,
    history: History,
    /// When its latest job began or ended; 0 until it has one.
    latest: AtomicU64,
}

impl Execution {
    pub fn new(id: u64, description: &str, history: History) -> Self {
        Self { id, description: shown(description), history, latest: AtomicU64::new(0) }
    }
}

impl Drop for Execution {
    fn drop(&mut self) {
        if let time @ 1.. = *self.latest.get_mut() {
            self.history.record(Event::ExecutionEnd(event::ExecutionEnd { id: self.id, time }));
        }
    }
}

/// The text without secrets, and cut to a length that the event log can take.
fn shown(text: &str) -> String {
    let text = redact(text);
    text[..text.floor_char_boundary(MAX_DESCRIPTION_BYTES)].to_owned()
}

/// One operator of a stage's plan, as the web UI shows it.
#[derive(Debug, Clone)]
pub struct PlanLine {
    /// How many operators are above it.
    pub depth: u32,
    /// Its name and details, on one line.
    pub text: String,
    /// Its number among the operators whose rows and time tasks report.
    pub index: usize,
}

#[derive(Default)]
pub(crate) struct Chronicler {
    history: History,
    cores: u32,
    jobs: HashMap<u64, Job>,
    stages: HashMap<StageKey, Stage>,
    /// The scheduler's numbers are kept while they rise. A new leader's start again.
    next_stage: u32,
    running: HashMap<u64, event::TaskStart>,
    executors: HashSet<u32>,
}

struct Job {
    start: Option<event::JobStart>,
    execution: Option<Arc<Execution>>,
}

#[derive(Default)]
struct Stage {
    /// Once a job has named it.
    info: Option<StageInfo>,
    plan: Arc<[PlanLine]>,
    /// For each operator its rows and then its nanoseconds, summed over tasks.
    figures: Vec<u64>,
}

impl Chronicler {
    /// `cores` is the number that each executor has.
    pub fn new(history: History, cores: u32) -> Self {
        Self { history, cores, ..Self::default() }
    }

    pub fn add_stage(&mut self, key: StageKey, plan: Arc<[PlanLine]>) {
        self.stages.insert(key, Stage { plan, ..Stage::default() });
    }

    pub fn remove_stage(&mut self, key: StageKey) {
        self.end_stage(key, false, now());
        self.stages.remove(&key);
    }

    pub fn add_figures(&mut self, key: StageKey, figures: &[u64]) {
        if let Some(Stage { figures: sums, .. }) = self.stages.get_mut(&key) {
            sums.resize(sums.len().max(figures.len()), 0);
            sums.iter_mut()
                .zip(figures)
                .for_each(|(sum, figure)| *sum = sum.saturating_add(*figure));
        }
    }

    pub fn submitted(&mut self, id: u64, description: &str, execution: Option<Arc<Execution>>) {
        let (time, mut properties) = (now(), Properties::new());
        let description = execution
            .as_ref()
            .map_or_else(|| shown(description), |query| query.description.clone());
        if let Some(query) = &execution {
            properties.insert(EXECUTION.into(), query.id.to_string());
            if query.latest.swap(time, Relaxed) == 0 {
                let plan = event::PlanInfo { name: "Query".into(), ..Default::default() };
                let (id, description) = (query.id, description.clone());
                let start =
                    event::ExecutionStart { id, description, plan, time, ..Default::default() };
                self.history.record(Event::ExecutionStart(start));
            }
        }
        properties.extend((!description.is_empty()).then(|| (DESCRIPTION.into(), description)));
        let start = Some(event::JobStart { id, time, properties, ..Default::default() });
        self.jobs.insert(id, Job { start, execution });
    }

    pub fn ended(&mut self, id: u64, error: Option<String>) {
        let Some(Job { start, execution }) = self.jobs.remove(&id) else { return };
        start.into_iter().for_each(|start| self.history.record(Event::JobStart(start)));
        let (time, result) = (now(), if error.is_some() { "JobFailed" } else { "JobSucceeded" });
        let exception =
            error.map(|message| event::Exception { message: Some(shown(&message)), trace: vec![] });
        let result = event::JobResult { result: result.into(), exception };
        self.history.record(Event::JobEnd(event::JobEnd { id, time, result }));
        execution.inspect(|query| query.latest.store(time, Relaxed));
    }

    pub fn record_all(&mut self, Chronicle { happenings }: Chronicle) {
        let now = now();
        for happening in happenings {
            let time = now.saturating_sub(happening.age_micros / 1000);
            match happening.kind {
                Some(Kind::JobBegun(job)) => self.begin_job(job),
                Some(Kind::StageBegun(key)) => self.begin_stage(key, time),
                Some(Kind::StageSucceeded(key)) => self.end_stage(key, true, time),
                Some(Kind::StageFailed(key)) => self.end_stage(key, false, time),
                Some(Kind::Task(task)) => drop(self.task(task, time)),
                None => {}
            }
        }
    }

    fn begin_job(&mut self, JobBegun { job, stages }: JobBegun) {
        let Some(mut start) = self.jobs.get_mut(&job).and_then(|job| job.start.take()) else {
            return;
        };
        for begun in stages {
            let id_of = |shuffle: &u64| {
                Some(self.stages.get(&StageKey::of_shuffle(*shuffle))?.info.as_ref()?.id)
            };
            let parents = begun.reads.iter().filter_map(id_of).collect();
            let Some(stage) = self.stages.get_mut(&begun.key.unwrap_or_default()) else { continue };
            let info = stage.info.get_or_insert_with(|| {
                let id = begun.id.max(self.next_stage);
                self.next_stage = id + 1;
                StageInfo {
                    id,
                    name: shown(&begun.name),
                    tasks: begun.tasks,
                    parents,
                    ..Default::default()
                }
            });
            // The History Server would take a finished stage for a skipped one, and forget its tasks.
            if info.completed.is_some() && info.failure.is_none() {
                continue;
            }
            start.stage_ids.push(info.id);
            start.stages.push(StageInfo { submitted: None, completed: None, ..info.clone() });
        }
        self.history.record(Event::JobStart(start));
    }

    fn begin_stage(&mut self, key: StageKey, time: Millis) {
        let Some(stage) = self.stages.get_mut(&key) else { return };
        // After a failover it may be open already.
        let Some(info) = stage.info.as_mut().filter(|info| !is_open(info)) else { return };
        info.attempt += u32::from(info.submitted.is_some());
        (info.submitted, info.completed, info.failure) = (Some(time), None, None);
        stage
            .describe()
            .into_iter()
            .for_each(|info| self.history.record(Event::StageSubmitted(info)));
    }

    fn end_stage(&mut self, key: StageKey, succeeded: bool, time: Millis) {
        let Some(stage) = self.stages.get_mut(&key) else { return };
        let Some(info) = stage.info.as_mut().filter(|info| is_open(info)) else { return };
        info.completed = Some(time);
        info.failure = (!succeeded).then(|| "It failed, or was no longer needed.".into());
        stage
            .describe()
            .into_iter()
            .for_each(|info| self.history.record(Event::StageCompleted(info)));
    }

    fn task(&mut self, task: TaskAttempt, time: Millis) -> Option<()> {
        let start = self.running.remove(&task.id).or_else(|| self.begin_task(&task, time))?;
        let fate = task.fate();
        if fate == Fate::Running {
            return self.running.insert(task.id, start).map(drop);
        }
        let (event::TaskStart { stage, stage_attempt, info }, work) =
            (start, task.work.unwrap_or_default());
        let (failed, killed) = (fate == Fate::Failed, fate == Fate::Killed);
        let kind = if failed {
            "ExceptionFailure"
        } else if killed {
            "TaskKilled"
        } else {
            "Success"
        };
        let is_result = task.stage.is_some_and(|key| key.result);
        self.history.record(Event::TaskEnd(event::TaskEnd {
            stage,
            stage_attempt,
            kind: if is_result { "ResultTask" } else { "ShuffleMapTask" }.into(),
            reason: event::Reason {
                kind: kind.into(),
                class: failed.then(|| "TaskFailure".into()),
                description: failed.then(|| shown(&task.error)),
                ..Default::default()
            },
            info: event::TaskInfo { finished: time.max(info.launched), failed, killed, ..info },
            metrics: event::TaskMetrics {
                run_time: work.micros / 1000,
                input: event::Input { bytes: work.bytes, records: work.records },
                output: event::ShuffleWrite { bytes: work.written_bytes, time: 0 },
                ..Default::default()
            },
        }));
        Some(())
    }

    fn begin_task(&mut self, task: &TaskAttempt, time: Millis) -> Option<event::TaskStart> {
        let stage = self.stages.get(&task.stage?)?.info.as_ref()?;
        let (executor, host) = (task.executor.to_string(), task.host.clone());
        if self.executors.insert(task.executor) {
            let info =
                event::ExecutorInfo { host: host.clone(), cores: self.cores, ..Default::default() };
            self.history.record(Event::ExecutorAdded(event::Executor {
                time,
                id: executor.clone(),
                info,
            }));
        }
        let info = event::TaskInfo {
            id: task.id,
            partition: task.partition,
            attempt: task.number,
            launched: time.saturating_sub(task.work.map_or(0, |work| work.micros / 1000)),
            locality: "ANY".into(),
            speculative: task.speculative,
            executor,
            host,
            ..Default::default()
        };
        let start = event::TaskStart { stage: stage.id, stage_attempt: stage.attempt, info };
        self.history.record(Event::TaskStart(start.clone()));
        Some(start)
    }
}

fn is_open(stage: &StageInfo) -> bool {
    stage.submitted.is_some() && stage.completed.is_none()
}

impl Stage {
    fn describe(&self) -> Option<event::Stage> {
        let operator = |line: &PlanLine| {
            let [rows, nanos] =
                [0, 1].map(|offset| self.figures.get(2 * line.index + offset).copied());
            Operator { depth: line.depth, text: shown(&line.text), rows, nanos }
        };
        let plan: Vec<_> = self.plan.iter().map(operator).collect();
        let line = |operator: &Operator| {
            format!("{}{}\n", "  ".repeat(operator.depth.min(30) as usize), operator.text)
        };
        let details = plan.iter().map(line).collect();
        Some(event::Stage { info: StageInfo { plan, details, ..self.info.clone()? } })
    }
}
