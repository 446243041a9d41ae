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
    /// Starts the executors, or joins those that run. `program_settings` are those that the program
    /// has made itself.
    async fn start(&mut self, program_settings: Settings) -> Result<Driver>;

    /// Resolves if no job can finish any more.
    async fn failed(&mut self) -> anyhow::Error {
        std::future::pending().await
    }

    /// Stops the executors, if `start` has started them.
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
    let (mut program, requests) = Program::start(main, arguments, settings)?;
    let error = tokio::select! {
        // Ctrl-C reaches the program too, and its own ending must not hide the signal.
        biased;
        error = interruption => error,
        error = serve(requests, host) => error,
        ended = program.wait() => return ended,
    };
    program.stop().await;
    Err(error)
}

async fn serve(mut requests: mpsc::Receiver<HostRequest>, host: &mut impl Host) -> anyhow::Error {
    loop {
        tokio::select! {
            Some(request) = requests.recv() => match request {
                HostRequest::Context { settings, reply } => drop(reply.send(host.start(settings).await)),
                HostRequest::LogLevel(level) => console::set_log_level(level),
            },
            error = host.failed() => return error,
        }
    }
}

/// Refuses the settings that a submission would refuse, and gives the names of those that have no
/// effect.
pub fn review(program_settings: &Settings) -> Result<Vec<String>> {
    let mut reviewed = program_settings.clone();
    reviewed.unset("spark.master");
    reviewed.set(firesteel_settings::known::LANGUAGE.key, "python");
    let without_effect = SettingsReview::of(&reviewed).accept()?;
    // PySpark sets one of these itself.
    Ok(without_effect
        .into_iter()
        .filter(|key| key != "spark.serializer.objectStreamReset")
        .collect())
}
