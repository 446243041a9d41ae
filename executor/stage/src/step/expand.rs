//! Repeats each row once for each of several choices of columns, as grouping sets need.

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use datafusion_execution::SendableRecordBatchStream;
use futures::{StreamExt, TryStreamExt, stream};

use super::Batches;
use crate::block::with_columns;

#[derive(Clone, PartialEq, prost::Message)]
pub struct Expand {
    #[prost(message, repeated, tag = 1)]
    pub choices: Vec<Columns>,
}

/// The input column behind each output column.
#[derive(Clone, PartialEq, prost::Message)]
pub struct Columns {
    #[prost(uint32, repeated, tag = 1)]
    pub indices: Vec<u32>,
}

impl Expand {
    pub(super) fn batches(&self, input: SendableRecordBatchStream, schema: SchemaRef) -> Batches {
        let choices = self.choices.clone();
        let expand = move |batch: RecordBatch| {
            let choose = |choice: &Columns| {
                let columns = choice.indices.iter().map(|index| batch.column(*index as usize));
                with_columns(schema.clone(), columns.cloned().collect(), batch.num_rows())
            };
            stream::iter(choices.iter().map(choose).collect::<Vec<_>>())
        };
        input.map_ok(expand).try_flatten().boxed()
    }
}
