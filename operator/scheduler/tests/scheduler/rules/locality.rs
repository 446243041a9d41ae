//! Locality and delay scheduling.

use firesteel_protocol::control::Job;
use firesteel_scheduler::Event;
use firesteel_scheduler::Locality::{Any, Node, Process, Rack};

use super::placement::{placed, rig_with_sources};
use super::rig::Rig;
use super::{flat, shuffled};
use crate::lineage::{job_of, narrow};

/// Executor 1 caches all of job 2's dataset, whose input lies on host `b1`. Job 2 then starts.
fn cached(settings: &str, tasks: u32, executors: &[(&str, u32)]) -> Rig {
    let mut rig = rig_with_sources(settings, executors);
    let job = placed(1, &vec!["b1"; tasks as usize]);
    rig.submit(job.clone());
    rig.cache(1, 101, &Vec::from_iter(0..tasks));
    rig.cancel(1);
    rig.confirm_kills();
    rig.submit(Job { id: 2, ..job });
    rig
}

/// From the nearest to executor 1 to the furthest.
const OUTWARDS: &[(&str, u32)] = &[("a1", 1), ("a1", 1), ("a2", 1), ("b1", 1)];

fn busy(rig: &Rig) -> Vec<u32> {
    rig.open.iter().map(|attempt| attempt.executor).collect()
}

#[test]
fn loc_01_a_task_prefers_its_cache_then_its_input_then_its_narrow_parents() {
    assert_eq!(busy(&cached("", 1, OUTWARDS)), [1]);

    let mut job = placed(1, &["b1"]);
    job.datasets.push(narrow(7, 1, 101));
    job = job_of(1, 1, job.datasets);
    let mut rig = rig_with_sources("", OUTWARDS);
    rig.submit(job);
    assert_eq!(busy(&rig), [4]);
}

#[test]
fn loc_02_a_reducer_prefers_hosts_with_a_fifth_of_its_input_in_a_small_shuffle() {
    for (reduces, small, locality) in [(2, 20, Node), (2, 19, Any), (1000, 20, Process)] {
        let mut rig = Rig::new("locality.wait=0", &[("a", 1), ("b", 1)]);
        rig.submit(shuffled(1, 2, reduces));
        let lesser = rig.attempt("m1.0").executor;
        for (name, bytes) in [("m1.0", small), ("m1.1", 100 - small)] {
            rig.success.reduce_bytes = vec![bytes; reduces as usize];
            rig.succeed(name);
        }
        let there =
            rig.open.iter().find(|attempt| attempt.executor == lesser).unwrap().name.clone();
        rig.succeed(&there);
        assert_eq!(rig.localities().pop(), Some(locality));
    }
}

#[test]
fn loc_03_a_level_that_no_executor_could_satisfy_is_not_waited_for() {
    let mut rig = rig_with_sources("", &[("a1", 1), ("b1", 1)]);
    rig.submit(placed(1, &["a9"]));
    rig.submit(placed(2, &["z9"]));
    rig.succeed("r1.0 r2.0");
    assert_eq!(rig.localities(), [Rack, Any]);
}

#[test]
fn loc_04_an_offer_takes_its_host_then_no_preference_then_its_rack_then_any() {
    let mut rig = rig_with_sources("locality.wait=0", &[("a1", 1)]);
    rig.submit(placed(1, &["z9", "a9", "", "a1"]));
    rig.succeed("r1.3 r1.2 r1.1 r1.0");
    assert_eq!(rig.localities(), [Node, Process, Rack, Any]);

    let mut rig = rig_with_sources("", &[("a1", 1), ("b1", 1)]);
    rig.submit(placed(1, &["a1", "a1", ""]));
    assert_eq!(rig.running(), "r1.0 r1.2");
}

#[test]
fn loc_05_every_offer_is_seen_at_the_nearest_level_first() {
    let hosts = ["a", "b", "c", "d", "e"];
    let mut rig = rig_with_sources("locality.wait=0", &hosts.map(|host| (host, 1)));
    rig.submit(placed(1, &["e", "c"]));
    assert_eq!([rig.executors_of("r1.0"), rig.executors_of("r1.1")], [[5], [3]]);
}

#[test]
fn loc_06_a_set_moves_one_level_out_every_three_seconds() {
    let mut rig = cached("", 5, OUTWARDS);
    for count in 1..4 {
        rig.wait(2_990);
        assert_eq!(busy(&rig), Vec::from_iter(1..=count));
        rig.wait(10);
    }
    assert_eq!(busy(&rig), [1, 2, 3, 4]);
    assert_eq!(busy(&cached("locality.wait=0", 5, OUTWARDS)).len(), 4);
}

#[test]
fn loc_07_a_level_with_no_pending_task_is_left_at_once() {
    let mut rig = cached("", 1, &[("a1", 1), ("b1", 1)]);
    rig.finish();
    rig.submit(Job { id: 3, ..placed(1, &["b1", "b1"]) });
    assert_eq!(busy(&rig), [1, 2]);
}

#[test]
fn loc_08_a_launch_restarts_the_wait_only_if_no_offer_was_declined() {
    let launches_far_at_3s = |settings, idle_from_start| {
        let mut rig = rig_with_sources(settings, &[("a", 1)]);
        rig.submit(placed(1, &["a"; 4]));
        if idle_from_start {
            rig.add("b", 1);
        }
        rig.wait(2_000);
        rig.succeed("r1.0");
        if !idle_from_start {
            rig.add("b", 1);
        }
        rig.wait(1_000);
        busy(&rig).contains(&2)
    };
    let no_racks = "locality.wait.rack=0";
    assert!(launches_far_at_3s(no_racks, true));
    assert!(!launches_far_at_3s(no_racks, false));
    assert!(!launches_far_at_3s(
        "locality.wait.rack=0 locality.wait.legacyResetOnTaskLaunch=true",
        true
    ));
}

#[test]
fn loc_09_levels_follow_executors_as_they_come_and_go() {
    let mut rig = rig_with_sources("", &[("b", 1)]);
    rig.submit(flat(1, 1));
    rig.submit(placed(2, &["a"; 3]));
    let near = rig.add("a", 1);
    rig.succeed("r1.0");
    assert_eq!(busy(&rig), [near]);
    rig.send(Event::Draining { executor: near, grace: None });
    assert_eq!(busy(&rig), [near, 1]);
}
