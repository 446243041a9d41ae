//! DAG and task scheduling as a pure state machine.
//!
//! A [`Scheduler`] serves one application. It has no clock, socket or thread: its host hands it
//! each [`Event`] with the time, and carries out the [`Action`]s that come back. The same seed and
//! events always give the same actions.
//!
//! `dag` decides which stages run, `tasks` where their tasks run, and `env` holds what both need.

#![deny(missing_docs)]

mod action;
mod allocation;
mod config;
mod dag;
mod drain;
mod env;
mod event;
mod membership;
mod reports;
mod scheduler;
mod tasks;

pub use action::{Action, Load, Locality, Observation, Outcome, Removal, SpeculationPod, Warning};
pub use config::Config;
pub use event::{Event, ExecutorId, PodRequest};
pub use scheduler::{Scheduler, Start};

// With a fixed hasher, so that the order of iteration replays too.
type Map<K, V> = std::collections::HashMap<K, V, foldhash::fast::FixedState>;
type Set<T> = std::collections::HashSet<T, foldhash::fast::FixedState>;
