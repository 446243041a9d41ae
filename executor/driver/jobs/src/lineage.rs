//! Datasets and shuffles as the driver holds them, and as a job describes them to the scheduler.

use std::any::Any;
use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use firesteel_protocol::Repeatability;
use firesteel_protocol::control::dependency::Kind;
use firesteel_protocol::control::{self, Determinism, Job};

use crate::ledger::SharedLedger;
use crate::revision::Contents;
use crate::{PlanLine, Premise, Shared};

#[derive(Clone, Default)]
pub struct DatasetSpec {
    /// For messages about its stage.
    pub name: String,
    pub partitions: u32,
    pub dependencies: Vec<Dependency>,
    /// The size of each partition's input, which tells skew from slowness. Empty if unknown.
    pub input_bytes: Vec<u64>,
    pub determinism: Determinism,
    /// All the tasks of its stage start together.
    pub barrier: bool,
    /// From [`Jobs::cache`](crate::Jobs::cache), if tasks keep its partitions.
    pub cache: Option<Shared>,
    /// The operators of its stage, if that is SQL.
    pub plan: Arc<[PlanLine]>,
    /// What the values in its code were derived from.
    pub premises: Vec<Premise>,
    /// What must not be dropped while it can be computed, such as the owner of files that it reads.
    pub sources: Vec<Arc<dyn Any + Send + Sync>>,
}

#[derive(Clone)]
pub enum Dependency {
    /// Computed in the same task: partition `offset + i` reads the parent's partition `i`.
    Narrow { parent: Dataset, offset: u32 },
    /// Computed in the same task: each partition reads a range of the parent's. Empty: its own.
    Ranges { parent: Dataset, ranges: Vec<Range<u32>> },
    /// Every partition reads all of it.
    Broadcast(Shuffle),
    /// With what each partition reads. Empty: its own reduce partition of every map.
    Shuffle { shuffle: Shuffle, reads: Vec<ShuffleRead> },
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ShuffleRead {
    pub maps: Range<u32>,
    pub reduces: Range<u32>,
}

#[derive(Clone)]
pub struct Dataset {
    pub(crate) id: u64,
    pub(crate) spec: Arc<DatasetSpec>,
    repeatability: Repeatability,
    /// Its cache, as that was when the dataset was made.
    pub(crate) cache_premise: Option<Premise>,
}

/// One map task for each partition of a dataset, and their output.
#[derive(Clone)]
pub struct Shuffle(pub(crate) Arc<HeldShuffle>);

pub(crate) struct HeldShuffle {
    pub id: u64,
    pub dataset: Dataset,
    pub reduces: u32,
    pub contents: Arc<Contents>,
    pub ledger: SharedLedger,
}

impl Shuffle {
    pub fn id(&self) -> u64 {
        self.0.id
    }

    pub fn maps(&self) -> u32 {
        self.0.dataset.spec.partitions
    }

    pub fn reduces(&self) -> u32 {
        self.0.reduces
    }

    fn describe(&self) -> control::Shuffle {
        let HeldShuffle { id, ref dataset, reduces, .. } = *self.0;
        control::Shuffle { id, dataset: dataset.id, reduces, checksummed: dataset.may_change() }
    }
}

impl Drop for HeldShuffle {
    fn drop(&mut self) {
        self.ledger.lock().release(self.id);
    }
}

/// A job with no id or goal yet that carries all that `root` depends on, and `root` itself.
pub(crate) fn describe(root: &Dependency) -> Job {
    let mut job = Job::default();
    // Datasets and shuffles draw their ids from one counter.
    let mut seen = HashSet::new();
    let mut waiting = vec![root];
    while let Some(dependency) = waiting.pop() {
        if let Some(shuffle) = dependency.shuffle() {
            job.shuffles.extend(seen.insert(shuffle.id()).then(|| shuffle.describe()));
        }
        let dataset = dependency.dataset();
        if seen.insert(dataset.id) {
            job.datasets.push(dataset.describe());
            waiting.extend(&dataset.spec.dependencies);
        }
    }
    job
}

impl Dataset {
    pub(crate) fn new(id: u64, spec: DatasetSpec) -> Self {
        let inputs = spec.dependencies.iter().map(|dependency| {
            let input = dependency.dataset().repeatability;
            dependency.shuffle().map_or(input, |_| input.after(Determinism::Unordered))
        });
        let repeatability = inputs.max().unwrap_or_default().after(spec.determinism);
        let cache_premise = spec.cache.as_ref().map(|cache| Premise::now(cache.contents()));
        let dataset = Self { id, spec: Arc::new(spec), repeatability, cache_premise };
        if let Some(cache) = &dataset.spec.cache {
            cache.input_premises().get_or_init(|| dataset.input_premises());
        }
        dataset
    }

    /// What computing one of its partitions again gives, from its sources on.
    pub fn repeatability(&self) -> Repeatability {
        self.repeatability
    }

    pub(crate) fn may_change(&self) -> bool {
        self.repeatability == Repeatability::Unrepeatable
    }

    fn describe(&self) -> control::Dataset {
        let DatasetSpec {
            name, partitions, dependencies, input_bytes, determinism, barrier, ..
        } = &*self.spec;
        let dependency = |on: &Dependency| control::Dependency { kind: Some(on.kind()) };
        control::Dataset {
            id: self.id,
            name: name.clone(),
            partitions: *partitions,
            dependencies: dependencies.iter().map(dependency).collect(),
            input_bytes: input_bytes.clone(),
            determinism: (*determinism).into(),
            barrier: *barrier,
            ..Default::default()
        }
    }
}

impl Dependency {
    fn shuffle(&self) -> Option<&Shuffle> {
        match self {
            Self::Narrow { .. } | Self::Ranges { .. } => None,
            Self::Broadcast(shuffle) | Self::Shuffle { shuffle, .. } => Some(shuffle),
        }
    }

    /// The dataset that it reads, in the same task or through a shuffle.
    pub(crate) fn dataset(&self) -> &Dataset {
        match self {
            Self::Narrow { parent, .. } | Self::Ranges { parent, .. } => parent,
            Self::Broadcast(shuffle) | Self::Shuffle { shuffle, .. } => &shuffle.0.dataset,
        }
    }

    fn kind(&self) -> Kind {
        let range = |range: &Range<u32>| control::Range { start: range.start, end: range.end };
        match self {
            Self::Narrow { parent, offset } => Kind::Narrow(control::Narrow {
                dataset: parent.id,
                parents: Vec::new(),
                offset: Some(*offset),
            }),
            Self::Ranges { parent, ranges } => Kind::Narrow(control::Narrow {
                dataset: parent.id,
                parents: ranges.iter().map(range).collect(),
                offset: None,
            }),
            Self::Broadcast(shuffle) => Kind::Broadcast(shuffle.id()),
            Self::Shuffle { shuffle, reads } => {
                let slices = reads.iter().map(|read| control::Slice {
                    maps: Some(range(&read.maps)),
                    reduces: Some(range(&read.reduces)),
                });
                Kind::Shuffle(control::ShuffleRead {
                    shuffle: shuffle.id(),
                    slices: slices.collect(),
                })
            }
        }
    }
}
