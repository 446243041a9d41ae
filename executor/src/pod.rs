//! The two roles that the operator starts. Each finds its way in through the environment.

use std::path::PathBuf;
use std::pin::pin;
use std::{fs, io, process, thread};

use anyhow::{Context, Result};
use firesteel_protocol::join::program::Main;
use firesteel_protocol::{Environment, Membership};
use firesteel_settings::env;
use firesteel_stage::SqlEngine;

use crate::{script, signals};

/// The kubelet keeps only the last 4096 bytes, and the cause comes first.
const MAX_LAST_WORDS: usize = 4000;

pub async fn driver() -> Result<()> {
    let mut signal = pin!(signals::next()?);
    let environment = Environment::of_this_process()?;
    let driver = tokio::select! {
        joined = Membership::join(&environment) => joined?,
        signal = &mut signal => return Err(signal.into()),
    };
    let program = driver.program.clone().unwrap_or_default();
    script::warn_of_arguments(&program.arguments);
    let script = match program.main.context("the operator sent no program")? {
        Main::Source(text) => text,
        Main::File(path) => script::read(path)?,
    };
    script::run(script, &driver, async { signal.await.into() }).await
}

/// On a signal it hands its shuffle output to its peers before it exits.
pub async fn executor(child: bool) -> Result<()> {
    let mut signal = pin!(signals::next()?);
    let environment = Environment::of_this_process()?;
    let memory = Environment::variable(env::MEMORY)?;
    let local_dirs: String = Environment::variable(env::LOCAL_DIRS)?;
    let local_dirs: Vec<_> = local_dirs.split(',').map(PathBuf::from).collect();
    if child {
        end_with_parent(local_dirs.clone());
    }
    let executor = tokio::select! {
        joined = Membership::join(&environment) => joined?,
        _ = &mut signal => return Ok(()),
    };
    tracing::info!("{} has joined with {} slots", executor.identity.role, executor.slots);
    let leave = async {
        let signal = signal.await;
        tracing::info!("{signal}: handing over shuffle output");
    };
    Ok(firesteel_worker::run(executor, local_dirs, memory, SqlEngine::new, leave).await?)
}

/// Writes what becomes the application's `errorMessage`.
pub fn leave_last_words(message: &str) {
    if let Some(file) = std::env::var_os(env::TERMINATION_LOG)
        && let Err(error) = fs::write(file, &message[..message.floor_char_boundary(MAX_LAST_WORDS)])
    {
        tracing::warn!("cannot write the termination log: {error}");
    }
}

/// Standard input closes only if the parent was killed, and so could not remove its run's folders.
fn end_with_parent(local_dirs: Vec<PathBuf>) {
    thread::spawn(move || {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        firesteel_local::remove_abandoned(&local_dirs);
        process::exit(1);
    });
}
