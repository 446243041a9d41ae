//! The two ways to run an executor on this machine.

use std::ffi::OsString;
use std::fmt::Display;
use std::future;
use std::path::PathBuf;
use std::process::Stdio;

use firesteel_protocol::{Environment, Membership};
use firesteel_settings::env;
use firesteel_worker::{Engine, Resources};
use tokio::process::Command;
use tokio_util::sync::CancellationToken;

/// All that an executor starts with, as a pod would find it in its environment.
#[derive(Debug, Clone)]
pub struct ExecutorSpec {
    /// Where the scheduler is, and how the executor proves who it is.
    pub environment: Environment,
    /// The folders for its shuffle, cache and spill files.
    pub local_dirs: Vec<PathBuf>,
    /// The bytes that it must stay within.
    pub memory: u64,
}

/// A way to run executors on this machine.
pub trait Launcher: Send + Sync + 'static {
    /// Runs an executor until it ends, or at once ends it on `stop`. An error says how it died.
    fn run(
        &self,
        spec: &ExecutorSpec,
        stop: &CancellationToken,
    ) -> impl Future<Output = Result<(), String>> + Send;
}

/// Executors in this process, each with the engine that this function makes.
pub struct Threads<F>(pub F);

impl<F, E, Failure> Launcher for Threads<F>
where
    F: Fn(&Resources) -> Result<E, Failure> + Send + Sync + 'static,
    E: Engine,
    Failure: Display,
{
    async fn run(&self, spec: &ExecutorSpec, stop: &CancellationToken) -> Result<(), String> {
        let ExecutorSpec { environment, local_dirs, memory } = spec.clone();
        let executor = async {
            let membership =
                Membership::join(&environment).await.map_err(|error| error.to_string())?;
            let run =
                firesteel_worker::run(membership, local_dirs, memory, &self.0, future::pending());
            run.await.map_err(|error| error.to_string())
        };
        stop.run_until_cancelled(executor).await.unwrap_or(Ok(()))
    }
}

/// Executors as child processes, which read their [`ExecutorSpec`] from the environment.
///
/// A child must exit when its standard input closes, which it does however this process ends.
pub struct Processes {
    /// The program that is an executor.
    pub program: PathBuf,
    /// The arguments that make it one.
    pub arguments: Vec<OsString>,
}

impl Launcher for Processes {
    async fn run(&self, spec: &ExecutorSpec, stop: &CancellationToken) -> Result<(), String> {
        let local_dirs: Vec<_> = spec.local_dirs.iter().map(|dir| dir.as_os_str()).collect();
        let mut child = Command::new(&self.program)
            .args(&self.arguments)
            .envs(spec.environment.variables())
            .env(env::LOCAL_DIRS, local_dirs.join(",".as_ref()))
            .env(env::MEMORY, spec.memory.to_string())
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            // Ctrl-C then reaches only this process, which takes no child's end for a crash.
            .process_group(0)
            .kill_on_drop(true)
            .spawn()
            .map_err(|error| format!("cannot run {}: {error}", self.program.display()))?;
        // Waiting would close it.
        let _lifeline = child.stdin.take();
        match stop.run_until_cancelled(child.wait()).await {
            Some(Ok(status)) if status.success() => Ok(()),
            Some(Ok(status)) => Err(format!("its process ended with {status}")),
            Some(Err(error)) => Err(error.to_string()),
            None => child.kill().await.map_err(|error| error.to_string()),
        }
    }
}
