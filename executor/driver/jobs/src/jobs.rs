//! A driver's way to its scheduler.

use std::collections::BTreeMap;
use std::fs::File;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use bytes::Bytes;
use firesteel_history::History;
use firesteel_protocol::Membership;
use firesteel_protocol::control::job::Goal;
use firesteel_protocol::control::to_driver::Message;
use firesteel_protocol::control::{DriverReport, Job, Partitions, Pool, StageKey, StageProgress};
use firesteel_protocol::link::{self, Event, Link, LinkError};
use firesteel_settings::known;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use parking_lot::Mutex;
use tokio::sync::{mpsc, watch};
use tokio_util::task::AbortOnDropHandle;

use crate::chronicler::{Chronicler, Execution};
use crate::ledger::{JobEvent, Ledger, SharedLedger};
use crate::lineage::{self, ShuffleState};
use crate::shared::{Content, Shared};
use crate::stage::Stage;
use crate::{
    Accumulator, ConnectError, Dataset, DatasetSpec, Dependency, JobError, Merge, Shuffle,
    ShuffleSizes, server,
};

/// How often a job or a query starts over because its input changed, before it fails.
pub const MAX_RESTARTS: usize = 10;

/// What a driver needs to run jobs in its application.
#[derive(Clone)]
pub struct Driver {
    /// Its identity, its settings and the address of its scheduler.
    pub membership: Membership,
    /// Where the events of its jobs are recorded, for the web UI and the event log.
    pub history: History,
}

/// A driver that records no history.
impl From<Membership> for Driver {
    fn from(membership: Membership) -> Self {
        Self { membership, history: History::default() }
    }
}

/// Submits a driver's jobs and collects their results. Jobs wait while no scheduler can be reached,
/// and go on under the next. Clones share one connection.
#[derive(Clone)]
pub struct Jobs {
    shared: Arc<Inner>,
    /// The pool of the jobs that are given no options.
    pool: Arc<str>,
    /// With [`Self::for_query`], the stages that this and its clones have made.
    stages: Option<Arc<Mutex<Vec<StageKey>>>>,
    execution: Option<Arc<Execution>>,
}

/// How one job is scheduled and shown.
#[derive(Debug, Clone, Default)]
pub struct JobOptions {
    /// Its pool under FAIR scheduling. Empty is the default pool.
    pub pool: String,
    /// The result stage is run only for what it does, so it is not copied or retried as a whole.
    pub side_effects: bool,
    /// What the web UI calls the job.
    pub description: String,
}

/// Each partition of a job once, as it arrives, with the chunks that its task sent.
pub type Results = BoxStream<'static, Result<(u32, Vec<Bytes>), JobError>>;

struct Inner {
    ledger: SharedLedger,
    history: History,
    last_id: AtomicU64,
    progress: watch::Receiver<Vec<StageProgress>>,
    _connections: Option<AbortOnDropHandle<()>>,
}

impl Jobs {
    /// Starts serving the executors and following the scheduler, on the caller's runtime.
    ///
    /// `pools` are those of `spark.scheduler.allocation.file`.
    pub async fn connect(driver: &Driver, pools: Vec<Pool>) -> Result<Self, ConnectError> {
        let (history, driver) = (driver.history.clone(), &driver.membership);
        let cores = driver.settings.value(known::EXECUTOR_CORES)?;
        let limit = driver.settings.value(known::MAX_RESULT_SIZE)?;
        let ledger = Arc::new(Mutex::new(Ledger::new(
            if limit == 0 { u64::MAX } else { limit },
            Chronicler::new(history.clone(), cores),
        )));
        let listener = driver.listen().await?;
        let report =
            DriverReport { address: listener.address().to_string(), pools, ..Default::default() };
        let (watchers, progress) = watch::channel(Vec::new());
        let (link, shared) = (Link::start(driver), ledger.clone());
        let connections = tokio::spawn(async move {
            let why = tokio::select! {
                Err(error) = listener.serve(server::routes(shared.clone())) => {
                    format!("cannot serve the executors: {error}")
                }
                refusal = follow(link, report, &shared, watchers) => refusal.to_string(),
            };
            shared.lock().disconnect(JobError::Disconnected(why));
        });
        let (last_id, _connections) =
            (AtomicU64::new(0), Some(AbortOnDropHandle::new(connections)));
        let shared = Arc::new(Inner { ledger, history, last_id, progress, _connections });
        Ok(Self { shared, pool: "".into(), stages: None, execution: None })
    }

