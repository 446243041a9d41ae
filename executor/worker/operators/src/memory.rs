//! The one memory pool of an executor.
//!
//! Operators that can spill share one half of it fairly. Those that cannot, such as hash tables,
//! have the other half, so a greedy sort in one task never fails a join in another.

use std::fmt;

use datafusion_common::Result;
use datafusion_execution::memory_pool::{
    FairSpillPool, GreedyMemoryPool, MemoryConsumer, MemoryLimit, MemoryPool, MemoryReservation,
};
use firesteel_stage::join_memory;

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
