//! What the bridge in the driver and the workers on the executors share.
//!
//! The Python package `firesteel` stands in for the JVM that PySpark calls, and turns each RDD into
//! steps that workers evaluate. This crate installs it and carries its messages over Unix sockets.

#![deny(missing_docs)]

pub mod distributed;
pub mod installation;
pub mod stage;
pub mod wire;
