//! Spark's `range`: evenly spaced integers, split among partitions as Spark splits them.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array};
use arrow::datatypes::SchemaRef;
use firesteel_stage::block::with_columns;
use firesteel_stage::{BATCH_ROWS, Batches, Range};
use futures::{StreamExt, stream};

/// `schema` has the one column, or none when only the count matters.
pub(super) fn batches(range: Range, partition: usize, schema: SchemaRef) -> Batches {
    let first_row = |partition: usize| {
        (u128::from(range.rows) * partition as u128 / u128::from(range.partitions)) as u64
    };
    let end = first_row(partition + 1);
    let batches = (first_row(partition)..end).step_by(BATCH_ROWS).map(move |from| {
        let rows = (end - from).min(BATCH_ROWS as u64);
        // The product may wrap, but the sum lies within the range.
        let value = |row| range.start.wrapping_add(range.step.wrapping_mul((from + row) as i64));
        let column = |_| Arc::new(Int64Array::from_iter_values((0..rows).map(value))) as ArrayRef;
        with_columns(schema.clone(), schema.fields().iter().map(column).collect(), rows as usize)
    });
    stream::iter(batches).boxed()
}
