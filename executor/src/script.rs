//! The driver's work, in a pod and in a local run alike: one SQL script on a thread of its own.

use std::fmt::Display;
use std::path::Path;
use std::time::Duration;
use std::{fs, io, thread};

use anyhow::{Context, Result};
use firesteel_jobs::{Driver, Jobs};
use firesteel_session::{Application, Session};
use firesteel_settings::known;
use firesteel_settings::limits::MAX_SCRIPT_BYTES;
use tokio::sync::oneshot;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use crate::console::{self, AboveBar};

/// How long an interrupted script gets to remove what it had begun to write.
const TIDY_WITHIN: Duration = Duration::from_secs(2);

pub fn read(file: impl AsRef<Path>) -> Result<String> {
    let file = file.as_ref();
    receive(file.display(), |text| Ok(io::copy(&mut fs::File::open(file)?, text).map(drop)?))
}

/// The text that `copy` writes, which is stopped as soon as that is too long.
pub fn receive(
    name: impl Display,
    copy: impl FnOnce(&mut Limited) -> Result<()>,
) -> Result<String> {
    let mut text = Limited(Vec::new());
    let text = copy(&mut text).and_then(|()| Ok(String::from_utf8(text.0)?));
    text.with_context(|| format!("cannot read {name}"))
}

pub struct Limited(Vec<u8>);

impl io::Write for Limited {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.len() + bytes.len() > MAX_SCRIPT_BYTES {
            return Err(io::Error::other(format!(
                "it has more than {} MiB",
                MAX_SCRIPT_BYTES >> 20
            )));
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Runs the script to its end, or until `interruption` gives the error to end with.
pub async fn run(
    script: String,
    driver: &Driver,
    interruption: impl Future<Output = anyhow::Error>,
) -> Result<()> {
    let (jobs, settings) =
        (Jobs::connect(driver, Vec::new()).await?, driver.membership.settings.clone());
    let bar = (settings.value(known::CONSOLE_PROGRESS)?)
        .then(|| AbortOnDropHandle::new(tokio::spawn(console::show_progress(jobs.progress()))));
    let stop = CancellationToken::new();
    let stopped = stop.clone();
    let (session, (finish, mut running)) =
        (Session::new(Application::new(jobs, settings)), oneshot::channel());
    // Planning and printing may block, and heartbeats must not wait for them.
    thread::Builder::new().stack_size(firesteel_session::STACK_BYTES).spawn(move || {
        finish.send(firesteel_session::run_script(
            &script,
            &session,
            &stopped,
            &mut AboveBar(io::stdout()),
        ))
    })?;
    let outcome = tokio::select! {
        ended = &mut running => ended.context("the driver failed").and_then(|ended| Ok(ended?)),
        error = interruption => {
            stop.cancel();
            let _ = timeout(TIDY_WITHIN, running).await;
            Err(error)
        }
    };
    drop(bar);
    console::hide_bar();
    outcome
}
