//! A run on this machine, where this process is both the scheduler and the driver.

use std::future;

use anyhow::{Context, Result};
use firesteel_jobs::Driver;
use firesteel_local::{LocalCluster, Processes, Shape, Threads};
use firesteel_settings::{Settings, known};
use futures::future::OptionFuture;

use crate::history::Witness;
use crate::program::{self, Program};
use crate::python::{self, Host};
use crate::signals;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Executors {
    Threads(Shape),
    Processes(Shape),
}

/// `choose` picks the executors once the settings are known. A Python program may add to those.
pub async fn run(
    program: Program,
    mut settings: Settings,
    choose: impl Fn(&mut Settings) -> Result<Executors>,
) -> Result<()> {
    let signal = signals::next()?;
    if settings.text(known::TABLES_FOLDER).is_none() {
        settings.set(known::TABLES_FOLDER.key, "spark-warehouse");
    }
    let mut host = Laptop { settings: settings.clone(), choose, cluster: None, witness: None };
    let outcome = program.run(settings, &mut host, async { signal.await.into() }).await;
    host.stop().await;
    OptionFuture::from(host.witness.map(Witness::finish)).await;
    outcome
}

struct Laptop<F> {
    settings: Settings,
    choose: F,
    cluster: Option<LocalCluster>,
    witness: Option<Witness>,
}

impl<F: Fn(&mut Settings) -> Result<Executors>> Host for Laptop<F> {
    async fn start(&mut self, own: Settings) -> Result<Driver> {
        warn_without_effect(&python::review(&own)?);
        let mut settings = self.settings.clone();
        settings.extend(own.iter());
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
        let (witness, driver) = Witness::start(membership, &own).await?;
        self.witness = Some(witness);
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
