//! What must hold in every run. A checker sees only facts, and nothing inside a scheduler.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use firesteel_protocol::control::ended::Outcome;
use firesteel_protocol::control::from_executor::Message as FromExecutor;
use firesteel_protocol::control::to_executor::Message as ToExecutor;
use firesteel_protocol::control::{Ended, Launch, Locations};
use firesteel_scheduler::{Action, Event, ExecutorId, Load, Observation};
use prost::Message;

use super::executor::OutputId;
use super::plan::Plan;
use super::task::Rows;

#[derive(Debug)]
pub enum Fact<'a> {
    /// A new scheduler starts from nothing.
    Elected,
    Told(&'a Event),
    Did(&'a Action),
    Stored {
        executor: ExecutorId,
        output: OutputId,
    },
    Submitted(u64),
    /// By the driver.
    Taken {
        job: u64,
        partition: u32,
        rows: Rows,
    },
    JobEnded {
        job: u64,
        error: Option<&'a str>,
    },
    /// Faults have long stopped.
    Over {
        load: Load,
        leftovers: &'a [String],
    },
}

impl Fact<'_> {
    pub fn is_routine(&self) -> bool {
        matches!(self, Fact::Told(Event::Wake | Event::Executor(_, FromExecutor::Heartbeat(_))))
    }

    fn launch(&self) -> Option<(ExecutorId, &Launch)> {
        match self {
            Fact::Did(Action::ToExecutor(id, ToExecutor::Launch(launch))) => Some((*id, launch)),
            _ => None,
        }
    }

    fn ending(&self) -> Option<(ExecutorId, u64, &Ended)> {
        match self {
            Fact::Told(Event::Executor(id, FromExecutor::Ended(ended))) => {
                Some((*id, ended.work?.attempt, ended))
            }
            _ => None,
        }
    }
}

#[derive(Debug, PartialEq)]
pub struct Violation {
    pub checker: &'static str,
    pub detail: String,
}

type Verdict = Result<(), String>;
type Checker = Box<dyn FnMut(&Fact) -> Verdict>;

fn ensure(holds: bool, otherwise: impl FnOnce() -> String) -> Verdict {
    if holds { Ok(()) } else { Err(otherwise()) }
}

pub struct Checkers {
    all: Vec<(&'static str, Checker)>,
    /// The first.
    pub violation: Option<Violation>,
}

impl Checkers {
    pub fn new(plan: &Rc<Plan>, faultless: bool) -> Self {
        let all = vec![
            ("delivered once", delivered_once(Rc::clone(plan))),
            ("inputs exist", inputs_exist(Rc::clone(plan))),
            ("slots not overbooked", slots_not_overbooked(plan.queue_per_slot)),
            ("one active task set", one_active_task_set()),
            ("versions not mixed", versions_not_mixed()),
            ("every job ends", every_job_ends(plan.benign && faultless)),
            ("no state left", no_state_left()),
        ];
        Self { all, violation: None }
    }

