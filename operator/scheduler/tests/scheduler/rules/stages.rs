//! Stages and jobs.

use firesteel_protocol::control::dependency::Kind;
use firesteel_protocol::control::job::Goal;
use firesteel_protocol::control::*;
use firesteel_scheduler::{Event, Load, Observation};

use super::rig::Rig;
use super::{flat, shuffled};
use crate::lineage::{dataset, job_of, narrow};

const THREE: &[(&str, u32)] = &[("a", 1), ("b", 1), ("c", 1)];

/// Shuffles 2 and 3 both read shuffle 1, and the result reads them through a narrow step.
fn diamond(id: u64) -> Job {
    let sides = [dataset(2, 1, &[1]), dataset(3, 1, &[1])];
    job_of(
        id,
        1,
        [&[dataset(1, 1, &[])], &sides[..], &[dataset(4, 1, &[2, 3]), narrow(5, 1, 4)]].concat(),
    )
}

/// Three maps, one on each executor, have ended. Three reducers run.
fn reducing(settings: &str, executors: &[(&str, u32)]) -> Rig {
    let mut rig = Rig::new(settings, executors);
    rig.submit(shuffled(1, 3, 3));
    rig.succeed("m1.0 m1.1 m1.2");
    rig
}

/// Partition 0 of job 1 cannot read map 0, which is computed again.
fn lose_input(rig: &mut Rig) {
    rig.fail_fetch("r1.0", "m1.0");
    rig.wait(200);
    if rig.is_active(1) {
        rig.succeed("m1.0");
    }
}

#[test]
fn dag_01_lineage_is_cut_at_shuffles_alone_and_each_has_one_stage() {
    let mut rig = Rig::new("", THREE);
    rig.submit(diamond(1));
    assert_eq!(rig.scheduler.load().stages, 4);
    rig.finish();
    assert_eq!(rig.launches("m1.0").len(), 1);
    rig.assert_succeeded(1);
}

#[test]
fn dag_02_parents_are_numbered_before_children_from_one_counter() {
    let mut rig = Rig::new("", THREE);
    rig.submit(shuffled(1, 1, 1));
    rig.finish();
    rig.submit(flat(2, 1));
    let ids = ["m1.0", "r1.0", "r2.0"].map(|name| rig.launches(name).remove(0).1);
    assert_eq!(ids.map(|launch| (launch.stage_id, launch.attempt)), [(0, 0), (1, 1), (2, 2)]);
}

#[test]
fn dag_03_a_stage_waits_for_all_its_parents_which_run_together() {
    let mut rig = Rig::new("", THREE);
    rig.submit(diamond(1));
    for (running, ends) in [("m1.0", "m1.0"), ("m2.0 m3.0", "m2.0"), ("m3.0", "m3.0"), ("r1.0", "")]
    {
        assert_eq!(rig.running(), running);
        rig.succeed(ends);
    }
}

#[test]
fn dag_04_only_wanted_partitions_run_and_a_job_of_none_succeeds_at_once() {
    let mut rig = Rig::new("", THREE);
    for (id, partitions) in [(1, vec![2, 0]), (2, vec![])] {
        let goal = Some(Goal::Result(Partitions { dataset: 100 + id, partitions }));
        rig.submit(Job { goal, ..flat(id, 3) });
    }
    assert_eq!(rig.running(), "r1.0 r1.2");
    rig.assert_succeeded(2);
}

#[test]
fn dag_05_a_later_job_runs_only_the_maps_whose_output_is_missing() {
    let mut rig = reducing("", THREE);
    rig.finish();
    rig.submit(shuffled(2, 3, 3));
    assert_eq!(rig.running(), "r2.0 r2.1 r2.2");
    rig.finish();
    rig.lose(rig.executors_of("m1.1")[0], false);
    rig.submit(shuffled(3, 3, 3));
    assert_eq!(rig.running(), "m1.1");
}

#[test]
fn dag_06_stages_behind_a_wholly_cached_dataset_are_not_run() {
    for (cached, running) in [(&[0, 1][..], "r2.0 r2.1"), (&[0], "m1.0")] {
        let mut rig = Rig::new("", &[("a", 2)]);
        let job = |id| job_of(id, 2, vec![dataset(1, 1, &[]), dataset(2, 2, &[1])]);
        rig.submit(job(1));
        rig.cache(1, 2, cached);
        rig.finish();
        rig.driver(from_driver::Message::Release(Release { shuffles: vec![1], datasets: vec![] }));
        rig.submit(job(2));
        assert_eq!(rig.running(), running);
    }
}

