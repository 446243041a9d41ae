//! The reduce side of a shuffle: blocks become batches.

use std::ops::Range;

use arrow::datatypes::{Schema, SchemaRef};
use datafusion_common::Result;
use datafusion_proto::protobuf;
use firesteel_worker::StageContext;
use futures::{StreamExt, TryStreamExt};

use super::Batches;
use crate::block::Decoder;
use crate::codec::{decode_schema, encode_schema};
use crate::engine::external;

#[derive(Clone, PartialEq, prost::Message)]
pub struct ReadShuffle {
    #[prost(uint64, tag = 1)]
    shuffle: u64,
    #[prost(message, required, tag = 2)]
    written: protobuf::Schema,
    #[prost(uint32, repeated, tag = 3)]
    columns: Vec<u32>,
    #[prost(message, repeated, tag = 4)]
    partitions: Vec<BlockRange>,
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
    pub fn new(maps: Range<u32>, reduces: Range<u32>) -> Self {
        Self {
            first_map: maps.start,
            end_map: maps.end,
            first_reduce: reduces.start,
            end_reduce: reduces.end,
        }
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

    pub(crate) fn shuffle(&self) -> u64 {
        self.shuffle
    }

    pub(super) fn partitions(&self) -> usize {
        self.partitions.len()
    }

    pub(crate) fn batches(
        &self,
        partition: usize,
        schema: SchemaRef,
        stage: &StageContext,
    ) -> Result<Batches> {
        let range = self.partitions[partition];
        let written = decode_schema(&self.written)?;
        let columns: Vec<_> = self.columns.iter().map(|column| *column as usize).collect();
        let (maps, reduces) =
            (range.first_map..range.end_map, range.first_reduce..range.end_reduce);
        let blocks = stage.read(self.shuffle, maps, reduces).map_err(external);
        Ok(Decoder::new(written, columns, schema).decode_all(blocks.boxed()))
    }
}
