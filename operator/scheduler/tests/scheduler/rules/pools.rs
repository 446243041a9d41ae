//! The order between jobs.

use firesteel_protocol::control::{DriverReport, Job, Pool, from_driver};

use super::flat;
use super::placement::{placed, rig_with_sources};
use super::rig::Rig;

/// How many slots jobs of ten tasks each get, given their pools.
fn shares(mode: &str, pools: &[Pool], chosen: &[&str], slots: u32) -> Vec<usize> {
    let mut rig = Rig::new(&format!("scheduler.mode={mode}"), &[]);
    rig.driver(from_driver::Message::Report(DriverReport {
        pools: pools.to_vec(),
        ..DriverReport::default()
    }));
    for (id, pool) in (1..).zip(chosen) {
        rig.submit(Job { pool: (*pool).into(), ..flat(id, 10) });
    }
    rig.add("a", slots);
    let of =
        |job| rig.open.iter().filter(|attempt| attempt.launch.stage.unwrap().id == job).count();
    (1..=chosen.len() as u64).map(of).collect()
}

fn pool(name: &str, min_share: u32, weight: u32) -> Pool {
    Pool { name: name.into(), fair: false, min_share, weight }
}

#[test]
fn pool_01_fifo_serves_the_oldest_job_and_later_ones_get_what_it_leaves() {
    assert_eq!(shares("FIFO", &[pool("y", 5, 9)], &["x", "y"], 12), [10, 2]);

    let mut rig = rig_with_sources("", &[("a", 1), ("b", 1)]);
    rig.submit(placed(1, &["a", "a"]));
    rig.submit(flat(2, 1));
    assert_eq!(rig.running(), "r1.0 r2.0");
}

#[test]
fn pool_02_fair_serves_minimum_shares_first_then_by_weight_then_by_name() {
    assert_eq!(shares("FAIR", &[pool("y", 4, 1)], &["x", "y"], 5), [1, 4]);
    assert_eq!(shares("FAIR", &[pool("y", 0, 3)], &["x", "y"], 8), [2, 6]);
    assert_eq!(shares("FAIR", &[], &["y", "x"], 1), [0, 1]);
}

#[test]
fn pool_03_a_job_joins_its_named_pool_or_the_default_and_a_new_pool_is_fifo() {
    assert_eq!(shares("FAIR", &[], &["", "default", "new", "new"], 4), [2, 0, 2, 0]);
    assert_eq!(shares("FAIR", &[Pool { fair: true, ..pool("x", 0, 0) }], &["x", "x"], 4), [2, 2]);
}

#[test]
fn pool_04_running_tasks_are_never_preempted() {
    let mut rig = Rig::new("scheduler.mode=FAIR", &[("a", 2)]);
    rig.submit(flat(1, 4));
    rig.submit(Job { pool: "other".into(), ..flat(2, 1) });
    rig.wait(5_000);
    assert_eq!(rig.running(), "r1.0 r1.1");
    rig.succeed("r1.0");
    assert_eq!(rig.running(), "r1.1 r2.0");
}
