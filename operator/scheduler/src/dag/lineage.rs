//! A job's graph of datasets and shuffles, checked so that the rest may rely on its shape.

use firesteel_protocol::Repeatability;
use firesteel_protocol::control::dependency::Kind;
use firesteel_protocol::control::{Dataset, Determinism, Narrow, Range, Shuffle};
use firesteel_settings::limits::MAX_TASKS;

use super::allowance::{MAX_JOBS, MAX_MIB};
use crate::{Map, Set};

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum InvalidJob {
    #[error("it has no goal")]
    NoGoal,
    #[error("it names dataset {0} but does not describe it")]
    UnknownDataset(u64),
    #[error("it names shuffle {0} but does not describe it")]
    UnknownShuffle(u64),
    #[error("dataset {0} depends on itself")]
    Cycle(u64),
    #[error("dataset {0} names partitions that do not exist")]
    OutOfRange(u64),
    #[error("a stage may have at most {MAX_TASKS} tasks")]
    TooWide,
    #[error("an application may run at most {MAX_JOBS} jobs at once")]
    TooManyJobs,
    #[error(
        "an application's jobs, shuffles and caches may take at most {MAX_MIB} MiB in the \
         scheduler; use fewer partitions, or release what is no longer needed"
    )]
    NoRoom,
    #[error("shuffle {0} has other partitions than in an earlier job")]
    Reshaped(u64),
    #[error("a barrier stage cannot run under dynamic allocation")]
    BarrierWithDynamicAllocation,
}

pub(crate) struct Lineage {
    /// Only those that the goal depends on.
    datasets: Map<u64, (Dataset, Repeatability)>,
    /// The shuffles that those read, parents first.
    pub shuffles: Vec<Shuffle>,
}

impl Lineage {
    pub fn new(
        datasets: Vec<Dataset>,
        shuffles: &[Shuffle],
        goal: u64,
    ) -> Result<Self, InvalidJob> {
        if shuffles.iter().any(|shuffle| shuffle.reduces > MAX_TASKS) {
            return Err(InvalidJob::TooWide);
        }
        let shuffles: Map<_, _> = shuffles.iter().map(|shuffle| (shuffle.id, *shuffle)).collect();
        let mut unseen: Map<_, _> = datasets.into_iter().map(|set| (set.id, set)).collect();
        let mut lineage = Self { datasets: Map::default(), shuffles: Vec::new() };
        let (mut on_path, mut listed) = (Set::from_iter([goal]), Set::default());
        // Depth first, with each dataset's next dependency. Lineages can be too deep for recursion.
        let mut path = vec![(unseen.remove(&goal).ok_or(InvalidJob::UnknownDataset(goal))?, 0)];
        while let Some((dataset, next)) = path.pop() {
            let Some(dependency) = dataset.dependencies.get(next) else {
                let repeat = lineage.check(&dataset, &shuffles)?;
                on_path.remove(&dataset.id);
                lineage.datasets.insert(dataset.id, (dataset, repeat));
                continue;
            };
            let kind = dependency.kind.as_ref().ok_or(InvalidJob::OutOfRange(dataset.id))?;
            let (parent, shuffle) = follow(kind, &shuffles)?;
            if lineage.datasets.contains_key(&parent) {
                lineage.shuffles.extend(shuffle.filter(|shuffle| listed.insert(shuffle.id)));
                path.push((dataset, next + 1));
            } else if on_path.insert(parent) {
                let parent = unseen.remove(&parent).ok_or(InvalidJob::UnknownDataset(parent))?;
                path.extend([(dataset, next), (parent, 0)]);
            } else {
                return Err(InvalidJob::Cycle(parent));
            }
        }
        Ok(lineage)
    }

