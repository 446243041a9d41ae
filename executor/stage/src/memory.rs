//! How much memory joins have and need. The planner and executors must agree on both.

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

/// The bytes that a running task may have fetched ahead from an object store. A task that is next in
/// line has half as many, and together they take up to an eighth of the executor's memory.
pub fn read_ahead_memory(memory: u64, slots: usize) -> u64 {
    (memory / 12 / slots.max(1) as u64).clamp(4 << 20, 128 << 20)
}
