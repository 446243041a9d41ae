//! Jobs on a healthy cluster.

use std::future::{pending, ready};
use std::time::Instant;

use bytes::Bytes;
use firesteel_jobs::{DatasetSpec, Dependency, JobError, ShuffleSizes};
use firesteel_worker::TaskError;
use futures::TryStreamExt;

use crate::engine::{Exchange, collect, source};
use crate::rig::{Rig, eventually, run};

#[test]
fn a_shuffle_is_measured_and_then_read_without_running_its_maps_again() {
    run(async {
        let (rig, jobs) = Rig::start(2, &[]).await;
        let exchange = Exchange::new(&jobs, &rig.engine, (7, 3), 100);
        let sizes = jobs.run_map_stage(&exchange.shuffle).await;
        let ShuffleSizes { rows, bytes, largest } = sizes.clone().unwrap();
        assert_eq!((rows, bytes, largest.len()), (vec![7; 3], vec![700; 3], 7));
        assert_eq!(jobs.run_map_stage(&exchange.shuffle).await, sizes);
        exchange.read().await;
        assert_eq!(exchange.maps.starts(), 7);
    });
}

#[test]
fn blocks_chunks_and_code_larger_than_a_message_arrive_whole() {
    run(async {
        let (rig, jobs) = Rig::start(2, &[]).await;
        Exchange::new(&jobs, &rig.engine, (2, 2), 5_000_001).read().await;

        let code = rig.engine.add(|task, _| Box::pin(task.send("ran".into())));
        let padded = [&b" ".repeat(5 << 20)[..], &code.bytes()].concat();
        let results = jobs.run(&source(&jobs, 1), vec![0], padded.into()).try_collect().await;
        assert_eq!(results, Ok(vec![(0, vec![Bytes::from("ran")])]));
    });
}

#[test]
fn a_message_to_the_scheduler_has_a_limit() {
    run(async {
        let (rig, jobs) = Rig::start(1, &[]).await;
        let code = rig.engine.add(|task, _| Box::pin(task.send("ran".into())));
        let named = |bytes: usize| {
            jobs.dataset(DatasetSpec {
                name: "x".repeat(bytes),
                partitions: 1,
                ..Default::default()
            })
        };
        assert_eq!(collect(&jobs, &named((64 << 20) - 1024), 1, &code).await.unwrap(), [["ran"]]);
        let error = collect(&jobs, &named(64 << 20), 1, &code).await.unwrap_err();
        assert!(error.to_string().contains("at most 64 MiB"), "{error}");
    });
}

#[test]
fn a_job_with_no_partitions_and_a_shuffle_with_no_maps_end_at_once() {
    run(async {
        let (rig, jobs) = Rig::start(1, &[]).await;
        let exchange = Exchange::new(&jobs, &rig.engine, (0, 2), 1);
        exchange.write().await;
        exchange.read().await;
        assert_eq!(collect(&jobs, &source(&jobs, 0), 0, &exchange.maps).await, Ok(vec![]));
    });
}

#[test]
fn a_union_brings_the_shuffles_of_its_branches_into_the_job() {
    run(async {
        let (rig, jobs) = Rig::start(1, &[]).await;
        let exchange = Exchange::new(&jobs, &rig.engine, (3, 2), 10);
        let dependencies = vec![Dependency::Broadcast(exchange.shuffle.clone())];
        let reader =
            jobs.dataset(DatasetSpec { partitions: 1, dependencies, ..Default::default() });
        let branches = [(source(&jobs, 1), 0), (reader, 1)];
        let dependencies =
            branches.map(|(parent, offset)| Dependency::Narrow { parent, offset }).into();
        let union = jobs.dataset(DatasetSpec { partitions: 2, dependencies, ..Default::default() });
        let results = collect(&jobs, &union, 2, &exchange.reducers).await.unwrap();
        assert_eq!(results[1].len(), 3);
    });
}

#[test]
fn a_shuffles_files_go_with_its_last_handle() {
    run(async {
        let (rig, jobs) = Rig::start(1, &[]).await;
        let exchange = Exchange::new(&jobs, &rig.engine, (2, 2), 10);
        exchange.write().await;
        let (reading, gate) = (exchange.read(), exchange.gate.clone());
        assert_eq!(rig.files(1, "data").len(), 1);
        drop(exchange);
        reading.await;
        drop(gate);
        eventually(|| rig.files(1, "data").is_empty() && rig.files(1, "index").is_empty()).await;
    });
}

