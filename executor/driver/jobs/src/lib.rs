//! The driver's side of scheduling: submits jobs, serves their code and collects results.
//!
//! A [`Dataset`] or [`Shuffle`] is a handle on lineage. What it names can be recomputed for as long
//! as a handle or a job refers to it, and its files are deleted when the last one is dropped.

#![deny(missing_docs)]

mod accumulator;
mod assembly;
mod barrier;
mod chronicler;
mod error;
mod jobs;
mod ledger;
mod lineage;
mod revision;
mod server;
mod shared;
mod stage;
mod streaming;

pub use accumulator::{Accumulator, Merge};
pub use chronicler::PlanLine;
pub use error::{ConnectError, JobError, OUTDATED};
pub use firesteel_protocol::Repeatability;
pub use firesteel_protocol::control::{Determinism, Pool, StageProgress};
pub use jobs::{Driver, JobOptions, Jobs, MAX_RESTARTS, Results};
pub use lineage::{Dataset, DatasetSpec, Dependency, Shuffle, ShuffleRead};
pub use revision::{Premise, Seal};
pub use shared::Shared;
pub use stage::ShuffleSizes;
pub use streaming::OrderedResults;
