//! Firesteel's retries of a stage whose task keeps failing.

use firesteel_protocol::control::ended::Outcome as Ending;
use firesteel_protocol::control::{Failure, Job};

use super::flat;
use super::rig::Rig;

/// How often the job's only task runs if it always fails.
fn attempts(rig: &mut Rig, job: Job, repeats: bool) -> usize {
    rig.submit(job);
    while rig.is_active(1) {
        rig.end(
            "r1.0",
            None,
            Ending::Failure(Failure {
                message: "boom".into(),
                repeats,
                refused: false,
                detail: None,
            }),
        );
        rig.wait(200);
    }
    rig.launches("r1.0").len()
}

#[test]
fn a_task_has_four_tries_in_each_of_five_stage_attempts() {
    let mut rig = Rig::new("", &[("a", 1), ("b", 1)]);
    assert_eq!(attempts(&mut rig, flat(1, 1), false), 20);
    rig.assert_failed(1, "stage 0 failed after 5 attempts: partition 0 failed (try 4 of 4)");
    rig.assert_failed(1, "boom (nodes tried: a, b)");
}

#[test]
fn a_stage_retry_prefers_an_executor_that_has_not_failed_the_task() {
    let mut rig = Rig::new("", &[("a", 4)]);
    rig.submit(flat(1, 4));
    rig.fail("r1.0 r1.0 r1.0 r1.0");
    rig.succeed("r1.1 r1.2 r1.3");
    let fresh = rig.add("b", 1);
    rig.wait(200);
    rig.fail("r1.0 r1.0 r1.0");
    assert_eq!(rig.executors_of("r1.0")[4..], [fresh; 4]);
}

#[test]
fn an_error_that_repeats_fails_the_job_at_once() {
    assert_eq!(attempts(&mut Rig::new("", &[("a", 1)]), flat(1, 1), true), 1);
}

#[test]
fn a_stage_run_for_its_side_effects_earns_no_retry() {
    let job = Job { side_effects: true, ..flat(1, 1) };
    assert_eq!(attempts(&mut Rig::new("", &[("a", 1)]), job, false), 4);
}

#[test]
fn setting_max_failures_gives_sparks_behaviour() {
    for repeats in [false, true] {
        assert_eq!(
            attempts(&mut Rig::new("task.maxFailures=3", &[("a", 1)]), flat(1, 1), repeats),
            3
        );
    }
}
