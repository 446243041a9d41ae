//! Columns whose values depend on a row's position: random draws and row numbers.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, RecordBatch};
use arrow::datatypes::SchemaRef;
use datafusion_common::Result;
use datafusion_execution::SendableRecordBatchStream;
use firesteel_stage::block::with_columns;
use firesteel_stage::{Batches, Draw};
use futures::{FutureExt, StreamExt, TryStreamExt};

/// Adds the column that `draw` describes.
pub(super) fn draw(
    draw: &Draw,
    input: SendableRecordBatchStream,
    partition: usize,
    schema: SchemaRef,
) -> Result<Batches> {
    let (mut drawer, arguments) = (draw.kind()?.drawer(partition), draw.arguments.clone());
    Ok(extended(input, schema, move |batch| {
        let arguments = arguments.iter().map(|index| Arc::clone(batch.column(*index as usize)));
        drawer(batch.num_rows(), &arguments.collect::<Vec<_>>())
    }))
}

/// Adds a column that numbers the rows from `first`.
pub(super) fn number(input: SendableRecordBatchStream, first: i64, schema: SchemaRef) -> Batches {
    let mut numbers = first..;
    extended(input, schema, move |batch| {
        Ok(Arc::new(Int64Array::from_iter_values(numbers.by_ref().take(batch.num_rows()))))
    })
}

fn extended(
    input: SendableRecordBatchStream,
    schema: SchemaRef,
    mut column: impl FnMut(&RecordBatch) -> Result<ArrayRef> + Send + 'static,
) -> Batches {
    let extend = move |batch: Result<RecordBatch>| {
        let batch = batch?;
        with_columns(
            Arc::clone(&schema),
            [batch.columns(), &[column(&batch)?]].concat(),
            batch.num_rows(),
        )
    };
    input.map(extend).boxed()
}

pub(super) fn count(input: SendableRecordBatchStream, schema: SchemaRef) -> Batches {
    let total = input.try_fold(0, async |sum, batch| Ok(sum + batch.num_rows() as i64));
    total
        .map(|total| with_columns(schema, vec![Arc::new(Int64Array::from(vec![total?]))], 1))
        .into_stream()
        .boxed()
}
