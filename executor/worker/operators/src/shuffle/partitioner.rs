//! Chooses each row's reduce partition.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::Schema;
use arrow::row::{RowConverter, Rows};
use datafusion_common::Result;
use datafusion_common::cast::as_int32_array;
use firesteel_stage::hash::{bucket, hash_rows};
use firesteel_stage::{Partitioner, Repartition, RoundRobin, SortKey, block};

pub(super) struct Router {
    reduces: usize,
    keys: Vec<usize>,
    rule: Rule,
}

enum Rule {
    Hash,
    Range { converter: RowConverter, bounds: Rows },
    RoundRobin(RoundRobin),
    Direct,
}

impl Router {
    pub(super) fn new(how: &Repartition, schema: &Schema, map: u32) -> Result<Self> {
        let keys: Vec<_> = how.keys.iter().map(|key| key.column as usize).collect();
        let rule = match how.partitioner() {
            Partitioner::Hash => Rule::Hash,
            Partitioner::Direct => Rule::Direct,
            Partitioner::RoundRobin => Rule::RoundRobin(RoundRobin::new(map, how.reduces)),
            Partitioner::Range => {
                let converter = SortKey::converter(&how.keys, schema)?;
                let bounds = block::decode(&how.bounds, &Arc::new(schema.project(&keys)?))?;
                Rule::Range { bounds: converter.convert_columns(bounds.columns())?, converter }
            }
        };
        Ok(Self { reduces: how.reduces as usize, keys, rule })
    }

    /// The reduce partition of each row.
    pub(super) fn route(&mut self, batch: &RecordBatch) -> Result<Vec<u32>> {
        let (rows, reduces) = (batch.num_rows(), self.reduces);
        let keys: Vec<ArrayRef> = self.keys.iter().map(|key| batch.column(*key).clone()).collect();
        Ok(match &mut self.rule {
            Rule::Hash => {
                hash_rows(&keys, rows)?.iter().map(|hash| bucket(*hash, reduces) as u32).collect()
            }
            Rule::Range { converter, bounds } => {
                let bounds: Vec<_> = bounds.iter().collect();
                let reduce_of = |row| bounds.partition_point(|bound| *bound < row) as u32;
                converter.convert_columns(&keys)?.iter().map(reduce_of).collect()
            }
            Rule::Direct => {
                as_int32_array(&keys[0])?.values().iter().map(|reduce| *reduce as u32).collect()
            }
            Rule::RoundRobin(turns) => (0..rows).map(|_| turns.next_partition()).collect(),
        })
    }
}
