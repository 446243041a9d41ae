//! Executors and the scheduler die, leave and return, and every job still gets the right blocks.

use std::fs;

use crate::engine::Exchange;
use crate::rig::{Rig, run};

const MAPS: usize = 6;

/// A cluster whose only executor holds all the output of a shuffle.
async fn written() -> (Rig, Exchange) {
    let (rig, jobs) = Rig::start(1, &[]).await;
    let exchange = Exchange::new(&jobs, &rig.engine, (MAPS as u32, 4), 1000);
    exchange.write().await;
    (rig, exchange)
}

fn edit(rig: &Rig, extension: &str, change: impl FnOnce(&mut Vec<u8>)) {
    let [file] = &rig.files(1, extension)[..] else { panic!("one slot writes one file") };
    let mut bytes = fs::read(file).unwrap();
    change(&mut bytes);
    fs::write(file, bytes).unwrap();
}

#[test]
fn output_that_is_lost_under_a_running_stage_is_recomputed() {
    run(async {
        let (mut rig, exchange) = written().await;
        rig.start_executor(2).await;
        exchange.gate.send_replace(false);
        let reading = exchange.read();
        exchange.reducers.has_started(1).await;
        rig.lose(1);
        exchange.gate.send_replace(true);
        reading.await;
        assert_eq!(exchange.maps.starts(), 2 * MAPS);
    });
}

#[test]
fn a_restarted_executor_serves_what_it_had_written_at_its_new_port() {
    run(async {
        let (mut rig, exchange) = written().await;
        rig.start_executor(2).await;
        exchange.read().await;
        rig.crash(1);
        let reading = exchange.read();
        rig.start_executor(1).await;
        reading.await;
        assert_eq!(exchange.maps.starts(), MAPS);
    });
}

#[test]
fn a_restart_keeps_only_the_outputs_that_are_complete() {
    for extension in ["index", "data"] {
        run(async {
            let (mut rig, exchange) = written().await;
            rig.crash(1);
            edit(&rig, extension, |bytes| bytes.truncate(bytes.len() - 1));
            rig.start_executor(1).await;
            exchange.read().await;
            assert_eq!(exchange.maps.starts(), MAPS + 1, "with a cut {extension} file");
        });
    }
}

#[test]
fn a_corrupt_block_is_recomputed_and_never_read() {
    run(async {
        let (rig, exchange) = written().await;
        edit(&rig, "data", |bytes| bytes[5500] ^= 1);
        exchange.read().await;
        assert!(exchange.maps.starts() > MAPS);
    });
}

#[test]
fn a_new_scheduler_takes_over_a_running_job_and_runs_nothing_again() {
    run(async {
        let (mut rig, exchange) = written().await;
        rig.start_executor(2).await;
        exchange.gate.send_replace(false);
        let reading = exchange.read();
        exchange.reducers.has_started(1).await;
        rig.restart_scheduler().await;
        exchange.gate.send_replace(true);
        reading.await;
        assert_eq!((exchange.maps.starts(), exchange.reducers.starts()), (MAPS, 4));
    });
}

#[test]
fn jobs_survive_a_scheduler_that_restarts_at_any_moment() {
    run(async {
        let (mut rig, jobs) = Rig::start(2, &[]).await;
        for moment in [0, 1, 20, 39, 40, 41, 60, 79] {
            let exchange = Exchange::new(&jobs, &rig.engine, (40, 40), 10);
            let reading = exchange.read();
            exchange.maps.has_started(moment.min(40)).await;
            exchange.reducers.has_started(moment.saturating_sub(40)).await;
            rig.restart_scheduler().await;
            reading.await;
        }
    });
}

#[test]
fn an_executor_that_is_asked_to_go_hands_its_output_over() {
    run(async {
        let (mut rig, exchange) = written().await;
        rig.start_executor(2).await;
        rig.terminate(1).await;
        assert!(rig.files(1, "data").is_empty());
        exchange.read().await;
        assert_eq!(exchange.maps.starts(), MAPS);
    });
}