    /// Checks a dataset whose parents have been added, and works out how it repeats.
    fn check(
        &self,
        dataset: &Dataset,
        shuffles: &Map<u64, Shuffle>,
    ) -> Result<Repeatability, InvalidJob> {
        if dataset.partitions > MAX_TASKS {
            return Err(InvalidJob::TooWide);
        }
        let count = dataset.partitions as usize;
        let one_each = |listed: usize| listed == 0 || listed == count;
        let mut fits = one_each(dataset.input_bytes.len());
        let mut input = Repeatability::SameOrder;
        for kind in dependencies(dataset) {
            let (parent, shuffle) = follow(kind, shuffles)?;
            let (parent, repeat) = &self.datasets[&parent];
            let (maps, reduces) = (parent.partitions, shuffle.map_or(0, |shuffle| shuffle.reduces));
            fits &= match kind {
                Kind::Narrow(narrow) if narrow.offset.is_some() => true,
                Kind::Narrow(narrow) if narrow.parents.is_empty() => dataset.partitions <= maps,
                Kind::Narrow(narrow) => {
                    let within = narrow.parents.iter().all(|range| range.end <= maps);
                    within && one_each(narrow.parents.len())
                }
                Kind::Shuffle(read) if read.slices.is_empty() => dataset.partitions <= reduces,
                Kind::Shuffle(read) => {
                    let mut slices = read.slices.iter();
                    one_each(slices.len())
                        && slices
                            .all(|s| span(s.maps).end <= maps && span(s.reduces).end <= reduces)
                }
                Kind::Broadcast(_) => true,
            };
            input = input.max(shuffle.map_or(*repeat, |_| repeat.after(Determinism::Unordered)));
        }
        if !fits {
            return Err(InvalidJob::OutOfRange(dataset.id));
        }
        Ok(input.after(dataset.determinism()))
    }

    pub fn contains(&self, dataset: u64) -> bool {
        self.datasets.contains_key(&dataset)
    }

    /// The goal, or a dataset that it depends on.
    pub fn dataset(&self, id: u64) -> &Dataset {
        &self.datasets[&id].0
    }

    /// The parent's partitions that one of its child's reads.
    pub fn read_by(&self, narrow: &Narrow, partition: u32) -> std::ops::Range<u32> {
        let parent = match (narrow.offset, narrow.parents.get(partition as usize)) {
            (Some(offset), _) => partition.checked_sub(offset),
            (None, Some(listed)) => return span(Some(*listed)),
            (None, None) => Some(partition),
        };
        let parent = parent.filter(|parent| *parent < self.dataset(narrow.dataset).partitions);
        parent.map_or(0..0, |parent| parent..parent + 1)
    }

    pub fn is_indeterminate(&self, dataset: u64) -> bool {
        self.datasets[&dataset].1 == Repeatability::Unrepeatable
    }

    /// The datasets that a task of `root` computes, leaving out any that is `stored`, and with it
    /// what only that one needs.
    pub fn pipeline(&self, root: u64, stored: impl Fn(&Dataset) -> bool) -> Vec<&Dataset> {
        let (mut found, mut seen, mut stack) = (Vec::new(), Set::default(), vec![root]);
        while let Some(id) = stack.pop() {
            let dataset = self.dataset(id);
            if seen.insert(id) && !stored(dataset) {
                found.push(dataset);
                stack.extend(dependencies(dataset).filter_map(|kind| match kind {
                    Kind::Narrow(narrow) => Some(narrow.dataset),
                    _ => None,
                }));
            }
        }
        found
    }
}

pub(crate) fn dependencies(dataset: &Dataset) -> impl DoubleEndedIterator<Item = &Kind> {
    dataset.dependencies.iter().filter_map(|dependency| dependency.kind.as_ref())
}

/// The shuffles that these datasets read, each once and in order of id.
pub(crate) fn shuffles_read(datasets: &[&Dataset]) -> Vec<u64> {
    let kinds = datasets.iter().flat_map(|dataset| dependencies(dataset));
    let mut shuffles: Vec<_> = kinds
        .filter_map(|kind| match kind {
            Kind::Narrow(_) => None,
            Kind::Broadcast(shuffle) => Some(*shuffle),
            Kind::Shuffle(read) => Some(read.shuffle),
        })
        .collect();
    shuffles.sort_unstable();
    shuffles.dedup();
    shuffles
}

pub(crate) fn span(range: Option<Range>) -> std::ops::Range<u32> {
    range.map_or(0..0, |range| range.start.min(range.end)..range.end)
}

/// The dataset that a dependency leads to, and the shuffle on the way.
fn follow(kind: &Kind, shuffles: &Map<u64, Shuffle>) -> Result<(u64, Option<Shuffle>), InvalidJob> {
    let id = match kind {
        Kind::Narrow(narrow) => return Ok((narrow.dataset, None)),
        Kind::Broadcast(shuffle) => *shuffle,
        Kind::Shuffle(read) => read.shuffle,
    };
    let shuffle = shuffles.get(&id).ok_or(InvalidJob::UnknownShuffle(id))?;
    Ok((shuffle.dataset, Some(*shuffle)))
}
