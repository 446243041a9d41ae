//! Starts a local run's scheduler and executors, and leaves nothing of them behind.

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::{env, fs, future, io};

use firesteel_protocol::join::Program;
use firesteel_protocol::{JoinError, Membership};
use firesteel_service::{ExecutorId, LocalError, LocalHost};
use firesteel_settings::{Settings, known};
use tempfile::TempDir;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use crate::Launcher;
use crate::supervisor::Supervisor;

const FOLDER_PREFIX: &str = "firesteel-run-";

/// The number and the size of a local cluster's executors.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Shape {
    /// How many executors run at any time. One that ends is replaced.
    pub executors: u32,
    /// How many tasks each executor runs at once.
    pub slots: u32,
    /// The bytes that each executor must stay within.
    pub memory: u64,
}

/// Why a local cluster cannot start or go on.
#[derive(Debug, thiserror::Error)]
pub enum ClusterError {
    /// The run's own folder cannot be made in this one.
    #[error("cannot make a folder in {0} (see spark.local.dir): {1}")]
    Folder(PathBuf, io::Error),
    /// This executor ended before it reported to the scheduler, for this reason.
    #[error("executor {0} could not start: {1}")]
    Executor(ExecutorId, String),
    /// The scheduler has stopped or has failed the application.
    #[error("{0}")]
    Failed(String),
    /// The scheduler's service cannot start, or cannot admit a process.
    #[error(transparent)]
    Host(#[from] LocalError),
    /// The driver cannot join the scheduler.
    #[error(transparent)]
    Join(#[from] JoinError),
}

/// A running scheduler and its executors.
///
/// Dropping it ends the executors and deletes their files. After [`Self::stop`] they write no more.
pub struct LocalCluster {
    driver: Membership,
    stop: CancellationToken,
    /// `None` once it has ended.
    supervisor: Option<AbortOnDropHandle<Result<(), ClusterError>>>,
    _folders: Vec<TempDir>,
}

impl LocalCluster {
    /// Starts a scheduler and `shape`'s executors, and returns as soon as the driver has joined.
    /// Jobs wait for the executors. `shape` overrides the settings for the executors' number and
    /// size.
    pub async fn start(
        mut settings: Settings,
        shape: Shape,
        launcher: impl Launcher,
    ) -> Result<Self, ClusterError> {
        // The planner sizes its stages by these.
        settings.set("spark.executor.instances", shape.executors.to_string());
        settings.set("spark.executor.cores", shape.slots.to_string());
        settings.set("spark.executor.memory", format!("{}b", shape.memory));
        settings.unset("spark.dynamicAllocation.enabled");

        let folders = private_folders(&settings)?;
        let local_dirs: Vec<_> = folders.iter().map(|folder| folder.path().to_owned()).collect();
        let (host, actions) =
            LocalHost::start(settings, Program::default(), &local_dirs[0]).await?;
        let environment = host.add_driver()?;
        let stop = CancellationToken::new();
        let supervisor = Supervisor::new(host, launcher, shape, local_dirs, stop.clone());
        let mut supervisor = AbortOnDropHandle::new(tokio::spawn(supervisor.run(actions)));
        let driver = tokio::select! {
            driver = Membership::join(&environment) => driver?,
            Ok(Err(error)) = &mut supervisor => return Err(error),
        };
        Ok(Self { driver, stop, supervisor: Some(supervisor), _folders: folders })
    }

    /// The caller's membership of the application, as its driver. Its settings state the shape.
    pub fn driver(&self) -> &Membership {
        &self.driver
    }

    /// Resolves if no job can finish any more. It is safe to cancel.
    pub async fn failed(&mut self) -> ClusterError {
        let Some(supervisor) = &mut self.supervisor else { return future::pending().await };
        let ended = supervisor.await;
        self.supervisor = None;
        match ended {
            Ok(Err(error)) => error,
            Ok(Ok(())) => ClusterError::Failed("the scheduler has stopped".into()),
            Err(panic) => ClusterError::Failed(panic.to_string()),
        }
    }

    /// Ends the executors and waits for their processes.
    pub async fn stop(&mut self) {
        self.stop.cancel();
        if let Some(supervisor) = self.supervisor.take() {
            let _ = supervisor.await;
        }
    }
}

/// One in each of the folders that Spark would use, and so at least one.
fn private_folders(settings: &Settings) -> Result<Vec<TempDir>, ClusterError> {
    let named = env::var("SPARK_LOCAL_DIRS").ok();
    let named = named.as_deref().or(settings.text(known::LOCAL_DIRS)).unwrap_or_default();
    let named = named.split(',').map(str::trim).filter(|dir| !dir.is_empty());
    let mut parents: Vec<_> = named.map(PathBuf::from).collect();
    if parents.is_empty() {
        parents.push(env::temp_dir());
    }
    let mut private = tempfile::Builder::new();
    private.prefix(FOLDER_PREFIX).permissions(PermissionsExt::from_mode(0o700));
    let make = |parent: PathBuf| {
        let folder = fs::create_dir_all(&parent).and_then(|()| private.tempdir_in(&parent));
        folder.map_err(|error| ClusterError::Folder(parent, error))
    };
    parents.into_iter().map(make).collect()
}

/// Removes those of `local_dirs` that a local run made, for a child that has outlived the run.
pub fn remove_abandoned(local_dirs: &[PathBuf]) {
    for dir in local_dirs {
        if dir.file_name().is_some_and(|name| name.to_string_lossy().starts_with(FOLDER_PREFIX)) {
            // Tasks, here and in other children, add files until the folder has gone.
            let _ = (0..10).find(|_| fs::remove_dir_all(dir).is_ok() || !dir.exists());
        }
    }
}
