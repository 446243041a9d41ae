//! A stage: the datasets between two shuffles, and how its attempts have gone.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use firesteel_protocol::control::StageKey;

use super::lineage::{Lineage, shuffles_read};
use crate::env::{Basis, Env, HostId, MapOutputTracker};
use crate::{ExecutorId, Map};

pub(crate) type StageId = u32;

/// It lives while an active job has it in its lineage.
pub(crate) struct Stage {
    pub id: StageId,
    pub key: StageKey,
    pub lineage: Arc<Lineage>,
    pub dataset: u64,
    /// The shuffles that its tasks read, in order of id.
    pub reads: Vec<u64>,
    /// A map stage keeps its outputs and basis with its shuffle, which outlives it.
    pub result: Option<Deliveries>,
    pub jobs: BTreeSet<u64>,
    pub barrier: bool,
    pub indeterminate: bool,
    pub checksummed: bool,
    /// A stage that it reads, or one before that, may give other rows when it is run again.
    pub input_varies: bool,
    /// A task missed a cached block, so the stages behind the cache are needed after all.
    pub ignores_cache: bool,
    pub history: History,
}

#[derive(Default)]
pub(crate) struct History {
    pub attempts: u32,
    /// It has started, and has not completed since.
    pub open: bool,
    /// Attempts in a row that failed for lack of input, by a rollback, or as a barrier.
    pub failures: u32,
    /// Retries in a row that its tasks' errors have earned.
    pub retries: u32,
    pub not_before: Duration,
    /// Where each partition has failed in earlier attempts.
    pub failed_on: Map<u32, Vec<(ExecutorId, HostId)>>,
}

/// The partitions that a result stage owes the driver.
#[derive(Default)]
pub(crate) struct Deliveries {
    owed: Vec<bool>,
    wanted: u32,
    delivered: u32,
    pub basis: Basis,
}

impl Deliveries {
    /// `None` if a partition is not below `count`.
    pub fn new(partitions: &[u32], count: u32, basis: Basis) -> Option<Self> {
        let (mut owed, mut wanted) = (vec![false; count as usize], 0);
        for partition in partitions {
            wanted += u32::from(!std::mem::replace(owed.get_mut(*partition as usize)?, true));
        }
        Some(Self { owed, wanted, delivered: 0, basis })
    }

    /// Whether the partition was owed.
    pub fn deliver(&mut self, partition: u32) -> bool {
        let owed = self.owed.get_mut(partition as usize).is_some_and(std::mem::take);
        self.delivered += u32::from(owed);
        owed
    }

    pub fn owed(&self) -> impl Iterator<Item = u32> {
        (0..).zip(&self.owed).filter(|(_, owed)| **owed).map(|(partition, _)| partition)
    }

    pub fn any_delivered(&self) -> bool {
        self.delivered > 0
    }
}

impl Stage {
    /// The partitions that are done, and those that are wanted.
    pub fn progress(&self, outputs: &MapOutputTracker) -> (u32, u32) {
        match &self.result {
            Some(result) => (result.delivered, result.wanted),
            None => {
                let shuffle = outputs.shuffles.get(&self.key.id);
                (shuffle.map_or(0, |shuffle| shuffle.registered()), self.width())
            }
        }
    }

    pub fn width(&self) -> u32 {
        self.lineage.dataset(self.dataset).partitions
    }

    pub fn is_complete(&self, outputs: &MapOutputTracker) -> bool {
        let (done, wanted) = self.progress(outputs);
        done == wanted
    }

    pub fn missing_partitions(&self, outputs: &MapOutputTracker) -> Vec<u32> {
        match (&self.result, outputs.shuffles.get(&self.key.id)) {
            (Some(result), _) => result.owed().collect(),
            (None, shuffle) => shuffle.into_iter().flat_map(|shuffle| shuffle.maps_on(0)).collect(),
        }
    }

    /// The shuffles that it needs and that lack output.
    pub fn missing_inputs(&self, env: &Env) -> Vec<u64> {
        let missing = |shuffle: &u64| !env.outputs.is_complete(*shuffle);
        if self.ignores_cache || env.cache.count() == 0 {
            return self.reads.iter().copied().filter(missing).collect();
        }
        let uncached = self
            .lineage
            .pipeline(self.dataset, |dataset| env.cache.has_all(dataset.id, dataset.partitions));
        shuffles_read(&uncached).into_iter().filter(missing).collect()
    }

    pub fn basis<'a>(&'a self, outputs: &'a MapOutputTracker) -> Option<&'a Basis> {
        match &self.result {
            Some(result) => Some(&result.basis),
            None => outputs.shuffles.get(&self.key.id).map(|shuffle| &shuffle.basis),
        }
    }

    pub fn generation(&self, outputs: &MapOutputTracker) -> u32 {
        self.basis(outputs).map_or(0, |basis| basis.generation)
    }

    /// Whether running one of its tasks again may give other rows from the same input.
    pub fn output_varies(&self) -> bool {
        self.indeterminate || self.checksummed
    }
}

impl std::fmt::Display for Stage {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self.lineage.dataset(self.dataset).name.as_str() {
            "" => write!(f, "stage {}", self.id),
            name => write!(f, "stage {} ({})", self.id, crate::env::summary(name)),
        }
    }
}
