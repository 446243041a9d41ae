//! A scheduler and its executors on this machine.
//!
//! A [`LocalCluster`] is the operator's scheduler service on loopback, and a fixed number of
//! executors that a [`Launcher`] runs as [`Threads`] or [`Processes`]. The caller is the driver.

#![deny(missing_docs)]

mod cluster;
mod launcher;
mod supervisor;

pub use cluster::{ClusterError, LocalCluster, Shape, remove_abandoned};
pub use launcher::{ExecutorSpec, Launcher, Processes, Threads};
