//! A run on this machine, where this process is both the scheduler and the driver.

use std::future;

use anyhow::{Context, Result};
use firesteel_jobs::Driver;
use firesteel_local::{LocalCluster, Processes, Shape, Threads};
use firesteel_settings::{Settings, known};
use futures::future::OptionFuture;

use crate::history::Recorder;
use crate::program::{self, Program};
use crate::python::{self, Host};
use crate::signals;

/// How a local run's executors are started, and how many there are.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Executors {
    Threads(Shape),
    Processes(Shape),
}

/// Runs the program to its end. `choose` picks the executors once the settings are known, since a
/// Python program may add to those.
pub async fn run(
    program: Program,
    mut settings: Settings,
    choose: impl Fn(&mut Settings) -> Result<Executors>,
) -> Result<()> {
    let signal = signals::next()?;
    if settings.text(known::TABLES_FOLDER).is_none() {
        settings.set(known::TABLES_FOLDER.key, "spark-warehouse");
    }
    let mut host = LocalHost { settings: settings.clone(), choose, cluster: None, recorder: None };
    let outcome = program.run(settings, &mut host, async { signal.await.into() }).await;
    host.stop().await;
    OptionFuture::from(host.recorder.map(Recorder::finish)).await;
    outcome
}

struct LocalHost<F> {
    settings: Settings,
    choose: F,
    cluster: Option<LocalCluster>,
    recorder: Option<Recorder>,
}

impl<F: Fn(&mut Settings) -> Result<Executors>> Host for LocalHost<F> {
    async fn start(&mut self, program_settings: Settings) -> Result<Driver> {
        warn_without_effect(&python::review(&program_settings)?);
        let mut settings = self.settings.clone();
        settings.extend(program_settings.iter());
        let cluster = match (self.choose)(&mut settings)? {
            Executors::Threads(shape) => {
                LocalCluster::start(settings, shape, Threads(program::engine)).await?
            }
            Executors::Processes(shape) => {
                let program = std::env::current_exe().context("cannot find this program's file")?;
                let arguments = vec!["executor".into(), "--child".into()];
                LocalCluster::start(settings, shape, Processes { program, arguments }).await?
            }
        };
        let membership = self.cluster.insert(cluster).driver().clone();
        let (recorder, driver) = Recorder::start(membership, &program_settings).await?;
        self.recorder = Some(recorder);
        Ok(driver)
    }

    async fn failed(&mut self) -> anyhow::Error {
        match &mut self.cluster {
            Some(cluster) => cluster.failed().await.into(),
            None => future::pending().await,
        }
    }

    async fn stop(&mut self) {
        if let Some(cluster) = &mut self.cluster {
            cluster.stop().await;
        }
    }
}

pub fn warn_without_effect(names: &[String]) {
    if !names.is_empty() {
        tracing::warn!("these have no effect: {}", names.join(", "));
    }
}
