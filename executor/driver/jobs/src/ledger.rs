//! All that the driver knows of its jobs and shuffles, from which a new scheduler can take over.
//!
//! One lock covers it and the outbox, so every change is either in a report or follows it. It holds
//! no handle on lineage, since dropping one takes that lock.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use bytes::Bytes;
use firesteel_protocol::control::from_driver::Message;
use firesteel_protocol::control::job::Goal;
use firesteel_protocol::control::{
    Cancel, DriverReport, FromDriver, Job, JobEnded, Record, Recorded, Release, StageKey,
};
use firesteel_protocol::data::{AccumulatorUpdate, Ending, Parcel, Receipt};
use firesteel_protocol::link::{Driver, Opening, Outbox};
use parking_lot::Mutex;
use tokio::sync::mpsc;

use crate::assembly::Assembly;
use crate::barrier::Barrier;
use crate::chronicler::{Chronicler, Execution, PlanLine};
use crate::shared::Content;
use crate::stage::Stage;
use crate::{JobError, Premise, ShuffleSizes};

/// Of a stage's plan or functions, which every executor holds in memory.
const MAX_CODE_BYTES: usize = 1 << 30;

pub(crate) type SharedLedger = Arc<Mutex<Ledger>>;

/// What a job's owner is told: any number of partitions, and then one ending.
pub(crate) enum JobEvent {
    Partition(u32, Vec<Bytes>),
    /// With the sizes of the shuffle, if that was its goal.
    Ended(Result<ShuffleSizes, JobError>),
}

#[derive(Default)]
pub(crate) struct Ledger {
    outbox: Outbox<Driver>,
    /// By id, which is by age.
    jobs: BTreeMap<u64, (Job, mpsc::UnboundedSender<JobEvent>)>,
    /// By id, for the jobs that have any.
    premises: HashMap<u64, Vec<Premise>>,
    /// The map stage of every shuffle that is held, and the result stage of every such job.
    stages: HashMap<StageKey, Stage>,
    pub accumulators: HashMap<u64, std::sync::mpsc::Sender<Bytes>>,
    /// By id: the cached datasets and the blobs that have not been dropped.
    pub shared: HashMap<u64, Content>,
    pub chronicler: Chronicler,
    max_result_bytes: u64,
    broken: Option<JobError>,
}

impl Ledger {
    pub fn new(max_result_bytes: u64, chronicler: Chronicler) -> Self {
        Self { max_result_bytes, chronicler, ..Self::default() }
    }

    /// Opens a connection with `report`, once the jobs, shuffles and records are added to it.
    pub fn connect(&mut self, opening: Opening<Driver>, mut report: DriverReport) {
        report.jobs = self.jobs.values().map(|(job, _)| self.remainder(job.clone())).collect();
        report.shuffles = self.stages.keys().filter(|key| !key.result).map(|key| key.id).collect();
        let cached =
            self.shared.iter().filter(|(_, content)| matches!(content, Content::Cached(..)));
        report.cached_datasets = cached.map(|(id, _)| *id).collect();
        report.records = self.stages.values().filter_map(|stage| stage.record.clone()).collect();
        self.outbox = opening.open(report);
    }

    /// Fails every job, now and from now on.
    pub fn disconnect(&mut self, error: JobError) {
        while let Some(&job) = self.jobs.keys().next() {
            self.end(job, Err(error.clone()));
        }
        self.broken = Some(error);
    }

    pub fn add_stage(&mut self, key: StageKey, stage: Stage, plan: Arc<[PlanLine]>) {
        self.chronicler.add_stage(key, plan);
        self.stages.insert(key, stage);
    }

    pub fn code(&self, key: StageKey) -> Option<Bytes> {
        self.stages.get(&key).map(|stage| stage.code.clone())
    }

    pub fn barrier(&mut self, key: StageKey) -> Option<&mut Barrier> {
        self.stages.get_mut(&key).map(|stage| &mut stage.barrier)
    }

    pub fn release_shared(&mut self, id: u64) {
        self.shared.remove(&id);
        self.send(Message::Release(Release { shuffles: Vec::new(), datasets: vec![id] }));
    }

    pub fn release(&mut self, shuffle: u64) {
        self.stages.remove(&StageKey::of_shuffle(shuffle));
        self.chronicler.remove_stage(StageKey::of_shuffle(shuffle));
        self.send(Message::Release(Release { shuffles: vec![shuffle], datasets: Vec::new() }));
    }

