//! What one application may take of the operator, from just under each limit to just over it.

use firesteel_protocol::control::dependency::Kind;
use firesteel_protocol::control::{Dependency, DriverReport, Narrow, from_driver};
use firesteel_settings::limits::MAX_TASKS;

use super::flat;
use super::rig::Rig;
use crate::lineage::{dataset, job_of};

#[test]
fn tasks_in_a_stage() {
    let mut rig = Rig::new("", &[]);
    rig.submit(flat(1, MAX_TASKS));
    rig.submit(flat(2, MAX_TASKS + 1));
    assert!(rig.is_active(1));
    rig.assert_failed(2, "a stage may have at most 1000000 tasks");
}

#[test]
fn jobs_at_once() {
    let mut rig = Rig::new("", &[]);
    let jobs = (1..=10_001).map(|id| flat(id, 1)).collect();
    rig.driver(from_driver::Message::Report(DriverReport { jobs, ..Default::default() }));
    assert!(rig.is_active(10_000));
    rig.assert_failed(10_001, "10000 jobs at once");
}

#[test]
fn memory_in_the_operator() {
    let mut rig = Rig::new("", &[]);
    (1..=3).for_each(|id| rig.submit(flat(id, MAX_TASKS)));
    rig.submit(flat(4, 520_000));
    rig.submit(flat(5, 20_000));
    assert!(rig.is_active(4));
    rig.assert_failed(5, "256 MiB");
    rig.cancel(1);
    rig.submit(flat(6, 20_000));
    assert!(rig.is_active(6));
}

#[test]
fn a_branch_of_a_union_is_read_at_its_offset() {
    let branch = |dataset, offset| Dependency {
        kind: Some(Kind::Narrow(Narrow { dataset, parents: Vec::new(), offset: Some(offset) })),
    };
    let mut union = dataset(3, 3, &[]);
    union.dependencies = vec![branch(1, 0), branch(2, 1)];
    let mut rig = Rig::new("", &[("a", 3), ("b", 3)]);
    rig.submit(job_of(1, 1, vec![dataset(2, 2, &[])]));
    rig.cache(1, 2, &[1]);
    rig.cache(2, 2, &[0]);
    rig.finish();
    rig.submit(job_of(2, 1, vec![dataset(1, 1, &[]), dataset(2, 2, &[]), union]));
    assert_eq!([rig.executors_of("r2.1"), rig.executors_of("r2.2")], [[2], [1]]);
}
