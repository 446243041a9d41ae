//! SQL statements, run on real executors.

#![allow(clippy::panic, clippy::unwrap_used)]

mod answers;
mod csv;
mod limits;
mod parquet;
mod session;
mod statements;
