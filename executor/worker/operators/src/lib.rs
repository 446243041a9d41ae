//! Runs the operators of SQL stages on an executor.
//!
//! [`SqlEngine`] decodes the stages that the driver sends, and runs their tasks within one memory
//! pool. Most operators are DataFusion's; those that `firesteel_stage` calls steps are here.

#![deny(missing_docs)]

mod checkpoint;
mod engine;
mod error;
mod interpreter;
mod memory;
mod scans;
mod shuffle;
mod spill_files;
mod step;

pub use engine::{SqlEngine, SqlStage};
pub use error::task_error;
pub use interpreter::{Chunks, Interpreter, Routine};
