//! The kinds of program, and the engine that runs the tasks of all.

use anyhow::Result;
use firesteel_crds::Source;
use firesteel_operators::SqlEngine;
use firesteel_python_bridge::Main;
use firesteel_python_worker::PythonEngine;
use firesteel_settings::Settings;
use firesteel_worker::Resources;

use crate::python::{self, Host};
use crate::{script, serve};

pub enum Program {
    Sql(String),
    /// With its arguments.
    Python(Main, Vec<String>),
    /// Whatever Spark Connect clients ask for.
    Server(std::net::SocketAddr),
}

impl Program {
    pub fn new(source: Source, arguments: &[String], settings: &Settings) -> Result<Self> {
        let main = match source {
            Source::ConnectServer => return Ok(Self::Server(serve::address_in_pod(settings)?)),
            Source::Inline(text) => Main::Source(text),
            Source::File(path) => Main::File(path.into()),
        };
        if settings.is_python() {
            return Ok(Self::Python(main, arguments.to_vec()));
        }
        if !arguments.is_empty() {
            tracing::warn!(
                "a SQL script takes no arguments, so these have no effect: {}; \
                 pass values as settings and write ${{name}}",
                arguments.join(" ")
            );
        }
        Ok(Self::Sql(match main {
            Main::Source(text) => text,
            Main::File(ref path)
                if let Some(url) = path.to_str().filter(|it| it.contains("://")) =>
            {
                script::receive(url, |text| {
                    let outcome = firesteel_storage::raw::download(url, settings, text);
                    Ok(outcome.map_err(firesteel_session::SparkError::from)?)
                })?
            }
            Main::File(path) => script::read(path)?,
        }))
    }

    /// Runs to the end, or until `signal` gives the error to end with.
    pub async fn run(
        self,
        settings: Settings,
        host: &mut impl Host,
        signal: impl Future<Output = anyhow::Error>,
    ) -> Result<()> {
        match self {
            Self::Python(main, arguments) => {
                python::run(main, &arguments, settings, host, signal).await
            }
            Self::Server(address) => {
                let driver = host.start(Settings::default()).await?;
                tokio::select! {
                    ended = serve::answer(address, &driver) => ended,
                    error = interruption(host, signal) => Err(error),
                }
            }
            Self::Sql(text) => {
                let driver = host.start(Settings::default()).await?;
                script::run(text, &driver, interruption(host, signal)).await
            }
        }
    }
}

async fn interruption(
    host: &mut impl Host,
    signal: impl Future<Output = anyhow::Error>,
) -> anyhow::Error {
    let error = tokio::select! {
        signal = signal => signal,
        failure = host.failed() => failure,
    };
    // The executors go first, so that they add nothing to what the program then removes.
    host.stop().await;
    error
}

pub fn engine(resources: &Resources) -> Result<PythonEngine> {
    Ok(PythonEngine::new(resources, SqlEngine::new(resources)?))
}
