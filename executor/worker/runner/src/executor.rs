//! An executor's life: it starts up, does as the scheduler says, and stops or leaves.

use std::fmt::Display;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use firesteel_protocol::control::to_executor::Message;
use firesteel_protocol::control::{ExecutorReport, Leaving, StageKey, from_executor};
use firesteel_protocol::link::{self, Event, Link};
use firesteel_protocol::{Listener, Membership};
use firesteel_settings::known;
use futures::FutureExt;
use futures::future::OptionFuture;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::runtime::{Builder, Handle, Runtime};
use tokio::time::{Instant, MissedTickBehavior, interval, sleep_until};

use crate::cache::Cache;
use crate::courier::Courier;
use crate::fetch::{self, Fetcher};
use crate::runner::Runner;
use crate::store::Store;
use crate::volume::Volume;
use crate::{Engine, Resources, StageContext, WorkerError};

const HEARTBEAT: Duration = Duration::from_secs(1);
/// Just within a pod's default grace period.
const LEAVE_WITHIN: Duration = Duration::from_secs(28);
/// Plans are walked recursively. Only the pages that are touched cost memory.
const STACK_BYTES: usize = 64 << 20;

/// Runs an executor until the scheduler stops it, and then deletes its files.
///
/// When `leave` resolves, the executor asks to be decommissioned: it finishes its running tasks and
/// serves its peers until they have taken over its output, but for no longer than
/// `spark.executor.decommission.forceKillTimeout`. Dropping this future is like a crash, and leaves
/// the files for the next start.
pub async fn run<E: Engine, Failure: Display>(
    membership: Membership,
    local_dirs: Vec<PathBuf>,
    memory: u64,
    engine: impl FnOnce(&Resources) -> Result<E, Failure>,
    leave: impl Future<Output = ()>,
) -> Result<(), WorkerError> {
    let settings = &membership.settings;
    let bytes_in_flight = settings.value(known::BYTES_IN_FLIGHT)?;
    let leave_within = settings.given(known::FORCE_KILL_TIMEOUT)?.unwrap_or(LEAVE_WITHIN);
    let cache_bytes = settings.given(known::CACHE_SIZE)?.unwrap_or(memory);
    let slots = membership.slots.max(1);

    raise_file_limit();
    let volume = Volume::open(&local_dirs, &membership.identity)?;
    let store = Arc::new(Store::open(volume.shuffle_dirs()).map_err(WorkerError::Recover)?);
    let (spill_dirs, settings) = (volume.spill_dirs(), settings.clone());
    let engine = engine(&Resources { memory, slots: slots as usize, spill_dirs, settings })
        .map_err(|error| WorkerError::Engine(error.to_string()))?;
    let (compute, handle) = Compute::start(slots)?;
    let listener = membership.listen().await?;
    let cache = Arc::new(Cache::new(volume.spill_dirs().swap_remove(0), cache_bytes));
    let address = listener.address().to_string();
    let fetcher = Arc::new(Fetcher::new(
        Arc::clone(&store),
        cache,
        address,
        membership.clone(),
        bytes_in_flight,
    ));
    let context = StageContext(Arc::clone(&fetcher));
    let runner = Runner::new(Box::new(engine), context, Arc::clone(&store), handle, slots);

    let executor = Executor { membership, runner: Arc::new(runner), fetcher, driver: None };
    executor.serve(listener, store, leave, leave_within).await?;
    drop(compute);
    volume.delete();
    Ok(())
}

struct Executor {
    membership: Membership,
    runner: Arc<Runner>,
    fetcher: Arc<Fetcher>,
    /// With its address.
    driver: Option<(String, Arc<Courier>)>,
}

