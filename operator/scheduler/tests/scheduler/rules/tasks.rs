//! Task sets and retries.

use firesteel_protocol::control::ended::Outcome as Ending;
use firesteel_protocol::control::*;
use firesteel_scheduler::{Event, Observation, Outcome};

use super::rig::Rig;
use super::{flat, shuffled};

const ONE: &[(&str, u32)] = &[("a", 1)];

/// The result stage's first attempt has lost its input, and still runs partition 2.
fn with_a_zombie() -> Rig {
    let mut rig = Rig::new("task.maxFailures=1", &[("a", 6)]);
    rig.submit(shuffled(1, 1, 3));
    rig.succeed("m1.0 r1.0");
    rig.fail_fetch("r1.1", "m1.0");
    rig.wait(200);
    rig.succeed("m1.0");
    rig
}

#[test]
fn task_01_sets_count_from_zero_and_each_numbers_its_own_attempts() {
    let numbers = |rig: &Rig, name| {
        let launches = rig.launches(name).into_iter();
        launches
            .map(|(_, launch)| (launch.stage_attempt, launch.attempt_number))
            .collect::<Vec<_>>()
    };
    let mut rig = with_a_zombie();
    rig.end("r1.1", None, Ending::Killed(Killed {}));
    assert_eq!(numbers(&rig, "r1.1"), [(0, 0), (1, 0), (1, 1)]);
}

#[test]
fn task_02_a_new_set_leaves_the_earlier_one_a_zombie() {
    let rig = with_a_zombie();
    assert_eq!(rig.saw(Observation::StageEnded { stage: 1, attempt: 0, succeeded: false }), 1);
    assert_eq!((rig.scheduler.load().task_sets, rig.running().as_str()), (2, "r1.1 r1.2 r1.2"));
}

#[test]
fn task_03_a_zombies_failure_is_not_counted_or_retried_and_it_goes_with_its_last_attempt() {
    let mut rig = with_a_zombie();
    rig.fail("r1.2");
    assert_eq!((rig.scheduler.load().task_sets, rig.running().as_str()), (1, "r1.1 r1.2"));
}

#[test]
fn task_04_the_lowest_index_goes_first_except_for_a_task_that_failed() {
    let mut rig = Rig::new("", ONE);
    rig.submit(flat(1, 3));
    rig.succeed("r1.0");
    rig.fail("r1.1");
    assert_eq!(rig.running(), "r1.1");
}

#[test]
fn task_05_four_failures_of_one_task_abort_its_set() {
    let mut rig = Rig::new("task.maxFailures=4", &[("a", 2)]);
    rig.submit(flat(1, 2));
    rig.fail("r1.0 r1.0 r1.0 r1.1 r1.1 r1.1");
    assert!(rig.is_active(1));
    rig.fail("r1.1");
    rig.assert_failed(1, "partition 1 failed (try 4 of 4) in executor 1 on a: boom");
}

#[test]
fn task_06_kills_and_blameless_losses_are_retried_uncounted() {
    let mut rig = Rig::new("task.maxFailures=1", &[("a", 1), ("b", 1), ("c", 1)]);
    rig.submit(flat(1, 1));
    rig.end("r1.0", None, Ending::Killed(Killed {}));
    let first = rig.attempt("r1.0").executor;
    rig.lose(first, false);
    let second = rig.attempt("r1.0").executor;
    rig.lose(second, true);
    rig.assert_failed(1, "its pod failed");
}

#[test]
fn task_07_output_that_the_driver_refuses_aborts_the_set_at_once() {
    let mut rig = Rig::new("task.maxFailures=4", ONE);
    rig.submit(flat(1, 1));
    rig.end(
        "r1.0",
        None,
        Ending::Failure(Failure {
            message: "too large".into(),
            refused: true,
            repeats: false,
            detail: None,
        }),
    );
    rig.assert_failed(1, "too large");
}

#[test]
fn task_08_a_loss_is_not_blamed_on_queued_tasks_or_on_a_draining_executors() {
    let mut rig = Rig::new("firesteel.executor.queuedTasksPerSlot=1", ONE);
    rig.submit(flat(1, 2));
    rig.lose(1, true);
    let blamed = rig.warnings("TaskFailed");
    assert!(matches!(&blamed[..], [only] if only.contains("partition 0")), "{blamed:?}");

    let draining = rig.add("b", 2);
    rig.send(Event::Draining { executor: draining, grace: None });
    rig.lose(draining, true);
    assert_eq!(rig.warnings("TaskFailed").len(), 1);
}

