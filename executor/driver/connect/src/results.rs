//! Rows and metrics as responses.

use std::sync::Arc;

use arrow::array::{RecordBatch, RecordBatchOptions};
use arrow::compute::concat_batches;
use arrow::datatypes::{Schema, SchemaRef};
use bytes::Bytes;
use firesteel_functions::{interchange, types};
use firesteel_session::Run;
use firesteel_sql::{Frame, Result, SparkError};
use itertools::Itertools;

use crate::literal;
use crate::proto::ExecutePlanResponse;
use crate::proto::execute_plan_response::{ArrowBatch, ObservedMetrics, ResponseType};

/// A larger batch is halved, since clients limit the size of a message.
const MESSAGE_BYTES: usize = 16 << 20;
const SMALL_ROWS: usize = 128;

pub fn response(content: ResponseType) -> ExecutePlanResponse {
    ExecutePlanResponse { response_type: Some(content), ..Default::default() }
}

/// The frame's schema, and then at least one batch.
pub fn rows(run: &Run, frame: &Frame) -> Result<Vec<ExecutePlanResponse>> {
    let (row, shape) = frame.row_type();
    let schema = Arc::new(Schema::new(types::parts(&row).to_vec()));
    let mut waiting = with_few_pieces(run.collect(frame)?)?;
    if waiting.is_empty() {
        waiting.push(RecordBatch::new_empty(Arc::clone(&schema)));
    }
    waiting.reverse();
    let mut responses = vec![ExecutePlanResponse {
        schema: Some(crate::types::write(&row, &shape)),
        ..Default::default()
    }];
    while let Some(batch) = waiting.pop() {
        let (data, rows) = (stream(&batch, &schema)?, batch.num_rows());
        if data.len() > MESSAGE_BYTES && rows > 1 {
            waiting.extend([batch.slice(rows / 2, rows - rows / 2), batch.slice(0, rows / 2)]);
        } else {
            responses.push(response(ResponseType::ArrowBatch(ArrowBatch {
                row_count: rows as i64,
                data,
                ..Default::default()
            })));
        }
    }
    Ok(responses)
}

/// Many small partitions would each cost a message.
fn with_few_pieces(batches: Vec<RecordBatch>) -> Result<Vec<RecordBatch>> {
    let runs = batches.chunk_by(|left, right| left.num_rows().max(right.num_rows()) <= SMALL_ROWS);
    let joined = runs
        .flat_map(|run| run.chunks(SMALL_ROWS))
        .map(|run| concat_batches(run[0].schema_ref(), run));
    joined.try_collect().map_err(SparkError::plain)
}

pub fn stream(batch: &RecordBatch, schema: &SchemaRef) -> Result<Bytes> {
    let count = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    let named =
        RecordBatch::try_new_with_options(Arc::clone(schema), batch.columns().to_vec(), &count);
    Ok(interchange::export(&named.map_err(SparkError::plain)?)?.into())
}

pub fn observed(run: &Run) -> Result<Option<ExecutePlanResponse>> {
    let metrics =
        std::mem::take(&mut *run.observed.lock()).into_iter().map(|(observation, row)| {
            Ok(ObservedMetrics {
                name: observation.name.clone(),
                keys: observation
                    .metrics
                    .schema
                    .fields()
                    .iter()
                    .map(|field| field.name().clone())
                    .collect(),
                values: row
                    .columns()
                    .iter()
                    .map(|column| literal::write_all(column))
                    .flatten_ok()
                    .collect::<Result<_>>()?,
                ..Default::default()
            })
        });
    let observed_metrics = metrics.collect::<Result<Vec<_>>>()?;
    Ok((!observed_metrics.is_empty())
        .then(|| ExecutePlanResponse { observed_metrics, ..Default::default() }))
}
