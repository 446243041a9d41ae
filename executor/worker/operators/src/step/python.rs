//! Sends columns to a Python worker, and takes back its rows or puts its columns beside the input's.

use std::collections::VecDeque;
use std::future::ready;
use std::sync::{Arc, OnceLock};

use arrow::array::{BooleanArray, RecordBatch};
use arrow::compute::concat_batches;
use arrow::datatypes::{Fields, SchemaRef};
use arrow::row::{OwnedRow, RowConverter, SortField};
use bytes::Bytes;
use datafusion_common::{Result, not_impl_datafusion_err};
use datafusion_execution::SendableRecordBatchStream;
use firesteel_functions::{SparkError, interchange};
use firesteel_stage::block::with_columns;
use firesteel_stage::{Batches, Python, StepExec, external};
use futures::{StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;

use crate::engine::TaskScope;
use crate::{Chunks, Routine, task_error};

/// The input that has gone to the worker and has no results yet.
type Unanswered = Arc<Mutex<VecDeque<RecordBatch>>>;

/// The step's loaded code. Its tasks share it, so that a worker gets the code once.
pub(super) fn routine(
    exec: &StepExec,
    python: &Python,
    scope: &TaskScope,
) -> Result<Arc<dyn Routine>> {
    let loaded = exec.shared::<OnceLock<Arc<dyn Routine>>>()?;
    if let Some(routine) = loaded.get() {
        return Ok(Arc::clone(routine));
    }
    let interpreter = scope.engine.interpreter.as_ref();
    let interpreter =
        interpreter.ok_or_else(|| not_impl_datafusion_err!("this executor has no Python"))?;
    let routine = interpreter
        .load(&python.code, scope.stage.clone(), scope.engine.clone())
        .map_err(external)?;
    Ok(Arc::clone(loaded.get_or_init(|| routine)))
}

pub(super) fn batches(
    python: &Python,
    input: Option<SendableRecordBatchStream>,
    schema: SchemaRef,
    run: impl FnOnce(Chunks) -> Chunks,
) -> Result<Batches> {
    let (waiting, appends) = (Unanswered::default(), python.appends);
    let passed =
        input.as_ref().filter(|_| appends).map_or(0, |input| input.schema().fields().len());
    let sent = input.map(|input| send(python, input, Arc::clone(&waiting))).transpose()?;
    let (made, unanswered) = (Fields::from(&schema.fields()[passed..]), Arc::clone(&waiting));
    let receive = move |chunk: Bytes| {
        let results = interchange::converted(&interchange::read(&chunk)?, made.clone())?;
        let mut columns = if appends {
            take(&waiting, results.num_rows())?.columns().to_vec()
        } else {
            Vec::new()
        };
        columns.extend_from_slice(results.columns());
        with_columns(Arc::clone(&schema), columns, results.num_rows())
    };
    let results = run(sent.unwrap_or_else(|| stream::empty().boxed()));
    let ending =
        stream::once(
            async move { (!unanswered.lock().is_empty()).then(|| Err(row_count_mismatch())) },
        );
    Ok(results
        .map_err(external)
        .and_then(move |chunk| ready(receive(chunk)))
        .chain(ending.filter_map(ready))
        .boxed())
}

fn send(python: &Python, input: SendableRecordBatchStream, waiting: Unanswered) -> Result<Chunks> {
    let (arguments, appends): (Vec<_>, _) =
        (python.arguments.iter().map(|column| *column as usize).collect(), python.appends);
    let sent = input.schema().project(&arguments)?;
    let mut groups =
        python.keys.map(|keys| Groups::new(&sent.fields()[..keys as usize].into())).transpose()?;
    let export = move |batch: Result<RecordBatch>| {
        let batch = batch?;
        let mut sent = batch.project(&arguments)?;
        if let Some(groups) = &mut groups {
            sent = groups.marked(&sent)?;
        }
        waiting.lock().extend(appends.then_some(batch));
        Ok(interchange::export(&sent)?.into())
    };
    Ok(input
        .try_filter(|batch| ready(batch.num_rows() > 0))
        .map(export)
        .map_err(task_error)
        .boxed())
}

/// Removes and gives the first `rows` rows. Fails if fewer are waiting.
fn take(waiting: &Unanswered, mut rows: usize) -> Result<RecordBatch> {
    let (mut waiting, mut pieces) = (waiting.lock(), Vec::new());
    while rows > 0 || pieces.is_empty() {
        let batch = waiting.pop_front().ok_or_else(row_count_mismatch)?;
        let taken = rows.min(batch.num_rows());
        if taken < batch.num_rows() {
            waiting.push_front(batch.slice(taken, batch.num_rows() - taken));
        }
        pieces.push(batch.slice(0, taken));
        rows -= taken;
    }
    Ok(concat_batches(pieces[0].schema_ref(), &pieces)?)
}

fn row_count_mismatch() -> datafusion_common::DataFusionError {
    SparkError::new(
        "RESULT_ROWS_MISMATCH",
        "A Python function must return as many rows as it is given.",
    )
    .into()
}

struct Groups {
    keys: usize,
    converter: RowConverter,
    /// The outer option is empty before the first row, and the inner one if there are no keys.
    last: Option<Option<OwnedRow>>,
}

impl Groups {
    fn new(keys: &Fields) -> Result<Self> {
        let converter = RowConverter::new(
            keys.iter().map(|key| SortField::new(key.data_type().clone())).collect(),
        )?;
        Ok(Self { keys: keys.len(), converter, last: None })
    }

    fn marked(&mut self, batch: &RecordBatch) -> Result<RecordBatch> {
        let rows = (self.keys > 0)
            .then(|| self.converter.convert_columns(&batch.columns()[..self.keys]))
            .transpose()?;
        let key = |row| rows.as_ref().map(|rows| rows.row(row));
        let starts = (0..batch.num_rows()).map(|row| match (row, &self.last) {
            (0, last) => {
                last.as_ref().is_none_or(|last| last.as_ref().map(OwnedRow::row) != key(0))
            }
            _ => key(row) != key(row - 1),
        });
        let starts = Arc::new(starts.map(Some).collect::<BooleanArray>()) as _;
        self.last = Some(key(batch.num_rows() - 1).map(|row| row.owned()));
        Ok(RecordBatch::try_from_iter(
            batch.columns().iter().cloned().chain([starts]).map(|column| ("", column)),
        )?)
    }
}
