//! Scheduler, driver and executors together on real sockets, with tasks that are closures.
#![cfg(test)]

mod access;
mod confirmation;
mod engine;
mod faults;
mod jobs;
mod rig;
mod streaming;
mod supervision;
mod winners;
