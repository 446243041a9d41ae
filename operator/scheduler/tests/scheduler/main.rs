//! The scheduler, tested through its events and actions alone.

#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod lineage;
mod rules;
mod simulator;
