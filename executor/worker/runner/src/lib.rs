//! Runs tasks, and stores and serves their shuffle output.
//!
//! [`run`] is an executor. What its tasks compute is up to an [`Engine`]. Tasks have a thread for
//! each slot; everything else stays on the caller's runtime and never waits behind them.

mod cache;
mod courier;
mod engine;
mod executor;
mod fetch;
mod handle;
mod outcome;
mod patience;
mod runner;
mod stages;
mod store;
mod task;
mod volume;

use std::io;
use std::path::PathBuf;

use firesteel_protocol::TransportError;
use firesteel_protocol::link::LinkError;
use firesteel_settings::InvalidSetting;

pub use engine::{Block, Engine, FetchFailure, Resources, Stage, TaskError};
pub use executor::{raise_file_limit, run};
pub use fetch::StageContext;
pub use firesteel_protocol::control::ErrorDetail;
pub use firesteel_protocol::control::Usage;
pub use firesteel_protocol::data::BlockId;
pub use handle::{Progress, TaskHandle};
pub use task::Task;

/// Why an executor cannot start or go on.
#[derive(Debug, thiserror::Error)]
pub enum WorkerError {
    #[error("this pod joined as the driver, not as an executor")]
    NotAnExecutor,
    #[error("an executor needs a local folder for its shuffle files")]
    NoLocalDirs,
    #[error("cannot use the folder {0}: {1}")]
    Folder(PathBuf, io::Error),
    #[error("cannot read the shuffle files from before the restart: {0}")]
    Recover(io::Error),
    #[error("cannot start the threads for tasks: {0}")]
    Threads(io::Error),
    #[error("{0}")]
    Engine(String),
    #[error("the scheduler launched a task before it named the driver")]
    NoDriver,
    #[error("the scheduler sent a malformed message: {0}")]
    Malformed(#[from] prost::DecodeError),
    #[error(transparent)]
    Setting(#[from] InvalidSetting),
    #[error(transparent)]
    Transport(#[from] TransportError),
    #[error(transparent)]
    Link(#[from] LinkError),
}
