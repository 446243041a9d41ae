//! The bridge's requests. Each of the program's threads has a connection and asks one at a time.

use std::path::PathBuf;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result};
use bytes::Bytes;
use firesteel_jobs::{Jobs, MAX_RESTARTS, Pool};
use firesteel_session::SparkError;
use firesteel_settings::limits::MAX_TASKS;
use firesteel_settings::{Settings, known};
use firesteel_stage::merged_into;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::{OnceCell, mpsc, oneshot};
use tokio::task::JoinSet;
use tracing::level_filters::LevelFilter;

use crate::HostRequest;
use crate::context::{Context, Job};
use crate::lineage::Step;
use crate::sql::Call;
use firesteel_python::distributed::Distributed;
use firesteel_python::installation::Installation;
use firesteel_python::wire::{Connection, Listener};

/// After a connection could not be accepted, as when no descriptor is free.
const ACCEPT_PAUSE: Duration = Duration::from_secs(1);

/// The value for the header of an answer, and the pieces of its body.
pub type Reply = (Value, Vec<Bytes>);

/// What every request carries. It is read apart, so that it counts though the rest is refused.
#[derive(Default, Deserialize)]
struct Envelope {
    /// The handles that the program has dropped since its last request.
    forgotten: Vec<u64>,
}

#[derive(Deserialize)]
#[serde(tag = "op", rename_all = "snake_case")]
enum Request {
    /// Gives the settings that the application was submitted with, and the archives of modules that
    /// they name.
    Settings,
    /// Each pool has its name, whether it is FAIR inside, its minimum share and its weight.
    Start {
        settings: Settings,
        pools: Vec<(String, bool, u32, u32)>,
    },
    List {
        paths: Vec<String>,
        /// What the program has set of Hadoop's keys.
        storage: Settings,
    },
    Distribute {
        path: String,
        unpack: bool,
    },
    Blob {
        path: PathBuf,
        ranges: Vec<(u64, u64)>,
    },
    Cache,
    /// Gives the range of partitions that each of the fewer ones is made of.
    Coalesce {
        from: usize,
        to: usize,
    },
    /// Deletes a cache's blocks or a blob, though lineage may still name it.
    Release {
        id: u64,
    },
    /// Makes a cache a local checkpoint, or else gives the partitions that must first be computed.
    Seal {
        id: u64,
        partitions: u32,
    },
    /// The accumulator updates that the bridge has not had, as frames.
    Updates,
    LogLevel {
        level: String,
    },
    Shuffle {
        steps: Vec<Step>,
        reduces: u32,
    },
    Run(Job),
    Session {
        like: Option<u64>,
        settings: Settings,
    },
    Configure {
        session: u64,
        changes: Vec<(String, Option<String>)>,
    },
    Sql(Call),
    Cancel {
        number: u64,
    },
    Progress,
    LastWords {
        message: String,
    },
}

pub struct Server {
    pub last_words: Mutex<Option<String>>,
    settings: Settings,
    /// The files that the settings name, which are already in place.
    files: Vec<Distributed>,
    /// Held while a file is added.
    adding: tokio::sync::Mutex<()>,
    host: mpsc::Sender<HostRequest>,
    context: OnceCell<Arc<Context>>,
    installation: Installation,
}

impl Server {
    pub fn new(
        installation: Installation,
        settings: Settings,
        files: Vec<Distributed>,
        host: mpsc::Sender<HostRequest>,
    ) -> Self {
        Self {
            last_words: Mutex::default(),
            settings,
            files,
            adding: Default::default(),
            host,
            context: OnceCell::new(),
            installation,
        }
    }

    pub async fn serve(self: Arc<Self>, listener: Listener) {
        let mut connections = JoinSet::new();
        loop {
            match listener.accept().await {
                Ok(connection) => {
                    while connections.try_join_next().is_some() {}
                    connections.spawn(Arc::clone(&self).converse(connection));
                }
                Err(error) => {
                    tracing::warn!("cannot accept a connection from the program: {error}");
                    tokio::time::sleep(ACCEPT_PAUSE).await;
                }
            }
        }
    }

    /// Answers the requests of one connection. An answer holds a `value` or an `error`, and counts
    /// the accumulator updates so far. Messages with a `part` of a long result may come before it.
    async fn converse(self: Arc<Self>, mut connection: Connection) -> std::io::Result<()> {
        loop {
            let (request, body) = connection.receive_unparsed().await?;
            let Envelope { forgotten } =
                serde_json::from_slice::<Envelope>(&request).unwrap_or_default();
            if let Some(context) = self.context.get() {
                forgotten.into_iter().for_each(|id| context.handles.lock().forget(id));
            }
            let (early, mut parts) = mpsc::channel::<Reply>(1);
            let mut answer = pin!(self.answer(&request, body, early));
            let outcome = loop {
                tokio::select! {
                    biased;
                    outcome = &mut answer => break outcome,
                    Some(part) = parts.recv() => send_part(&mut connection, part).await?,
                    () = connection.closed() => return Ok(()),
                }
            };
            while let Ok(part) = parts.try_recv() {
                send_part(&mut connection, part).await?;
            }
            let updates = self.context.get().map_or(0, |context| context.count_updates());
            let (header, body) = match outcome {
                Ok((value, body)) => (json!({"value": value, "updates": updates}), body),
                Err(error) => {
                    let parameters =
                        error.downcast_ref().map(|cause: &SparkError| &cause.parameters);
                    let message = format!("{error:#}");
                    (
                        json!({"error": message, "parameters": parameters, "updates": updates}),
                        vec![],
                    )
                }
            };
            connection.send(&header, &body).await?;
        }
    }

