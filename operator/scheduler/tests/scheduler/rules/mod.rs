//! One test for each of Spark's scheduling rules, named by the rule's id, and for each departure.

mod allocation;
mod barrier;
mod exclusion;
mod fuzz;
mod ladder;
mod limits;
mod locality;
mod placement;
mod pools;
mod restarts;
mod rig;
mod rollback;
mod speculation;
mod stages;
mod tasks;

use firesteel_protocol::control::Job;

use crate::lineage::{dataset, job_of};

/// A job of one stage.
fn flat(id: u64, tasks: u32) -> Job {
    job_of(id, 1, vec![dataset(100 + id, tasks, &[])])
}

/// A job that reads shuffle 1.
fn shuffled(id: u64, maps: u32, reduces: u32) -> Job {
    job_of(id, reduces, vec![dataset(1, maps, &[]), dataset(100 + id, reduces, &[1])])
}
