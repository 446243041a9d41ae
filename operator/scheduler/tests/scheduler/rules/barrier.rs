//! Barrier stages.

use firesteel_protocol::control::Job;

use super::rig::Rig;
use super::{flat, shuffled};

/// The job's first stage is the barrier.
fn gang(mut job: Job) -> Job {
    job.datasets[0].barrier = true;
    job
}

#[test]
fn bar_01_all_tasks_start_together_and_a_job_that_can_never_fit_fails() {
    let mut rig = Rig::new("", &[("a", 1), ("b", 1)]);
    rig.submit(flat(1, 1));
    rig.submit(gang(flat(2, 2)));
    assert_eq!(rig.running(), "r1.0");
    rig.succeed("r1.0");
    assert_eq!(
        (rig.attempt("r2.1").launch.barrier.len(), rig.running().as_str()),
        (2, "r2.0 r2.1")
    );

    rig.submit(gang(flat(3, 3)));
    rig.wait(40 * 15_000 - 10);
    assert!(rig.is_active(3));
    rig.wait(10);
    rig.assert_failed(3, "3 tasks must all run at once");

    let mut rig = Rig::new("dynamicAllocation.enabled=true", &[("a", 1)]);
    rig.submit(gang(flat(1, 1)));
    rig.assert_failed(1, "dynamic allocation");
}

#[test]
fn bar_02_one_failure_runs_a_whole_map_stage_again_and_aborts_a_result_stage() {
    let mut rig = Rig::new("", &[("a", 1), ("b", 1), ("c", 1)]);
    rig.submit(gang(shuffled(1, 3, 1)));
    rig.succeed("m1.0");
    rig.fail("m1.1");
    assert_eq!(rig.killed(), "m1.2");
    rig.confirm_kills();
    rig.wait(200);
    rig.succeed("m1.0 m1.1 m1.2");
    rig.fail_fetch("r1.0", "m1.0");
    rig.wait(200);
    assert_eq!(rig.running(), "m1.0 m1.1 m1.2");
    rig.finish();

    rig.submit(gang(flat(2, 2)));
    rig.fail("r2.0");
    rig.assert_failed(2, "boom");
}