#[test]
fn task_09_lost_maps_run_again_in_their_set_and_results_never_do() {
    for (job, first, again) in
        [(shuffled(1, 2, 1), "m1.0", "m1.0 m1.1"), (flat(1, 2), "r1.0", "r1.1")]
    {
        let mut rig = Rig::new("task.maxFailures=1", ONE);
        rig.submit(job);
        rig.succeed(first);
        rig.lose(1, false);
        rig.add("b", 2);
        assert_eq!(rig.running(), again);
        assert!(rig.open.iter().all(|attempt| attempt.launch.stage_attempt == 0));
    }
}

#[test]
fn task_10_a_second_or_unknown_report_is_ignored() {
    let mut rig = Rig::new("task.maxFailures=1", ONE);
    rig.submit(flat(1, 2));
    let first = rig.attempt("r1.0").launch.attempt;
    rig.succeed("r1.0");
    for attempt in [first, 999] {
        let work = Some(Work { attempt, ..Work::default() });
        let ended = Ended { work, outcome: Some(Ending::Failure(Failure::default())) };
        rig.executor(1, from_executor::Message::Ended(ended));
    }
    rig.succeed("r1.1");
    rig.assert_succeeded(1);
}

#[test]
fn task_11_tasks_are_dealt_one_to_an_executor_in_each_pass_in_a_random_order() {
    let mut rig = Rig::new("", &[("a", 3), ("b", 3), ("c", 1)]);
    rig.submit(flat(1, 5));
    let load = |id| rig.open.iter().filter(|attempt| attempt.executor == id).count();
    assert_eq!([1, 2, 3].map(load), [2, 2, 1]);

    let mut chosen = std::collections::BTreeSet::new();
    for job in 2..30 {
        rig.finish();
        rig.submit(flat(job, 1));
        chosen.insert(rig.open[0].executor);
    }
    assert_eq!(chosen.len(), 3);
}

#[test]
fn task_12_a_new_set_a_failure_a_loss_and_a_free_slot_each_start_a_round_at_once() {
    let mut rig = Rig::new("", &[("a", 1), ("b", 1)]);
    rig.submit(flat(1, 3));
    rig.succeed("r1.0");
    rig.succeed("r1.1");
    rig.fail("r1.2");
    let executor = rig.attempt("r1.2").executor;
    rig.lose(executor, false);
    assert_eq!(rig.attempt("r1.2").launch.attempt_number, 2);
}

#[test]
fn task_13_a_first_job_with_nowhere_to_run_is_warned_of_every_15_seconds() {
    let mut rig = Rig::new("", &[]);
    rig.submit(flat(1, 1));
    for (millis, warnings) in [(14_990, 0), (10, 1), (15_000, 2)] {
        rig.wait(millis);
        assert_eq!(rig.warnings("NoResources").len(), warnings);
    }
    rig.add("a", 1);
    rig.wait(30_000);
    assert_eq!((rig.warnings("NoResources").len(), rig.running().as_str()), (2, "r1.0"));
}

#[test]
fn short_tasks_get_a_long_queue_that_other_stages_do_not_fill() {
    let mut rig = Rig::new("firesteel.executor.queuedTasksPerSlot=unset", ONE);
    rig.submit(flat(1, 30));
    rig.submit(flat(2, 30));
    assert_eq!(rig.open.len(), 1 + 2);
    for open in [1 + 20, 1 + 20] {
        let work = Some(Work {
            attempt: rig.open.remove(0).launch.attempt,
            micros: 500,
            ..Work::default()
        });
        let outcome = Some(Ending::Success(Success::default()));
        rig.executor(1, from_executor::Message::Ended(Ended { work, outcome }));
        assert_eq!(rig.open.len(), open);
    }
    rig.cancel(1);
    rig.confirm_kills();
    assert_eq!(rig.running(), "r2.0 r2.1 r2.2");
}

#[test]
fn a_queued_task_is_taken_back_for_an_idle_slot() {
    let mut rig = Rig::new("firesteel.executor.queuedTasksPerSlot=1", ONE);
    rig.submit(flat(1, 2));
    rig.add("b", 1);
    rig.confirm_kills();
    assert_eq!(rig.executors_of("r1.1"), [1, 2]);
    let locality = rig.localities()[0];
    assert_eq!(rig.saw(Observation::AttemptEnded { outcome: Outcome::TakenBack, locality }), 1);
}
