//! Executors that restart in their pods, or fall silent.

use std::time::Duration;

use firesteel_protocol::control::{ExecutorReport, MapOutput, MapOutputs};
use firesteel_scheduler::Event;

use super::rig::Rig;
use super::{flat, shuffled};

fn crash(rig: &mut Rig, out_of_memory: bool) {
    rig.silence(1);
    rig.send(Event::ExecutorDisconnected(1));
    rig.send(Event::Restarted { executor: 1, out_of_memory });
}

#[test]
fn a_restarted_executor_keeps_the_output_that_it_reports() {
    let mut rig = Rig::new("", &[("a", 2)]);
    rig.submit(shuffled(1, 2, 1));
    rig.succeed("m1.0 m1.1");
    crash(&mut rig, false);
    let held = MapOutputs { shuffle: 1, generation: 0, outputs: vec![MapOutput::default()] };
    rig.report(
        1,
        ExecutorReport { incarnation: 2, outputs: vec![held], ..ExecutorReport::default() },
    );
    assert_eq!(rig.running(), "m1.1");
}

#[test]
fn an_executor_that_ran_out_of_memory_runs_half_as_many_tasks() {
    let mut rig = Rig::new("", &[("a", 4)]);
    rig.submit(flat(1, 4));
    crash(&mut rig, true);
    rig.report(1, ExecutorReport { incarnation: 2, ..ExecutorReport::default() });
    assert_eq!(rig.running(), "r1.0 r1.1");
}

#[test]
fn an_executor_that_is_silent_for_ten_seconds_is_lost() {
    let mut rig = Rig::new("", &[("a", 1)]);
    rig.submit(flat(1, 1));
    rig.add("b", 1);
    rig.silence(1);
    rig.wait(9_990);
    assert_eq!(rig.removed(), []);
    rig.wait(10);
    assert_eq!((rig.removed(), rig.executors_of("r1.0")), (vec![1], vec![1, 2]));
}

#[test]
fn a_pod_in_back_off_is_replaced_only_if_recomputing_is_quicker() {
    for (map_millis, removed) in [(1_000, vec![1]), (60_000, vec![])] {
        let mut rig = Rig::new("", &[("a", 1)]);
        rig.submit(shuffled(1, 1, 1));
        rig.wait(map_millis);
        rig.succeed("m1.0");
        crash(&mut rig, false);
        rig.send(Event::BackingOff { executor: 1, wait: Duration::from_secs(20) });
        rig.wait(20_000);
        assert_eq!(rig.removed(), removed);
    }
}
