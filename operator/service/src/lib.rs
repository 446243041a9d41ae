//! The scheduler behind gRPC, for the operator and for local runs.
//!
//! A host, which is the operator or a [`LocalHost`], starts a [`Service`] and opens its
//! applications there. It tells each what happens to its pods, and carries out its
//! [`HostAction`]s. Each application's scheduler runs in a task of its own.

#![deny(missing_docs)]

mod admission;
mod application;
mod chronicle;
mod connection;
mod local;
mod metrics;
mod runner;
mod service;

pub use admission::{Authenticator, Pod, Refusal};
pub use application::{Application, ApplicationSpec, HostAction, HostActions};
pub use firesteel_scheduler::{Event, ExecutorId, PodRequest, Removal, SpeculationPod, Warning};
pub use local::{LocalError, LocalHost};
pub use metrics::{Metrics, add as add_collector};
pub use service::{OpenError, Service};