impl Executor {
    async fn serve(
        mut self,
        listener: Listener,
        store: Arc<Store>,
        leave: impl Future<Output = ()>,
        leave_within: Duration,
    ) -> Result<(), WorkerError> {
        let report = ExecutorReport {
            incarnation: SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64,
            address: listener.address().to_string(),
            slots: self.membership.slots.max(1),
            ..ExecutorReport::default()
        };
        let mut server =
            pin!(listener.serve(fetch::routes(store, Arc::clone(&self.fetcher.cache))));
        let mut link = Link::<link::Executor>::start(&self.membership);
        let mut heartbeats = interval(HEARTBEAT);
        heartbeats.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut leave = pin!(leave.fuse());
        let mut deadline = None;
        loop {
            tokio::select! {
                event = link.recv() => match event {
                    Ok(Event::Messages(messages)) => {
                        for message in messages.into_iter().filter_map(|sent| sent.message) {
                            if self.obey(message)?.is_break() {
                                return Ok(());
                            }
                        }
                    }
                    Ok(Event::Connected(opening)) => {
                        self.runner.connect(opening, report.clone());
                        if deadline.is_some() {
                            self.runner.send(from_executor::Message::Leaving(Leaving {}));
                        }
                    }
                    Err(_) if deadline.is_some() => return Ok(()),
                    Err(refusal) => return Err(refusal.into()),
                },
                _ = heartbeats.tick() => self.runner.heartbeat(),
                () = &mut leave => {
                    deadline = Some(Instant::now() + leave_within);
                    self.runner.send(from_executor::Message::Leaving(Leaving {}));
                }
                Some(()) = OptionFuture::from(deadline.map(sleep_until)) => {
                    tracing::warn!("leaving before the scheduler has said that all is handed over");
                    return Ok(());
                }
                ended = &mut server => return Ok(ended?),
            }
        }
    }

    fn obey(&mut self, message: Message) -> Result<ControlFlow<()>, WorkerError> {
        match message {
            Message::Driver(address) => {
                if self.driver.as_ref().is_none_or(|(known, _)| *known != address) {
                    let courier = Courier::new(&self.membership, &address)?;
                    self.driver = Some((address, Arc::new(courier)));
                }
            }
            Message::Launch(launch) => {
                let (_, courier) = self.driver.as_ref().ok_or(WorkerError::NoDriver)?;
                self.runner.launch(launch, Arc::clone(courier));
            }
            Message::Kill(kill) => self.runner.kill(kill),
            Message::Locations(locations) => {
                if self.fetcher.locate(prost::Message::decode(locations)?) {
                    self.runner.unload_stages();
                }
            }
            Message::StageEnded(stage) => self.runner.end_stage(stage),
            Message::Release(release) => {
                release.datasets.iter().for_each(|dataset| self.fetcher.cache.release(*dataset));
                for shuffle in release.shuffles {
                    self.runner.end_stage(StageKey::of_shuffle(shuffle));
                    self.fetcher.release(shuffle);
                }
            }
            Message::TakeOver(order) => {
                let (fetcher, runner) = (Arc::clone(&self.fetcher), Arc::clone(&self.runner));
                // It has a thread of its own, since it writes files and must not wait for a slot.
                tokio::task::spawn_blocking(move || {
                    let took_over = Handle::current().block_on(fetcher.take_over(order));
                    runner.send(from_executor::Message::TookOver(took_over));
                });
            }
            Message::Stop(_) => return Ok(ControlFlow::Break(())),
        }
        Ok(ControlFlow::Continue(()))
    }
}

/// The threads that tasks run on. Dropping it does not wait for a task that never yields.
struct Compute(Option<Runtime>);

impl Compute {
    fn start(slots: u32) -> Result<(Self, Handle), WorkerError> {
        let runtime = Builder::new_multi_thread()
            .worker_threads(slots as usize)
            .thread_name("task")
            .thread_stack_size(STACK_BYTES)
            .enable_all()
            .build()
            .map_err(WorkerError::Threads)?;
        let handle = runtime.handle().clone();
        Ok((Self(Some(runtime)), handle))
    }
}

impl Drop for Compute {
    fn drop(&mut self) {
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_background();
        }
    }
}

/// Raises this process's limit on open files, as far as it may. Every live shuffle keeps its files
/// open, and the usual soft limit is only 1024.
pub fn raise_file_limit() {
    let maximum = getrlimit(Resource::Nofile).maximum;
    if let Err(error) = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }) {
        tracing::debug!("cannot raise the limit on open files: {error}");
    }
}
