//! Notices when a shuffle or a cache is computed again with other rows.
//!
//! The scheduler rolls back the stages that have read such a shuffle. It cannot undo what was kept
//! elsewhere: a cached block, or a value that the driver has put into a later stage's code. Those
//! rest on a [`Premise`], and a job whose premise no longer holds gives no result.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use parking_lot::Mutex;

use crate::{Dataset, Dependency, Shuffle};

/// What the partitions of one shuffle or cache have held.
#[derive(Default)]
pub(crate) struct Contents(Mutex<State>);

#[derive(Default)]
struct State {
    /// Of each partition's latest rows.
    fingerprints: HashMap<u32, u64>,
    /// How many times a partition has changed.
    revision: u64,
    /// While it has any, no partition may change. Each says what the rows are to the user.
    seals: Vec<String>,
}

impl Contents {
    /// Whether the partition has been computed before, with other rows.
    pub fn differs(&self, partition: u32, fingerprint: u64) -> bool {
        self.0.lock().fingerprints.get(&partition).is_some_and(|known| *known != fingerprint)
    }

    /// Takes note of a computed partition. Refuses, with the cause, one that would break the seal.
    pub fn accept(&self, partition: u32, fingerprint: u64) -> Result<(), String> {
        let state = &mut *self.0.lock();
        let known = state.fingerprints.entry(partition).or_insert(fingerprint);
        if *known == fingerprint {
            return Ok(());
        }
        if let Some(name) = state.seals.first() {
            return Err(format!(
                "partition {partition} of {name} was lost, and computing it again gave other \
                 rows. Only the executors held it; to outlast them, rows need a checkpoint folder \
                 (spark.checkpoint.dir) or a table with files"
            ));
        }
        *known = fingerprint;
        state.revision += 1;
        Ok(())
    }

    /// Those of `0..partitions` that have never been computed.
    pub fn missing(&self, partitions: u32) -> Vec<u32> {
        let state = self.0.lock();
        (0..partitions).filter(|partition| !state.fingerprints.contains_key(partition)).collect()
    }

    pub fn seal(&self, name: &str) {
        self.0.lock().seals.push(name.to_owned());
    }

    fn is_sealed(&self) -> bool {
        !self.0.lock().seals.is_empty()
    }
}

/// The assumption that a shuffle or a cache still has the rows that it had when this was made.
#[derive(Clone)]
pub struct Premise {
    contents: Arc<Contents>,
    revision: u64,
}

impl Premise {
    pub(crate) fn now(contents: &Arc<Contents>) -> Self {
        Self { contents: Arc::clone(contents), revision: contents.0.lock().revision }
    }

    pub(crate) fn holds(&self) -> bool {
        self.contents.0.lock().revision == self.revision
    }

    /// How many times the rows had changed when this was made.
    pub fn revision(&self) -> u64 {
        self.revision
    }
}

/// What the tasks of one stage compute and read that may change.
#[derive(Default)]
struct Pipeline<'a> {
    /// One whose partitions several tasks compute is listed twice.
    datasets: Vec<&'a Dataset>,
    shuffles: Vec<&'a Shuffle>,
}

impl<'a> Pipeline<'a> {
    fn of(last: &'a Dataset) -> Self {
        let (mut pipeline, mut visits) = (Self::default(), HashMap::<u64, u32>::new());
        let mut waiting = vec![last];
        while let Some(dataset) = waiting.pop() {
            let visits = visits.entry(dataset.id).or_default();
            *visits += 1;
            let cache = dataset.spec.cache.as_ref();
            let is_sealed = cache.is_some_and(|cache| cache.contents().is_sealed());
            if *visits > 2 || is_sealed || !dataset.may_change() {
                continue;
            }
            pipeline.datasets.push(dataset);
            for dependency in &dataset.spec.dependencies {
                match dependency {
                    Dependency::Narrow { parent, .. } => waiting.push(parent),
                    Dependency::Ranges { parent, ranges } => {
                        let reads: usize = ranges.iter().map(ExactSizeIterator::len).sum();
                        let overlap = reads > parent.spec.partitions as usize;
                        waiting.extend(std::iter::repeat_n(parent, 1 + usize::from(overlap)));
                    }
                    Dependency::Broadcast(shuffle) | Dependency::Shuffle { shuffle, .. } => {
                        let state = &shuffle.0;
                        let may_change = state.dataset.may_change() && !state.contents.is_sealed();
                        pipeline.shuffles.extend(may_change.then_some(shuffle));
                    }
                }
            }
        }
        pipeline
    }

    /// The same for all the stages that lead to `last`, with each shuffle once.
    fn of_lineage(last: &'a Dataset) -> Self {
        let (mut all, mut seen, mut stages) = (Self::default(), HashSet::new(), vec![last]);
        while let Some(stage) = stages.pop() {
            let Self { datasets, shuffles } = Self::of(stage);
            all.datasets.extend(datasets);
            for shuffle in shuffles.into_iter().filter(|shuffle| seen.insert(shuffle.id())) {
                stages.push(&shuffle.0.dataset);
                all.shuffles.push(shuffle);
            }
        }
        all
    }

    fn premises(&self) -> Vec<Premise> {
        self.shuffles.iter().map(|shuffle| Premise::now(&shuffle.0.contents)).collect()
    }
}

impl Dataset {
    /// Premises that the shuffles which its own stage reads stay as they are now.
    pub fn input_premises(&self) -> Vec<Premise> {
        Pipeline::of(self).premises()
    }

    /// Premises that every shuffle which leads to it stays as it is now.
    pub fn lineage_premises(&self) -> Vec<Premise> {
        Pipeline::of_lineage(self).premises()
    }

    /// What must hold for a job on this dataset not to mix two computations of the same rows.
    pub(crate) fn job_premises(&self) -> Vec<Premise> {
        let Pipeline { datasets, shuffles } = Pipeline::of_lineage(self);
        let mut read: HashSet<_> =
            shuffles.iter().map(|shuffle| Arc::as_ptr(&shuffle.0.contents)).collect();
        let (mut premises, mut caches) = (Vec::new(), HashSet::new());
        for dataset in datasets {
            premises.extend(&dataset.spec.premises);
            let Some(cache) = &dataset.spec.cache else { continue };
            premises.extend(cache.input_premises().get().into_iter().flatten());
            premises.extend(&dataset.cache_premise);
            // A cached partition that is read only once may be computed again with any rows.
            if !caches.insert(cache.id()) {
                read.insert(Arc::as_ptr(cache.contents()));
            }
        }
        premises.retain(|premise| read.contains(&Arc::as_ptr(&premise.contents)));
        premises.into_iter().cloned().collect()
    }
}

impl Shuffle {
    /// Whether a job that reads it would end as [`JobError::Outdated`](crate::JobError::Outdated).
    pub fn is_outdated(&self) -> bool {
        !self.0.contents.is_sealed() && !self.0.dataset.job_premises().iter().all(Premise::holds)
    }

    /// From now on, a lost output is replaced only by the same rows. A job that needs one and gets
    /// others fails with a message that calls the rows `name`.
    pub fn seal(&self, name: &str) {
        self.0.contents.seal(name);
    }

    /// As [`Self::seal`], until the result is dropped.
    pub fn seal_for_now(&self, name: &str) -> Seal {
        self.seal(name);
        Seal(Arc::clone(&self.0.contents))
    }
}

/// Keeps a shuffle's rows from changing, until it is dropped.
pub struct Seal(Arc<Contents>);

impl Drop for Seal {
    fn drop(&mut self) {
        self.0.0.lock().seals.pop();
    }
}
