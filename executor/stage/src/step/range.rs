//! Spark's `range`: evenly spaced integers, split among partitions as Spark splits them.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array};
use arrow::datatypes::SchemaRef;
use futures::{StreamExt, stream};

use super::Batches;
use crate::BATCH_ROWS;
use crate::block::with_columns;

#[derive(Clone, Copy, PartialEq, prost::Message)]
pub struct Range {
    #[prost(sint64, tag = 1)]
    pub start: i64,
    #[prost(sint64, tag = 2)]
    pub step: i64,
    #[prost(uint64, tag = 3)]
    pub rows: u64,
    #[prost(uint32, tag = 4)]
    pub partitions: u32,
}

impl Range {
    /// `schema` has the one column, or none when only the count matters.
    pub(super) fn batches(self, partition: usize, schema: SchemaRef) -> Batches {
        let first_row = |partition: usize| {
            (u128::from(self.rows) * partition as u128 / u128::from(self.partitions)) as u64
        };
        let end = first_row(partition + 1);
        let batches = (first_row(partition)..end).step_by(BATCH_ROWS).map(move |from| {
            let rows = (end - from).min(BATCH_ROWS as u64);
            // The product may wrap, but the sum lies within the range.
            let value = |row| self.start.wrapping_add(self.step.wrapping_mul((from + row) as i64));
            let column =
                |_| Arc::new(Int64Array::from_iter_values((0..rows).map(value))) as ArrayRef;
            with_columns(
                schema.clone(),
                schema.fields().iter().map(column).collect(),
                rows as usize,
            )
        });
        stream::iter(batches).boxed()
    }
}