    pub fn submit(
        &mut self,
        job: Job,
        premises: Vec<Premise>,
        description: &str,
        execution: Option<Arc<Execution>>,
    ) -> mpsc::UnboundedReceiver<JobEvent> {
        self.chronicler.submitted(job.id, description, execution);
        let (id, (owner, events)) = (job.id, mpsc::unbounded_channel());
        self.jobs.insert(id, (job.clone(), owner));
        self.premises.extend((!premises.is_empty()).then_some((id, premises)));
        let outdated = self.is_outdated(id).then_some(JobError::Outdated);
        match self.broken.clone().or(outdated).or_else(|| self.refusal(&job)) {
            Some(error) => drop(self.end(id, Err(error))),
            None => self.send(Message::Submit(job)),
        }
        events
    }

    fn is_outdated(&self, job: u64) -> bool {
        self.premises.get(&job).is_some_and(|premises| !premises.iter().all(Premise::holds))
    }

    fn has_side_effects(&self, job: u64) -> bool {
        self.jobs.get(&job).is_some_and(|(job, _)| job.side_effects)
    }

    /// The error of a job whose premises no longer hold, once its last stage has begun.
    fn outdated_error(&self, job: u64) -> JobError {
        if self.has_side_effects(job) { JobError::RolledBack } else { JobError::Outdated }
    }

    /// Why one of the job's stages cannot be run.
    fn refusal(&self, job: &Job) -> Option<JobError> {
        let keys = job
            .shuffles
            .iter()
            .map(|shuffle| StageKey::of_shuffle(shuffle.id))
            .chain([StageKey::of_job(job.id)]);
        let mut sizes = keys.filter_map(|key| self.stages.get(&key)).map(|stage| stage.code.len());
        let bytes = sizes.find(|bytes| *bytes > MAX_CODE_BYTES)?;
        Some(JobError::failed(format!(
            "a stage's plan and functions take {bytes} bytes, and may take at most {} GiB; put \
             large data in a broadcast or a file",
            MAX_CODE_BYTES >> 30
        )))
    }

    /// Ends a job from the driver's side, unless it has ended.
    pub fn cancel(&mut self, job: u64, why: JobError) {
        if self.end(job, Err(why)) {
            self.send(Message::Cancel(Cancel { job }));
        }
    }

    pub fn job_ended(&mut self, JobEnded { job, error, detail }: JobEnded) {
        let stage = self.stages.get(&StageKey::of_job(job));
        let outcome = match error {
            Some(_) if stage.is_some_and(Stage::is_rolled_back) => Err(JobError::RolledBack),
            Some(message) => Err(JobError::Failed { message, detail: detail.map(Box::new) }),
            None if self.is_outdated(job) => Err(self.outdated_error(job)),
            None => Ok(()),
        };
        self.end(job, outcome);
    }

    pub fn record(&mut self, record: Record) {
        let (key, serial) = (record.stage.unwrap_or_default(), record.serial);
        let has_begun = self.stages.get(&key).is_some_and(|stage| stage.record.is_some());
        let voided = self.stages.get_mut(&key).is_some_and(|stage| stage.keep(record));
        if key.result && self.is_outdated(key.id) {
            let error = if has_begun { self.outdated_error(key.id) } else { JobError::Outdated };
            self.cancel(key.id, error);
        } else if key.result && voided {
            self.cancel(key.id, JobError::RolledBack);
        }
        self.send(Message::Recorded(Recorded { serial }));
    }

