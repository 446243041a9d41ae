//! A scheduler with a driver and executors that do just what a test tells them.
//!
//! A task is named `m1.0` for map 0 of shuffle 1, and `r2.3` for partition 3 of job 2.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use firesteel_protocol::control::ended::Outcome as Ending;
use firesteel_protocol::control::*;
use firesteel_scheduler::{
    Action, Config, Event, ExecutorId, Locality, Observation, Scheduler, Start,
};
use firesteel_settings::{InvalidSetting, Settings};

const UNSET: &str = "unset";
const TICK: Duration = Duration::from_millis(10);

pub struct Attempt {
    pub name: String,
    pub executor: ExecutorId,
    pub launch: Launch,
    pub killed: bool,
    /// The records that it reads in a second.
    pub rate: u64,
    since: Duration,
}

pub struct Rig {
    pub scheduler: Scheduler,
    pub log: Vec<Action>,
    /// In the order of their launches.
    pub open: Vec<Attempt>,
    /// The executors that send heartbeats.
    pub alive: BTreeSet<ExecutorId>,
    /// What map tasks report from now on.
    pub success: Success,
    now: Duration,
    slots: BTreeMap<ExecutorId, u32>,
}

/// `settings` is like `task.maxFailures=2 speculation=true`. Executors have no queue by default.
pub fn config(settings: &str) -> Result<Config, InvalidSetting> {
    let pairs =
        ["firesteel.executor.queuedTasksPerSlot=0"].into_iter().chain(settings.split_whitespace());
    let pairs = pairs.map(|pair| pair.split_once('=').unwrap());
    let mut settings: Settings =
        pairs.clone().map(|(key, value)| (format!("spark.{key}"), value)).collect();
    pairs
        .filter(|(_, value)| *value == UNSET)
        .for_each(|(key, _)| settings.unset(&format!("spark.{key}")));
    Config::from_settings(&settings)
}

impl Rig {
    /// Executors are numbered from 1. A host's rack is the first letter of its name.
    pub fn new(settings: &str, executors: &[(&str, u32)]) -> Self {
        let start = Start { term: 0, seed: 1, running: Vec::new() };
        let mut rig = Self {
            scheduler: Scheduler::new(config(settings).unwrap(), start, Duration::ZERO),
            log: Vec::new(),
            open: Vec::new(),
            alive: BTreeSet::new(),
            success: Success::default(),
            now: Duration::ZERO,
            slots: BTreeMap::new(),
        };
        rig.driver(from_driver::Message::Report(DriverReport::default()));
        executors.iter().for_each(|(host, slots)| _ = rig.add(host, *slots));
        rig
    }

    pub fn add(&mut self, host: &str, slots: u32) -> ExecutorId {
        self.add_pod(host, slots, None)
    }

    pub fn add_pod(&mut self, host: &str, slots: u32, speculation: Option<u64>) -> ExecutorId {
        let executor = self.slots.len() as u32 + 1;
        self.slots.insert(executor, slots);
        self.send(Event::Placed {
            executor,
            host: host.into(),
            rack: Some(host[..1].into()),
            speculation,
        });
        self.report(executor, ExecutorReport::default());
        executor
    }

    pub fn report(&mut self, id: ExecutorId, report: ExecutorReport) {
        self.alive.insert(id);
        let report = ExecutorReport { slots: self.slots[&id], address: format!("e{id}"), ..report };
        self.executor(id, from_executor::Message::Report(report));
    }

    pub fn send(&mut self, event: Event) {
        let actions: Vec<_> = self.scheduler.handle(self.now, event).collect();
        let mut records = Vec::new();
        for action in &actions {
            match action {
                Action::ToExecutor(executor, to_executor::Message::Launch(launch)) => {
                    let (executor, launch, since) = (*executor, launch.clone(), self.now);
                    self.open.push(Attempt {
                        name: name_of(&launch),
                        executor,
                        launch,
                        killed: false,
                        rate: 1000,
                        since,
                    });
                }
                Action::ToExecutor(_, to_executor::Message::Kill(kill)) => {
                    let victims = self
                        .open
                        .iter_mut()
                        .filter(|attempt| attempt.launch.attempt == kill.attempt);
                    victims.for_each(|victim| victim.killed = true);
                }
                Action::RemoveExecutor(id, _) => self.silence(*id),
                Action::ToDriver(to_driver::Message::Record(record)) => records.push(record.serial),
                _ => {}
            }
        }
        self.log.extend(actions);
        for serial in records {
            self.driver(from_driver::Message::Recorded(Recorded { serial }));
        }
    }

