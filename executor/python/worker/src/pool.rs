//! Worker processes: forked from a warm parent, reused after a success, and killed otherwise.

use std::collections::HashSet;
use std::process::Stdio;
use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use firesteel_settings::known;
use firesteel_worker::{BlockId, Resources, TaskError, TaskHandle};
use parking_lot::Mutex;
use serde::Deserialize;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, ChildStdin};

use crate::memory::{Process, Watchdog, executor_bytes};
use firesteel_python::distributed::Distributed;
use firesteel_python::installation::{Installation, cannot_start, interpreter};
use firesteel_python::wire::{Connection, Listener};

/// For a worker that dies before it connects. The first must also import PySpark, on any node.
const START_TIMEOUT: Duration = Duration::from_secs(600);

pub(crate) struct Pool {
    resources: Resources,
    idle: Mutex<Vec<Worker>>,
    watchdog: OnceLock<Arc<Watchdog>>,
    environment: tokio::sync::Mutex<Option<Environment>>,
}

pub(crate) struct Worker {
    pub(crate) connection: Connection,
    pub(crate) process: Arc<Process>,
    /// The serial of the stage whose steps it holds.
    pub(crate) stage: u64,
}

/// What workers start in: the installed package and files, and the parent that forks them.
struct Environment {
    parent: Option<(Child, ChildStdin)>,
    listener: Listener,
    /// The blobs of the files that are in place.
    installed: HashSet<u64>,
    installation: Installation,
}

#[derive(Deserialize)]
struct Hello {
    pid: i32,
}

impl Pool {
    /// What the executor and its workers hold, and their limit.
    pub(crate) fn memory(&self) -> (u64, u64) {
        let watched = self.watchdog.get().map(|watchdog| watchdog.bytes.load(Ordering::Relaxed));
        (watched.unwrap_or_else(executor_bytes), self.resources.memory)
    }

    pub(crate) fn new(resources: Resources) -> Arc<Self> {
        let settings = &resources.settings;
        // An interpreter may come from an archive, which only a task can fetch.
        let warm = settings.is_python() && settings.text(known::ARCHIVES).is_none();
        let pool = Arc::new(Self {
            resources,
            idle: Mutex::default(),
            watchdog: OnceLock::new(),
            environment: Default::default(),
        });
        if warm {
            let pool = Arc::clone(&pool);
            // The first task meets any failure again, and reports it.
            tokio::spawn(async move { pool.fork().await.map(|worker| pool.put_back(worker)) });
        }
        pool
    }

    /// A worker that can see all of `files`.
    pub(crate) async fn take(
        &self,
        files: &[(u64, Distributed)],
        task: &TaskHandle,
    ) -> Result<Worker, TaskError> {
        let failed = |error: anyhow::Error| TaskError::failed(format!("{error:#}"));
        let mut environment = self.environment.lock().await;
        for (blob, file) in files {
            let environment = self.open(&mut environment).map_err(failed)?;
            if !environment.installed.contains(blob) {
                let content = task.blob(BlockId { dataset: *blob, partition: 0 }).await?;
                file.install(&content, &environment.installation.files()).map_err(failed)?;
                environment.installed.insert(*blob);
            }
        }
        drop(environment);
        let idle =
            std::iter::from_fn(|| self.idle.lock().pop()).find(|worker| worker.process.is_alive());
        match idle {
            Some(worker) => Ok(worker),
            None => self.fork().await.map_err(failed),
        }
    }

    /// One that has grown to half of its slot's share is let go, since it may be leaking.
    pub(crate) fn put_back(&self, worker: Worker) {
        if worker.process.bytes() * 2 * (self.resources.slots as u64) < self.resources.memory {
            self.idle.lock().push(worker);
        }
    }

    fn open<'a>(&self, environment: &'a mut Option<Environment>) -> Result<&'a mut Environment> {
        if let Some(environment) = environment {
            return Ok(environment);
        }
        let folder = self.resources.spill_dirs.first().context("there is no local folder")?;
        let installation =
            Installation::create(folder).context("cannot install the Python worker")?;
        let listener = Listener::bind(installation.folder())?;
        Ok(environment.insert(Environment {
            parent: None,
            listener,
            installed: HashSet::new(),
            installation,
        }))
    }

    async fn fork(&self) -> Result<Worker> {
        let mut environment = self.environment.lock().await;
        let Environment { parent, listener, installation, .. } = self.open(&mut environment)?;
        let python = interpreter(&self.resources.settings, false);
        let (child, orders) = match parent {
            Some(parent) => parent,
            None => {
                let mut command = installation.command(&python, "worker.parent");
                command.env("SPARK_LOCAL_DIRS", installation.folder().join("scratch"));
                // What workers print belongs in the log, and not in a local program's output.
                command.stdin(Stdio::piped()).stdout(std::io::stderr()).process_group(0);
                // Until it is ready, so that a failed start has a cause and an abandoned one is quiet.
                command.stderr(Stdio::piped());
                let mut child =
                    command.spawn().map_err(|cause| anyhow!(cannot_start(&python, cause)))?;
                let orders = child.stdin.take().context("it has no input")?;
                parent.insert((child, orders))
            }
        };
        // If the parent has died, waiting for it says so.
        let _ = orders.write_all(b"f").await;
        let mut connection = tokio::select! {
            connection = listener.accept() => connection?,
            status = child.wait() => {
                let mut said = format!("it ended with {}\n", status?);
                if let Some(errors) = &mut child.stderr {
                    errors.read_to_string(&mut said).await?;
                }
                *parent = None;
                bail!(cannot_start(&python, said.lines().last().unwrap_or_default()));
            }
            () = tokio::time::sleep(START_TIMEOUT) => {
                bail!("a Python worker did not start within {} seconds", START_TIMEOUT.as_secs());
            }
        };
        let (Hello { pid }, _) = connection.receive().await?;
        let watchdog = self.watchdog.get_or_init(|| Watchdog::start(self.resources.memory));
        Ok(Worker { connection, process: watchdog.add(pid)?, stage: 0 })
    }
}
