//! From the bridge's description of a stage to the datasets that the scheduler is given.

use std::collections::HashMap;

use anyhow::{Context, Result};
use firesteel_jobs::{Dataset, DatasetSpec, Dependency, Determinism, Jobs, Shared, Shuffle};
use serde::Deserialize;

/// One step. A stage lists its steps with parents first.
#[derive(Deserialize)]
pub struct Step {
    name: String,
    partitions: u32,
    /// The place of each parent in the list, and the range of it that each partition reads.
    narrow: Vec<(usize, Vec<(u32, u32)>)>,
    shuffle: Option<u64>,
    cache: Option<u64>,
    barrier: bool,
    order_sensitive: bool,
    input_bytes: Vec<u64>,
}

/// What the program still refers to, by id.
#[derive(Default)]
pub struct Handles {
    pub shuffles: HashMap<u64, Shuffle>,
    pub shared: HashMap<u64, Shared>,
}

impl Handles {
    pub fn forget(&mut self, id: u64) {
        self.shuffles.remove(&id);
        self.shared.remove(&id);
    }

    /// The last step's dataset.
    pub fn dataset(&self, jobs: &Jobs, steps: Vec<Step>) -> Result<Dataset> {
        let mut datasets: Vec<Dataset> = Vec::new();
        for Step {
            name,
            partitions,
            narrow,
            shuffle,
            cache,
            barrier,
            order_sensitive,
            input_bytes,
        } in steps
        {
            let mut dependencies = Vec::new();
            for (place, ranges) in narrow {
                let parent = datasets.get(place).context("a step comes before its parent")?.clone();
                let ranges = ranges.into_iter().map(|(start, end)| start..end).collect();
                dependencies.push(Dependency::Ranges { parent, ranges });
            }
            if let Some(id) = shuffle {
                let shuffle = self.shuffles.get(&id).context("a shuffle has been dropped")?.clone();
                dependencies.push(Dependency::Shuffle { shuffle, reads: Vec::new() });
            }
            let determinism = match (order_sensitive, shuffle) {
                (true, _) => Determinism::OrderSensitive,
                (_, Some(_)) => Determinism::Unordered,
                _ => Determinism::Determinate,
            };
            let cache = cache.and_then(|id| self.shared.get(&id)).cloned();
            let spec = DatasetSpec {
                name,
                partitions,
                dependencies,
                input_bytes,
                determinism,
                barrier,
                cache,
            };
            datasets.push(jobs.dataset(spec));
        }
        datasets.pop().context("a stage has no steps")
    }
}