#[test]
fn dag_07_jobs_share_a_stage_which_has_the_oldest_ones_priority() {
    let mut rig = Rig::new("", &[]);
    [shuffled(1, 2, 1), flat(2, 1), shuffled(3, 2, 1)].into_iter().for_each(|job| rig.submit(job));
    rig.add("a", 2);
    assert_eq!(rig.running(), "m1.0 m1.1");
    rig.finish();
    assert_eq!(rig.launches("m1.0").len(), 1);
    rig.assert_succeeded(3);
}

#[test]
fn dag_08_fetch_failures_lead_to_one_resubmission_after_200_ms() {
    let mut rig = reducing("", THREE);
    rig.fail_fetch("r1.0", "m1.0");
    rig.wait(100);
    rig.fail_fetch("r1.1", "m1.1");
    rig.wait(90);
    assert_eq!(rig.running(), "r1.2");
    rig.wait(10);
    assert_eq!(rig.running(), "m1.0 m1.1 r1.2");
    rig.succeed("r1.2 m1.0 m1.1");
    assert_eq!((rig.running().as_str(), rig.saw(Observation::StageRetried)), ("r1.0 r1.1", 1));
}

#[test]
fn dag_09_a_fetch_failure_unregisters_its_executor_or_its_draining_host() {
    for (draining, recomputed) in [(false, 2), (true, 4)] {
        let settings = "files.fetchFailure.unRegisterOutputOnHost=true";
        let mut rig = Rig::new(settings, &[("a", 2), ("a", 2)]);
        rig.submit(shuffled(1, 4, 1));
        rig.succeed("m1.0 m1.1 m1.2 m1.3");
        if draining {
            rig.send(Event::Draining { executor: rig.executors_of("m1.0")[0], grace: None });
        }
        rig.fail_fetch("r1.0", "m1.0");
        rig.wait(200);
        assert_eq!(rig.saw(Observation::Recomputing { outputs: recomputed }), 1);
    }
}

#[test]
fn dag_10_a_fetch_failure_from_a_replaced_attempt_changes_nothing() {
    let mut rig = reducing("", THREE);
    lose_input(&mut rig);
    rig.fail_fetch("r1.1", "m1.1");
    rig.wait(1000);
    rig.finish();
    assert_eq!((rig.launches("m1.1").len(), rig.saw(Observation::StageRetried)), (1, 1));
    rig.assert_succeeded(1);
}

#[test]
fn dag_11_four_attempts_in_a_row_that_lack_input_abort_the_stage() {
    let mut rig = Rig::new("", THREE);
    rig.submit(shuffled(1, 1, 1));
    rig.succeed("m1.0");
    (0..3).for_each(|_| lose_input(&mut rig));
    assert!(rig.is_active(1));
    lose_input(&mut rig);
    rig.assert_failed(1, "failed after 4 attempts: partition 0 could not read output 0");
}

#[test]
fn dag_12_a_stage_has_no_more_attempts_than_max_attempts_for_any_reason() {
    let mut rig = Rig::new("stage.maxAttempts=2 stage.maxConsecutiveAttempts=1", THREE);
    rig.submit(flat(1, 1));
    for _ in 0..2 {
        rig.fail("r1.0 r1.0 r1.0 r1.0");
        rig.wait(200);
    }
    rig.assert_failed(1, "has had the 2 attempts");
}

#[test]
fn dag_13_an_aborted_set_fails_the_jobs_that_need_it_and_no_other() {
    let mut rig = Rig::new("task.maxFailures=1", THREE);
    [shuffled(1, 1, 1), shuffled(2, 1, 1), flat(3, 1)].into_iter().for_each(|job| rig.submit(job));
    rig.fail("m1.0");
    rig.submit(flat(4, 1));
    rig.finish();
    [1, 2].into_iter().for_each(|job| rig.assert_failed(job, "boom"));
    [3, 4].into_iter().for_each(|job| rig.assert_succeeded(job));
}

/// Executor 1 is blamed for a fetch failure while it runs map 0 of shuffle 2, which then succeeds.
fn succeeding_after_blame() -> Rig {
    let mut rig = Rig::new("", &[("a", 2)]);
    rig.submit(shuffled(1, 1, 1));
    rig.succeed("m1.0");
    rig.submit(job_of(2, 1, vec![dataset(2, 1, &[]), dataset(3, 1, &[2])]));
    rig.fail_fetch("r1.0", "m1.0");
    rig.succeed("m2.0");
    rig
}

