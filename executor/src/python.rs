//! The driver's work for a Python program, in a pod and in a local run alike.

use anyhow::Result;
use firesteel_crds::SettingsReview;
use firesteel_jobs::Driver;
use firesteel_python_bridge::{HostRequest, Main, Program};
use firesteel_settings::Settings;
use tokio::sync::mpsc;

use crate::console;

/// Where a program's `SparkContext` gets its executors.
pub trait Host {
    /// `own` are the settings that the program has made itself.
    async fn start(&mut self, own: Settings) -> Result<Driver>;

    /// Resolves if no job can finish any more.
    async fn failed(&mut self) -> anyhow::Error {
        std::future::pending().await
    }

    /// Stops the executors, if they are its own.
    async fn stop(&mut self) {}
}

/// Runs the program to its end, or until `interruption` gives the error to end with.
pub async fn run(
    main: Main,
    arguments: &[String],
    settings: Settings,
    host: &mut impl Host,
    interruption: impl Future<Output = anyhow::Error>,
) -> Result<()> {
    firesteel_worker::raise_file_limit();
    let (mut program, wishes) = Program::start(main, arguments, settings)?;
    let error = tokio::select! {
        // Ctrl-C reaches the program too, and its own ending must not hide the signal.
        biased;
        error = interruption => error,
        error = serve(wishes, host) => error,
        ended = program.wait() => return ended,
    };
    program.stop().await;
    Err(error)
}

async fn serve(mut wishes: mpsc::Receiver<HostRequest>, host: &mut impl Host) -> anyhow::Error {
    loop {
        tokio::select! {
            Some(wish) = wishes.recv() => match wish {
                HostRequest::Context { settings, reply } => drop(reply.send(host.start(settings).await)),
                HostRequest::LogLevel(level) => console::set_log_level(level),
            },
            error = host.failed() => return error,
        }
    }
}

/// Refuses what a program sets as it would be refused on submission, and gives what does nothing.
pub fn review(own: &Settings) -> Result<Vec<String>> {
    let mut own = own.clone();
    own.unset("spark.master");
    own.set(firesteel_settings::known::LANGUAGE.key, "python");
    let without_effect = SettingsReview::of(&own).accept()?;
    // PySpark sets one of these itself.
    Ok(without_effect
        .into_iter()
        .filter(|key| key != "spark.serializer.objectStreamReset")
        .collect())
}
