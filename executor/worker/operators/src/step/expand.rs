//! Repeats each row once for each of several choices of columns, as grouping sets need.

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use datafusion_execution::SendableRecordBatchStream;
use firesteel_stage::block::with_columns;
use firesteel_stage::{Batches, Columns, Expand};
use futures::{StreamExt, TryStreamExt, stream};

pub(super) fn batches(
    expand: &Expand,
    input: SendableRecordBatchStream,
    schema: SchemaRef,
) -> Batches {
    let choices = expand.choices.clone();
    let expand = move |batch: RecordBatch| {
        let choose = |choice: &Columns| {
            let columns = choice.indices.iter().map(|index| batch.column(*index as usize));
            with_columns(schema.clone(), columns.cloned().collect(), batch.num_rows())
        };
        stream::iter(choices.iter().map(choose).collect::<Vec<_>>())
    };
    input.map_ok(expand).try_flatten().boxed()
}
