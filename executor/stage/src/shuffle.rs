//! How a stage writes a shuffle, and what another reads of it.

use std::ops::Range;

use arrow::compute::SortOptions;
use arrow::datatypes::{Schema, SchemaRef};
use arrow::row::{RowConverter, SortField};
use bytes::Bytes;
use datafusion_common::Result;
use datafusion_proto::protobuf;

use crate::block::Decoder;
use crate::codec::{decode_schema, encode_schema};

/// How a map stage spreads its rows.
#[derive(Clone, PartialEq, prost::Message)]
pub struct Repartition {
    /// The number of reduce partitions, which is at least one.
    #[prost(uint32, tag = 1)]
    pub reduces: u32,
    /// A [`Partitioner`], as its number.
    #[prost(enumeration = "Partitioner", tag = 2)]
    pub partitioner: i32,
    /// The columns that decide a row's partition. Round-robin has none.
    #[prost(message, repeated, tag = 3)]
    pub keys: Vec<SortKey>,
    /// For ranges: a block with the keys of each partition's last row, but the last partition's.
    #[prost(bytes = "bytes", tag = 4)]
    pub bounds: Bytes,
    /// Whether each task tells the driver a checksum of its rows that ignores their order.
    #[prost(bool, tag = 5)]
    pub checksums_rows: bool,
}

/// The rule that gives a row its reduce partition.
#[derive(Debug, Clone, Copy, PartialEq, Eq, prost::Enumeration)]
pub enum Partitioner {
    /// By a hash of the keys, so equal keys meet in one partition.
    Hash = 0,
    /// By where the keys lie among the bounds, so partitions follow each other in key order.
    Range = 1,
    /// A row to each partition in turn, as [`RoundRobin`] deals them.
    RoundRobin = 2,
    /// The only key is an integer: the partition's number.
    Direct = 3,
}

/// Deals a map task's rows, or an RDD's batches, to the reduce partitions in turn.
///
/// Each map task starts at the partition of its own number, so small outputs spread too. A task
/// that runs again deals alike if its input comes in the same order.
#[derive(Debug)]
pub struct RoundRobin {
    next: u32,
    reduces: u32,
}

impl RoundRobin {
    /// The turns of the task that computes partition `map`, among so many `reduces`.
    pub fn new(map: u32, reduces: u32) -> Self {
        Self { next: map % reduces.max(1), reduces }
    }

    /// The reduce partition whose turn it is.
    #[inline]
    pub fn next_partition(&mut self) -> u32 {
        let partition = self.next;
        self.next = if partition + 1 < self.reduces { partition + 1 } else { 0 };
        partition
    }
}

/// A column to partition or sort by. Only ranges and sorts look at its order.
#[derive(Clone, Copy, PartialEq, prost::Message)]
pub struct SortKey {
    /// The column's position in the rows.
    #[prost(uint32, tag = 1)]
    pub column: u32,
    /// Whether greater values come first.
    #[prost(bool, tag = 2)]
    pub descending: bool,
    /// Whether nulls come before all values.
    #[prost(bool, tag = 3)]
    pub nulls_first: bool,
}

impl SortKey {
    /// A converter from the columns of `keys` to bytes that compare as the keys do.
    pub fn converter(keys: &[Self], schema: &Schema) -> Result<RowConverter> {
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

/// Reads some columns of a finished shuffle, in partitions that the planner has chosen.
#[derive(Clone, PartialEq, prost::Message)]
pub struct ReadShuffle {
    /// The shuffle's id.
    #[prost(uint64, tag = 1)]
    pub shuffle: u64,
    #[prost(message, required, tag = 2)]
    written: protobuf::Schema,
    #[prost(uint32, repeated, tag = 3)]
    columns: Vec<u32>,
    /// The blocks to read for each partition.
    #[prost(message, repeated, tag = 4)]
    pub partitions: Vec<BlockRange>,
}

/// The blocks that one partition reads.
#[derive(Clone, Copy, PartialEq, prost::Message)]
pub struct BlockRange {
    #[prost(uint32, tag = 1)]
    first_map: u32,
    #[prost(uint32, tag = 2)]
    end_map: u32,
    #[prost(uint32, tag = 3)]
    first_reduce: u32,
    #[prost(uint32, tag = 4)]
    end_reduce: u32,
}

impl BlockRange {
    /// The blocks that each of `maps` wrote for each of `reduces`.
    pub fn new(maps: Range<u32>, reduces: Range<u32>) -> Self {
        Self {
            first_map: maps.start,
            end_map: maps.end,
            first_reduce: reduces.start,
            end_reduce: reduces.end,
        }
    }

    /// The map tasks whose output is read.
    pub fn maps(&self) -> Range<u32> {
        self.first_map..self.end_map
    }

    /// The reduce partitions that are read of each map task's output.
    pub fn reduces(&self) -> Range<u32> {
        self.first_reduce..self.end_reduce
    }
}

impl ReadShuffle {
    /// Reads `columns`, in ascending order, of a shuffle whose rows are `written`.
    pub fn new(
        shuffle: u64,
        written: &Schema,
        columns: &[usize],
        partitions: Vec<BlockRange>,
    ) -> Result<Self> {
        let columns = columns.iter().map(|column| *column as u32).collect();
        Ok(Self { shuffle, written: encode_schema(written)?, columns, partitions })
    }

    /// Turns the shuffle's blocks into batches of `output`, the schema of the columns to read.
    pub fn decoder(&self, output: SchemaRef) -> Result<Decoder> {
        let columns = self.columns.iter().map(|column| *column as usize).collect();
        Ok(Decoder::new(decode_schema(&self.written)?, columns, output))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn round_robin_starts_at_the_maps_number_and_wraps() {
        let mut turns = RoundRobin::new(5, 3);
        assert_eq!([(); 5].map(|()| turns.next_partition()), [2, 0, 1, 2, 0]);
    }
}
