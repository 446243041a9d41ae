//! The driver's side: runs the user's program, and answers the bridge inside it.

#![deny(missing_docs)]

mod context;
mod lineage;
mod notebooks;
mod requests;
mod sql;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use std::{env, fmt, fs};

use anyhow::{Context as _, Result, anyhow};
use firesteel_jobs::Driver;
use firesteel_settings::Settings;
use rustix::process::{Pid, Signal, kill_process};
use tokio::process::Child;
use tokio::sync::{mpsc, oneshot};
use tokio_util::task::AbortOnDropHandle;
use tracing::level_filters::LevelFilter;

use firesteel_python::distributed::Distributed;
use firesteel_python::installation::{Installation, cannot_start, interpreter};
use firesteel_python::wire::Listener;
use requests::Server;

pub use notebooks::NotebookWorkers;

/// How long a program that is told to stop gets for its `finally` blocks.
const GRACE: Duration = Duration::from_secs(2);

/// The Python program to run.
pub enum Main {
    /// A local file, or the URL of one in an object store.
    File(PathBuf),
    /// The program's text.
    Source(String),
}

/// What a program asks of whatever hosts it.
pub enum HostRequest {
    /// Its first `SparkContext` is starting, and needs an application to run its jobs in.
    Context {
        /// The settings as the program has made them.
        settings: Settings,
        /// Takes the application's driver, or the error that the program should see.
        reply: oneshot::Sender<Result<Driver>>,
    },
    /// It has called `setLogLevel`.
    LogLevel(LevelFilter),
}

/// The program has failed, and has printed why.
#[derive(Debug)]
pub struct Exit {
    /// The process's exit code, which is not 0.
    pub code: u8,
    /// The error that ended the program, or else a line with the exit code.
    pub last_words: String,
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.last_words)
    }
}

impl std::error::Error for Exit {}

/// A running PySpark program. Dropping this kills its process.
pub struct Program {
    child: Child,
    server: Arc<Server>,
    _serving: AbortOnDropHandle<()>,
}

impl Program {
    /// Starts Python on `main` with `arguments`, and answers its calls on the caller's runtime. The
    /// caller must answer the requests in the returned channel.
    ///
    /// Fails if Python cannot be started, or a file that the settings name cannot be read.
    pub fn start(
        main: Main,
        arguments: &[String],
        settings: Settings,
    ) -> Result<(Self, mpsc::Receiver<HostRequest>)> {
        let installation = Installation::create(&env::temp_dir())
            .context("cannot install the Python bridge (see TMPDIR)")?;
        let scratch = installation.folder().join("scratch");
        let files = Distributed::listed_in(&settings, &scratch)?;
        files.iter().try_for_each(|file| file.install(&file.path, &installation.files()))?;
        let file = match main {
            Main::File(url) if url.to_string_lossy().contains("://") => {
                Distributed::parse(&url.to_string_lossy(), false)?
                    .fetched(&settings, &scratch)?
                    .path
            }
            Main::File(file) => std::path::absolute(file)?,
            Main::Source(text) => {
                let file = scratch.join("main.py");
                fs::write(&file, text).map(|()| file)?
            }
        };
        fs::File::open(&file).with_context(|| format!("cannot read {}", file.display()))?;

        let listener = Listener::bind(installation.folder())?;
        let python = interpreter(&settings, true);
        let mut command = installation.command(&python, "bridge.launch");
        let child = command.arg(file).args(arguments).kill_on_drop(true).spawn();
        let child = child.map_err(|cause| anyhow!(cannot_start(&python, cause)))?;
        let (host, requests) = mpsc::channel(1);
        let server = Arc::new(Server::new(installation, settings, files, host));
        let serving = AbortOnDropHandle::new(tokio::spawn(Arc::clone(&server).serve(listener)));
        Ok((Self { child, server, _serving: serving }, requests))
    }

    /// Waits for the program to end. The error is an [`Exit`] if it ended with a code other than 0.
    /// Dropping the future leaves the program running.
    pub async fn wait(&mut self) -> Result<()> {
        let status = self.child.wait().await?;
        let last_words = self.server.last_words.lock().take();
        match status.code() {
            Some(0) => Ok(()),
            Some(code) => {
                let last_words =
                    last_words.unwrap_or_else(|| format!("the program exited with {code}"));
                Err(Exit { code: code as u8, last_words }.into())
            }
            _ => Err(anyhow!("the program ended with {status}")),
        }
    }

    /// Sends the program SIGTERM, and gives it two seconds to end.
    pub async fn stop(&mut self) {
        if let Some(pid) = self.child.id().and_then(|id| Pid::from_raw(id as i32)) {
            let _ = kill_process(pid, Signal::TERM);
            let _ = tokio::time::timeout(GRACE, self.child.wait()).await;
        }
    }
}