    pub fn see(&mut self, fact: &Fact) {
        for (checker, check) in &mut self.all {
            if let Err(detail) = check(fact) {
                self.violation.get_or_insert(Violation { checker, detail });
            }
        }
    }
}

/// A job succeeds only once the driver has every partition, and a partition that a scheduler knows
/// to be delivered is never launched again.
fn delivered_once(plan: Rc<Plan>) -> Checker {
    let mut taken = BTreeMap::<u64, Vec<u32>>::new();
    let (mut launched, mut known) = (BTreeMap::new(), BTreeSet::new());
    Box::new(move |fact| {
        if let Some((on, launch)) = fact.launch().filter(|(_, launch)| launch.stage.unwrap().result)
        {
            let partition = (launch.stage.unwrap().id, launch.partition);
            launched.insert(launch.attempt, (on, partition));
            return ensure(!known.contains(&partition), || format!("{launch:?} is a repeat"));
        }
        if let Some((_, attempt, Ended { outcome: Some(Outcome::Success(_)), .. })) = fact.ending()
        {
            known.extend(launched.remove(&attempt).map(|(_, partition)| partition));
        }
        match *fact {
            Fact::Elected => (launched, known) = Default::default(),
            // The ending of a job may be lost with the connection, and the job then runs again.
            Fact::Did(Action::Observe(Observation::JobEnded { .. })) => known.clear(),
            // What follows a report is held back until the report is taken in.
            Fact::Told(Event::Executor(_, FromExecutor::Report(report))) => {
                report.attempts.iter().for_each(|launch| _ = launched.remove(&launch.attempt));
            }
            // An executor that has been told to stop is no longer listened to.
            Fact::Did(Action::ToExecutor(id, ToExecutor::Stop(_))) => {
                launched.retain(|_, (on, _)| on != id)
            }
            Fact::Taken { job, partition, .. } => taken.entry(job).or_default().push(partition),
            Fact::JobEnded { job, error: None } if plan.jobs[job as usize].result => {
                let count = plan.steps[plan.jobs[job as usize].step as usize].partitions;
                let mut taken = taken.remove(&job).unwrap_or_default();
                taken.sort_unstable();
                let whole = taken.iter().copied().eq(0..count);
                ensure(whole, || format!("job {job} succeeded with {taken:?} of {count}"))?;
            }
            _ => {}
        }
        Ok(())
    })
}

/// Before a launch, its executor has been told of a place where each input has really been stored.
fn inputs_exist(plan: Rc<Plan>) -> Checker {
    let (mut stored, mut told) = (BTreeSet::new(), BTreeMap::new());
    Box::new(move |fact| {
        match fact {
            Fact::Stored { executor, output } => drop(stored.insert((*executor, *output))),
            Fact::Told(Event::Executor(id, FromExecutor::Report(_))) => {
                told.retain(|(executor, _), _| executor != id);
            }
            Fact::Did(Action::ToExecutor(id, ToExecutor::Locations(table))) => {
                let locations = Locations::decode(table.clone()).unwrap();
                told.insert((*id, locations.shuffle), locations);
            }
            _ => {}
        }
        let Some((id, launch)) = fact.launch() else { return Ok(()) };
        let (_, step) = plan.step_of(launch.stage.unwrap());
        step.parents.iter().try_for_each(|shuffle| {
            let table = told.get(&(id, *shuffle)).ok_or(format!("{launch:?} has no locations"))?;
            let exists = |(map, at): (u32, &u32)| {
                stored.contains(&(*at, (*shuffle, table.generation, map)))
                    || step.cached && *at == 0
            };
            ensure((0..).zip(&table.executors).all(exists), || format!("{launch:?} with {table:?}"))
        })
    })
}

/// An executor is never sent more than its slots and its queue hold.
fn slots_not_overbooked(queue_per_slot: u32) -> Checker {
    let mut executors = BTreeMap::<ExecutorId, (u32, BTreeSet<u64>)>::new();
    Box::new(move |fact| {
        if let Fact::Told(Event::Executor(id, FromExecutor::Report(report))) = fact {
            let attempts = report.attempts.iter().map(|launch| launch.attempt).collect();
            executors.insert(*id, (report.slots * (1 + queue_per_slot), attempts));
        } else if let Fact::Told(Event::ExecutorDisconnected(id)) = fact {
            executors.remove(id);
        } else if let Some((id, attempt, _)) = fact.ending() {
            executors.entry(id).or_default().1.remove(&attempt);
        } else if let Some((id, launch)) = fact.launch() {
            let (room, attempts) = executors.entry(id).or_default();
            attempts.insert(launch.attempt);
            ensure(attempts.len() <= *room as usize, || format!("executor {id} has {attempts:?}"))?;
        }
        Ok(())
    })
}

/// A stage has one active task set at most, and only that one launches tasks.
fn one_active_task_set() -> Checker {
    let mut active = BTreeMap::new();
    Box::new(move |fact| match *fact {
        Fact::Elected => {
            active.clear();
            Ok(())
        }
        Fact::Did(&Action::Observe(Observation::StageStarted { stage, attempt })) => {
            ensure(active.insert(stage, attempt).is_none(), || format!("stage {stage} has two"))
        }
        Fact::Did(&Action::Observe(Observation::StageEnded { stage, attempt, .. })) => {
            ensure(active.remove(&stage) == Some(attempt), || {
                format!("{stage}.{attempt} ended twice")
            })
        }
        _ => fact.launch().map_or(Ok(()), |(_, launch)| {
            let current = active.get(&launch.stage_id) == Some(&launch.stage_attempt);
            ensure(current, || format!("{launch:?} is a zombie's"))
        }),
    })
}

/// All of a successful job's rows come from the same version of each shuffle.
fn versions_not_mixed() -> Checker {
    let mut results = BTreeMap::<u64, Rows>::new();
    Box::new(move |fact| match fact {
        Fact::Taken { job, rows, .. } => {
            results.entry(*job).or_default().absorb(rows);
            Ok(())
        }
        Fact::JobEnded { job, error: None } => {
            let mixed = results.get(job).is_some_and(|rows| rows.mixed);
            ensure(!mixed, || format!("job {job} has a wrong answer"))
        }
        _ => Ok(()),
    })
}

/// With `must_succeed`, a job may end badly only by being cancelled.
fn every_job_ends(must_succeed: bool) -> Checker {
    let mut open = BTreeSet::new();
    Box::new(move |fact| match *fact {
        Fact::Submitted(job) => ensure(open.insert(job), || format!("job {job} came twice")),
        Fact::JobEnded { job, error } => {
            open.remove(&job);
            let excused = !must_succeed || error.is_none_or(|error| error == "cancelled");
            ensure(excused, || format!("job {job} failed for no reason: {error:?}"))
        }
        Fact::Over { .. } => ensure(open.is_empty(), || format!("jobs {open:?} never ended")),
        _ => Ok(()),
    })
}

fn no_state_left() -> Checker {
    Box::new(|fact| match fact {
        Fact::Over { load, leftovers } => {
            ensure(*load == Load::default() && leftovers.is_empty(), || format!("{fact:?}"))
        }
        _ => Ok(()),
    })
}
