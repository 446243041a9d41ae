//! From the bridge's description of a stage to the datasets that the scheduler is given.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result};
use firesteel_connect::Client;
use firesteel_jobs::{Dataset, DatasetSpec, Dependency, Determinism, Jobs, Shared, Shuffle};
use serde::Deserialize;

/// One step. A stage lists its steps with parents first.
#[derive(Deserialize)]
pub struct Step {
    name: String,
    pub partitions: u32,
    /// The place of each parent in the list, and what is read of it.
    narrow: Vec<(usize, Reads)>,
    shuffle: Option<u64>,
    /// A DataFrame whose rows it reads.
    query: Option<u64>,
    cache: Option<u64>,
    /// Its broadcasts, or its collection.
    blobs: Vec<u64>,
    barrier: bool,
    /// It runs the program's own code, which may give other rows each time.
    calls_python: bool,
    order_sensitive: bool,
    input_bytes: Vec<u64>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Reads {
    /// Where the parent's partitions start among a union's.
    Offset(u32),
    /// The range that each partition reads.
    Ranges(Vec<(u32, u32)>),
}

/// What the program still refers to, by id.
#[derive(Default)]
pub struct Handles {
    pub shuffles: HashMap<u64, Shuffle>,
    pub shared: HashMap<u64, Shared>,
    pub clients: HashMap<u64, Arc<Client>>,
    /// The last stages of DataFrames.
    queries: HashMap<u64, Dataset>,
    made: u64,
}

impl Handles {
    pub fn forget(&mut self, id: u64) {
        self.shuffles.remove(&id);
        self.shared.remove(&id);
        self.queries.remove(&id);
        self.clients.remove(&id);
        self.clients.values().for_each(|client| client.forget(id));
    }

    /// Above the ids of shuffles, and below those of frames.
    fn mint(&mut self) -> u64 {
        self.made += 1;
        (1 << 47) + self.made
    }

    pub fn add_client(&mut self, client: Client) -> u64 {
        let id = self.mint();
        self.clients.insert(id, client.into());
        id
    }

    pub fn add_query(&mut self, dataset: Dataset) -> u64 {
        let id = self.mint();
        self.queries.insert(id, dataset);
        id
    }

    /// The last step's dataset.
    pub fn dataset(&self, jobs: &Jobs, steps: Vec<Step>) -> Result<Dataset> {
        let mut datasets: Vec<Dataset> = Vec::new();
        for Step {
            name,
            partitions,
            narrow,
            shuffle,
            query,
            cache,
            blobs,
            barrier,
            calls_python,
            order_sensitive,
            input_bytes,
        } in steps
        {
            let mut dependencies = Vec::new();
            for (place, reads) in narrow {
                let parent = datasets.get(place).context("a step comes before its parent")?.clone();
                dependencies.push(match reads {
                    Reads::Offset(offset) => Dependency::Narrow { parent, offset },
                    Reads::Ranges(ranges) => {
                        let ranges = ranges.into_iter().map(|(start, end)| start..end).collect();
                        Dependency::Ranges { parent, ranges }
                    }
                });
            }
            if let Some(id) = shuffle {
                let shuffle = self.shuffles.get(&id).context("a shuffle has been dropped")?.clone();
                dependencies.push(Dependency::Shuffle { shuffle, reads: Vec::new() });
            }
            if let Some(id) = query {
                let parent = self.queries.get(&id).context("a DataFrame has been dropped")?.clone();
                dependencies.push(Dependency::Ranges { parent, ranges: Vec::new() });
            }
            let determinism = match (calls_python, order_sensitive) {
                (true, _) => Determinism::Indeterminate,
                (_, true) => Determinism::OrderSensitive,
                _ => Determinism::Determinate,
            };
            let cache = cache.and_then(|id| self.shared.get(&id)).cloned();
            // A DataFrame may read the dataset long after the program has let go of its RDD.
            let blobs = blobs.iter().filter_map(|id| self.shared.get(id)).cloned();
            let spec = DatasetSpec {
                name,
                partitions,
                dependencies,
                input_bytes,
                determinism,
                barrier,
                cache,
                sources: blobs.map(|blob| Arc::new(blob) as _).collect(),
                ..DatasetSpec::default()
            };
            datasets.push(jobs.dataset(spec));
        }
        datasets.pop().context("a stage has no steps")
    }
}