#[test]
fn dropping_a_job_frees_its_slots() {
    run(async {
        let (rig, jobs) = Rig::start(1, &[]).await;
        let endless = rig.engine.add(|_, _| Box::pin(pending()));
        let job = collect(&jobs, &source(&jobs, 5), 5, &endless);
        endless.has_started(1).await;
        drop(job);
        Exchange::new(&jobs, &rig.engine, (2, 2), 10).read().await;
    });
}

#[test]
fn an_error_that_repeats_fails_the_job_at_once_and_any_other_climbs_the_ladder() {
    run(async {
        let (rig, jobs) = Rig::start(1, &[]).await;
        for (repeats, attempts) in [(true, 1), (false, 20)] {
            let error = TaskError::Failed { message: "a bad cast".into(), repeats, detail: None };
            let code = rig.engine.add(move |_, _| Box::pin(ready(Err(error.clone()))));
            let error = collect(&jobs, &source(&jobs, 1), 1, &code).await.unwrap_err();
            assert!(error.to_string().contains("a bad cast"), "{error}");
            assert_eq!(code.starts(), attempts);
        }
    });
}

#[test]
fn a_task_that_panics_is_retried() {
    run(async {
        let (rig, jobs) = Rig::start(1, &[]).await;
        let code = rig.engine.add(|task, run| {
            assert!(run.earlier > 0, "a panic that the test expects");
            Box::pin(task.send("second".into()))
        });
        assert_eq!(collect(&jobs, &source(&jobs, 1), 1, &code).await.unwrap(), [["second"]]);
    });
}

#[test]
fn a_result_past_the_limit_fails_its_job_even_if_the_task_never_ends() {
    run(async {
        let (rig, jobs) = Rig::start(1, &[("spark.driver.maxResultSize", "2m")]).await;
        let code = rig.engine.add(|task, _| {
            Box::pin(async {
                loop {
                    task.send(vec![0; 1 << 20].into()).await?;
                }
            })
        });
        let outcome = collect(&jobs, &source(&jobs, 1), 1, &code).await;
        assert_eq!(outcome, Err(JobError::TooLarge(2 << 20)));
        Exchange::new(&jobs, &rig.engine, (2, 2), 10).read().await;
    });
}

#[test]
#[ignore = "a measurement, for an optimised build"]
fn overhead_of_tasks_stages_and_fetches() {
    run(async {
        let (rig, jobs) = Rig::start(2, &[("spark.driver.maxResultSize", "0")]).await;
        let empty = rig.engine.add(|_, _| Box::pin(ready(Ok(()))));
        let start = Instant::now();
        for _ in 0..50 {
            collect(
                &jobs,
                &source(&jobs, 1000),
                1000,
                &rig.engine.add(|_, _| Box::pin(ready(Ok(())))),
            )
            .await
            .unwrap();
        }
        println!("{:.0} empty tasks a second", 50_000.0 / start.elapsed().as_secs_f64());

        let start = Instant::now();
        for _ in 0..1000 {
            collect(&jobs, &source(&jobs, 2), 2, &empty).await.unwrap();
        }
        println!("{:?} for a stage of two empty tasks", start.elapsed() / 1000);

        let exchange = Exchange::new(&jobs, &rig.engine, (64, 32), 512 << 10);
        exchange.write().await;
        let id = exchange.shuffle.id();
        let drain = rig.engine.add(move |task, run| {
            let blocks = run.input.read(id, 0..64, task.partition()..task.partition() + 1);
            Box::pin(blocks.try_for_each(|_| ready(Ok(()))))
        });
        let dependencies = vec![Dependency::Broadcast(exchange.shuffle.clone())];
        let readers =
            jobs.dataset(DatasetSpec { partitions: 32, dependencies, ..Default::default() });
        let start = Instant::now();
        collect(&jobs, &readers, 32, &drain).await.unwrap();
        println!("{:?} to read 1 GiB of shuffle output, half of it from a peer", start.elapsed());
    });
}
