//! The slots and the queue behind them.
//!
//! One lock covers the attempts and the outbox, so every ending is either in a report or follows
//! it. A task that ends starts the next itself, without waiting for any other thread.

use std::collections::{BTreeMap, VecDeque};
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Instant;

use firesteel_protocol::control::ended::Outcome;
use firesteel_protocol::control::from_executor::Message;
use firesteel_protocol::control::{
    Ended, ExecutorReport, FromExecutor, Heartbeat, Kill, Launch, StageKey, Work,
};
use firesteel_protocol::link::{Executor, Opening, Outbox};
use futures::FutureExt;
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::oneshot;

use crate::courier::Courier;
use crate::stages::{Loader, Stages};
use crate::store::Store;
use crate::{Engine, Preparation, Progress, Stage, StageContext, Task, outcome};

/// Only short tasks are queued in such numbers for each slot.
const LONG_QUEUE: usize = 8;

pub struct Runner {
    engine: Box<dyn Engine>,
    context: StageContext,
    store: Arc<Store>,
    compute: Handle,
    io: Handle,
    slots: usize,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    outbox: Outbox<Executor>,
    free_slots: u32,
    queue: VecDeque<Queued>,
    /// By attempt: those that compute, and those that only wait for the driver's answer.
    started: BTreeMap<u64, Started>,
    stages: Stages,
}

struct Queued {
    launch: Launch,
    courier: Arc<Courier>,
    preparation: Option<Preparation>,
}

struct Started {
    launch: Launch,
    since: Instant,
    /// When it gave up its slot.
    until: Option<Instant>,
    progress: Arc<Progress>,
    /// Dropping it kills the attempt, unless that has handed in its output.
    alive: Option<oneshot::Sender<()>>,
}

impl Runner {
    pub fn new(
        engine: Box<dyn Engine>,
        context: StageContext,
        store: Arc<Store>,
        compute: Handle,
        slots: u32,
    ) -> Self {
        let state = Mutex::new(State { free_slots: slots, ..State::default() });
        Self {
            engine,
            context,
            store,
            compute,
            io: Handle::current(),
            slots: slots as usize,
            state,
        }
    }

    /// Opens a connection with `report`, once the attempts, outputs and stages are added to it.
    pub fn connect(&self, opening: Opening<Executor>, mut report: ExecutorReport) {
        let mut state = self.state.lock();
        let started = state.started.values().map(|started| &started.launch);
        let queued = state.queue.iter().map(|queued| &queued.launch);
        report.attempts = started.chain(queued).cloned().collect();
        report.outputs = self.store.report();
        report.cached = self.context.0.cache.report();
        report.stages = state.stages.report();
        state.outbox = opening.open(report);
    }

    pub fn send(&self, message: Message) {
        self.state.lock().send(message);
    }

    pub fn heartbeat(&self) {
        let usage = Some(self.engine.usage());
        let state = self.state.lock();
        let running = state.started.values().map(Started::work).collect();
        state.send(Message::Heartbeat(Heartbeat { running, usage }));
    }

    pub fn launch(self: &Arc<Self>, launch: Launch, courier: Arc<Courier>) {
        let mut state = self.state.lock();
        state.stages.open(&launch);
        state.queue.push_back(Queued { launch, courier, preparation: None });
        self.fill_slots(&mut state);
    }

    pub fn kill(&self, Kill { attempt, only_if_queued }: Kill) {
        let mut state = self.state.lock();
        if let Some(position) =
            state.queue.iter().position(|queued| queued.launch.attempt == attempt)
        {
            state.queue.remove(position);
            state.send_ended(Work { attempt, ..Work::default() }, outcome::KILLED);
        } else if !only_if_queued && let Some(started) = state.started.get_mut(&attempt) {
            started.alive = None;
        }
    }

    pub fn end_stage(&self, stage: StageKey) {
        self.state.lock().stages.end(stage);
    }

    /// Makes every stage load afresh, since what it has read may be gone.
    pub fn unload_stages(&self) {
        self.state.lock().stages.unload_all();
    }

