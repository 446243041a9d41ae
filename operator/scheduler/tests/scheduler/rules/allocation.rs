//! Dynamic allocation and decommissioning.

use firesteel_protocol::control::*;
use firesteel_scheduler::{Action, Event, Observation};

use super::rig::{Rig, config};
use super::{flat, shuffled};

/// `settings` are under `dynamicAllocation.`.
fn elastic(settings: &str) -> String {
    let all = ["enabled=true"].into_iter().chain(settings.split_whitespace());
    all.map(|setting| format!("dynamicAllocation.{setting} ")).collect()
}

fn targets(rig: &Rig) -> Vec<u32> {
    rig.logged(|action| if let Action::SetTarget(target) = action { Some(*target) } else { None })
}

#[test]
fn alloc_01_the_need_is_the_tasks_times_the_ratio_over_the_slots_rounded_up() {
    let mut rig =
        Rig::new(&(elastic("executorAllocationRatio=0.5") + "executor.cores=4"), &[("a", 4)]);
    rig.submit(flat(1, 41));
    rig.wait(20_000);
    assert_eq!(targets(&rig).pop(), Some(6));
}

#[test]
fn alloc_02_a_backlog_grows_the_target_each_second_by_doubling_steps_up_to_the_maximum() {
    let mut rig = Rig::new(&elastic("maxExecutors=20"), &[]);
    rig.submit(flat(1, 100));
    rig.wait(990);
    assert_eq!(targets(&rig), []);
    rig.wait(2_200);
    assert_eq!(targets(&rig), [1, 3, 7]);
    rig.wait(10_000);
    assert_eq!(targets(&rig), [1, 3, 7, 15, 20]);
}

#[test]
fn alloc_03_the_initial_target_holds_until_a_stage_and_then_drops_without_killing() {
    let mut rig =
        Rig::new(&elastic("initialExecutors=5 minExecutors=2"), &[("a", 1), ("b", 1), ("c", 1)]);
    rig.wait(5_000);
    assert_eq!(targets(&rig), []);
    rig.submit(flat(1, 1));
    rig.wait(100);
    assert_eq!((targets(&rig), rig.removed()), (vec![2], vec![]));
}

#[test]
fn alloc_04_idle_executors_go_after_a_minute_down_to_the_minimum_unless_they_cache() {
    for (settings, caching, removed) in
        [("minExecutors=1", false, 2), ("", false, 3), ("", true, 2)]
    {
        let mut rig = Rig::new(&elastic(settings), &[("a", 1), ("b", 1), ("c", 1)]);
        rig.submit(flat(1, 1));
        if caching {
            rig.cache(1, 101, &[0]);
        }
        rig.finish();
        rig.wait(59_900);
        assert_eq!(rig.removed(), []);
        rig.wait(100);
        assert_eq!(rig.removed().len(), removed);
    }
}

#[test]
fn alloc_05_an_executor_stays_for_its_shuffle_output_until_that_is_released_or_times_out() {
    for released in [true, false] {
        let settings = elastic("executorIdleTimeout=1 shuffleTracking.timeout=20s");
        let mut rig = Rig::new(&settings, &[("a", 1)]);
        rig.submit(shuffled(1, 1, 1));
        // An older job takes the first executor's slot, so that the reducer goes to the second.
        rig.submit(flat(0, 1));
        rig.succeed("m1.0");
        rig.add("b", 1);
        rig.succeed("r0.0");
        rig.wait(30_000);
        rig.succeed("r1.0");
        rig.wait(19_000);
        assert_eq!(rig.removed(), [2]);
        if released {
            rig.driver(from_driver::Message::Release(Release {
                shuffles: vec![1],
                datasets: vec![],
            }));
        }
        rig.wait(if released { 100 } else { 1_000 });
        assert_eq!(rig.removed(), [2, 1]);
    }
}

#[test]
fn alloc_06_settings_that_would_lose_output_or_contradict_are_refused() {
    let untracked = "shuffleTracking.enabled=false";
    for settings in [
        untracked,
        "minExecutors=3 maxExecutors=2",
        "maxExecutors=0",
        "executorAllocationRatio=1.5",
    ] {
        let key = settings.split_once('=').unwrap().0;
        assert!(config(&elastic(settings)).unwrap_err().key.ends_with(key));
    }
    assert!(config(&(elastic(untracked) + "decommission.enabled=true")).is_ok());
}

#[test]
fn alloc_07_a_draining_executor_finishes_its_task_and_its_output_moves_to_a_peer() {
    let mut rig = Rig::new("", &[("a", 1)]);
    rig.submit(shuffled(1, 2, 1));
    rig.send(Event::Draining { executor: 1, grace: None });
    rig.add("b", 1);
    rig.succeed("m1.0");
    let order = rig.logged(|action| match action {
        Action::ToExecutor(2, to_executor::Message::TakeOver(order)) => order.outputs.clone(),
        _ => None,
    });
    assert_eq!(rig.removed(), []);
    rig.executor(
        2,
        from_executor::Message::TookOver(TookOver { from: 1, outputs: order.first().cloned() }),
    );
    assert_eq!((rig.removed(), rig.saw(Observation::HandedOver { outputs: 1 })), (vec![1], 1));
    rig.finish();
    assert_eq!(rig.executors_of("m1.0"), [1]);
    rig.assert_succeeded(1);
}

#[test]
fn alloc_08_a_fetch_failure_from_a_drained_executor_is_not_counted_even_after_it_has_gone() {
    let mut rig =
        Rig::new("stage.maxConsecutiveAttempts=1 storage.decommission.enabled=false", &[("a", 1)]);
    rig.submit(shuffled(1, 1, 2));
    rig.add("b", 1);
    rig.succeed("m1.0");
    rig.send(Event::Draining { executor: 1, grace: None });
    rig.lose(1, false);
    rig.fail_fetch(&rig.running(), "m1.0");
    rig.wait(200);
    rig.finish();
    rig.assert_succeeded(1);
}
