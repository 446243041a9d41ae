//! One application's run: virtual time, and the connections between its pods and its scheduler.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;
use std::time::Duration;

use firesteel_protocol::control::{TakeOver, from_driver, from_executor};
use firesteel_scheduler::{Action, Event, ExecutorId, Observation, Scheduler, SpeculationPod};
use rand::RngExt;

use super::bugs::Bug;
use super::checkers::{Checkers, Fact, Violation};
use super::driver::Driver;
use super::executor::Executor;
use super::faults::{CALM, Fault, LONGEST, NODES};
use super::host::Host;
use super::plan::Plan;
use super::{Random, Tally};

pub type Millis = u64;

/// Jobs have ended by then, or never will.
const GIVE_UP: Millis = 900_000;
/// After the last job and the last fault: long enough for every timeout to have passed.
const WIND_DOWN: Millis = 20_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pod {
    Driver,
    Executor(ExecutorId),
}

#[derive(Debug)]
pub enum Happening {
    Fault(Fault),
    Submit(u64),
    Cancel(u64),
    Connect(Pod),
    /// On this connection.
    ReachesScheduler(Pod, u64, Event),
    ReachesPod(Pod, u64, Action),
    /// For the scheduler of this term.
    HostTells(u32, Event),
    Elect,
    CreatePod(Option<SpeculationPod>),
    StartProcess(ExecutorId),
    PodGone(ExecutorId),
    /// These three are for one incarnation of an executor.
    Heartbeat(ExecutorId, u64),
    Step(ExecutorId, u64, u64),
    TakeOver(ExecutorId, u64, TakeOver),
}

pub struct World {
    pub now: Millis,
    pub random: Random,
    pub plan: Rc<Plan>,
    agenda: BTreeMap<(Millis, u64), Happening>,
    serial: u64,
    pub scheduler: Option<Scheduler>,
    pub host: Host,
    pub driver: Driver,
    pub executors: BTreeMap<ExecutorId, Executor>,
    /// Each pod's connection, as the pod sees it and as the scheduler's service does.
    pub connections: BTreeMap<Pod, u64>,
    pub accepted: BTreeMap<Pod, u64>,
    /// When the last message to or from each pod arrives. None overtakes another.
    last_arrival: BTreeMap<(Pod, bool), Millis>,
    pub cut_until: [Millis; NODES],
    pub slow_until: [Millis; NODES],
    pub flaky_until: Millis,
    pub late_until: Millis,
    checkers: Checkers,
    tally: Tally,
    bug: Option<Bug>,
    print: bool,
}

impl World {
    pub fn new(
        mut random: Random,
        faults: &[(Millis, Fault)],
        bug: Option<Bug>,
        print: bool,
    ) -> Self {
        let plan = Rc::new(Plan::draw(&mut random));
        if print {
            println!("{plan:#?}");
        }
        let mut world = Self {
            now: 0,
            random,
            agenda: BTreeMap::new(),
            serial: 0,
            scheduler: None,
            host: Host::default(),
            driver: Driver::default(),
            executors: BTreeMap::new(),
            connections: BTreeMap::new(),
            accepted: BTreeMap::new(),
            last_arrival: BTreeMap::new(),
            cut_until: [0; NODES],
            slow_until: [0; NODES],
            flaky_until: 0,
            late_until: 0,
            checkers: Checkers::new(&plan, faults.is_empty()),
            tally: Tally::new(),
            plan: Rc::clone(&plan),
            bug,
            print,
        };
        world.after(0, Happening::Elect);
        world.after(0, Happening::Connect(Pod::Driver));
        faults.iter().for_each(|(at, fault)| world.after(*at, Happening::Fault(*fault)));
        for (id, job) in (0..).zip(&plan.jobs) {
            world.after(job.at, Happening::Submit(id));
            job.cancel_at.into_iter().for_each(|at| world.after(at, Happening::Cancel(id)));
        }
        world
    }