    /// A handle with no scheduler, for planning alone. It makes datasets and shuffles, and every
    /// job fails with [`JobError::Disconnected`].
    pub fn detached() -> Self {
        let mut ledger = Ledger::default();
        ledger.disconnect(JobError::Disconnected("there is no scheduler to run jobs".into()));
        let shared = Arc::new(Inner {
            ledger: Arc::new(ledger.into()),
            history: History::default(),
            last_id: AtomicU64::new(0),
            progress: watch::channel(Vec::new()).1,
            _connections: None,
        });
        Self { shared, pool: "".into(), stages: None, execution: None }
    }

    /// A handle for the jobs of one query. They run in `pool`, show together under `description` in
    /// the web UI, and have their own [`Self::query_progress`].
    pub fn for_query(&self, pool: &str, description: &str) -> Self {
        let execution = Execution::new(self.mint(), description, self.shared.history.clone());
        let (stages, execution) = (Some(Arc::default()), Some(execution.into()));
        Self { shared: Arc::clone(&self.shared), pool: pool.into(), stages, execution }
    }

    /// The running stages of this handle's query. Empty unless it came from [`Self::for_query`].
    pub fn query_progress(&self) -> Vec<StageProgress> {
        let keys = self.stages.iter().flat_map(|stages| stages.lock().clone()).collect::<Vec<_>>();
        let mut running = self.shared.progress.borrow().clone();
        running.retain(|stage| stage.stage.is_some_and(|key| keys.contains(&key)));
        running
    }

    fn add_stage(&self, key: StageKey, stage: Stage, dataset: &Dataset) {
        self.stages.iter().for_each(|stages| stages.lock().push(key));
        self.shared.ledger.lock().add_stage(key, stage, Arc::clone(&dataset.spec.plan));
    }

    /// The options of the jobs that are given none: this handle's pool, and no side effects.
    pub fn options(&self) -> JobOptions {
        JobOptions { pool: self.pool.to_string(), ..JobOptions::default() }
    }

    /// Makes a handle on the dataset that `spec` describes. Nothing runs yet.
    pub fn dataset(&self, spec: DatasetSpec) -> Dataset {
        let id = spec.cache.as_ref().map_or_else(|| self.mint(), Shared::id);
        Dataset::new(id, spec)
    }

    /// Names a dataset whose partitions tasks may keep. Every spec with it must mean the same rows.
    pub fn cache(&self) -> Shared {
        let content = Content::Cached(Default::default(), Arc::default());
        Shared::new(self.mint(), content, &self.shared.ledger)
    }

    /// Offers ranges of a file to tasks, each as a partition.
    pub fn blob(&self, file: File, ranges: Vec<Range<u64>>) -> Shared {
        Shared::new(self.mint(), Content::Blob(Arc::new(file), ranges), &self.shared.ledger)
    }

    /// `code` computes a partition of `dataset` and writes its blocks. Nothing runs yet.
    pub fn shuffle(&self, dataset: &Dataset, reduces: u32, code: Bytes) -> Shuffle {
        let (id, ledger) = (self.mint(), self.shared.ledger.clone());
        let stage = Stage::new(code, reduces);
        let contents = Arc::clone(&stage.contents);
        self.add_stage(StageKey::of_shuffle(id), stage, dataset);
        Shuffle(Arc::new(ShuffleState { id, dataset: dataset.clone(), reduces, contents, ledger }))
    }

    /// A new accumulator, which starts as `initial` and takes each task's update by `merge`.
    pub fn accumulator<T>(&self, initial: T, merge: Merge<T>) -> Accumulator<T> {
        Accumulator::new(self.mint(), initial, merge, self.shared.ledger.clone())
    }

    /// Makes all of the shuffle's output available. Dropping the future cancels the job.
    pub async fn run_map_stage(&self, shuffle: &Shuffle) -> Result<ShuffleSizes, JobError> {
        let root = Dependency::Broadcast(shuffle.clone());
        let mut job = self.submit(self.mint(), root, Goal::Shuffle(shuffle.id()), self.options());
        loop {
            if let JobEvent::Ended(outcome) = job.next().await {
                return outcome;
            }
        }
    }

    /// Runs `code` on distinct partitions of `dataset`. Dropping the stream cancels the job.
    pub fn run(&self, dataset: &Dataset, partitions: Vec<u32>, code: Bytes) -> Results {
        self.run_with(dataset, partitions, code, self.options()).1
    }

