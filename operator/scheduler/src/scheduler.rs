//! The state machine: takes in one event, lets the timers fire, and then acts on the outcome.

use std::mem::take;
use std::time::Duration;

use firesteel_protocol::control::to_executor::Message;
use firesteel_protocol::control::{Stop, from_executor, to_driver};

use crate::allocation::Allocator;
use crate::dag::DagScheduler;
use crate::env::{Env, Link, Timer};
use crate::reports::Recovery;
use crate::tasks::TaskScheduler;
use crate::{Action, Config, Event, ExecutorId, Load, Set};

const PROGRESS_INTERVAL: Duration = Duration::from_millis(200);

/// How a scheduler begins.
#[derive(Debug, Clone, Default)]
pub struct Start {
    /// Below 2^24, and higher than that of every earlier scheduler of this application.
    pub term: u32,
    /// Decides the scheduler's random choices, so that a run can be replayed.
    pub seed: u64,
    /// The executors that were already running: after a failover, nothing is launched until they
    /// and the driver have reported or 5 s have passed. Empty at a first start.
    pub running: Vec<ExecutorId>,
}

/// One application's scheduler. Times are spans since any fixed moment and never go back.
pub struct Scheduler {
    pub(crate) env: Env,
    pub(crate) dag: DagScheduler,
    pub(crate) allocator: Option<Allocator>,
    /// The driver's address, once it has reported.
    pub(crate) driver: Option<String>,
    pub(crate) recovery: Option<Recovery>,
    /// Executors whose reports have not been taken in.
    pub(crate) waiting: Set<ExecutorId>,
    pub(crate) draining: Set<ExecutorId>,
    /// Whether the driver's view of the stages may be out of date.
    progressed: bool,
    ended: bool,
}

impl Scheduler {
    /// A scheduler with no jobs, which waits for the driver's report.
    pub fn new(config: Config, start: Start, now: Duration) -> Self {
        let allocator = config.allocation.clone().map(|rules| Allocator::new(rules, &start));
        let mut env = Env::new(config, start.term, now);
        if allocator.is_some() {
            env.wake_within(Timer::Allocation, Duration::ZERO);
        }
        Self {
            recovery: Recovery::begin(&mut env, start.running),
            env,
            dag: DagScheduler::new(TaskScheduler::new(start.term, start.seed)),
            allocator,
            driver: None,
            waiting: Set::default(),
            draining: Set::default(),
            progressed: false,
            ended: false,
        }
    }

