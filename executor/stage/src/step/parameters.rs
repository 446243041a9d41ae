//! The parameters of the steps that have any.

use bytes::Bytes;
use datafusion_common::Result;
use firesteel_functions::random;
use firesteel_storage::raw::Listed;
use itertools::Itertools;

use crate::{SortKey, external};

/// Spark's `range`: evenly spaced integers, split among partitions as Spark splits them.
#[derive(Clone, Copy, PartialEq, prost::Message)]
pub struct Range {
    /// The first value.
    #[prost(sint64, tag = 1)]
    pub start: i64,
    /// What each value adds to the one before it. It may be negative.
    #[prost(sint64, tag = 2)]
    pub step: i64,
    /// The number of values in all partitions together.
    #[prost(uint64, tag = 3)]
    pub rows: u64,
    /// The number of partitions, which is at least one.
    #[prost(uint32, tag = 4)]
    pub partitions: u32,
}

/// Rows that the driver already has.
#[derive(Clone, PartialEq, prost::Message)]
pub struct Values {
    /// A block of rows for each partition.
    #[prost(bytes = "bytes", repeated, tag = 1)]
    pub blocks: Vec<Bytes>,
}

/// Reads a checkpoint back in the partitions that it was written in.
#[derive(Clone, PartialEq, prost::Message)]
pub struct ReadCheckpoint {
    /// For each partition, its file as JSON.
    #[prost(bytes = "bytes", repeated, tag = 1)]
    files: Vec<Bytes>,
}

impl ReadCheckpoint {
    /// Takes each partition's file, in order.
    pub fn new(files: &[Listed]) -> Result<Self> {
        let files = files.iter().map(|file| serde_json::to_vec(file).map(Bytes::from));
        Ok(Self { files: files.try_collect().map_err(external)? })
    }

    /// The file that holds `partition`, which must be one of the checkpoint's.
    pub fn file(&self, partition: usize) -> Result<Listed> {
        serde_json::from_slice(&self.files[partition]).map_err(external)
    }

    pub(super) fn partitions(&self) -> usize {
        self.files.len()
    }
}

/// Repeats each row once for each of several choices of columns, as grouping sets need.
#[derive(Clone, PartialEq, prost::Message)]
pub struct Expand {
    /// The columns of each copy of a row. All choices have the same types.
    #[prost(message, repeated, tag = 1)]
    pub choices: Vec<Columns>,
}

/// One of an [`Expand`]'s choices.
#[derive(Clone, PartialEq, prost::Message)]
pub struct Columns {
    /// The position of the input column behind each output column.
    #[prost(uint32, repeated, tag = 1)]
    pub indices: Vec<u32>,
}

/// A column whose values depend on the partition and the row's position, such as `rand()`.
#[derive(Clone, PartialEq, prost::Message)]
pub struct Draw {
    /// A [`random::Draw`] as JSON.
    #[prost(string, tag = 1)]
    kind: String,
    /// The positions of the input columns that the function takes.
    #[prost(uint32, repeated, tag = 2)]
    pub arguments: Vec<u32>,
}

impl Draw {
    /// The function `kind` of the input columns at `arguments`.
    pub fn new(kind: random::Draw, arguments: Vec<u32>) -> Self {
        Self { kind: serde_json::json!(kind).to_string(), arguments }
    }

    /// The function that gives the values.
    pub fn kind(&self) -> Result<random::Draw> {
        serde_json::from_str(&self.kind).map_err(external)
    }
}

/// Where each partition's row numbers start.
#[derive(Clone, PartialEq, prost::Message)]
pub struct Offsets {
    /// For each partition, the rows in those before it.
    #[prost(int64, repeated, tag = 1)]
    pub before: Vec<i64>,
}

/// Drops rows that cannot be among the first few of their group, ahead of a filter on `rank` or
/// `row_number`. It may keep rows that the filter drops, and never drops one that it keeps.
#[derive(Clone, PartialEq, prost::Message)]
pub struct Contenders {
    /// The positions of the window's `PARTITION BY` columns.
    #[prost(uint32, repeated, tag = 1)]
    pub group: Vec<u32>,
    /// The window's `ORDER BY` keys.
    #[prost(message, repeated, tag = 2)]
    pub order: Vec<SortKey>,
    /// A row is dropped once this many of its group are known to come strictly before it.
    #[prost(uint64, tag = 3)]
    pub places: u64,
}

/// Sends columns to a Python worker, and gives its rows or puts its columns beside the input's.
#[derive(Clone, PartialEq, prost::Message)]
pub struct Python {
    /// The Python stage that the worker runs.
    #[prost(bytes = "bytes", tag = 1)]
    pub code: Bytes,
    /// The positions of the input columns that the worker gets.
    #[prost(uint32, repeated, tag = 2)]
    pub arguments: Vec<u32>,
    /// If the input is sorted into groups, how many leading arguments are their keys. The worker
    /// then gets a last column that is true where a group starts.
    #[prost(uint32, optional, tag = 3)]
    pub keys: Option<u32>,
    /// Whether the worker gives a row for each row of the input, which keeps its columns.
    #[prost(bool, tag = 4)]
    pub appends: bool,
    /// The number of partitions of a step that has no input, such as a Python data source.
    #[prost(uint32, tag = 5)]
    pub partitions: u32,
}

/// Replaces some arrays by their elements, side by side, and repeats the other columns.
#[derive(Clone, PartialEq, prost::Message)]
pub struct Explode {
    /// The positions of the arrays. Those that are shorter than the longest give nulls.
    #[prost(uint32, repeated, tag = 1)]
    pub arrays: Vec<u32>,
    /// Whether a row with no elements gives one row of nulls.
    #[prost(bool, tag = 2)]
    pub keeps_empty: bool,
}
