//! Copies of slow tasks, and the pods that run them.

use firesteel_protocol::control::Job;
use firesteel_scheduler::{Action, Event, Observation, SpeculationPod};

use super::flat;
use super::placement::{placed, rig_with_sources};
use super::rig::Rig;

/// Tasks are judged by time alone, and no pod is waited for.
const BY_TIME: &str =
    "speculation=true speculation.efficiency.enabled=false firesteel.speculation.podStartTime=0";
const BY_RATE: &str = "speculation=true firesteel.speculation.podStartTime=0";

/// Every task of the job runs on host `a`, and all but the first `slow` end after a second.
fn straggling(settings: &str, job: Job, slow: u32) -> Rig {
    let tasks = job.datasets[0].partitions;
    let reads_shuffles = !job.datasets[0].dependencies.is_empty();
    let new_rig = if reads_shuffles { rig_with_sources } else { Rig::new };
    let mut rig = new_rig(settings, &[("a", tasks)]);
    rig.submit(job);
    rig.wait(1_000);
    (slow..tasks).for_each(|task| rig.succeed(&format!("r1.{task}")));
    rig
}

/// The same, with an idle executor on another host.
fn with_spare(settings: &str, job: Job, slow: u32) -> Rig {
    let mut rig = straggling(settings, job, slow);
    rig.add("b", 1);
    rig
}

fn copied_within(mut rig: Rig, millis: u64) -> bool {
    rig.wait(millis);
    rig.launches("r1.0").len() > 1
}

fn pods(rig: &Rig) -> Vec<SpeculationPod> {
    rig.logged(
        |action| {
            if let Action::StartSpeculationPod(pod) = action { Some(pod.clone()) } else { None }
        },
    )
}

#[test]
fn spec_01_nothing_is_copied_by_default_nor_in_barrier_lone_or_side_effect_stages() {
    let mut barrier = flat(1, 2);
    barrier.datasets[0].barrier = true;
    assert!(copied_within(with_spare(BY_TIME, flat(1, 2), 1), 10_000));
    assert!(!copied_within(with_spare("", flat(1, 2), 1), 10_000));
    for job in [barrier, flat(1, 1), Job { side_effects: true, ..flat(1, 2) }] {
        assert!(!copied_within(with_spare(BY_TIME, job, 1), 10_000));
    }
}

#[test]
fn spec_02_the_median_counts_once_nine_tenths_have_succeeded() {
    assert!(copied_within(with_spare(BY_TIME, flat(1, 10), 1), 10_000));
    assert!(!copied_within(with_spare(BY_TIME, flat(1, 10), 2), 10_000));
}

#[test]
fn spec_03_a_task_is_marked_when_it_has_run_longer_than_three_medians() {
    assert!(!copied_within(with_spare(BY_TIME, flat(1, 2), 1), 2_000));
    assert!(copied_within(with_spare(BY_TIME, flat(1, 2), 1), 2_100));
}

#[test]
fn spec_04_a_set_that_fits_one_executor_is_judged_by_the_duration_threshold() {
    let settings =
        |cores| format!("{BY_RATE} speculation.task.duration.threshold=2s executor.cores={cores}");
    assert!(!copied_within(with_spare(&settings(1), flat(1, 1), 1), 1_000));
    assert!(copied_within(with_spare(&settings(1), flat(1, 1), 1), 1_100));
    assert!(!copied_within(with_spare(&settings(1), flat(1, 2), 2), 5_000));
}

#[test]
fn spec_05_an_overdue_task_is_copied_only_if_its_rate_is_low() {
    for (rate, copied) in [(700, true), (800, false)] {
        let mut job = flat(1, 2);
        job.datasets[0].input_bytes = vec![1000; 2];
        let mut rig = with_spare(&format!("{BY_RATE} speculation.multiplier=1.5"), job, 1);
        rig.attempt("r1.0").rate = rate;
        assert_eq!(copied_within(rig, 5_000), copied);
    }
}

#[test]
fn spec_06_a_task_that_would_outlive_its_draining_executor_is_copied_early() {
    for (interval, copied) in [(1, true), (60, false)] {
        let mut rig = Rig::new(
            &format!("{BY_TIME} executor.decommission.killInterval={interval}"),
            &[("a", 1)],
        );
        rig.submit(flat(1, 2));
        rig.wait(5_000);
        rig.succeed("r1.0");
        rig.add("b", 1);
        rig.send(Event::Draining { executor: 1, grace: None });
        rig.wait(100);
        assert_eq!(rig.launches("r1.1").len() > 1, copied);
    }
}

#[test]
fn spec_07_a_copy_yields_to_a_regular_task_and_preempts_nothing() {
    let mut rig = Rig::new(&format!("{BY_TIME} speculation.quantile=0.25"), &[("a", 2)]);
    rig.submit(flat(1, 4));
    rig.wait(1_000);
    rig.succeed("r1.1");
    rig.wait(2_100);
    rig.add("b", 1);
    assert_eq!((rig.running(), rig.killed()), ("r1.0 r1.2 r1.3".into(), "".into()));
    rig.succeed("r1.3");
    assert_eq!(rig.running(), "r1.0 r1.0 r1.2");
}