    pub fn run(mut self, tally: &mut Tally) -> Result<(), Violation> {
        let mut busy_until = CALM + LONGEST;
        while self.now < GIVE_UP.min(busy_until + WIND_DOWN) && self.checkers.violation.is_none() {
            let wake = self.scheduler.as_ref().and_then(Scheduler::next_wake);
            let wake = wake.map_or(GIVE_UP, |at| at.as_micros().div_ceil(1000) as Millis);
            match self.agenda.first_entry().filter(|next| next.key().0 <= wake) {
                Some(next) => {
                    self.now = next.key().0;
                    let happening = next.remove();
                    self.happen(happening);
                }
                None => {
                    self.now = self.now.max(wake);
                    self.handle(Event::Wake);
                }
            }
            if self.driver.is_waiting() {
                busy_until = busy_until.max(self.now);
            }
        }
        let load = self.scheduler.as_ref().unwrap().load();
        let leftovers = self.executors.iter().flat_map(|(id, executor)| executor.leftovers(*id));
        self.witness(Fact::Over { load, leftovers: &leftovers.collect::<Vec<_>>() });
        self.tally.into_iter().for_each(|(what, n)| *tally.entry(what).or_default() += n);
        self.checkers.violation.map_or(Ok(()), Err)
    }

    fn happen(&mut self, happening: Happening) {
        if self.print && matches!(happening, Happening::Fault(_) | Happening::PodGone(_)) {
            println!("{:>6} {happening:?}", self.now);
        }
        match happening {
            Happening::Fault(fault) => self.strike(fault),
            Happening::Submit(job) => self.submit(job),
            Happening::Cancel(job) => self.cancel(job),
            Happening::Connect(pod) => self.connect(pod),
            Happening::ReachesScheduler(pod, connection, event) => {
                self.arrive(pod, connection, event)
            }
            Happening::ReachesPod(pod, connection, action) => match action {
                _ if self.connections.get(&pod) != Some(&connection) => {}
                Action::ToDriver(message) => self.driver_hears(message),
                Action::ToExecutor(id, message) => self.executor_hears(id, message),
                _ => {}
            },
            Happening::HostTells(term, event) if term == self.host.term => self.handle(event),
            Happening::HostTells(..) => {}
            Happening::Elect => self.elect(),
            Happening::CreatePod(request) => self.create_pod(request),
            Happening::StartProcess(id) => self.start_process(id),
            Happening::PodGone(id) => self.delete_pod(id),
            Happening::Heartbeat(id, life) if self.lives(id, life) => self.heartbeat(id),
            Happening::Step(id, life, attempt) if self.lives(id, life) => self.step(id, attempt),
            Happening::TakeOver(id, life, order) if self.lives(id, life) => {
                self.take_over(id, order)
            }
            Happening::Heartbeat(..) | Happening::Step(..) | Happening::TakeOver(..) => {}
        }
    }

    pub fn after(&mut self, millis: Millis, happening: Happening) {
        self.serial += 1;
        self.agenda.insert((self.now + millis, self.serial), happening);
    }

    pub fn witness(&mut self, fact: Fact) {
        if self.print && !fact.is_routine() {
            println!("{:>6} {fact:?}", self.now);
        }
        self.checkers.see(&fact);
    }

    /// Hands the scheduler an event, and carries out its actions.
    pub fn handle(&mut self, mut event: Event) {
        if self.scheduler.is_none() {
            return;
        }
        self.witness(Fact::Told(&event));
        self.bug.inspect(|bug| bug.distort(&mut event));
        let scheduler = self.scheduler.as_mut().unwrap();
        let actions: Vec<_> = scheduler.handle(Duration::from_millis(self.now), event).collect();
        for action in actions {
            if self.bug.is_some_and(|bug| bug.swallows(&action)) {
                continue;
            }
            self.witness(Fact::Did(&action));
            self.count(&action);
            match action {
                Action::ToDriver(_) => self.send_down(Pod::Driver, action),
                Action::ToExecutor(id, _) => self.send_down(Pod::Executor(id), action),
                _ => self.host_obeys(action),
            }
        }
    }

