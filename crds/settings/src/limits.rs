//! The limits that several crates check. `docs/limits.md` states every limit.

/// The most tasks in a stage, and so the most partitions of an RDD or a DataFrame.
pub const MAX_TASKS: u32 = 1_000_000;
/// The longest SQL script, and the longest statement once its variables are replaced.
pub const MAX_SCRIPT_BYTES: usize = 64 << 20;