#[test]
fn dag_14_a_set_made_after_a_loss_has_a_later_epoch_and_is_trusted() {
    let mut rig = succeeding_after_blame();
    rig.succeed("m2.0");
    assert_eq!(rig.running(), "r2.0");
}

#[test]
fn dag_15_a_failed_executor_is_purged_once_and_its_older_tasks_register_nothing() {
    assert_eq!(succeeding_after_blame().running(), "m2.0");

    let mut rig = Rig::new("", &[("a", 4)]);
    rig.submit(shuffled(1, 2, 2));
    rig.succeed("m1.0 m1.1");
    rig.fail_fetch("r1.0", "m1.0");
    rig.wait(200);
    rig.succeed("m1.1");
    rig.fail_fetch("r1.1", "m1.0");
    rig.succeed("m1.0");
    assert_eq!(rig.running(), "r1.0 r1.1");
}

#[test]
fn dag_16_output_that_went_unregistered_is_made_again_at_once_and_uncounted() {
    let mut rig = succeeding_after_blame();
    assert_eq!(rig.attempt("m2.0").launch.stage_attempt, 1);
    assert!(rig.warnings("StageRetried").iter().all(|warning| warning.starts_with("stage 1 ")));
}

#[test]
fn dag_17_an_older_attempts_success_counts_and_is_not_launched_again() {
    let mut rig = reducing("", THREE);
    lose_input(&mut rig);
    assert_eq!(rig.running(), "r1.0 r1.1 r1.2");
    rig.succeed("r1.2");
    assert_eq!(rig.running(), "r1.0 r1.1 r1.1");
    rig.succeed("r1.1");
    assert_eq!((rig.running().as_str(), rig.launches("r1.2").len()), ("r1.0 r1.1", 1));
}

#[test]
fn dag_18_a_lost_executors_blocks_and_output_are_made_again_only_when_needed() {
    let mut rig = Rig::new("", &[("a", 1)]);
    let job = |id| job_of(id, 1, vec![dataset(1, 1, &[]), dataset(2, 1, &[1])]);
    rig.submit(job(1));
    rig.cache(1, 2, &[0]);
    rig.finish();
    rig.add("b", 1);
    rig.lose(1, false);
    rig.wait(1000);
    assert_eq!(rig.running(), "");
    rig.submit(job(2));
    assert_eq!(rig.running(), "m1.0");
}

#[test]
fn dag_19_a_lost_host_loses_the_output_of_all_its_executors() {
    let mut rig = reducing("", &[("a", 1), ("a", 1), ("b", 1)]);
    rig.finish();
    rig.send(Event::HostLost { host: "a".into() });
    rig.submit(shuffled(2, 3, 3));
    assert_eq!(rig.saw(Observation::Recomputing { outputs: 2 }), 1);
}

#[test]
fn dag_20_a_job_ends_once_with_its_last_partition_and_leftovers_are_killed() {
    let mut rig = reducing("", THREE);
    lose_input(&mut rig);
    rig.succeed("r1.2 r1.0 r1.1");
    assert_eq!(rig.killed(), "r1.1");
    rig.succeed("r1.1");
    rig.assert_succeeded(1);
}

#[test]
fn dag_21_cancelling_a_job_stops_only_the_stages_that_no_other_needs() {
    let mut rig = Rig::new("", THREE);
    rig.submit(job_of(1, 1, vec![dataset(1, 1, &[]), dataset(2, 1, &[]), dataset(3, 1, &[1, 2])]));
    rig.submit(shuffled(2, 1, 1));
    [1, 1, 99].into_iter().for_each(|job| rig.cancel(job));
    assert_eq!((rig.running(), rig.killed()), ("m1.0".into(), "m2.0".into()));
    rig.assert_failed(1, "cancelled");
    assert!(rig.is_active(99));
}

#[test]
fn dag_23_a_task_that_outlives_its_stage_frees_its_slot_and_no_state_is_left() {
    let mut rig = Rig::new("", &[("a", 1)]);
    rig.submit(flat(1, 2));
    rig.cancel(1);
    rig.submit(flat(2, 1));
    assert_eq!(rig.running(), "");
    rig.succeed("r1.0 r2.0");
    assert_eq!(rig.scheduler.load(), Load::default());
}

#[test]
fn a_broadcast_is_a_parent_like_any_other() {
    let mut rig = Rig::new("", THREE);
    let mut job = shuffled(1, 1, 2);
    job.datasets[1].dependencies = vec![Dependency { kind: Some(Kind::Broadcast(1)) }];
    rig.submit(job);
    rig.succeed("m1.0");
    assert_eq!(rig.running(), "r1.0 r1.1");
}
