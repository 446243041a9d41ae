//! A driver that keeps to the protocol: the first attempt at a partition wins.

use std::collections::{BTreeMap, BTreeSet};

use firesteel_protocol::control::from_driver::Message;
use firesteel_protocol::control::job::Goal;
use firesteel_protocol::control::*;
use firesteel_scheduler::Event;

use super::checkers::Fact;
use super::task::Rows;
use super::world::{Pod, World};

#[derive(Default)]
pub struct Driver {
    /// The jobs that it waits for, each with the partitions that it has taken.
    jobs: BTreeMap<u64, BTreeSet<u32>>,
    ended: BTreeSet<u64>,
    /// The steps whose shuffles and cached blocks it has not released.
    steps: BTreeSet<u64>,
    records: BTreeMap<(bool, u64), Record>,
}

impl Driver {
    pub fn is_waiting(&self) -> bool {
        !self.jobs.is_empty()
    }

    fn knows(&self, stage: StageKey) -> bool {
        if stage.result {
            self.jobs.contains_key(&stage.id)
        } else {
            self.steps.contains(&stage.id)
        }
    }

    fn generation(&self, stage: StageKey) -> u32 {
        self.records.get(&(stage.result, stage.id)).map_or(0, |record| record.generation)
    }
}

impl World {
    fn driver_says(&mut self, message: Message) {
        self.send_up(Pod::Driver, Event::Driver(message));
    }

    pub fn submit(&mut self, job: u64) {
        self.driver.jobs.insert(job, BTreeSet::new());
        self.driver.steps.extend(self.plan.lineage(job));
        self.witness(Fact::Submitted(job));
        self.driver_says(Message::Submit(self.plan.job(job)));
    }

    pub fn cancel(&mut self, job: u64) {
        self.driver_says(Message::Cancel(Cancel { job }));
        self.forget(job, Some("cancelled"));
    }

    fn forget(&mut self, job: u64, error: Option<&str>) {
        if self.driver.jobs.remove(&job).is_none() {
            return;
        }
        self.witness(Fact::JobEnded { job, error });
        self.driver.ended.insert(job);
        let jobs = (0..self.plan.jobs.len() as u64).filter(|job| !self.driver.ended.contains(job));
        let needed: BTreeSet<_> = jobs.flat_map(|job| self.plan.lineage(job)).collect();
        let steps: Vec<_> =
            self.driver.steps.extract_if(.., |step| !needed.contains(step)).collect();
        for stage in steps.iter().copied().map(StageKey::of_shuffle).chain([StageKey::of_job(job)])
        {
            self.driver.records.remove(&(stage.result, stage.id));
        }
        self.driver_says(Message::Release(Release { shuffles: steps.clone(), datasets: steps }));
    }

    pub fn driver_hears(&mut self, message: to_driver::Message) {
        match message {
            to_driver::Message::JobEnded(ended) => self.forget(ended.job, ended.error.as_deref()),
            to_driver::Message::Record(record) => {
                let (stage, serial) = (record.stage.unwrap(), record.serial);
                let rises = record.generation > self.driver.generation(stage);
                if self.driver.knows(stage) {
                    self.driver.records.insert((stage.result, stage.id), record);
                    if stage.result && rises && !self.driver.jobs[&stage.id].is_empty() {
                        self.cancel(stage.id);
                    }
                }
                self.driver_says(Message::Recorded(Recorded { serial }));
            }
            _ => {}
        }
    }

    /// Whether the driver accepts this attempt's output.
    pub fn deliver(&mut self, launch: &Launch, rows: Rows) -> bool {
        let (stage, partition) = (launch.stage.unwrap(), launch.partition);
        let accepted =
            self.driver.knows(stage) && launch.generation >= self.driver.generation(stage);
        if accepted
            && stage.result
            && self.driver.jobs.get_mut(&stage.id).unwrap().insert(partition)
        {
            self.witness(Fact::Taken { job: stage.id, partition, rows });
        }
        accepted
    }

    pub fn driver_report(&self) -> DriverReport {
        let jobs = self.driver.jobs.iter().map(|(id, taken)| {
            let mut job = self.plan.job(*id);
            if let Some(Goal::Result(goal)) = &mut job.goal {
                goal.partitions.retain(|partition| !taken.contains(partition));
            }
            job
        });
        let steps = || self.driver.steps.iter().copied();
        DriverReport {
            address: "driver".into(),
            jobs: jobs.collect(),
            shuffles: steps().collect(),
            cached_datasets: steps().filter(|id| self.plan.steps[*id as usize].cached).collect(),
            records: self.driver.records.values().cloned().collect(),
            pools: vec![Pool { name: "pool-1".into(), fair: true, min_share: 1, weight: 2 }],
            ..DriverReport::default()
        }
    }
}
