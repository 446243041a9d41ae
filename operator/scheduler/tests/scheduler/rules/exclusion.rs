//! Exclusion after failures.

use super::rig::{Rig, config};
use super::{flat, shuffled};

const ON: &str = "excludeOnFailure.enabled=true task.maxFailures=4";

/// Two tasks of `job` fail on the only executor of host `a` that is not excluded, and then succeed.
fn fail_twice(rig: &mut Rig, job: u64) {
    let bad = rig.add("a", 2);
    rig.submit(flat(job, 2));
    let good = rig.add("b", 2);
    assert!(rig.open.iter().all(|attempt| attempt.executor == bad));
    rig.fail(&format!("r{job}.0 r{job}.1"));
    rig.finish();
    rig.lose(good, false);
}

#[test]
fn excl_01_a_task_is_barred_from_an_executor_after_one_failure_and_a_host_after_two() {
    let mut rig = Rig::new(ON, &[("a", 1), ("a", 1), ("a", 1)]);
    rig.submit(flat(1, 1));
    rig.fail("r1.0");
    let other_host = rig.add("b", 1);
    rig.fail("r1.0");
    let tried = rig.executors_of("r1.0");
    assert!(tried[0] != tried[1] && tried[2] == other_host, "{tried:?}");
}

#[test]
fn excl_02_a_set_avoids_an_executor_that_failed_two_of_its_tasks_and_a_host_with_two_such() {
    let mut rig = Rig::new(ON, &[("b", 1)]);
    rig.submit(flat(1, 9));
    for _ in 0..2 {
        let bad = rig.add("a", 1);
        for _ in 0..2 {
            let there =
                rig.open.iter().find(|attempt| attempt.executor == bad).unwrap().name.clone();
            rig.fail(&there);
        }
        assert_eq!(rig.running(), "r1.0");
    }
    rig.add("a", 1);
    assert_eq!(rig.running(), "r1.0");
}

#[test]
fn excl_03_a_successful_sets_failures_exclude_executors_and_hosts_for_the_timeout() {
    let mut rig = Rig::new(&format!("{ON} excludeOnFailure.timeout=10s"), &[]);
    fail_twice(&mut rig, 1);
    fail_twice(&mut rig, 2);
    rig.add("a", 1);
    rig.add("c", 1);
    rig.submit(flat(3, 6));
    rig.wait(9_000);
    assert_eq!(rig.running(), "r3.0");
    rig.wait(1_000);
    assert_eq!(rig.open.len(), 6);

    let mut rig = Rig::new(ON, &[("a", 2)]);
    rig.submit(flat(1, 2));
    rig.add("b", 2);
    rig.fail("r1.0 r1.1");
    rig.cancel(1);
    assert_eq!(rig.warnings("Excluded").len(), 0);
}

#[test]
fn excl_04_a_fetch_failure_can_exclude_its_source_which_can_then_be_killed() {
    let settings = "excludeOnFailure.application.fetchFailure.enabled=true excludeOnFailure.killExcludedExecutors=true";
    let mut rig = Rig::new(&format!("{ON} {settings}"), &[("a", 1), ("b", 1)]);
    rig.submit(shuffled(1, 1, 1));
    rig.succeed("m1.0");
    rig.fail_fetch("r1.0", "m1.0");
    assert_eq!(rig.removed(), rig.executors_of("m1.0"));
}

#[test]
fn excl_05_a_task_barred_everywhere_gets_an_idle_executor_replaced_or_aborts_its_set() {
    let barred = || {
        let mut rig = Rig::new(ON, &[("a", 1)]);
        rig.submit(flat(1, 1));
        rig.fail("r1.0");
        assert_eq!(rig.removed(), [1]);
        rig
    };
    let mut rig = barred();
    rig.add("b", 1);
    rig.wait(130_000);
    assert_eq!(rig.running(), "r1.0");

    let mut rig = barred();
    rig.wait(119_000);
    assert!(rig.is_active(1));
    rig.wait(2_000);
    rig.assert_failed(1, "excluded from every executor");

    let mut rig = Rig::new(ON, &[("a", 2)]);
    rig.submit(flat(1, 2));
    rig.fail("r1.0");
    rig.assert_failed(1, "excluded from every executor");
}

#[test]
fn excl_06_a_host_must_be_excluded_before_it_can_use_up_a_tasks_attempts() {
    let error = config("excludeOnFailure.enabled=true task.maxFailures=2").unwrap_err();
    assert!(error.to_string().contains("maxTaskAttemptsPerNode (2) must be below"), "{error}");
    assert!(config("task.maxFailures=2").is_ok());
}
