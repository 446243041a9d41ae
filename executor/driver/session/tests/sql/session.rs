//! A session on two executors, with a folder of its own that statements know as `${here}`.

use std::fs;
use std::path::PathBuf;

use firesteel_history::History;
use firesteel_jobs::{Driver, Jobs};
use firesteel_local::{LocalCluster, Shape, Threads};
use firesteel_operators::SqlEngine;
use firesteel_session::{
    Application, Extensions, RequestOptions, STACK_BYTES, Session, SparkError, Table, run_statement,
};
use firesteel_settings::{Settings, known};
use firesteel_sql::split_script;
use serde_json::Value;
use tempfile::TempDir;
use tokio::runtime::{Builder, Runtime};

pub struct TestSession {
    session: Session,
    history: History,
    here: TempDir,
    runtime: Runtime,
}

/// `settings` is like `spark.a=1 spark.b=2`. Each executor has `spark.executor.memory`.
pub fn with_session(settings: &str, test: impl FnOnce(&mut TestSession) + Send) {
    with_extended_session(settings, Extensions::default(), test);
}

/// The same, with other formats or another catalog.
pub fn with_extended_session(
    settings: &str,
    extensions: Extensions,
    test: impl FnOnce(&mut TestSession) + Send,
) {
    let run = || {
        let here = TempDir::new().unwrap();
        let mut settings: Settings =
            settings.split_whitespace().map(|pair| pair.split_once('=').unwrap()).collect();
        settings.set("here", here.path().to_str().unwrap());
        let memory = settings.value(known::EXECUTOR_MEMORY).unwrap();
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let history = History::with_log();
        let (mut cluster, session) = runtime.block_on(async {
            let shape = Shape { executors: 2, slots: 1, memory };
            let cluster =
                LocalCluster::start(settings, shape, Threads(SqlEngine::new)).await.unwrap();
            let driver = Driver { membership: cluster.driver().clone(), history: history.clone() };
            let jobs = Jobs::connect(&driver, vec![]).await.unwrap();
            let settings = cluster.driver().settings.clone();
            let session = Session::new(Application::with_extensions(jobs, settings, extensions));
            (cluster, session)
        });
        let mut session = TestSession { session, history, here, runtime };
        test(&mut session);
        session.runtime.block_on(cluster.stop());
    };
    std::thread::scope(|scope| {
        std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, run).unwrap();
    });
}

impl TestSession {
    pub fn path(&self, name: &str) -> PathBuf {
        self.here.path().join(name)
    }

    pub fn save(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    /// The last statement's table, with its cells separated by ` | `.
    pub fn try_rows(&mut self, script: &str) -> Result<Vec<String>, SparkError> {
        self.try_table(script).map(Option::unwrap_or_default)
    }

    /// As [`Self::try_rows`], but `None` if the last statement gives no table.
    pub fn try_table(&mut self, script: &str) -> Result<Option<Vec<String>>, SparkError> {
        let mut last = None;
        for statement in split_script(script) {
            last = run_statement(statement, &self.session, RequestOptions::default())?;
        }
        Ok(last.as_ref().map(Table::rows).map(|rows| rows.map(|row| row.join(" | ")).collect()))
    }

    #[track_caller]
    pub fn rows(&mut self, script: &str) -> Vec<String> {
        self.try_rows(script).unwrap()
    }

    /// The operators of the stages that the script runs.
    pub fn plans(&mut self, script: &str) -> String {
        self.history.take_lines();
        self.rows(script);
        let log = self.history.take_lines();
        let events = serde_json::Deserializer::from_slice(&log).into_iter().map(Result::unwrap);
        let ended = events.filter(|event: &Value| event["Event"] == "SparkListenerStageCompleted");
        ended
            .map(|event| format!("{}\n", event["Stage Info"]["Details"].as_str().unwrap()))
            .collect()
    }

    #[track_caller]
    pub fn assert_fails(&mut self, script: &str, cause: &str) {
        let error = self.try_rows(script).unwrap_err().to_string();
        assert!(error.contains(cause), "no {cause:?} in: {error:.1000}");
    }
}
