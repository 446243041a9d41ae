//! The part of a task that any operator in it may use at any time.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::time::Duration;

use bytes::Bytes;
use firesteel_protocol::control::{Launch, Work};
use firesteel_protocol::data::{AccumulatorUpdate, Arrival};
use parking_lot::Mutex;

use crate::TaskError;
use crate::courier::{Courier, UPDATE_BYTES};
use crate::fetch::Fetcher;
use crate::task::PIECE_OVERHEAD;

/// The part of a running task that its operators share: its identity, progress, accumulators and
/// cached blocks.
pub struct TaskHandle {
    pub(crate) launch: Launch,
    pub(crate) courier: Arc<Courier>,
    pub(crate) fetcher: Arc<Fetcher>,
    progress: Arc<Progress>,
    /// How many barriers it has passed.
    rounds: AtomicU32,
    updates: Mutex<BTreeMap<u64, Vec<u8>>>,
    /// The rows and then the nanoseconds of each operator, in turn.
    pub(crate) figures: Mutex<Vec<u64>>,
}

/// How much of its input a task has read. The scheduler tells slow tasks by it.
#[derive(Debug, Default)]
pub struct Progress {
    records: AtomicU64,
    bytes: AtomicU64,
    written_bytes: AtomicU64,
}

impl Progress {
    /// Counts so many more records and bytes as read.
    pub fn add(&self, records: u64, bytes: u64) {
        self.records.fetch_add(records, Ordering::Relaxed);
        self.bytes.fetch_add(bytes, Ordering::Relaxed);
    }

    pub(crate) fn add_written(&self, bytes: u64) {
        self.written_bytes.fetch_add(bytes, Ordering::Relaxed);
    }

    pub(crate) fn work(&self) -> Work {
        let [records, bytes, written_bytes] = [&self.records, &self.bytes, &self.written_bytes]
            .map(|count| count.load(Ordering::Relaxed));
        Work { records, bytes, written_bytes, ..Work::default() }
    }
}

impl TaskHandle {
    pub(crate) fn new(
        launch: Launch,
        progress: Arc<Progress>,
        courier: Arc<Courier>,
        fetcher: Arc<Fetcher>,
    ) -> Self {
        Self {
            launch,
            courier,
            fetcher,
            progress,
            rounds: AtomicU32::new(0),
            updates: Mutex::default(),
            figures: Mutex::default(),
        }
    }

    /// The partition of its stage that this task computes.
    pub fn partition(&self) -> u32 {
        self.launch.partition
    }

    /// This attempt's id, which is unique in the application, across failovers too.
    pub fn attempt(&self) -> u64 {
        self.launch.attempt
    }

    /// The scheduler's order that started this task, with its stage and its attempt's number.
    pub fn launch(&self) -> &Launch {
        &self.launch
    }

    /// In a barrier stage: waits for every other task, and gives all their messages.
    pub async fn gather(&self, message: String) -> Result<Vec<String>, TaskError> {
        let Launch { stage, stage_attempt, partition, .. } = self.launch;
        let (round, tasks) =
            (self.rounds.fetch_add(1, Ordering::Relaxed), self.launch.barrier.len() as u32);
        let arrival = Arrival { stage, stage_attempt, round, partition, tasks, message };
        let gathered = self.courier.client().gather(arrival).await;
        Ok(gathered.map_err(|status| TaskError::failed(status.message()))?.into_inner().messages)
    }

    /// The counters to which operators add what they read.
    pub fn progress(&self) -> Arc<Progress> {
        Arc::clone(&self.progress)
    }

    /// Adds to what one of the stage's operators has made, and to the time that it took.
    pub fn measure(&self, operator: usize, rows: u64, time: Duration) {
        let mut figures = self.figures.lock();
        let length = figures.len().max(2 * operator + 2);
        figures.resize(length, 0);
        figures[2 * operator] += rows;
        figures[2 * operator + 1] += time.as_nanos() as u64;
    }

    /// Appends to this attempt's update of an accumulator. It counts only if the attempt is its
    /// partition's first to finish. Refuses an update that takes the task's total past the limit.
    pub fn accumulate(&self, accumulator: u64, update: Bytes) -> Result<(), TaskError> {
        let mut updates = self.updates.lock();
        updates.entry(accumulator).or_default().extend(update);
        if updates.values().map(|update| update.len() + PIECE_OVERHEAD).sum::<usize>()
            > UPDATE_BYTES
        {
            let message =
                format!("a task may add at most {} MiB to accumulators", UPDATE_BYTES >> 20);
            return Err(TaskError::fatal(message));
        }
        Ok(())
    }

    pub(crate) fn take_updates(&self) -> Vec<AccumulatorUpdate> {
        let updates = std::mem::take(&mut *self.updates.lock()).into_iter();
        updates
            .map(|(accumulator, data)| AccumulatorUpdate { accumulator, data: data.into() })
            .collect()
    }
}
