//! A driver's web UI and event log, and `firesteel report`.

use std::io::Write;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::path::Path;
use std::time::Duration;
use std::{fs, io};

use anyhow::{Context, Result};
use firesteel_history::{Event, History, Parts, event};
use firesteel_jobs::Driver;
use firesteel_protocol::Membership;
use firesteel_session::SparkError;
use firesteel_settings::{Settings, env, known};
use firesteel_storage::Storage;
use tokio::net::TcpListener;
use tokio::sync::oneshot;
use tokio::task::{JoinHandle, spawn_blocking};
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

/// The release of Spark whose events these are.
const LOG_VERSION: &str = "4.0.0";
const LOG_INTERVAL: Duration = Duration::from_secs(5);
/// Where the UI is, once it listens.
const UI_URL: &str = "spark.driver.appUIAddress";
/// As Spark's `spark.port.maxRetries`.
const PORTS_TRIED: u16 = 17;

/// Serves a driver's web UI and writes its event log, until it is finished.
pub struct Recorder {
    history: History,
    _ui: Option<AbortOnDropHandle<io::Result<()>>>,
    log: Option<(oneshot::Sender<()>, JoinHandle<Result<()>>)>,
}

impl Recorder {
    /// Starts the UI and the log, as the settings ask. `program_settings` are those that the
    /// program has made itself.
    pub async fn start(
        mut membership: Membership,
        program_settings: &Settings,
    ) -> Result<(Self, Driver)> {
        let settings = &mut membership.settings.clone();
        settings.extend(program_settings.iter());
        let is_logged = settings.value(known::EVENT_LOG)?;
        let folder = settings.text(known::EVENT_LOG_DIR).filter(|_| is_logged).map(str::to_owned);
        let history = if folder.is_some() { History::with_log() } else { History::default() };
        let listener = listen(settings).await?;
        let base = settings.get("spark.ui.proxyBase").unwrap_or_default().to_owned();
        let server =
            listener.map(|listener| firesteel_history::serve(listener, history.clone(), base));
        let id = record_start(&history, settings);
        let mut log = None;
        if let Some(folder) = folder {
            let writer = Log { parts: Parts::new(&folder, &id), storage: Storage::new(settings) };
            let mark = |log: &mut Log| log.storage.put(&log.parts.marker(false), Vec::new());
            let (writer, marked) = writer.work(mark).await?;
            marked.context("cannot use spark.eventLog.dir")?;
            let (finish, finished) = oneshot::channel();
            log = Some((finish, tokio::spawn(writer.write_until(history.clone(), finished))));
        }
        membership.settings.extend(settings.get(UI_URL).map(|url| (UI_URL, url)));
        let driver = Driver { membership, history: history.clone() };
        Ok((
            Self { history, _ui: server.map(tokio::spawn).map(AbortOnDropHandle::new), log },
            driver,
        ))
    }

    /// Records the application's end, and completes the log. A log that cannot be completed does
    /// not fail the application, whose work is done.
    pub async fn finish(self) {
        let end = event::Application { time: firesteel_history::now(), ..Default::default() };
        self.history.record(Event::ApplicationEnd(end));
        if let Some((finish, writer)) = self.log {
            drop(finish);
            if let Ok(Err(error)) = writer.await {
                tracing::warn!("the event log is incomplete: {error:#}");
            }
        }
    }
}

async fn listen(settings: &mut Settings) -> Result<Option<TcpListener>> {
    if !settings.value(known::UI)? {
        return Ok(None);
    }
    let is_on_ipv6 = std::env::var(env::ADDRESS).is_ok_and(|address| address.contains(':'));
    let address: IpAddr = match settings.value(known::UI_IS_PUBLIC)? {
        true if is_on_ipv6 => Ipv6Addr::UNSPECIFIED.into(),
        true => Ipv4Addr::UNSPECIFIED.into(),
        _ => Ipv4Addr::LOCALHOST.into(),
    };
    let first = settings.value(known::UI_PORT)?;
    let ports = (first..=first.saturating_add(PORTS_TRIED - 1)).chain([0]);
    let choices: Vec<std::net::SocketAddr> = ports.map(|port| (address, port).into()).collect();
    let listener = TcpListener::bind(&*choices).await.context("cannot listen for the web UI")?;
    let url = format!("http://localhost:{}", listener.local_addr()?.port());
    tracing::info!("the web UI is at {url}");
    settings.set(UI_URL, url);
    Ok(Some(listener))
}

/// Records the application's start and settings, and gives its id.
fn record_start(history: &History, settings: &Settings) -> String {
    let time = firesteel_history::now();
    let id = settings.get("spark.app.id").map_or_else(|| format!("local-{time}"), str::to_owned);
    let name = settings.get("spark.app.name").unwrap_or_default().to_owned();
    let settings = settings.redacted().map(|(key, value)| (key.into(), value.into())).collect();
    history.record(Event::LogStart(event::LogStart { version: LOG_VERSION.into() }));
    history.record(Event::Environment(event::Environment { settings, ..Default::default() }));
    let start = event::Application { name, id: id.clone(), user: "spark".into(), time };
    history.record(Event::ApplicationStart(start));
    id
}

struct Log {
    parts: Parts,
    storage: Storage,
}

impl Log {
    /// Does `step` on a thread that may block, as a store's calls do, and hands the log back.
    async fn work<E: Into<SparkError>>(
        mut self,
        step: impl FnOnce(&mut Self) -> Result<(), E> + Send + 'static,
    ) -> Result<(Self, Result<(), SparkError>)> {
        let done = spawn_blocking(move || {
            let outcome = step(&mut self).map_err(Into::into);
            (self, outcome)
        });
        Ok(done.await?)
    }

    /// Writes the new lines at intervals, and marks the log complete once `finished` resolves.
    async fn write_until(
        mut self,
        history: History,
        mut finished: oneshot::Receiver<()>,
    ) -> Result<()> {
        loop {
            let is_last = timeout(LOG_INTERVAL, &mut finished).await.is_ok();
            let lines = history.take_lines();
            let outcome;
            (self, outcome) = self
                .work(move |Self { parts, storage }| {
                    parts.add(&lines, |path, content| storage.put(path, content))?;
                    if !is_last {
                        return Ok(());
                    }
                    storage.put(&parts.marker(true), Vec::new())?;
                    storage.remove(&parts.marker(false))
                })
                .await?;
            match outcome {
                _ if is_last => return Ok(outcome?),
                Ok(()) => {}
                Err(error) => tracing::warn!("cannot write the event log: {error}"),
            }
        }
    }
}

/// Writes the pages to `output`, or else to standard output.
pub fn report(log: &Path, output: Option<&Path>) -> Result<()> {
    let report = firesteel_history::read_log(log);
    let report = report.with_context(|| format!("cannot read {}", log.display()))?;
    let page = firesteel_history::single_file(&report);
    match output {
        Some(file) => {
            fs::write(file, page).with_context(|| format!("cannot write {}", file.display()))
        }
        None => Ok(io::stdout().write_all(page.as_bytes())?),
    }
}