    /// Takes one event, and gives the actions to carry out, in order. Afterwards, ask
    /// [`next_wake`](Self::next_wake) again.
    pub fn handle(&mut self, now: Duration, event: Event) -> std::vec::Drain<'_, Action> {
        self.env.now = self.env.now.max(now);
        if !self.ended {
            self.take_in(event);
        } else if let Event::Executor(id, from_executor::Message::Report(_)) = event {
            self.env.out.tell(id, Message::Stop(Stop {}));
        }
        if !self.ended {
            self.act();
            while let Some((timer, due)) = self.env.timers.pop(self.env.now) {
                self.fire(timer, due);
                self.act();
            }
        }
        self.env.out.actions.drain(..)
    }

    /// When to send [`Event::Wake`]. Sending it early or often does no harm.
    pub fn next_wake(&self) -> Option<Duration> {
        self.env.timers.next().filter(|_| !self.ended)
    }

    /// Counts what the scheduler holds now.
    pub fn load(&self) -> Load {
        if self.ended {
            return Load::default();
        }
        let mut load = Load {
            jobs: self.dag.job_count(),
            stages: self.dag.stage_count(),
            shuffles: self.env.outputs.shuffles.len(),
            cached_datasets: self.env.cache.count(),
            speculation_pods: self.dag.tasks.pods.count() + self.env.cluster.live.pods.len(),
            ..Load::default()
        };
        for set in self.dag.tasks.sets() {
            load.task_sets += 1;
            load.pending_tasks += if set.zombie { 0 } else { set.pending as usize };
            load.attempts += set.attempts as usize;
        }
        load
    }

    fn take_in(&mut self, event: Event) {
        match event {
            Event::Wake => {}
            Event::Driver(message) => self.hear_driver(message),
            Event::DriverDisconnected => drop(self.dag.missed.get_or_insert_default()),
            Event::DriverEnded => self.end(),
            Event::Executor(id, message) => self.hear_executor(id, message),
            Event::ExecutorDisconnected(id) => self.drop_out(id),
            Event::Placed { executor, host, rack, speculation } => {
                self.place(executor, &host, rack, speculation);
            }
            Event::Restarted { executor, out_of_memory } => self.restarted(executor, out_of_memory),
            Event::BackingOff { executor, wait } => self.backing_off(executor, wait),
            Event::Draining { executor, grace } => self.leave(executor, grace),
            Event::Gone { executor, blamed } => {
                self.write_off(executor, blamed.then_some("its pod failed"));
            }
            Event::HostLost { host } => {
                let host = self.env.cluster.host_named(&host);
                for executor in self.env.cluster.select(|executor| executor.host == host) {
                    self.write_off(executor, None);
                }
            }
            Event::NoOffer(request) => self.dag.tasks.no_offer(&self.env, request),
        }
    }

    fn fire(&mut self, timer: Timer, due: Duration) {
        let env = &mut self.env;
        match timer {
            Timer::Recovery => {}
            Timer::Liveness => self.remove_silent_executors(due),
            Timer::Resubmit => self.dag.unsettled = true,
            Timer::Revive => self.dag.tasks.revive(),
            Timer::Starvation => self.dag.tasks.warn_if_starved(env),
            Timer::Speculation => self.dag.tasks.check_stragglers(env),
            Timer::Allocation => self.allocate(),
            Timer::Drain => self.tend_draining(),
            Timer::Progress if take(&mut self.progressed) => {
                env.out.tell_driver(to_driver::Message::Progress(self.dag.progress(env)));
            }
            Timer::Progress => {}
        }
    }

    /// Acts on the facts as they now are.
    fn act(&mut self) {
        if self.is_recovering() {
            return;
        }
        let mut admitted = self.admit_waiting();
        loop {
            for (executor, reason) in take(&mut self.dag.tasks.health.evictions) {
                self.evict(executor, reason);
            }
            let (env, dag) = (&mut self.env, &mut self.dag);
            if env.cluster.changed {
                env.cluster.take_census();
                dag.tasks.executors_changed(env);
                dag.unsettled = true;
                if !self.draining.is_empty() {
                    env.wake_within(Timer::Drain, Duration::ZERO);
                }
            }
            let before = env.out.actions.len();
            dag.settle(env);
            // Running tasks must not read new output before a rollback that it causes is in force.
            if env.records.all_in_force() {
                env.outputs.publish_moves(&mut env.out, &env.cluster);
            }
            for executor in take(&mut admitted) {
                dag.tasks.adopt_reported(env, executor);
            }
            if env.outputs.has_unpublished_moves() {
                return;
            }
            dag.tasks.make_offers(env);
            let acted = env.out.actions.len() > before;
            let again = dag.tasks.has_more_to_do();
            if acted {
                self.note_progress();
            }
            if !again {
                return;
            }
        }
    }

    pub(crate) fn note_progress(&mut self) {
        self.progressed = true;
        self.env.wake_within(Timer::Progress, PROGRESS_INTERVAL);
    }

    fn end(&mut self) {
        self.dag.keep_jobs(&mut self.env, &Set::default());
        for id in self.env.cluster.select(|executor| !matches!(executor.link, Link::Down)) {
            self.env.out.tell(id, Message::Stop(Stop {}));
        }
        self.ended = true;
    }
}
