//! SQL statements, run on real executors.

#![allow(clippy::panic, clippy::unwrap_used)]

mod answers;
mod applications;
mod csv;
mod delta;
mod extensions;
mod files;
mod fuzz;
mod json;
mod limits;
mod memory;
mod oversize;
mod parquet;
mod patterns;
mod plans;
mod queries;
mod session;
mod skew;
mod statements;
mod warehouse;
