//! Indeterminate output.

use firesteel_protocol::control::{Dataset, Determinism, Job};
use firesteel_scheduler::Observation;

use super::placement::{prefer, rig_with_sources};
use super::rig::Rig;
use crate::lineage::{dataset, job_of};

/// Three shuffles in a row and a result, all two wide. The second shuffle's step is as given.
fn chain(determinism: Determinism, checksummed: bool) -> Job {
    let second = Dataset { determinism: determinism.into(), ..dataset(2, 2, &[1]) };
    let mut job =
        job_of(1, 2, vec![dataset(1, 2, &[]), second, dataset(3, 2, &[2]), dataset(4, 2, &[3])]);
    job.shuffles[1].checksummed = checksummed;
    job
}

/// Each task has had an executor of its own, so that a loss takes only one output.
fn past_second_shuffle(mut job: Job) -> Rig {
    for (index, hosts) in [["a", "b"], ["c", "d"], ["e", "f"]].iter().enumerate() {
        prefer(&mut job, index, hosts);
    }
    let mut rig = rig_with_sources("", &["a", "b", "c", "d", "e", "f"].map(|host| (host, 1)));
    rig.submit(job);
    rig.succeed("m1.0 m1.1 m2.0 m2.1");
    rig
}

/// Map 0 of shuffle 3 cannot read map 0 of shuffle 2. Later output has another fingerprint.
fn lose_second_shuffle(rig: &mut Rig, fingerprint: u64) {
    rig.fail_fetch("m3.0", "m2.0");
    rig.success.fingerprint = fingerprint;
    rig.wait(200);
}

#[test]
fn ind_01_a_step_that_depends_on_order_is_indeterminate_only_over_a_shuffle_read() {
    let mut rig = past_second_shuffle(chain(Determinism::OrderSensitive, false));
    lose_second_shuffle(&mut rig, 1);
    assert_eq!(rig.running(), "m2.0 m2.1");

    let mut job = chain(Determinism::OrderSensitive, false);
    job.datasets[1].dependencies.clear();
    let mut rig = Rig::new("", &[("a", 1), ("b", 1)]);
    rig.submit(job);
    rig.succeed("m2.0 m2.1 m3.1");
    lose_second_shuffle(&mut rig, 1);
    assert_eq!(rig.running(), "m2.0");
}

#[test]
fn ind_02_an_indeterminate_stage_and_its_started_readers_run_again_in_full() {
    let mut rig = past_second_shuffle(chain(Determinism::Indeterminate, false));
    rig.succeed("m3.1");
    lose_second_shuffle(&mut rig, 1);
    rig.succeed("m2.0 m2.1");
    assert_eq!(rig.running(), "m3.0 m3.1");
    rig.finish();
    rig.assert_succeeded(1);
}

#[test]
fn ind_03_a_rollback_kills_a_running_map_stage_and_ignores_its_successes() {
    let mut rig = past_second_shuffle(chain(Determinism::Indeterminate, false));
    lose_second_shuffle(&mut rig, 1);
    assert_eq!(rig.killed(), "m3.1");
    rig.succeed("m3.1 m2.0 m2.1");
    assert_eq!(rig.running(), "m3.0 m3.1");
    assert_eq!((rig.attempt("m3.1").launch.generation, rig.saw(Observation::StageRetried)), (1, 1));
}

#[test]
fn ind_04_a_rollback_aborts_a_result_stage_only_once_it_has_delivered() {
    for (before, after, survives) in [("r1.1", "", false), ("", "r1.1", false), ("", "", true)] {
        let first =
            Dataset { determinism: Determinism::Indeterminate.into(), ..dataset(1, 2, &[]) };
        let mut rig = Rig::new("", &[("a", 1), ("b", 1)]);
        rig.submit(job_of(1, 2, vec![first, dataset(2, 2, &[1])]));
        rig.succeed(&format!("m1.0 m1.1 {before}"));
        rig.fail_fetch("r1.0", "m1.0");
        rig.wait(200);
        rig.succeed(after);
        rig.confirm_kills();
        rig.finish();
        match survives {
            true => rig.assert_succeeded(1),
            false => rig.assert_failed(1, "its input is indeterminate"),
        }
    }
}

#[test]
fn ind_05_with_checksums_readers_roll_back_only_if_the_rows_differ() {
    for (fingerprint, rerun) in [(0, "m3.0"), (1, "m3.0 m3.1")] {
        let mut rig = past_second_shuffle(chain(Determinism::Indeterminate, true));
        rig.succeed("m3.1");
        lose_second_shuffle(&mut rig, fingerprint);
        assert_eq!(rig.running(), "m2.0");
        rig.finish();
        let again = ["m3.0", "m3.1"].into_iter().filter(|name| rig.launches(name).len() > 1);
        assert_eq!(again.collect::<Vec<_>>().join(" "), rerun);
        assert_eq!(rig.launches("m2.1").last().unwrap().1.stage_attempt, 0);
    }
}
