//! Where each task's input is, and how large.

use std::cell::Cell;
use std::ops::Range;

use firesteel_protocol::control::dependency::Kind;
use firesteel_protocol::control::{Dataset, ShuffleRead};

use super::lineage::{dependencies, span};
use super::stage::Stage;
use crate::Set;
use crate::env::{Env, ShuffleStatus};
use crate::tasks::PreferredLocations;

/// Reducers prefer hosts only if their shuffle has fewer maps and fewer reduce partitions than this.
const SMALL_SHUFFLE: u32 = 1000;
/// A reducer prefers an executor that holds at least one part in this many of its input.
const PREFERRED_SHARE: u64 = 5;
/// The links of a lineage that are followed for one stage's places or sizes. These are only hints,
/// and other applications wait meanwhile.
const MAX_STEPS: usize = 20_000_000;

pub(super) fn places_reducers(env: &Env, shuffle: &ShuffleStatus) -> bool {
    let small = shuffle.shape().is_some_and(|(maps, reduces)| maps.max(reduces) < SMALL_SHUFFLE);
    small && env.config.locality.for_reducers
}

/// Whether the stage's tasks are to report the sizes of their blocks.
pub(super) fn wants_sizes(env: &Env, stage: &Stage) -> bool {
    let shuffle = env.outputs.shuffles.get(&stage.key.id).filter(|_| !stage.key.result);
    shuffle.is_some_and(|shuffle| env.config.speculation.is_some() || places_reducers(env, shuffle))
}

/// One for each partition, or none at all if no partition has a preference.
pub(super) fn preferred_places(
    env: &Env,
    stage: &Stage,
    partitions: &[u32],
) -> Vec<PreferredLocations> {
    let pipeline = stage.lineage.pipeline(stage.dataset, |_| false);
    let placed = |dataset: &&Dataset| {
        env.cache.knows(dataset.id)
            || shuffle_reads(env, dataset).any(|(_, shuffle)| !shuffle.bytes_by_holder.is_empty())
    };
    if !pipeline.iter().any(placed) {
        return Vec::new();
    }
    let steps = Cell::new(MAX_STEPS);
    let of = |partition: &u32| {
        let mut computed = computed_by(stage, *partition, &steps);
        let found =
            computed.find_map(|(dataset, partition)| direct_places(env, dataset, partition));
        found.unwrap_or_default()
    };
    partitions.iter().map(of).collect()
}

fn direct_places(env: &Env, dataset: &Dataset, partition: u32) -> Option<PreferredLocations> {
    let executors = env.cache.holders(dataset.id, partition).to_vec();
    let mut hosts: Vec<_> = executors.iter().map(|holder| env.cluster.host_of(*holder)).collect();
    if hosts.is_empty() {
        for (read, shuffle) in shuffle_reads(env, dataset) {
            // Sizes are kept for whole executors, so they say nothing of a range of maps.
            let (reduces, share_of_maps) = slice(read, shuffle, partition);
            let held = || shuffle.bytes_by_holder.iter().map(|(at, all)| (at, sum(all, &reduces)));
            let total = held().map(|(_, bytes)| bytes).fold(0, u64::saturating_add);
            let large = |bytes: u64| bytes > 0 && bytes.saturating_mul(PREFERRED_SHARE) >= total;
            let holders = held().filter(|(_, bytes)| share_of_maps == 1.0 && large(*bytes));
            hosts.extend(holders.map(|(holder, _)| env.cluster.host_of(*holder)));
        }
    }
    hosts.sort_unstable();
    hosts.dedup();
    (!hosts.is_empty()).then_some(PreferredLocations { executors, hosts })
}

/// One for each partition if speculation is on, else none. 0 means unknown.
pub(super) fn input_bytes(env: &Env, stage: &Stage, partitions: &[u32]) -> Vec<u64> {
    let bytes_read = |(dataset, partition): (&Dataset, u32)| {
        dataset.input_bytes.get(partition as usize).copied().unwrap_or_else(|| {
            let fetched = shuffle_reads(env, dataset).map(|(read, shuffle)| {
                let (reduces, share_of_maps) = slice(read, shuffle, partition);
                sum(&shuffle.reduce_bytes, &reduces) as f64 * share_of_maps
            });
            fetched.sum::<f64>() as u64
        })
    };
    let steps = Cell::new(MAX_STEPS);
    let of = |partition| {
        computed_by(stage, partition, &steps).map(bytes_read).fold(0, u64::saturating_add)
    };
    match env.config.speculation {
        Some(_) => partitions.iter().copied().map(of).collect(),
        None => Vec::new(),
    }
}

/// The partitions of datasets that one task computes, depth first and in order, while `steps` last.
fn computed_by<'a>(
    stage: &'a Stage,
    partition: u32,
    steps: &Cell<usize>,
) -> impl Iterator<Item = (&'a Dataset, u32)> {
    let (mut stack, mut seen) = (vec![(stage.dataset, partition)], Set::default());
    std::iter::from_fn(move || {
        let (id, partition) = std::iter::from_fn(|| stack.pop()).find(|next| seen.insert(*next))?;
        let dataset = stage.lineage.dataset(id);
        for kind in dependencies(dataset).rev() {
            let Kind::Narrow(narrow) = kind else { continue };
            let parents = stage.lineage.read_by(narrow, partition);
            let left = steps.get().checked_sub(1 + parents.len());
            steps.set(left.unwrap_or(0));
            left?;
            stack.extend(parents.rev().map(|parent| (narrow.dataset, parent)));
        }
        Some((dataset, partition))
    })
}

fn shuffle_reads<'a>(
    env: &'a Env,
    dataset: &'a Dataset,
) -> impl Iterator<Item = (&'a ShuffleRead, &'a ShuffleStatus)> {
    dependencies(dataset).filter_map(|kind| match kind {
        Kind::Shuffle(read) => Some((read, env.outputs.shuffles.get(&read.shuffle)?)),
        _ => None,
    })
}

/// The reduce partitions that `partition` reads, and from what share of the maps.
fn slice(read: &ShuffleRead, shuffle: &ShuffleStatus, partition: u32) -> (Range<u32>, f64) {
    let maps = shuffle.shape().map_or(0, |(maps, _)| maps).max(1);
    match read.slices.get(partition as usize) {
        Some(slice) => (span(slice.reduces), span(slice.maps).len() as f64 / f64::from(maps)),
        None => (partition..partition + 1, 1.0),
    }
}

fn sum(bytes: &[u64], range: &Range<u32>) -> u64 {
    let within = bytes.iter().skip(range.start as usize).take(range.len());
    within.copied().fold(0, u64::saturating_add)
}
