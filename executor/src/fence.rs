//! Pauses a pod's driver while no leader confirms its run, since another may be taking its place.

use std::time::{Duration, Instant};
use std::{process, thread};

use anyhow::{Context, Result};
use firesteel_protocol::Membership;
use firesteel_protocol::confirmation::{self, PAUSE_AFTER};
use firesteel_storage::fence;
use tokio::sync::watch;
use tokio::time::{interval, sleep_until};

use crate::descendants::{self, Paused};

/// How often a paused driver looks for processes that have started since.
const RESCAN_INTERVAL: Duration = Duration::from_millis(250);

/// Returns once a leader has confirmed the run. For the rest of the process's life, its commits and
/// the processes that it starts are then held whenever the last confirmation has lapsed.
pub async fn start(driver: Membership) -> Result<()> {
    descendants::adopt_orphans().context("cannot keep track of the program's processes")?;
    let (deadlines, mut deadline) = watch::channel(Instant::now());
    let watched = deadline.clone();
    // With a thread of its own, it is on time however busy the driver is.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    thread::Builder::new().name("fence".into()).spawn(move || {
        let confirmations = confirmation::follow(&driver, |asked_at| {
            fence::open_until(asked_at + PAUSE_AFTER);
            deadlines.send_replace(asked_at + PAUSE_AFTER);
        });
        let Err(error) = runtime.block_on(async {
            tokio::select! {
                never = confirmations => match never {},
                failure = pause_when_due(watched) => failure,
            }
        });
        // The end of a container's first process is the end of all its others.
        tracing::error!("exiting, since the program cannot be paused: {error:#}");
        process::exit(1);
    })?;
    Ok(deadline.changed().await?)
}

async fn pause_when_due(
    mut deadline: watch::Receiver<Instant>,
) -> Result<std::convert::Infallible> {
    deadline.changed().await?;
    loop {
        let due = *deadline.borrow();
        sleep_until(due.into()).await;
        if fence::is_open() {
            continue;
        }
        let (mut paused, mut rescans) = (Paused::below(process::id()), interval(RESCAN_INTERVAL));
        // Before the log is written, which may block.
        paused.stop_all()?;
        tracing::warn!("pausing: no operator has confirmed this run for {PAUSE_AFTER:?}");
        while !fence::is_open() {
            rescans.tick().await;
            paused.stop_all()?;
        }
        drop(paused);
        tracing::info!("resuming: the operator has confirmed this run");
    }
}