    async fn answer(
        &self,
        request: &[u8],
        body: Bytes,
        early: mpsc::Sender<Reply>,
    ) -> Result<Reply> {
        let request: Request =
            serde_json::from_slice(request).context("cannot read the program's request")?;
        let context = || self.context.get().context("there is no SparkContext");
        let value = match request {
            Request::Settings => {
                let includes = Distributed::includes(&self.settings)?;
                json!({"settings": self.settings, "includes": includes})
            }
            Request::Start { settings, pools } => {
                let Context { settings, .. } =
                    &**self.context.get_or_try_init(|| self.start(settings, pools)).await?;
                let memory = settings.given(known::EXECUTOR_MEMORY)?;
                json!({"settings": settings, "memory": memory, "max_tasks": MAX_TASKS, "max_restarts": MAX_RESTARTS})
            }
            Request::List { paths, storage } => {
                let listed = firesteel_storage::blocking(move || {
                    firesteel_storage::raw::list(&paths, &storage)
                });
                json!(listed.await.map_err(SparkError::from)?)
            }
            Request::Distribute { path, unpack } => {
                let _alone = self.adding.lock().await;
                let scratch = self.installation.folder().join("scratch");
                let file =
                    Distributed::parse(&path, unpack)?.fetched(&context()?.settings, &scratch)?;
                // Here first: a file that cannot be installed would fail every later task.
                if !context()?.has(&file)? {
                    file.install(&file.path, &self.installation.files())?;
                    context()?.distribute(&file)?;
                }
                Value::Null
            }
            Request::Blob { path, ranges } => {
                json!(
                    context()?
                        .blob(&path, ranges.into_iter().map(|(start, end)| start..end).collect())?
                )
            }
            Request::Cache => json!(context()?.cache()),
            Request::Coalesce { from, to } => {
                let ranges = (0..to).map(|partition| merged_into(partition, from, to));
                ranges.map(|range| json!([range.start, range.end])).collect()
            }
            Request::Release { id } => {
                json!(context()?.handles.lock().shared.get(&id).map(|shared| shared.release()))
            }
            Request::Seal { id, partitions } => {
                let cache = context()?.handles.lock().shared.get(&id).cloned();
                json!(
                    cache
                        .context("a cache has been dropped")?
                        .seal("a local checkpoint", partitions)
                )
            }
            Request::Updates => {
                let (count, frames) = context()?.take_updates();
                return Ok((json!(count), frames));
            }
            Request::LogLevel { level } => {
                // The libraries' own debugging is not what a program asks for.
                let level = match level.as_str() {
                    "OFF" | "FATAL" | "ERROR" => LevelFilter::ERROR,
                    "WARN" => LevelFilter::WARN,
                    _ => LevelFilter::INFO,
                };
                json!(self.host.send(HostRequest::LogLevel(level)).await.is_ok())
            }
            Request::Shuffle { steps, reduces } => {
                json!(context()?.shuffle(steps, reduces, &body)?)
            }
            Request::Run(job) => return context()?.run(job, &body).await,
            Request::Session { like, settings } => json!(context()?.new_session(like, settings)?),
            Request::Configure { session, changes } => context()?.configure(session, changes)?,
            Request::Sql(call) => return context()?.call(call, body, early).await,
            Request::Cancel { number } => json!(context()?.cancel(number)),
            Request::Progress => context()?.progress(),
            Request::LastWords { message } => json!(self.last_words.lock().replace(message)),
        };
        Ok((value, Vec::new()))
    }

    async fn start(
        &self,
        settings: Settings,
        pools: Vec<(String, bool, u32, u32)>,
    ) -> Result<Arc<Context>> {
        let (reply, answer) = oneshot::channel();
        self.host
            .send(HostRequest::Context { settings, reply })
            .await
            .ok()
            .context("the run is ending")?;
        let driver = answer.await??;
        let pools = pools.into_iter().map(|(name, fair, min_share, weight)| Pool {
            name,
            fair,
            min_share,
            weight,
        });
        let context = Context::new(
            Jobs::connect(&driver, pools.collect()).await?,
            driver.membership.settings.clone(),
        );
        for file in &self.files {
            context.distribute(file)?;
        }
        Ok(context.into())
    }
}

/// Waits while the socket is full, which holds back the request that made the part.
async fn send_part(connection: &mut Connection, (part, body): Reply) -> std::io::Result<()> {
    connection.send(&json!({"part": part}), &body).await
}
