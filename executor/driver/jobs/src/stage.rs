//! What the driver keeps for one stage: its code, its generation, and what its tasks have delivered.

use std::collections::HashSet;
use std::sync::Arc;

use bytes::Bytes;
use firesteel_protocol::control::Record;
use firesteel_protocol::data::{AccumulatorUpdate, ReduceSize};

use crate::barrier::Barrier;
use crate::revision::Contents;

/// The measured size of a shuffle's output.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ShuffleSizes {
    /// The rows in each reduce partition.
    pub rows: Vec<u64>,
    /// The bytes in each reduce partition.
    pub bytes: Vec<u64>,
    /// For each map, its largest block: the reduce partition and the bytes.
    pub largest: std::collections::HashMap<u32, (u32, u64)>,
}

#[derive(Default)]
pub(crate) struct Stage {
    pub code: Bytes,
    pub record: Option<Record>,
    /// The partitions that have a winner in this generation.
    pub taken: HashSet<u32>,
    /// The partitions whose accumulator updates have counted, in any generation.
    pub accumulated: HashSet<u32>,
    /// Of a result stage that may be run again as a whole: the updates that count once it ends.
    pub deferred_updates: Vec<AccumulatorUpdate>,
    pub barrier: Barrier,
    /// The fingerprints of a map stage's output, over all generations.
    pub contents: Arc<Contents>,
    /// The output of a map stage's winning attempts.
    pub sizes: ShuffleSizes,
    /// What counts towards `spark.driver.maxResultSize` so far.
    pub result_bytes: u64,
}

impl Stage {
    /// A result stage has no reduce partitions.
    pub fn new(code: Bytes, reduces: u32) -> Self {
        let zeros = vec![0; reduces as usize];
        Self {
            code,
            sizes: ShuffleSizes { rows: zeros.clone(), bytes: zeros, ..Default::default() },
            ..Self::default()
        }
    }

    pub fn generation(&self) -> u32 {
        self.record.as_ref().map_or(0, |record| record.generation)
    }

    /// Whether its last generation was given up and no other has started.
    pub fn is_rolled_back(&self) -> bool {
        self.generation() > 0
            && self.record.as_ref().is_some_and(|record| record.fingerprints.is_empty())
    }

    /// Keeps the record. True if that voids partitions that had been taken.
    pub fn keep(&mut self, record: Record) -> bool {
        let voided = record.generation > self.generation() && !self.taken.is_empty();
        if voided {
            self.taken.clear();
            self.sizes.rows.fill(0);
            self.sizes.bytes.fill(0);
            self.sizes.largest.clear();
            self.barrier = Barrier::default();
        }
        self.record = Some(record);
        voided
    }

    /// Counts a map task's output, unless another attempt's has been.
    pub fn take_sizes(&mut self, map: u32, sizes: &[ReduceSize]) -> Result<(), String> {
        let reduces = self.sizes.rows.len();
        if let Some(ReduceSize { reduce, .. }) = sizes.iter().find(|s| s.reduce as usize >= reduces)
        {
            return Err(format!("the task wrote to partition {reduce} of a shuffle of {reduces}"));
        }
        if self.taken.insert(map) {
            let largest = sizes.iter().max_by_key(|size| size.bytes);
            self.sizes.largest.extend(largest.map(|size| (map, (size.reduce, size.bytes))));
            for size in sizes {
                self.sizes.rows[size.reduce as usize] += size.rows;
                self.sizes.bytes[size.reduce as usize] += size.bytes;
            }
        }
        Ok(())
    }
}