    pub fn driver(&mut self, message: from_driver::Message) {
        self.send(Event::Driver(message));
    }

    pub fn executor(&mut self, id: ExecutorId, message: from_executor::Message) {
        self.send(Event::Executor(id, message));
    }

    pub fn submit(&mut self, job: Job) {
        self.driver(from_driver::Message::Submit(job));
    }

    pub fn cancel(&mut self, job: u64) {
        self.driver(from_driver::Message::Cancel(Cancel { job }));
    }

    /// Has an executor cache blocks of a dataset that a job is using.
    pub fn cache(&mut self, id: ExecutorId, dataset: u64, partitions: &[u32]) {
        let blocks = CachedBlocks { dataset, partitions: partitions.to_vec() };
        self.executor(id, from_executor::Message::Cached(blocks));
    }

    /// The executor and its attempts are never heard from again.
    pub fn silence(&mut self, id: ExecutorId) {
        self.alive.remove(&id);
        self.open.retain(|attempt| attempt.executor != id);
    }

    pub fn lose(&mut self, executor: ExecutorId, blamed: bool) {
        self.silence(executor);
        self.send(Event::Gone { executor, blamed });
    }

    /// Lets time pass, with a heartbeat every 100 ms.
    pub fn wait(&mut self, millis: u64) {
        for _ in 0..millis / TICK.as_millis() as u64 {
            self.now += TICK;
            for id in self
                .alive
                .clone()
                .into_iter()
                .filter(|_| self.now.as_millis().is_multiple_of(100))
                .collect::<Vec<_>>()
            {
                let on_executor = self.open.iter().filter(|attempt| attempt.executor == id);
                let running = on_executor.map(|attempt| self.work(attempt)).collect();
                self.executor(
                    id,
                    from_executor::Message::Heartbeat(Heartbeat { running, usage: None }),
                );
            }
            if self.scheduler.next_wake().is_some_and(|due| due <= self.now) {
                self.send(Event::Wake);
            }
        }
    }

    fn work(&self, attempt: &Attempt) -> Work {
        let micros = (self.now - attempt.since).as_micros() as u64;
        let records = micros * attempt.rate / 1_000_000;
        Work { attempt: attempt.launch.attempt, micros, records, bytes: records, written_bytes: 0 }
    }

    /// The task's oldest open attempt.
    #[track_caller]
    pub fn attempt(&mut self, name: &str) -> &mut Attempt {
        let place = self.place_of(name, None);
        &mut self.open[place]
    }

    #[track_caller]
    fn place_of(&self, name: &str, on: Option<ExecutorId>) -> usize {
        let fits =
            |attempt: &Attempt| attempt.name == name && on.is_none_or(|id| id == attempt.executor);
        let Some(place) = self.open.iter().position(fits) else {
            panic!("{name} is not among: {}", self.running())
        };
        place
    }

    #[track_caller]
    pub fn end(&mut self, name: &str, on: Option<ExecutorId>, outcome: Ending) {
        let attempt = self.open.remove(self.place_of(name, on));
        let ended = Ended { work: Some(self.work(&attempt)), outcome: Some(outcome) };
        self.executor(attempt.executor, from_executor::Message::Ended(ended));
    }

    /// `names` are separated by spaces.
    #[track_caller]
    pub fn succeed(&mut self, names: &str) {
        for name in names.split_whitespace() {
            self.end(name, None, Ending::Success(self.success.clone()));
        }
    }

    #[track_caller]
    pub fn succeed_on(&mut self, name: &str, id: ExecutorId) {
        self.end(name, Some(id), Ending::Success(self.success.clone()));
    }

