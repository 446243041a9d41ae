//! Dealing a table's splits into partitions of about equal size, in file order.

use datafusion_common::Result;
use firesteel_settings::{KIB, MIB, Settings, known};

use crate::error::invalid_setting;
use crate::file_table::FileRange;

/// What opening a file costs, as the bytes that could be read in that time.
const OPEN_COST: u64 = 32 * KIB;

/// The sizes that decide how many tasks share some input.
pub struct TaskSizes {
    /// Less than this is not worth a task of its own, though a slot is idle.
    pub min_bytes: u64,
    /// From this much for each slot, each gets two tasks, so that one that ends early finds more work.
    pub two_per_slot_bytes: u64,
    /// No task should get more than this.
    pub max_bytes: u64,
}

impl TaskSizes {
    /// How many tasks should share `bytes` when `slots` run at once. It is at least one. The slots
    /// and the sizes must be above 0.
    pub fn task_count(&self, bytes: u64, slots: u64) -> u64 {
        let for_each_slot = if bytes / slots < self.two_per_slot_bytes { 1 } else { 2 };
        let to_fill_slots = (bytes / self.min_bytes).min(for_each_slot * slots);
        bytes.div_ceil(self.max_bytes).max(to_fill_slots).max(1)
    }
}

/// How many partitions should share the reading of `bytes` from `files` files.
pub fn partition_count(bytes: u64, files: usize, slots: usize, settings: &Settings) -> Result<u64> {
    let limit = settings.value(known::FILE_TASK_BYTES).map_err(invalid_setting)?;
    if limit == 0 {
        return Err(invalid_setting(
            settings.invalid(known::FILE_TASK_BYTES.key, "it must be above 0"),
        ));
    }
    let work = bytes + OPEN_COST * files.saturating_sub(1) as u64;
    let slots = slots.max(1) as u64;
    let sizes = TaskSizes { min_bytes: 64 * KIB, two_per_slot_bytes: 2 * MIB, max_bytes: limit };
    let count = sizes.task_count(work, slots);
    Ok(if count > slots { count.next_multiple_of(slots) } else { count })
}

/// At most `count` partitions, and at least one. Neighbours within a file are joined.
pub fn pack(splits: Vec<FileRange>, count: u64) -> Vec<Vec<FileRange>> {
    let opens = |index: usize| index > 0 && splits[index - 1].file != splits[index].file;
    let weight = |index: usize| splits[index].bytes + if opens(index) { OPEN_COST } else { 0 };
    let weights: Vec<u64> = (0..splits.len()).map(weight).collect();
    let total = u128::from(weights.iter().sum::<u64>()) + 1;

    let mut partitions = Vec::new();
    let mut current: Vec<FileRange> = Vec::new();
    let (mut before, mut share) = (0, 0);
    for (split, weight) in splits.into_iter().zip(weights) {
        // A split belongs to the share of the whole in which its middle lies.
        let own_share = u128::from(before + weight / 2) * u128::from(count) / total;
        if own_share != share && !current.is_empty() {
            partitions.push(std::mem::take(&mut current));
        }
        (before, share) = (before + weight, own_share);
        match current.last_mut() {
            Some(last) if last.file == split.file && last.range.end == split.range.start => {
                last.range.end = split.range.end;
                last.bytes += split.bytes;
                last.extents.extend(split.extents);
            }
            _ => current.push(split),
        }
    }
    partitions.push(current);
    partitions
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn partitions_fill_every_slot_evenly_and_stay_within_the_limit() {
        let count = |bytes, files| partition_count(bytes, files, 4, &Settings::default()).unwrap();
        assert_eq!(count(0, 0), 1);
        assert_eq!(count(50 * KIB, 2), 1);
        assert_eq!(count(4 * MIB, 1), 4);
        assert_eq!(count(100 * MIB, 1), 8);
        assert_eq!(count(9 * 128 * MIB, 1), 12);
        assert_eq!(count(KIB, 1000), 8);
    }

    #[test]
    fn equal_splits_are_shared_equally_and_in_order() {
        let split =
            |at: u64| FileRange { file: 0, range: at..at + 1, bytes: MIB, extents: Vec::new() };
        let partitions = pack((0..12).map(split).collect(), 3);
        let ranges: Vec<_> = partitions.concat().into_iter().map(|split| split.range).collect();
        assert_eq!((partitions.len(), ranges), (3, vec![0..4, 4..8, 8..12]));
    }
}
