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

/// A response with this content, and no ids yet.
pub fn response(content: ResponseType) -> ExecutePlanResponse {
    ExecutePlanResponse { response_type: Some(content), ..Default::default() }
}

/// Makes the responses for a frame: its schema, and then at least one batch. Those that are ready
/// while the query still runs go to `send`, and the rest are returned.
pub fn rows(
    run: &Run,
    frame: &Frame,
    mut send: impl FnMut(Vec<ExecutePlanResponse>) -> Result<()>,
) -> Result<Vec<ExecutePlanResponse>> {
    let (row, shape) = frame.row_type();
    let schema = Arc::new(Schema::new(types::parts(&row).to_vec()));
    let mut header = Some(ExecutePlanResponse {
        schema: Some(crate::types::write(&row, &shape)),
        ..Default::default()
    });
    let mut last = run.stream(frame, |batches| send(encoded(header.take(), &batches, &schema)?))?;
    if last.is_empty() && header.is_some() {
        last.push(RecordBatch::new_empty(Arc::clone(&schema)));
    }
    encoded(header, &last, &schema)
}

/// The header, if there is one, and then the rows in messages of a good size.
fn encoded(
    header: Option<ExecutePlanResponse>,
    batches: &[RecordBatch],
    schema: &SchemaRef,
) -> Result<Vec<ExecutePlanResponse>> {
    let (mut responses, mut waiting) = (Vec::from_iter(header), with_few_pieces(batches)?);
    waiting.reverse();
    while let Some(batch) = waiting.pop() {
        let (data, rows) = (stream(&batch, schema)?, batch.num_rows());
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

/// Joins neighbouring small batches, which would each cost a message.
fn with_few_pieces(batches: &[RecordBatch]) -> Result<Vec<RecordBatch>> {
    let runs = batches.chunk_by(|left, right| left.num_rows().max(right.num_rows()) <= SMALL_ROWS);
    let joined = runs
        .flat_map(|run| run.chunks(SMALL_ROWS))
        .map(|run| concat_batches(run[0].schema_ref(), run));
    joined.try_collect().map_err(SparkError::plain)
}

/// The batch as an Arrow stream, with the names of `schema`.
pub fn stream(batch: &RecordBatch, schema: &SchemaRef) -> Result<Bytes> {
    let count = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    let named =
        RecordBatch::try_new_with_options(Arc::clone(schema), batch.columns().to_vec(), &count);
    Ok(interchange::export(&named.map_err(SparkError::plain)?)?.into())
}

/// Takes the metrics that the request has observed, if there are any.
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
