//! Chooses each row's reduce partition.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::compute::SortOptions;
use arrow::datatypes::Schema;
use arrow::row::{RowConverter, Rows, SortField};
use bytes::Bytes;
use datafusion_common::Result;
use datafusion_common::cast::as_int32_array;

use crate::block;
use crate::hash::{bucket, hash_rows};

/// How a map stage spreads its rows.
#[derive(Clone, PartialEq, prost::Message)]
pub struct Repartition {
    #[prost(uint32, tag = 1)]
    pub reduces: u32,
    #[prost(enumeration = "Partitioner", tag = 2)]
    pub partitioner: i32,
    #[prost(message, repeated, tag = 3)]
    pub keys: Vec<SortKey>,
    /// For ranges: a block with the keys of each partition's last row, but the last partition's.
    #[prost(bytes = "bytes", tag = 4)]
    pub bounds: Bytes,
    /// Whether each task tells the driver a checksum of its rows that ignores their order.
    #[prost(bool, tag = 5)]
    pub checksums_rows: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, prost::Enumeration)]
pub enum Partitioner {
    Hash = 0,
    Range = 1,
    RoundRobin = 2,
    /// The key is the partition's number.
    Direct = 3,
}

/// A column to partition by. Its order matters to ranges alone.
#[derive(Clone, Copy, PartialEq, prost::Message)]
pub struct SortKey {
    #[prost(uint32, tag = 1)]
    pub column: u32,
    #[prost(bool, tag = 2)]
    pub descending: bool,
    #[prost(bool, tag = 3)]
    pub nulls_first: bool,
}

impl SortKey {
    /// It gives bytes that compare as the keys do.
    pub(crate) fn converter(keys: &[Self], schema: &Schema) -> Result<RowConverter> {
        let fields = keys.iter().map(|key| {
            let data_type = schema.field(key.column as usize).data_type().clone();
            SortField::new_with_options(
                data_type,
                SortOptions::new(key.descending, key.nulls_first),
            )
        });
        Ok(RowConverter::new(fields.collect())?)
    }
}

pub(super) struct Placer {
    reduces: usize,
    keys: Vec<usize>,
    rule: Rule,
}

enum Rule {
    Hash,
    Range { converter: RowConverter, bounds: Rows },
    RoundRobin { next: usize },
    Direct,
}

impl Placer {
    pub(super) fn new(how: &Repartition, schema: &Schema, map: u32) -> Result<Self> {
        let keys: Vec<_> = how.keys.iter().map(|key| key.column as usize).collect();
        let rule = match how.partitioner() {
            Partitioner::Hash => Rule::Hash,
            Partitioner::Direct => Rule::Direct,
            Partitioner::RoundRobin => Rule::RoundRobin { next: map as usize },
            Partitioner::Range => {
                let converter = SortKey::converter(&how.keys, schema)?;
                let bounds = block::decode(&how.bounds, &Arc::new(schema.project(&keys)?))?;
                Rule::Range { bounds: converter.convert_columns(bounds.columns())?, converter }
            }
        };
        Ok(Self { reduces: how.reduces as usize, keys, rule })
    }

    pub(super) fn place(&mut self, batch: &RecordBatch) -> Result<Vec<u32>> {
        let (rows, reduces) = (batch.num_rows(), self.reduces);
        let keys: Vec<ArrayRef> = self.keys.iter().map(|key| batch.column(*key).clone()).collect();
        Ok(match &mut self.rule {
            Rule::Hash => {
                hash_rows(&keys, rows)?.iter().map(|hash| bucket(*hash, reduces) as u32).collect()
            }
            Rule::Range { converter, bounds } => {
                let bounds: Vec<_> = bounds.iter().collect();
                let place = |row| bounds.partition_point(|bound| *bound < row) as u32;
                converter.convert_columns(&keys)?.iter().map(place).collect()
            }
            Rule::Direct => {
                as_int32_array(&keys[0])?.values().iter().map(|own| *own as u32).collect()
            }
            Rule::RoundRobin { next } => {
                *next += rows;
                (*next - rows..*next).map(|turn| (turn % reduces) as u32).collect()
            }
        })
    }
}
