//! A run on this machine, where this process is both the scheduler and the driver.

use anyhow::{Context, Result};
use firesteel_local::{LocalCluster, Processes, Shape, Threads};
use firesteel_settings::Settings;
use firesteel_stage::SqlEngine;

use crate::{script, signals};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Executors {
    Threads(Shape),
    Processes(Shape),
}

pub async fn run(script: String, settings: Settings, executors: Executors) -> Result<()> {
    let signal = signals::next()?;
    let mut cluster = match executors {
        Executors::Threads(shape) => {
            LocalCluster::start(settings, shape, Threads(SqlEngine::new)).await?
        }
        Executors::Processes(shape) => {
            let program = std::env::current_exe().context("cannot find this program's file")?;
            let arguments = vec!["executor".into(), "--child".into()];
            LocalCluster::start(settings, shape, Processes { program, arguments }).await?
        }
    };
    let driver = cluster.driver().clone();
    let interruption = async {
        let error = tokio::select! {
            signal = signal => signal.into(),
            failure = cluster.failed() => failure.into(),
        };
        // The executors go first, so that they add nothing to what the script then removes.
        cluster.stop().await;
        error
    };
    let outcome = script::run(script, &driver, interruption).await;
    cluster.stop().await;
    outcome
}

pub fn warn_without_effect(names: &[String]) {
    if !names.is_empty() {
        tracing::warn!("these have no effect: {}", names.join(", "));
    }
}
