//! What a task of a SQL stage runs.
//!
//! A stage is a DataFusion plan with no exchange inside it, and a [`Sink`]. An executor decodes the
//! plan once, and each task polls one of its partitions, so tasks share broadcast hash tables.
//! That is right only while no operator needs to see every partition; the planner sees to it.

pub mod block;
mod checkpoint;
mod code;
mod codec;
mod engine;
mod hash;
mod interpreter;
mod keys;
mod measure;
mod memory;
mod nesting;
mod shuffle;
mod step;

pub use checkpoint::ReadCheckpoint;
pub use code::{Sink, encode_stage};
pub use engine::{SqlEngine, SqlStage, external, task_error};
pub use interpreter::{Chunks, Interpreter, Routine};
pub use keys::{KeyFilter, KeySource};
pub use measure::operators;
pub use memory::{hash_table_bytes, join_memory};
pub use shuffle::{Partitioner, Repartition, SortKey};
pub use step::{
    BlockRange, Columns, Contenders, Draw, Expand, Offsets, Python, Range, ReadShuffle, Step,
    StepExec, Values, merged_into,
};

/// The rows in a full batch.
const BATCH_ROWS: usize = 8192;
