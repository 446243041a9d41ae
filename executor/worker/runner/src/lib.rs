//! Runs tasks, and stores and serves their shuffle output.
//!
//! [`run`] is an executor. What its tasks compute is up to an [`Engine`]. Tasks have a thread for
//! each slot; everything else stays on the caller's runtime and never waits behind them.

#![deny(missing_docs)]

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

pub use engine::{Block, Engine, FetchFailure, Preparation, Resources, Stage, TaskError};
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
    /// The pod's identity is the driver's.
    #[error("this pod joined as the driver, not as an executor")]
    NotAnExecutor,
    /// No folder was given for shuffle files.
    #[error("an executor needs a local folder for its shuffle files")]
    NoLocalDirs,
    /// This local folder cannot be created or used.
    #[error("cannot use the folder {0}: {1}")]
    Folder(PathBuf, io::Error),
    /// The shuffle files from before a restart cannot be read.
    #[error("cannot read the shuffle files from before the restart: {0}")]
    Recover(io::Error),
    /// The threads that run tasks cannot be started.
    #[error("cannot start the threads for tasks: {0}")]
    Threads(io::Error),
    /// The engine could not be made, for this reason.
    #[error("{0}")]
    Engine(String),
    /// A task arrived before the driver's address.
    #[error("the scheduler launched a task before it named the driver")]
    NoDriver,
    /// A message from the scheduler cannot be decoded.
    #[error("the scheduler sent a malformed message: {0}")]
    Malformed(#[from] prost::DecodeError),
    /// One of the application's settings has a bad value.
    #[error(transparent)]
    Setting(#[from] InvalidSetting),
    /// A listener or a connection cannot be set up.
    #[error(transparent)]
    Transport(#[from] TransportError),
    /// The connection to the scheduler has failed for good.
    #[error(transparent)]
    Link(#[from] LinkError),
}
