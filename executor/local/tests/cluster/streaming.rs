//! Results that are read in order while they are computed.

use bytes::Bytes;
use firesteel_jobs::{DatasetSpec, Determinism, JobError};
use firesteel_worker::TaskError;
use futures::{StreamExt, TryStreamExt};

use crate::engine::{Code, collect, source};
use crate::rig::{Rig, run};

const MIB: usize = 1 << 20;

/// Each task sends `bytes` copies of its partition's number.
fn numbered(rig: &Rig, bytes: usize) -> Code {
    rig.engine.add(move |task, _| {
        Box::pin(async move { task.send(vec![task.partition() as u8; bytes].into()).await })
    })
}

#[test]
fn partitions_come_in_order_while_the_last_never_ends() {
    run(async {
        let (rig, jobs) = Rig::start(2, &[]).await;
        let code = rig.engine.add(|task, _| {
            Box::pin(async move {
                match task.partition() {
                    2 => std::future::pending().await,
                    partition => task.send(partition.to_string().into()).await,
                }
            })
        });
        let mut results = jobs.stream(&source(&jobs, 3), code.bytes(), 2);
        let mut chunks = Vec::new();
        while chunks.len() < 2 {
            chunks.extend(results.try_next().await.unwrap().unwrap());
        }
        assert_eq!(chunks, ["0", "1"]);
    });
}

#[test]
fn a_slow_reader_holds_back_its_job_but_no_other_and_gets_each_partition_once() {
    run(async {
        let (rig, jobs) = Rig::start(1, &[]).await;
        let (code, partitions) = (numbered(&rig, MIB), 150);
        let mut results = jobs.stream(&source(&jobs, partitions), code.bytes(), 1);
        let numbers = |chunks: Vec<Bytes>| chunks.iter().map(|chunk| chunk[0]).collect::<Vec<_>>();
        let mut read = numbers(results.try_next().await.unwrap().unwrap());
        // Jobs run in turn, so this one ends only once the first has no more tasks to start.
        collect(&jobs, &source(&jobs, 1), 1, &numbered(&rig, 1)).await.unwrap();
        assert!(code.starts() < partitions as usize, "{} tasks have started", code.starts());

        read.extend(results.map_ok(numbers).try_concat().await.unwrap());
        assert_eq!(read, Vec::from_iter(0..partitions as u8));
    });
}

#[test]
fn the_limit_on_a_result_counts_all_of_its_jobs() {
    run(async {
        let (rig, jobs) = Rig::start(1, &[("spark.driver.maxResultSize", "140m")]).await;
        let mut results = jobs.stream(&source(&jobs, 150), numbered(&rig, MIB).bytes(), 1);
        results.try_next().await.unwrap();
        collect(&jobs, &source(&jobs, 1), 1, &numbered(&rig, 1)).await.unwrap();
        let outcome = results.try_for_each(async |_| Ok(())).await;
        assert_eq!(outcome, Err(JobError::TooLarge(140 << 20)));
    });
}

#[test]
fn nothing_of_a_result_that_may_change_is_given_before_its_end() {
    run(async {
        let (rig, jobs) = Rig::start(1, &[("spark.task.maxFailures", "1")]).await;
        let code = rig.engine.add(|task, _| {
            Box::pin(async move {
                match task.partition() {
                    0 => task.send("early".into()).await,
                    _ => Err(TaskError::failed("late")),
                }
            })
        });
        let determinism = Determinism::Indeterminate;
        let dataset =
            jobs.dataset(DatasetSpec { partitions: 2, determinism, ..Default::default() });
        let first = jobs.stream(&dataset, code.bytes(), 1).next().await;
        assert!(matches!(first, Some(Err(JobError::Failed { .. }))), "{first:?}");
    });
}
