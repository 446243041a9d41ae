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

/// What the scheduler needs to know of a dataset: an RDD, or the rows of a SQL stage.
#[derive(Clone, Default)]
pub struct DatasetSpec {
    /// What messages and the web UI call its stage.
    pub name: String,
    /// How many partitions it has.
    pub partitions: u32,
    /// The datasets and shuffles that it is computed from.
    pub dependencies: Vec<Dependency>,
    /// The size of each partition's input, which tells skew from slowness. Empty if unknown.
    pub input_bytes: Vec<u64>,
    /// What its own step gives when it runs again on the same input.
    pub determinism: Determinism,
    /// Whether all the tasks of its stage must start together.
    pub barrier: bool,
    /// From [`Jobs::cache`](crate::Jobs::cache), if tasks keep its partitions.
    pub cache: Option<Shared>,
    /// The operators of its stage, if that is SQL.
    pub plan: Arc<[PlanLine]>,
    /// What must stay unchanged for the values in its code to be right.
    pub premises: Vec<Premise>,
    /// What must not be dropped while it can be computed, such as the owner of files that it reads.
    pub sources: Vec<Arc<dyn Any + Send + Sync>>,
}

/// How a dataset's partitions read one of its inputs.
#[derive(Clone)]
pub enum Dependency {
    /// A parent in the same task: partition `offset + i` reads its partition `i`, and the others
    /// read nothing. `Ranges` could say the same, but each branch of a union would then list every
    /// partition of the union.
    Narrow {
        /// The dataset that is read.
        parent: Dataset,
        /// The partition that reads its first.
        offset: u32,
    },
    /// A parent in the same task, of which each partition reads a range.
    Ranges {
        /// The dataset that is read.
        parent: Dataset,
        /// What each partition reads. If empty, partition `i` reads partition `i`.
        ranges: Vec<Range<u32>>,
    },
    /// A shuffle that every partition reads whole.
    Broadcast(Shuffle),
    /// A shuffle of which each partition reads some blocks.
    Shuffle {
        /// The shuffle that is read.
        shuffle: Shuffle,
        /// What each partition reads. If empty, partition `i` reads reduce partition `i` of every map.
        reads: Vec<ShuffleRead>,
    },
}

/// The blocks of a shuffle that one partition reads.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ShuffleRead {
    /// The map tasks that wrote them.
    pub maps: Range<u32>,
    /// The reduce partitions that they belong to.
    pub reduces: Range<u32>,
}

/// A handle on a dataset, which keeps all that is needed to compute it.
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
pub struct Shuffle(pub(crate) Arc<ShuffleState>);

pub(crate) struct ShuffleState {
    pub id: u64,
    pub dataset: Dataset,
    pub reduces: u32,
    pub contents: Arc<Contents>,
    pub ledger: SharedLedger,
}

impl Shuffle {
    /// The id by which tasks read it.
    pub fn id(&self) -> u64 {
        self.0.id
    }

    /// How many map tasks write it.
    pub fn maps(&self) -> u32 {
        self.0.dataset.spec.partitions
    }

    /// How many reduce partitions it has.
    pub fn reduces(&self) -> u32 {
        self.0.reduces
    }

    fn describe(&self) -> control::Shuffle {
        let ShuffleState { id, ref dataset, reduces, .. } = *self.0;
        control::Shuffle { id, dataset: dataset.id, reduces, checksummed: dataset.may_change() }
    }
}

impl Drop for ShuffleState {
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