    fn count(&mut self, action: &Action) {
        let what = match action {
            Action::Warn(warning) => warning.reason,
            Action::StartSpeculationPod(_) => "speculation pod",
            Action::Observe(Observation::JobEnded { succeeded: true }) => "job succeeded",
            Action::Observe(Observation::JobEnded { succeeded: false }) => "job failed",
            Action::Observe(Observation::AttemptEnded { outcome, .. }) => outcome.name(),
            Action::Observe(Observation::CopyEnded { won: true }) => "copy won",
            Action::Observe(Observation::HandedOver { .. }) => "handed over",
            Action::Observe(Observation::Recomputing { .. }) => "recomputed",
            _ => return,
        };
        *self.tally.entry(what).or_default() += 1;
        let mut hasher = DefaultHasher::new();
        (self.now, what).hash(&mut hasher);
        *self.tally.entry("digest of times").or_default() += hasher.finish() >> 40;
    }

    fn connect(&mut self, pod: Pod) {
        let cut = match pod {
            Pod::Executor(id) if self.process(id).is_none() => return,
            Pod::Executor(id) => self.is_cut_off(id),
            Pod::Driver => false,
        };
        if cut || self.scheduler.is_none() {
            return self.after(300, Happening::Connect(pod));
        }
        if self.connections.contains_key(&pod) {
            return;
        }
        self.serial += 1;
        self.connections.insert(pod, self.serial);
        self.last_arrival.retain(|(other, _), _| *other != pod);
        let report = match pod {
            Pod::Driver => Event::Driver(from_driver::Message::Report(self.driver_report())),
            Pod::Executor(id) => {
                Event::Executor(id, from_executor::Message::Report(self.executors[&id].report(id)))
            }
        };
        self.send_up(pod, report);
    }

    /// The connection closes, and the scheduler learns of it.
    pub fn hang_up(&mut self, pod: Pod, reconnect_in: Millis) {
        let closed = match pod {
            Pod::Driver => Event::DriverDisconnected,
            Pod::Executor(id) => Event::ExecutorDisconnected(id),
        };
        if let Some(connection) = self.connections.get(&pod).copied() {
            // It may overtake, and so lose, what was last sent.
            let delay = self.latency();
            self.after(delay, Happening::ReachesScheduler(pod, connection, closed));
        }
        self.lose_connection(pod, reconnect_in);
    }

    /// The connection goes dead without a word.
    pub fn lose_connection(&mut self, pod: Pod, reconnect_in: Millis) {
        self.connections.remove(&pod);
        self.after(reconnect_in, Happening::Connect(pod));
    }

    fn arrive(&mut self, pod: Pod, connection: u64, event: Event) {
        use {from_driver::Message as FromDriver, from_executor::Message as FromExecutor};
        let opens = matches!(
            event,
            Event::Driver(FromDriver::Report(_)) | Event::Executor(_, FromExecutor::Report(_))
        );
        if opens && self.connections.get(&pod) == Some(&connection) {
            self.accepted.insert(pod, connection);
            self.host.heard_from(pod);
        }
        if self.accepted.get(&pod) == Some(&connection) {
            if matches!(event, Event::DriverDisconnected | Event::ExecutorDisconnected(_)) {
                self.accepted.remove(&pod);
            }
            self.handle(event);
        }
    }

    pub fn send_up(&mut self, pod: Pod, event: Event) {
        if let Some(connection) = self.connections.get(&pod).copied() {
            let delay = self.delay_in_order(pod, true);
            self.after(delay, Happening::ReachesScheduler(pod, connection, event));
        }
    }

    fn send_down(&mut self, pod: Pod, action: Action) {
        if let Some(connection) = self.accepted.get(&pod).copied() {
            let delay = self.delay_in_order(pod, false);
            self.after(delay, Happening::ReachesPod(pod, connection, action));
        }
    }

    fn delay_in_order(&mut self, pod: Pod, up: bool) -> Millis {
        let arrival = self.now + self.latency();
        let last = self.last_arrival.entry((pod, up)).or_default();
        *last = arrival.max(*last);
        *last - self.now
    }

    pub fn latency(&mut self) -> Millis {
        let most = if self.is_erratic() { 2500 } else { 5 };
        self.random.random_range(1..=most)
    }

    /// Whether the next message is to be late, or repeated.
    pub fn is_erratic(&mut self) -> bool {
        self.now < self.late_until && self.random.random_bool(0.15)
    }
}