    /// Adds a parcel to what has come of its attempt, and answers the last. The first complete
    /// attempt at a partition wins.
    pub fn receive(&mut self, parcel: Parcel, assembly: &mut Assembly) -> Option<Receipt> {
        let complete = parcel.ending() == Ending::Complete;
        let Parcel {
            attempt,
            stage,
            generation,
            partition,
            pieces,
            sizes,
            updates,
            figures,
            fingerprint,
            ..
        } = parcel;
        let key = stage.unwrap_or_default();
        let receipt =
            |accepted| complete.then(|| Receipt { attempt, accepted, error: String::new() });
        let (has_premises, has_side_effects) =
            (self.premises.contains_key(&key.id), self.has_side_effects(key.id));
        let current = self.stages.get_mut(&key).filter(|stage| stage.generation() <= generation);
        let Some(stage) = current else { return receipt(false) };
        let accumulate = |stage: &mut Stage| {
            if !updates.is_empty() && stage.accumulated.insert(partition) {
                if key.result && !has_side_effects && (has_premises || stage.record.is_some()) {
                    stage.deferred_updates.extend(updates);
                } else {
                    pass_on(updates, &self.accumulators);
                }
            }
        };
        if complete && !stage.taken.contains(&partition) {
            self.chronicler.add_figures(key, &figures);
        }
        if !key.result {
            let accepted = complete.then(|| stage.contents.accept(partition, fingerprint))?;
            let error = accepted.and_then(|()| stage.take_sizes(partition, &sizes)).err();
            if error.is_none() {
                accumulate(stage);
            }
            return Some(Receipt {
                attempt,
                accepted: error.is_none(),
                error: error.unwrap_or_default(),
            });
        }
        if stage.taken.contains(&partition) {
            return receipt(true);
        }
        assembly.add(pieces);
        if stage.result_bytes + assembly.bytes > self.max_result_bytes {
            self.cancel(key.id, JobError::TooLarge(self.max_result_bytes));
            return receipt(false);
        }
        if complete && let Some((_, owner)) = self.jobs.get(&key.id) {
            stage.taken.insert(partition);
            accumulate(stage);
            stage.result_bytes += assembly.bytes;
            let _ =
                owner.send(JobEvent::Partition(partition, std::mem::take(&mut assembly.chunks)));
        }
        receipt(true)
    }

    /// False if it had already ended.
    fn end(&mut self, id: u64, outcome: Result<(), JobError>) -> bool {
        let Some((job, owner)) = self.jobs.remove(&id) else { return false };
        let job = self.remainder(job);
        self.premises.remove(&id);
        if let Some(stage) = self.stages.remove(&StageKey::of_job(id))
            && !matches!(outcome, Err(JobError::RolledBack | JobError::Outdated))
        {
            pass_on(stage.deferred_updates, &self.accumulators);
        }
        let outcome = outcome.and_then(|()| match job.goal {
            Some(Goal::Shuffle(shuffle)) => Ok(self
                .stages
                .get(&StageKey::of_shuffle(shuffle))
                .map(|s| s.sizes.clone())
                .unwrap_or_default()),
            // Whatever the scheduler says, a result with a hole is never passed off as whole.
            Some(Goal::Result(left)) if !left.partitions.is_empty() => Err(JobError::failed(
                format!("the job ended without partition {} of its result", left.partitions[0]),
            )),
            _ => Ok(ShuffleSizes::default()),
        });
        self.chronicler.remove_stage(StageKey::of_job(id));
        self.chronicler.ended(id, outcome.as_ref().err().map(ToString::to_string));
        let _ = owner.send(JobEvent::Ended(outcome));
        true
    }

    /// The job without the partitions that have been received.
    fn remainder(&self, mut job: Job) -> Job {
        if let Some(Goal::Result(goal)) = &mut job.goal
            && let Some(stage) = self.stages.get(&StageKey::of_job(job.id))
        {
            goal.partitions.retain(|partition| !stage.taken.contains(partition));
        }
        job
    }

    fn send(&self, message: Message) {
        self.outbox.send(FromDriver { message: Some(message) });
    }
}

fn pass_on(updates: Vec<AccumulatorUpdate>, owners: &HashMap<u64, std::sync::mpsc::Sender<Bytes>>) {
    for AccumulatorUpdate { accumulator, data } in updates {
        owners.get(&accumulator).map(|owner| owner.send(data));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_with_too_much_code_ends_at_once() {
        let is_refused = |bytes: usize| {
            let (mut ledger, code) = (Ledger::default(), Bytes::from(vec![0_u8; bytes]));
            ledger.add_stage(StageKey::of_job(0), Stage::new(code, 0), Arc::default());
            let mut events = ledger.submit(Job::default(), Vec::new(), "", None);
            matches!(events.try_recv(), Ok(JobEvent::Ended(Err(_))))
        };
        assert_eq!([MAX_CODE_BYTES, MAX_CODE_BYTES + 1].map(is_refused), [false, true]);
    }
}
