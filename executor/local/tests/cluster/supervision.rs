//! The cluster behind `local[N]` and `local-cluster[…]`.

use std::sync::Arc;

use firesteel_jobs::Jobs;
use firesteel_local::{ExecutorSpec, Launcher, LocalCluster, Shape, Threads};
use firesteel_settings::{GIB, Settings};
use firesteel_worker::Resources;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use crate::engine::{Closures, Exchange};
use crate::rig::run;

const ONE: Shape = Shape { executors: 1, slots: 2, memory: GIB };

#[test]
fn a_local_cluster_states_its_shape_runs_jobs_and_leaves_no_file() {
    run(async {
        let (engine, folder) = (Closures::default(), tempfile::tempdir().unwrap());
        let settings = Settings::from_iter([("spark.local.dir", folder.path().to_str().unwrap())]);
        let shape = Shape { executors: 3, ..ONE };
        let mut cluster =
            LocalCluster::start(settings, shape, Threads(engine.factory())).await.unwrap();
        assert_eq!(cluster.driver().settings.get("spark.executor.instances"), Some("3"));
        let jobs = Jobs::connect(&cluster.driver().clone().into(), vec![]).await.unwrap();
        Exchange::new(&jobs, &engine, (9, 5), 100).read().await;
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
        cluster.stop().await;
        drop(cluster);
        assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    });
}

#[test]
fn an_executor_that_cannot_start_fails_the_run_with_its_reason() {
    run(async {
        let broken = Threads(|_: &Resources| Err::<Closures, _>("no engine today"));
        let error = match LocalCluster::start(Settings::default(), ONE, broken).await {
            Ok(mut cluster) => cluster.failed().await,
            Err(error) => error,
        };
        assert_eq!(error.to_string(), "executor 1 could not start: no engine today");
    });
}

/// Its executor dies each time that it is notified.
struct Fragile<L>(L, Arc<Notify>);

impl<L: Launcher> Launcher for Fragile<L> {
    async fn run(&self, spec: &ExecutorSpec, stop: &CancellationToken) -> Result<(), String> {
        tokio::select! {
            ended = self.0.run(spec, stop) => ended,
            () = self.1.notified() => Err("it crashed".into()),
        }
    }
}

#[test]
fn an_executor_that_dies_is_restarted_with_its_output() {
    run(async {
        let (engine, crash) = (Closures::default(), Arc::new(Notify::new()));
        let launcher = Fragile(Threads(engine.factory()), crash.clone());
        let cluster = LocalCluster::start(Settings::default(), ONE, launcher).await.unwrap();
        let jobs = Jobs::connect(&cluster.driver().clone().into(), vec![]).await.unwrap();
        let exchange = Exchange::new(&jobs, &engine, (4, 2), 100);
        exchange.write().await;
        exchange.gate.send_replace(false);
        let reading = exchange.read();
        exchange.reducers.has_started(2).await;
        crash.notify_one();
        exchange.reducers.has_started(4).await;
        exchange.gate.send_replace(true);
        reading.await;
        assert_eq!(exchange.maps.starts(), 4);
    });
}