#[test]
fn spec_08_copies_are_taken_nearest_first() {
    let settings = format!("{BY_TIME} speculation.quantile=0.2 locality.wait=0");
    let mut rig = straggling(&settings, placed(1, &["b1", "", "b9", "z9", ""]), 4);
    rig.wait(2_100);
    let spare = rig.add("b1", 4);
    let copies = rig.open.iter().filter(|attempt| attempt.executor == spare);
    assert_eq!(copies.map(|copy| copy.launch.partition).collect::<Vec<_>>(), [0, 1, 2, 3]);
}

#[test]
fn spec_09_a_copy_never_goes_to_its_tasks_host_and_is_dropped_if_the_task_ends() {
    let mut rig = straggling(BY_TIME, flat(1, 2), 1);
    rig.add("a", 1);
    rig.wait(10_000);
    assert_eq!(rig.running(), "r1.0");
    rig.succeed("r1.0");
    rig.add("b", 1);
    assert_eq!(rig.launches("r1.0").len(), 1);
}

#[test]
fn spec_10_two_attempts_run_at_most_and_no_task_has_more_than_two_copies() {
    let mut rig = with_spare(BY_TIME, flat(1, 2), 1);
    ["c", "d", "e"].into_iter().for_each(|host| _ = rig.add(host, 1));
    for running in ["r1.0 r1.0", "r1.0 r1.0"] {
        rig.wait(10_000);
        assert_eq!(rig.running(), running);
        rig.fail("r1.0");
        assert_eq!(rig.running(), "r1.0");
    }
    rig.wait(10_000);
    assert_eq!(rig.launches("r1.0").len(), 3);
}

#[test]
fn spec_11_the_first_success_wins_and_the_loser_keeps_its_slot_until_it_reports() {
    let mut rig = with_spare(&format!("{BY_TIME} task.maxFailures=1"), flat(1, 2), 1);
    rig.wait(2_100);
    rig.succeed("r1.0");
    rig.assert_succeeded(1);
    rig.submit(flat(2, 3));
    assert_eq!((rig.running(), rig.killed()), ("r2.0 r2.1".into(), "r1.0".into()));
    rig.confirm_kills();
    assert_eq!(
        (rig.running().as_str(), rig.saw(Observation::CopyEnded { won: false })),
        ("r2.0 r2.1 r2.2", 1)
    );
}

/// Task 0 reads at `rate` where its three peers read at 1000, and has `size` times their input.
fn pacing(rate: u64, size: u64) -> Rig {
    let mut rig = Rig::new("speculation=true", &[("a", 4)]);
    let mut job = flat(1, 4);
    job.datasets[0].input_bytes = vec![1000 * size, 1000, 1000, 1000];
    rig.submit(job);
    rig.add("b", 1);
    rig.attempt("r1.0").rate = rate;
    rig.wait(1_000);
    rig.succeed("r1.1");
    rig.wait(100);
    rig
}

#[test]
fn a_slow_task_is_found_early_and_copied_to_a_pod_on_another_node_which_then_goes() {
    let mut rig = pacing(100, 1);
    let [pod] = &pods(&rig)[..] else { panic!("{:?}", pods(&rig)) };
    assert_eq!((&pod.avoid_hosts[..], rig.launches("r1.0").len()), (&["a".to_owned()][..], 1));
    let executor = rig.add_pod("c", 1, Some(pod.request));
    rig.succeed_on("r1.0", executor);
    assert_eq!((rig.killed().as_str(), rig.saw(Observation::CopyEnded { won: true })), ("r1.0", 1));
    rig.finish();
    rig.wait(200);
    assert_eq!(rig.removed(), [executor]);
}

#[test]
fn an_idle_slot_takes_the_copy_when_no_offer_fits_or_a_pod_would_come_too_late() {
    let mut rig = pacing(100, 1);
    rig.send(Event::NoOffer(pods(&rig)[0].request));
    assert_eq!(rig.executors_of("r1.0"), [1, 2]);

    let mut rig =
        with_spare("speculation=true firesteel.speculation.podStartTime=60", flat(1, 2), 1);
    rig.attempt("r1.0").rate = 100;
    rig.wait(200);
    assert_eq!((pods(&rig), rig.executors_of("r1.0")), (vec![], vec![1, 2]));
}

#[test]
fn a_task_that_only_has_more_input_is_named_and_never_copied() {
    let mut rig = pacing(1000, 20);
    rig.succeed("r1.2 r1.3");
    rig.wait(19_000);
    assert_eq!((pods(&rig), rig.launches("r1.0").len()), (vec![], 1));
    let named = rig.warnings("SkewedPartition");
    assert!(
        matches!(&named[..], [only] if only.contains("partition 0") && only.contains("20000 bytes")),
        "{named:?}"
    );
}