    fn fill_slots(self: &Arc<Self>, state: &mut State) {
        while state.free_slots > 0
            && let Some(Queued { launch, courier, preparation }) = state.queue.pop_front()
        {
            state.free_slots -= 1;
            courier.set_unhurried(state.queue.len() >= LONG_QUEUE * self.slots);
            let (alive, killed) = oneshot::channel();
            let progress = Arc::<Progress>::default();
            let loader = state.stages.loader(&launch);
            let started = Started {
                launch: launch.clone(),
                since: Instant::now(),
                until: None,
                progress: Arc::clone(&progress),
                alive: Some(alive),
            };
            state.started.insert(launch.attempt, started);
            let run = Arc::clone(self).run(launch, progress, courier, loader, killed);
            self.compute.spawn(run.map(|()| drop(preparation)));
        }
    }

    /// Lets a stage fetch ahead for the first of its tasks that is next in line for some slot.
    fn prepare_next(&self, key: StageKey, stage: &dyn Stage) {
        let mut state = self.state.lock();
        let mut next = state.queue.iter_mut().take(self.slots);
        let is_due =
            |queued: &&mut Queued| queued.launch.stage == Some(key) && queued.preparation.is_none();
        let Some(queued) = next.find(is_due) else { return };
        let Launch { attempt, partition, .. } = queued.launch;
        queued.preparation = Some(Preparation::new());
        drop(state);
        let preparation = stage.prepare(partition);
        if !preparation.is_empty()
            && let Some(queued) =
                self.state.lock().queue.iter_mut().find(|queued| queued.launch.attempt == attempt)
        {
            queued.preparation = Some(preparation);
        }
    }

    /// Holds a slot from start to end.
    async fn run(
        self: Arc<Self>,
        launch: Launch,
        progress: Arc<Progress>,
        courier: Arc<Courier>,
        loader: Loader,
        killed: oneshot::Receiver<()>,
    ) {
        let (attempt, key) = (launch.attempt, launch.stage.unwrap_or_default());
        let compute = async {
            let stage = loader.load(key, &courier, &*self.engine, &self.context).await?;
            let Some(stage) = stage else { return Ok(None) };
            self.prepare_next(key, &*stage);
            let mut task =
                Task::new(launch, progress, courier, &self.store, Arc::clone(&self.context.0))?;
            stage.run(&mut task).await?;
            task.hand_in().await.map(Some)
        };
        let compute = async {
            tokio::select! {
                biased;
                _ = killed => Ok(None),
                handed_in = compute => handed_in,
            }
        };
        let handed_in = AssertUnwindSafe(compute).catch_unwind().await;
        match handed_in.unwrap_or_else(|panic| Err(outcome::panicked(&*panic))) {
            Ok(Some(answer)) => {
                let runner = Arc::clone(&self);
                self.io.spawn(async move { runner.end(attempt, outcome::of(answer.await)) });
            }
            unfinished => self.end(attempt, outcome::of(unfinished.map(|_| outcome::KILLED))),
        }
        // If this was the last use of a stage, its memory is free before the next task starts.
        drop(loader);
        let mut state = self.state.lock();
        state.started.entry(attempt).and_modify(|started| started.until = Some(Instant::now()));
        state.free_slots += 1;
        self.fill_slots(&mut state);
    }

    fn end(&self, attempt: u64, outcome: Outcome) {
        let mut state = self.state.lock();
        // The next job may follow this ending at once, and should find the blocks.
        self.context.0.cache.take_news().into_iter().for_each(|news| state.send(news));
        if let Some(started) = state.started.remove(&attempt) {
            outcome::log(&started.launch, &outcome);
            state.stages.attempt_ended(&started.launch, matches!(outcome, Outcome::Success(_)));
            state.send_ended(started.work(), outcome);
        }
    }
}

impl State {
    fn send(&self, message: Message) {
        self.outbox.send(FromExecutor { message: Some(message) });
    }

    fn send_ended(&self, work: Work, outcome: Outcome) {
        self.send(Message::Ended(Ended { work: Some(work), outcome: Some(outcome) }));
    }
}

impl Started {
    fn work(&self) -> Work {
        let micros = (self.until.unwrap_or_else(Instant::now) - self.since).as_micros() as u64;
        Work { attempt: self.launch.attempt, micros, ..self.progress.work() }
    }
}