    #[track_caller]
    pub fn fail(&mut self, names: &str) {
        for name in names.split_whitespace() {
            self.end(
                name,
                None,
                Ending::Failure(Failure { message: "boom".into(), ..Failure::default() }),
            );
        }
    }

    /// The task cannot read `output`, such as `m1.0`, from the executor that last ran that.
    #[track_caller]
    pub fn fail_fetch(&mut self, name: &str, output: &str) {
        let (executor, launch) = self.launches(output).pop().unwrap();
        let (shuffle, map) = (launch.stage.unwrap().id, launch.partition);
        self.end(
            name,
            None,
            Ending::FetchFailure(FetchFailure { shuffle, map, executor, message: "gone".into() }),
        );
    }

    pub fn confirm_kills(&mut self) {
        while let Some(victim) = self.open.iter().find(|attempt| attempt.killed) {
            self.end(&victim.name.clone(), Some(victim.executor), Ending::Killed(Killed {}));
        }
    }

    /// Lets every attempt succeed until none is left.
    pub fn finish(&mut self) {
        while let Some(attempt) = self.open.first() {
            self.succeed(&attempt.name.clone());
            self.confirm_kills();
        }
    }

    /// The open attempts that have not been killed, sorted and separated by spaces.
    pub fn running(&self) -> String {
        self.names(false)
    }

    pub fn killed(&self) -> String {
        self.names(true)
    }

    fn names(&self, killed: bool) -> String {
        let chosen = self.open.iter().filter(|attempt| attempt.killed == killed);
        let mut names: Vec<_> = chosen.map(|attempt| attempt.name.as_str()).collect();
        names.sort_unstable();
        names.join(" ")
    }

    /// Every launch of the task so far.
    pub fn launches(&self, name: &str) -> Vec<(ExecutorId, Launch)> {
        self.logged(|action| match action {
            Action::ToExecutor(id, to_executor::Message::Launch(launch))
                if name_of(launch) == name =>
            {
                Some((*id, launch.clone()))
            }
            _ => None,
        })
    }

    pub fn executors_of(&self, name: &str) -> Vec<ExecutorId> {
        self.launches(name).into_iter().map(|(id, _)| id).collect()
    }

    pub fn logged<T>(&self, pick: impl Fn(&Action) -> Option<T>) -> Vec<T> {
        self.log.iter().filter_map(pick).collect()
    }

    pub fn saw(&self, observation: Observation) -> usize {
        self.log.iter().filter(|action| **action == Action::Observe(observation)).count()
    }

    /// Of the attempts that have ended, in order.
    pub fn localities(&self) -> Vec<Locality> {
        self.logged(|action| match action {
            Action::Observe(Observation::AttemptEnded { locality, .. }) => Some(*locality),
            _ => None,
        })
    }

    pub fn warnings(&self, reason: &str) -> Vec<String> {
        self.logged(|action| match action {
            Action::Warn(warning) if warning.reason == reason => Some(warning.message.clone()),
            _ => None,
        })
    }

    pub fn removed(&self) -> Vec<ExecutorId> {
        self.logged(
            |action| if let Action::RemoveExecutor(id, _) = action { Some(*id) } else { None },
        )
    }

    /// Each ending that the driver was told of, with its error.
    pub fn endings(&self, job: u64) -> Vec<Option<String>> {
        self.logged(|action| match action {
            Action::ToDriver(to_driver::Message::JobEnded(ended)) if ended.job == job => {
                Some(ended.error.clone())
            }
            _ => None,
        })
    }

    pub fn is_active(&self, job: u64) -> bool {
        self.endings(job).is_empty()
    }

    #[track_caller]
    pub fn assert_succeeded(&self, job: u64) {
        assert_eq!(self.endings(job), [None]);
    }

    #[track_caller]
    pub fn assert_failed(&self, job: u64, cause: &str) {
        let endings = self.endings(job);
        assert!(matches!(&endings[..], [Some(error)] if error.contains(cause)), "{endings:?}");
    }
}

fn name_of(launch: &Launch) -> String {
    let stage = launch.stage.unwrap();
    format!("{}{}.{}", if stage.result { 'r' } else { 'm' }, stage.id, launch.partition)
}