    /// As [`Self::run`]. Also gives the id by which [`Self::progress`] names the result stage.
    pub fn run_with(
        &self,
        dataset: &Dataset,
        partitions: Vec<u32>,
        code: Bytes,
        options: JobOptions,
    ) -> (u64, Results) {
        let job = self.submit_result(dataset, partitions, code, options, 0);
        let id = job.id;
        let next = |mut job: Submitted| async move {
            match job.next().await {
                JobEvent::Partition(partition, chunks) => Ok(Some(((partition, chunks), job))),
                JobEvent::Ended(outcome) => outcome.map(|_| None),
            }
        };
        (id, stream::try_unfold(job, next).boxed())
    }

    /// As [`Self::run_with`], but gives the chunks of all partitions at once. So a job without side
    /// effects can start over if its input changes halfway. `on_start` gets the id of each try.
    pub async fn gather(
        &self,
        dataset: &Dataset,
        partitions: Vec<u32>,
        code: Bytes,
        options: JobOptions,
        on_start: impl Fn(u64),
    ) -> Result<BTreeMap<u32, Vec<Bytes>>, JobError> {
        let mut restarts = if options.side_effects { 0 } else { MAX_RESTARTS };
        loop {
            let (id, results) =
                self.run_with(dataset, partitions.clone(), code.clone(), options.clone());
            on_start(id);
            match results.try_collect().await {
                Err(JobError::RolledBack) if restarts > 0 => restarts -= 1,
                outcome => return outcome,
            }
            tracing::warn!("job {id} starts over, since lost input came back with other rows");
        }
    }

    /// The running stages, as the scheduler last told them.
    pub fn progress(&self) -> watch::Receiver<Vec<StageProgress>> {
        self.shared.progress.clone()
    }

    fn mint(&self) -> u64 {
        self.shared.last_id.fetch_add(1, Ordering::Relaxed) + 1
    }

    /// `earlier_bytes` of the same result, from other jobs, count towards its limit.
    pub(crate) fn submit_result(
        &self,
        dataset: &Dataset,
        partitions: Vec<u32>,
        code: Bytes,
        options: JobOptions,
        earlier_bytes: u64,
    ) -> Submitted {
        let (id, stage) =
            (self.mint(), Stage { result_bytes: earlier_bytes, ..Stage::new(code, 0) });
        self.add_stage(StageKey::of_job(id), stage, dataset);
        let root = Dependency::Narrow { parent: dataset.clone(), offset: 0 };
        self.submit(id, root, Goal::Result(Partitions { dataset: dataset.id, partitions }), options)
    }

    fn submit(&self, id: u64, root: Dependency, goal: Goal, options: JobOptions) -> Submitted {
        let JobOptions { pool, side_effects, description } = options;
        let job = Job { id, pool, side_effects, goal: Some(goal), ..lineage::describe(&root) };
        let premises = root.dataset().job_premises();
        let execution = self.execution.clone();
        let events = self.shared.ledger.lock().submit(job, premises, &description, execution);
        Submitted { id, events, jobs: self.clone(), _lineage: root }
    }
}

/// A job, which keeps its lineage from being released.
pub(crate) struct Submitted {
    id: u64,
    events: mpsc::UnboundedReceiver<JobEvent>,
    jobs: Jobs,
    _lineage: Dependency,
}

impl Submitted {
    /// Cancels the job as dropping it would, with a reason for the web UI.
    pub fn cancel(self, reason: &str) {
        self.jobs.shared.ledger.lock().cancel(self.id, JobError::failed(reason));
    }

    pub async fn next(&mut self) -> JobEvent {
        self.events.recv().await.unwrap_or_else(|| JobEvent::Ended(Err(cancelled())))
    }
}

impl Drop for Submitted {
    fn drop(&mut self) {
        self.jobs.shared.ledger.lock().cancel(self.id, cancelled());
    }
}

fn cancelled() -> JobError {
    JobError::failed("the job was cancelled")
}

/// Returns only when the scheduler has refused this driver for good.
async fn follow(
    mut link: Link<link::Driver>,
    report: DriverReport,
    ledger: &SharedLedger,
    watchers: watch::Sender<Vec<StageProgress>>,
) -> LinkError {
    loop {
        match link.recv().await {
            Ok(Event::Connected(opening)) => ledger.lock().connect(opening, report.clone()),
            Ok(Event::Messages(messages)) => {
                for message in messages.into_iter().filter_map(|sent| sent.message) {
                    match message {
                        Message::JobEnded(ended) => ledger.lock().job_ended(ended),
                        Message::Record(record) => ledger.lock().record(record),
                        Message::Progress(progress) => drop(watchers.send_replace(progress.stages)),
                        Message::Chronicle(past) => ledger.lock().chronicler.record_all(past),
                        Message::Warning(warning) => tracing::warn!("{warning}"),
                    }
                }
            }
            Err(refusal) => return refusal,
        }
    }
}
