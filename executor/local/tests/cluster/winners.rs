//! The driver takes a partition's rows, files and counts together, from its first complete attempt.

use std::future::{pending, ready};
use std::time::Duration;

use bytes::Bytes;
use firesteel_jobs::{Accumulator, DatasetSpec, Dependency, Determinism, JobError, Jobs, Shuffle};
use firesteel_worker::{Block, TaskError};
use futures::TryStreamExt;

use crate::engine::{Exchange, collect, source};
use crate::rig::{Rig, run};

/// Enough to leave the executor before the attempt ends.
fn large(byte: u8) -> Bytes {
    vec![byte; 3 << 20].into()
}

/// A sum of numbers that tasks write as text, and its id.
fn counter(jobs: &Jobs) -> (Accumulator<u64>, u64) {
    let sum = jobs.accumulator(0, |sum, update| {
        *sum +=
            String::from_utf8_lossy(&update).parse::<u64>().map_err(|cause| cause.to_string())?;
        Ok(())
    });
    let id = sum.id();
    (sum, id)
}

/// Two tasks read all of `shuffle`, and send what `answer` makes of their number of earlier attempts
/// and the blocks. The first sends "0", and the only executor is replaced while the second runs.
/// Gives the rest of the job's results.
async fn read_across_a_loss(
    rig: &mut Rig,
    jobs: &Jobs,
    shuffle: Shuffle,
    (maps, reduces): (u32, u32),
    answer: fn(usize, Vec<Bytes>) -> Bytes,
) -> Result<Vec<(u32, Vec<Bytes>)>, JobError> {
    let id = shuffle.id();
    let code = rig.engine.add(move |task, run| {
        Box::pin(async move {
            if (task.partition(), run.earlier) == (1, 0) {
                pending::<()>().await;
            }
            let blocks = run.input.read(id, 0..maps, 0..reduces).try_collect().await?;
            task.send(answer(run.earlier, blocks)).await
        })
    });
    let dependencies = vec![Dependency::Broadcast(shuffle)];
    let readers = jobs.dataset(DatasetSpec { partitions: 2, dependencies, ..Default::default() });
    let mut results = jobs.run(&readers, vec![0, 1], code.bytes());
    assert_eq!(results.try_next().await, Ok(Some((0, vec!["0".into()]))));
    code.has_started(2).await;
    rig.lose(1);
    rig.start_executor(2).await;
    results.try_collect().await
}

#[test]
fn commit_1_of_a_straggler_and_its_copy_only_the_first_to_finish_is_taken() {
    run(async {
        let speculation = [
            ("spark.speculation", "true"),
            ("spark.speculation.quantile", "0.5"),
            ("spark.firesteel.speculation.podStartTime", "1ms"),
        ];
        let (rig, jobs) = Rig::start(2, &speculation).await;
        let code = rig.engine.add(|task, run| {
            Box::pin(async move {
                if (task.partition(), run.earlier) == (0, 0) {
                    task.send(large(0)).await?;
                    pending::<()>().await;
                }
                tokio::time::sleep(Duration::from_millis(10)).await;
                task.progress().add(100, 100);
                task.send("whole".into()).await
            })
        });
        assert_eq!(collect(&jobs, &source(&jobs, 4), 4, &code).await.unwrap(), [["whole"]; 4]);
        assert!(code.starts() > 4);
    });
}

#[test]
fn commit_2_what_a_failed_attempt_sent_is_dropped_and_its_retry_is_taken() {
    run(async {
        let (rig, jobs) = Rig::start(1, &[]).await;
        let code = rig.engine.add(|task, run| {
            Box::pin(async move {
                task.send(large(run.earlier as u8)).await?;
                if run.earlier == 0 { Err(TaskError::failed("a passing fault")) } else { Ok(()) }
            })
        });
        assert!(collect(&jobs, &source(&jobs, 1), 1, &code).await.unwrap() == [[large(1)]]);
    });
}

#[test]
fn commit_3_an_attempt_that_outlives_its_job_adds_nothing() {
    run(async {
        let (rig, jobs) = Rig::start(1, &[("spark.driver.maxResultSize", "4m")]).await;
        let (mut taken, id) = counter(&jobs);
        let code = rig.engine.add(move |task, _| {
            Box::pin(async move {
                task.accumulate(id, "1".into())?;
                task.send(large(0)).await
            })
        });
        let result = collect(&jobs, &source(&jobs, 4), 4, &code).await;
        assert_eq!((result.err(), *taken.value()), (Some(JobError::TooLarge(4 << 20)), 1));
    });
}

