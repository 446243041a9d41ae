//! No message from a pod makes the scheduler panic.

use firesteel_protocol::control::*;
use firesteel_testing::mutations;
use prost::Message;

use super::placement::placed;
use super::rig::Rig;
use super::shuffled;
use crate::lineage::{dataset, job_of, narrow};

const SETTINGS: [&str; 3] = [
    "",
    "speculation=true excludeOnFailure.enabled=true scheduler.mode=FAIR",
    "dynamicAllocation.enabled=true firesteel.executor.queuedTasksPerSlot=2",
];

fn from_drivers() -> Vec<Vec<u8>> {
    use from_driver::Message::{Cancel as Cancelled, Recorded as Answered, Report, Submit};
    let mut sliced = shuffled(3, 3, 2);
    let range = |start, end| Some(Range { start, end });
    let slices = vec![Slice { maps: range(1, 3), reduces: range(0, 2) }; 2];
    sliced.datasets[1].dependencies[0].kind =
        Some(dependency::Kind::Shuffle(ShuffleRead { shuffle: 1, slices }));
    sliced.datasets[0].input_bytes = vec![1, 2, 3];
    let mut gang = job_of(4, 2, vec![dataset(5, 2, &[]), narrow(6, 2, 5), dataset(7, 2, &[6])]);
    (gang.datasets[1].barrier, gang.datasets[1].determinism) = (true, 3);
    let record = Record {
        serial: 1,
        stage: Some(StageKey::of_shuffle(1)),
        generation: 1,
        fingerprints: vec![7],
    };
    let report = DriverReport {
        jobs: vec![shuffled(1, 3, 2)],
        shuffles: vec![1],
        cached_datasets: vec![1],
        records: vec![record],
        pools: vec![Pool { name: "p".into(), fair: true, min_share: 1, weight: 2 }],
        ..Default::default()
    };
    let messages = [
        Submit(sliced),
        Submit(gang),
        Submit(placed(5, &["a", "b"])),
        Report(report),
        Cancelled(Cancel { job: 1 }),
        Answered(Recorded { serial: 1 }),
        from_driver::Message::Release(Release { shuffles: vec![1], datasets: vec![1] }),
    ];
    messages.map(|message| FromDriver { message: Some(message) }.encode_to_vec()).into()
}

fn from_executors(launch: &Launch) -> Vec<Vec<u8>> {
    use from_executor::Message as Says;
    let work = Work { attempt: launch.attempt, micros: 9, records: 1, bytes: 1, written_bytes: 1 };
    let ended = |outcome| Says::Ended(Ended { work: Some(work), outcome: Some(outcome) });
    let outputs = vec![MapOutput { map: 1, fingerprint: 2 }];
    let outputs = MapOutputs { shuffle: 1, generation: 0, outputs };
    let blocks = CachedBlocks { dataset: 1, partitions: vec![0, 1] };
    let report = ExecutorReport {
        slots: 2,
        incarnation: 1,
        attempts: vec![launch.clone()],
        outputs: vec![outputs.clone()],
        cached: vec![blocks.clone()],
        stages: vec![OpenStage {
            stage: Some(StageKey::of_job(1)),
            delivered: vec![1],
            generation: 0,
        }],
        ..Default::default()
    };
    let lost = FetchFailure { shuffle: 1, map: 1, executor: 2, message: "lost".into() };
    let messages = [
        ended(ended::Outcome::Success(Success { fingerprint: 1, reduce_bytes: vec![4, 5] })),
        ended(ended::Outcome::Failure(Failure::default())),
        ended(ended::Outcome::FetchFailure(lost)),
        Says::Report(report),
        Says::Heartbeat(Heartbeat { running: vec![work], usage: None }),
        Says::TookOver(TookOver { from: 2, outputs: Some(outputs) }),
        Says::Cached(blocks.clone()),
        Says::Evicted(blocks),
        Says::Leaving(Leaving {}),
    ];
    messages.map(|message| FromExecutor { message: Some(message) }.encode_to_vec()).into()
}

#[test]
fn damaged_messages_are_survived() {
    let start = |round: usize| {
        let mut rig = Rig::new(SETTINGS[round % SETTINGS.len()], &[("a", 2), ("b", 2)]);
        rig.submit(shuffled(1, 3, 2));
        rig
    };
    let (drivers, executors) = (from_drivers(), from_executors(&start(0).open[0].launch));
    let damaged = mutations(&drivers, 10_000).zip(mutations(&executors, 10_000));
    let (mut rig, mut understood) = (start(0), 0);
    for (round, (driver, executor)) in damaged.enumerate() {
        if let Ok(FromDriver { message: Some(message) }) = FromDriver::decode(&*driver) {
            rig.driver(message);
            understood += 1;
        }
        if let Ok(FromExecutor { message: Some(message) }) = FromExecutor::decode(&*executor) {
            rig.executor(1 + round as u32 % 2, message);
            understood += 1;
        }
        if round % 20 == 19 {
            rig.wait(300);
            rig = start(round);
        }
    }
    assert!(understood > 2000, "{understood}");
}
