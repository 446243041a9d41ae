//! How large tasks, shuffles and broadcasts may be on this application's executors.

use datafusion_common::{DataFusionError, plan_err};
use firesteel_settings::limits::MAX_TASKS;
use firesteel_settings::{InvalidSetting, MIB, Settings, known};
use firesteel_stage::{hash_table_bytes, join_memory};
use firesteel_storage::TaskSizes;

use crate::estimate::Estimate;

/// Below this, a task costs more to start than to run.
const MIN_TASK_BYTES: u64 = MIB / 4;
/// From this much for each slot, a second task for each evens out their ends by more than it costs.
const TWO_TASKS_BYTES: u64 = 4 * MIB;
/// More reduce partitions than this make blocks too small, unless there are slots for them.
const MAX_REDUCES: u64 = 1024;

pub(crate) struct Sizing {
    pub(crate) slots: usize,
    executors: f64,
    /// What the broadcast hash tables of one stage may take on an executor.
    broadcast_memory: usize,
    /// A table this small is always broadcast. `None` forbids broadcasts.
    broadcast_threshold: Option<u64>,
    pub(crate) task_bytes: u64,
}

impl Sizing {
    pub(crate) fn new(settings: &Settings) -> Result<Self, InvalidSetting> {
        let mut executors = settings.given(known::EXECUTORS)?.unwrap_or(1).max(1) as usize;
        if settings.value(known::DYNAMIC_ALLOCATION)? {
            // Stages must be wide enough to show a demand for more executors.
            let most = settings.given(known::MAX_EXECUTORS)?;
            executors = executors.max(most.unwrap_or(u32::MAX).min(32) as usize);
        }
        let cores = settings.value(known::EXECUTOR_CORES)? as usize;
        let memory = settings.value(known::EXECUTOR_MEMORY)?;
        let broadcast_threshold = settings.value(known::BROADCAST_THRESHOLD)?;
        let advised = settings.given(known::TASK_BYTES)?;
        let fitting = (join_memory(memory) / cores / 16) as u64;
        Ok(Self {
            slots: settings.given(known::PARALLELISM)?.unwrap_or(executors * cores).max(1),
            executors: executors as f64,
            broadcast_memory: join_memory(memory) / 2,
            broadcast_threshold,
            task_bytes: advised.unwrap_or(fitting.clamp(4 * MIB, 16 * MIB)).max(1),
        })
    }

    /// How many tasks should share this many bytes.
    pub(crate) fn tasks(&self, bytes: f64) -> usize {
        let sizes = TaskSizes {
            min_bytes: MIN_TASK_BYTES,
            two_per_slot_bytes: TWO_TASKS_BYTES,
            max_bytes: self.task_bytes,
        };
        sizes.task_count(bytes as u64, self.slots as u64) as usize
    }

    /// The reduce partitions for a shuffle that is expected to have this many bytes.
    ///
    /// It is a power of two, so any two hashed shuffles line up at the coarser one's partitions.
    pub(crate) fn reduces(&self, bytes: f64) -> u32 {
        let slots = self.slots as u64;
        let reduces = (self.tasks(bytes) as u64).clamp(4 * slots, MAX_REDUCES.max(4 * slots));
        reduces.next_power_of_two() as u32
    }

    /// Whether a copy of `build` on every executor is cheaper than moving `probe`, and fits beside
    /// the `held` bytes of other hash tables.
    pub(crate) fn should_broadcast(&self, build: &Estimate, probe: &Estimate, held: usize) -> bool {
        let Some(threshold) = self.broadcast_threshold else { return false };
        table_bytes(build).saturating_add(held) <= self.broadcast_memory
            && (build.bytes() <= threshold as f64
                || build.bytes() * self.executors <= probe.bytes())
    }

    /// Whether every executor should read `source` for its keys, to filter a scan of `scanned` bytes.
    pub(crate) fn should_share_keys(&self, source: &Estimate, scanned: f64) -> bool {
        source.rows * 32.0 <= self.broadcast_memory as f64
            && source.bytes() * self.executors <= scanned
    }
}

/// A number of partitions, checked before memory is spent on each.
pub(crate) fn task_count(partitions: usize) -> Result<u32, DataFusionError> {
    match u32::try_from(partitions) {
        Ok(count) if count <= MAX_TASKS => Ok(count),
        _ => plan_err!("too many partitions: a stage may have at most {MAX_TASKS} tasks"),
    }
}

pub(crate) fn table_bytes(rows: &Estimate) -> usize {
    // An estimate can be absurdly large; the sum must not overflow.
    let bounded = |amount: f64| amount.min(1e15) as usize;
    hash_table_bytes(bounded(rows.rows), bounded(rows.bytes()))
}
