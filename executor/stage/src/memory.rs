//! The one memory pool of an executor.
//!
//! Operators that can spill share one half of it fairly. Those that cannot, such as hash tables,
//! have the other half, so a greedy sort in one task never fails a join in another.

use std::fmt;

use datafusion_common::Result;
use datafusion_execution::memory_pool::{
    FairSpillPool, GreedyMemoryPool, MemoryConsumer, MemoryLimit, MemoryPool, MemoryReservation,
};

/// The part of an executor's memory that is pooled. The rest is for batches in flight, buffers of
/// files and connections, and the allocator's slack.
const POOLED_PERCENT: u64 = 64;

/// The bytes that all hash tables may take in an executor with `memory` bytes.
pub fn join_memory(memory: u64) -> usize {
    (memory * POOLED_PERCENT / 100 / 2) as usize
}

/// The peak cost of a hash table over these rows: they are copied once as it is built.
pub fn hash_table_bytes(rows: usize, bytes: usize) -> usize {
    2 * bytes + 40 * rows
}

#[derive(Debug)]
pub(crate) struct ExecutorPool {
    half: usize,
    spillable: FairSpillPool,
    pinned: GreedyMemoryPool,
}

impl ExecutorPool {
    pub(crate) fn new(memory: u64) -> Self {
        let half = join_memory(memory);
        Self { half, spillable: FairSpillPool::new(half), pinned: GreedyMemoryPool::new(half) }
    }

    fn half_of(&self, consumer: &MemoryConsumer) -> &dyn MemoryPool {
        if consumer.can_spill() { &self.spillable } else { &self.pinned }
    }
}

impl MemoryPool for ExecutorPool {
    fn name(&self) -> &str {
        "executor"
    }

    fn register(&self, consumer: &MemoryConsumer) {
        self.half_of(consumer).register(consumer);
    }

    fn unregister(&self, consumer: &MemoryConsumer) {
        self.half_of(consumer).unregister(consumer);
    }

    fn grow(&self, reservation: &MemoryReservation, additional: usize) {
        self.half_of(reservation.consumer()).grow(reservation, additional);
    }

    fn shrink(&self, reservation: &MemoryReservation, shrink: usize) {
        self.half_of(reservation.consumer()).shrink(reservation, shrink);
    }

    fn try_grow(&self, reservation: &MemoryReservation, additional: usize) -> Result<()> {
        self.half_of(reservation.consumer()).try_grow(reservation, additional)
    }

    fn reserved(&self) -> usize {
        self.spillable.reserved() + self.pinned.reserved()
    }

    fn memory_limit(&self) -> MemoryLimit {
        MemoryLimit::Finite(2 * self.half)
    }
}

impl fmt::Display for ExecutorPool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "executor({}, {})", self.spillable, self.pinned)
    }
}
