//! The two roles that the operator starts. Each finds its way in through the environment.

use std::path::{Path, PathBuf};
use std::pin::pin;
use std::{fs, io, process, thread};

use anyhow::{Context, Result};
use firesteel_crds::Source;
use firesteel_jobs::Driver;
use firesteel_protocol::join::program::Main;
use firesteel_protocol::{Environment, Membership};
use firesteel_settings::{Settings, env};
use futures::future::OptionFuture;

use crate::history::Recorder;
use crate::program::{self, Program};
use crate::python::{self, Host};
use crate::{fence, local, signals};

/// The kubelet keeps only the last 4096 bytes, and the cause comes first.
const MAX_TERMINATION_BYTES: usize = 4000;

/// Joins the application as its driver, and runs the program that the operator sends.
pub async fn driver() -> Result<()> {
    let mut signal = pin!(signals::next()?);
    let environment = Environment::of_this_process()?;
    let joining = async {
        let driver = Membership::join(&environment).await?;
        fence::start(driver.clone()).await.map(|()| driver)
    };
    let driver = tokio::select! {
        joined = joining => joined?,
        signal = &mut signal => return Err(signal.into()),
    };
    let program = driver.program.clone().unwrap_or_default();
    let source = match program.main.context("the operator sent no program")? {
        Main::Source(text) => Source::Inline(text),
        Main::File(path) => Source::File(path),
        Main::ConnectServer(_) => Source::ConnectServer,
    };
    let program = Program::new(source, &program.arguments, &driver.settings)?;
    let mut settings = driver.settings.clone();
    settings.set("spark.master", "k8s://https://kubernetes.default.svc");
    let mut host = PodHost { driver, recorder: None };
    let outcome = program.run(settings, &mut host, async { signal.await.into() }).await;
    OptionFuture::from(host.recorder.map(Recorder::finish)).await;
    outcome
}

/// Copies this binary to `target`, for a container of another image to run.
pub fn copy_program(target: &Path) -> Result<()> {
    let copied = fs::copy(std::env::current_exe()?, target);
    copied.map(drop).with_context(|| format!("cannot write {}", target.display()))
}

/// The host in a driver's pod, whose scheduler and executors have started before the program.
struct PodHost {
    driver: Membership,
    recorder: Option<Recorder>,
}

impl Host for PodHost {
    async fn start(&mut self, program_settings: Settings) -> Result<Driver> {
        let mut without_effect = python::review(&program_settings)?;
        let is_late =
            |key: &&str| *key == "spark.master" || firesteel_session::is_read_at_start(key);
        without_effect
            .extend(program_settings.iter().map(|(key, _)| key).filter(is_late).map(Into::into));
        local::warn_without_effect(&without_effect);
        let (recorder, driver) = Recorder::start(self.driver.clone(), &program_settings).await?;
        self.recorder = Some(recorder);
        Ok(driver)
    }
}

/// Joins the application as an executor, and runs tasks. On a signal it hands its shuffle output to
/// its peers before it exits. With `child` it belongs to a local run.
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
    Ok(firesteel_worker::run(executor, local_dirs, memory, program::engine, leave).await?)
}

/// Writes what becomes the application's `errorMessage`.
pub fn write_termination_log(message: &str) {
    if let Some(file) = std::env::var_os(env::TERMINATION_LOG)
        && let Err(error) =
            fs::write(file, &message[..message.floor_char_boundary(MAX_TERMINATION_BYTES)])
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
