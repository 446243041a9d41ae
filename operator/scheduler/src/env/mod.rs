//! What every part of the scheduler shares: the time, the executors, and where data is.

mod cache;
mod cluster;
mod executor;
mod outbox;
mod outputs;
mod records;
mod shuffle;
mod timers;

use std::time::Duration;

pub(crate) use cache::CacheTracker;
pub(crate) use cluster::{Cluster, HostId, RackId};
pub(crate) use executor::{Attempt, Drain, Executor, Link};
pub(crate) use outbox::{Outbox, is_brief, summary};
pub(crate) use outputs::MapOutputTracker;
pub(crate) use records::{Basis, Records};
pub(crate) use shuffle::ShuffleStatus;
pub(crate) use timers::{Timer, Timers};

use firesteel_protocol::control::{TaskAttempt, happening::Kind};

use crate::Config;

/// The bits of a minted id that are below the term.
const SERIAL_BITS: u32 = 40;

pub(crate) struct Env {
    pub now: Duration,
    pub config: Config,
    pub out: Outbox,
    pub timers: Timers,
    pub cluster: Cluster,
    pub outputs: MapOutputTracker,
    pub cache: CacheTracker,
    pub records: Records,
}

impl Env {
    pub fn chronicle_task(&mut self, task: TaskAttempt) {
        let host = self.cluster.host(self.cluster.host_of(task.executor)).name.clone();
        self.out.chronicle(Kind::Task(TaskAttempt { host, ..task }));
    }

    pub fn new(config: Config, term: u32, now: Duration) -> Self {
        Self {
            now,
            config,
            out: Outbox::default(),
            timers: Timers::default(),
            cluster: Cluster::default(),
            outputs: MapOutputTracker::default(),
            cache: CacheTracker::default(),
            records: Records::new(term),
        }
    }

    /// Makes `timer` fire within `wait`.
    pub fn wake_within(&mut self, timer: Timer, wait: Duration) {
        self.timers.fire_by(timer, self.now.saturating_add(wait));
    }
}

/// Mints ids that no scheduler of another term has used.
pub(crate) struct IdGenerator {
    next: u64,
}

impl IdGenerator {
    pub fn new(term: u32, first: u64) -> Self {
        Self { next: u64::from(term) << SERIAL_BITS | first }
    }

    pub fn mint(&mut self) -> u64 {
        self.next += 1;
        self.next - 1
    }

    pub fn minted(&self, id: u64) -> bool {
        id != 0 && id >> SERIAL_BITS == self.next >> SERIAL_BITS
    }
}
