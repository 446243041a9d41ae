//! SQL stages as the driver sends them and executors receive them.
//!
//! A stage is a DataFusion plan with no exchange inside it, and a [`Sink`]. An executor decodes the
//! plan once, and each task polls one of its partitions, so tasks share broadcast hash tables.
//! That is right only while no operator needs to see every partition; the planner sees to it.
//!
//! Both sides use this crate, so it uses neither. The code that runs a [`Step`] is the executor's.

#![deny(missing_docs)]

pub mod block;
mod code;
mod codec;
pub mod hash;
mod keys;
mod memory;
mod nesting;
mod outline;
mod shuffle;
mod step;

use std::error::Error;

use arrow::array::RecordBatch;
use datafusion_common::{DataFusionError, Result};
use futures::stream::BoxStream;

pub use code::{ReceivedStage, Sink, encode_stage};
pub use keys::{KeyFilter, KeySet, KeySource};
pub use memory::{hash_table_bytes, join_memory, read_ahead_memory};
pub use outline::operators;
pub use shuffle::{BlockRange, Partitioner, ReadShuffle, Repartition, RoundRobin, SortKey};
pub use step::{
    Columns, Contenders, Draw, Expand, Explode, Offsets, Python, Range, ReadCheckpoint, Step,
    StepExec, StepRunner, Values, merged_into, plan_properties,
};

/// The number of rows in a full batch.
pub const BATCH_ROWS: usize = firesteel_storage::batch::BATCH_ROWS;

/// The rows of one partition, a batch at a time.
pub type Batches = BoxStream<'static, Result<RecordBatch>>;

/// Wraps `error` so that it can travel through a plan, and be found again by its type.
pub fn external(error: impl Error + Send + Sync + 'static) -> DataFusionError {
    DataFusionError::External(Box::new(error))
}
