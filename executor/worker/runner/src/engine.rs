//! What the worker asks of the code that computes. Plans, blocks and results are only bytes here.

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use firesteel_protocol::control::{ErrorDetail, Usage};
use firesteel_settings::Settings;

use crate::{StageContext, Task};

/// What an executor has to compute with.
#[derive(Debug, Clone)]
pub struct Resources {
    /// The bytes that the whole process must stay within.
    pub memory: u64,
    /// How many tasks run at once.
    pub slots: usize,
    /// Folders that exist, and are emptied whenever the executor starts.
    pub spill_dirs: Vec<PathBuf>,
    /// The application's Spark settings.
    pub settings: Settings,
}

/// Turns the code that a driver submitted into something that runs.
#[async_trait]
pub trait Engine: Send + Sync + 'static {
    /// Makes a stage of the `code` that the driver submitted.
    ///
    /// It is called once for all the tasks of a stage on this executor, and again only after one of
    /// them has failed or been killed, or an input has been lost.
    async fn load(&self, code: Bytes, stage: StageContext) -> Result<Arc<dyn Stage>, TaskError>;

    /// The memory and the spill space in use, for metrics. It is asked every second.
    fn usage(&self) -> Usage {
        Usage::default()
    }
}

/// A loaded stage, shared by its tasks on one executor.
#[async_trait]
pub trait Stage: Send + Sync {
    /// Computes one partition. Killing a task drops this future, so long work must yield.
    async fn run(&self, task: &mut Task) -> Result<(), TaskError>;

    /// Starts fetching the input of a task that is next in the queue. That goes on while the answer
    /// is kept.
    fn prepare(&self, _partition: u32) -> Preparation {
        Vec::new()
    }
}

/// What a stage has started for a task that waits. Dropping it ends that.
pub type Preparation = Vec<Arc<dyn std::any::Any + Send + Sync>>;

/// A piece of a map task's output, all bound for one reduce partition.
#[derive(Debug, Clone)]
pub struct Block {
    /// The reduce partition that reads it.
    pub reduce: u32,
    /// The number of rows in it, or 0 if the stage does not count them.
    pub rows: u64,
    /// The rows, in an encoding that only the stages know.
    pub data: Bytes,
}

/// Why a task did not finish. An engine must pass on `FetchFailed` as it got it.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum TaskError {
    /// A map output could not be read, so it must be computed again.
    #[error("could not read output {} of shuffle {}: {}", .0.map, .0.shuffle, .0.message)]
    FetchFailed(FetchFailure),
    /// Any other failure.
    #[error("{message}")]
    Failed {
        /// What the user reads.
        message: String,
        /// Whether every attempt would fail the same way, so that the job fails at once.
        repeats: bool,
        /// The error's condition and parameters, and Python's exception, if it has any.
        detail: Option<Box<ErrorDetail>>,
    },
}

impl TaskError {
    /// A failure that another attempt may not meet.
    pub fn failed(message: impl ToString) -> Self {
        Self::Failed { message: message.to_string(), repeats: false, detail: None }
    }

    /// A failure that every attempt would meet.
    pub fn fatal(message: impl ToString) -> Self {
        Self::Failed { message: message.to_string(), repeats: true, detail: None }
    }
}

/// The map output that could not be read.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FetchFailure {
    pub(crate) shuffle: u64,
    pub(crate) map: u32,
    /// The holder, or 0 if the output is nowhere.
    pub(crate) executor: u32,
    pub(crate) message: String,
}