#[test]
fn acc_1_and_commit_5_a_retry_repeats_a_side_effect_but_its_partition_counts_once() {
    run(async {
        let (rig, jobs) = Rig::start(1, &[]).await;
        let (mut total, id) = counter(&jobs);
        let code = rig.engine.add(move |task, run| {
            let added = task.accumulate(id, if run.earlier == 0 { "100" } else { "1" }.into());
            Box::pin(ready(if run.earlier == 0 {
                Err(TaskError::failed("a passing fault"))
            } else {
                added
            }))
        });
        collect(&jobs, &source(&jobs, 3), 3, &code).await.unwrap();
        assert_eq!((code.starts(), *total.value()), (6, 3));
    });
}

#[test]
fn acc_2_a_map_task_that_runs_again_counts_once() {
    run(async {
        let (mut rig, jobs) = Rig::start(1, &[]).await;
        let (mut total, id) = counter(&jobs);
        let maps = rig.engine.add(move |task, _| Box::pin(ready(task.accumulate(id, "1".into()))));
        let shuffle = jobs.shuffle(&source(&jobs, 3), 1, maps.bytes());
        jobs.run_map_stage(&shuffle).await.unwrap();
        rig.lose(1);
        rig.start_executor(2).await;
        jobs.run_map_stage(&shuffle).await.unwrap();
        assert_eq!((maps.starts(), *total.value()), (6, 3));
    });
}

#[test]
fn acc_3_an_update_that_cannot_be_merged_harms_no_other_accumulator_or_job() {
    run(async {
        let (rig, jobs) = Rig::start(1, &[]).await;
        let ((mut spoilt, bad), (mut sound, good)) = (counter(&jobs), counter(&jobs));
        let code = rig.engine.add(move |task, _| {
            let spoiling =
                task.accumulate(bad, if task.partition() == 0 { "x" } else { "1" }.into());
            Box::pin(ready(spoiling.and(task.accumulate(good, "1".into()))))
        });
        collect(&jobs, &source(&jobs, 3), 3, &code).await.unwrap();
        assert_eq!((*spoilt.value(), *sound.value()), (2, 3));
    });
}

#[test]
fn commit_4_partitions_that_were_taken_stay_taken_when_their_stage_is_retried() {
    run(async {
        let (mut rig, jobs) = Rig::start(1, &[]).await;
        let exchange = Exchange::new(&jobs, &rig.engine, (2, 2), 10);
        let rest =
            read_across_a_loss(&mut rig, &jobs, exchange.shuffle.clone(), (2, 2), |earlier, _| {
                earlier.to_string().into()
            });
        assert_eq!(rest.await, Ok(vec![(1, vec![Bytes::from("1")])]));
    });
}

#[test]
fn a_map_task_that_runs_again_is_measured_once() {
    run(async {
        let (mut rig, jobs) = Rig::start(1, &[]).await;
        let exchange = Exchange::new(&jobs, &rig.engine, (3, 2), 10);
        let sizes = jobs.run_map_stage(&exchange.shuffle).await.unwrap();
        rig.lose(1);
        rig.start_executor(2).await;
        assert_eq!(jobs.run_map_stage(&exchange.shuffle).await, Ok(sizes));
        assert_eq!(exchange.maps.starts(), 6);
    });
}

#[test]
fn a_result_never_mixes_two_versions_of_indeterminate_output() {
    run(async {
        let (mut rig, jobs) = Rig::start(1, &[]).await;
        let maps = rig.engine.add(|task, run| {
            let data = run.earlier.to_string().into();
            Box::pin(ready(task.write_blocks(vec![Block { reduce: 0, rows: 1, data }])))
        });
        let determinism = Determinism::Indeterminate;
        let random = jobs.dataset(DatasetSpec { partitions: 1, determinism, ..Default::default() });
        let shuffle = jobs.shuffle(&random, 1, maps.bytes());
        let rest =
            read_across_a_loss(&mut rig, &jobs, shuffle, (1, 1), |_, blocks| blocks[0].clone())
                .await;
        assert!(matches!(rest, Err(JobError::RolledBack | JobError::Failed { .. })), "{rest:?}");
    });
}
