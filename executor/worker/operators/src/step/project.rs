//! Runs a projection on as many rows at a time as keep its output within a batch's bytes.
//!
//! It also does without DataFusion's metrics, which cost more than a short task's work and stay in
//! the stage's plan for every task.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use datafusion_common::Result;
use datafusion_execution::TaskContext;
use datafusion_physical_expr::expressions::Column;
use datafusion_physical_plan::projection::{ProjectionExec, ProjectionExpr};
use firesteel_stage::block::with_columns;
use firesteel_stage::{BATCH_ROWS, Batches, StepExec};
use firesteel_storage::batch::{bytes_of, rows_per_batch};
use futures::{StreamExt, TryStreamExt, stream};

/// Values that vary in size are first computed for so few rows, to learn how large they are.
const TRIAL_ROWS: usize = 32;
/// How many times the rows of one step the next may take.
const GROWTH: usize = 16;

struct Projector {
    exprs: Vec<ProjectionExpr>,
    schema: SchemaRef,
    /// The places of the computed columns whose values vary in size.
    varying: Vec<usize>,
    /// What a row's other computed columns take.
    fixed_bytes: usize,
    /// How many rows to take next, or 0 before the first. A stage's tasks share it.
    step: Arc<AtomicUsize>,
}

/// Runs one partition of the operator below `step`. Any but a projection runs as it is.
pub(super) fn execute(
    step: &StepExec,
    partition: usize,
    context: Arc<TaskContext>,
) -> Result<Batches> {
    let plan =
        step.input().ok_or_else(|| datafusion_common::internal_datafusion_err!("no input"))?;
    let Some(projection) = plan.downcast_ref::<ProjectionExec>() else {
        return Ok(plan.execute(partition, context)?);
    };
    let (exprs, schema) = (projection.expr().to_vec(), plan.schema());
    let (mut varying, mut fixed_bytes) = (Vec::new(), 0);
    for place in (0..exprs.len()).filter(|place| !exprs[*place].expr.is::<Column>()) {
        let data_type = schema.field(place).data_type();
        match data_type.primitive_width() {
            Some(width) => fixed_bytes += width,
            None if *data_type == arrow::datatypes::DataType::Boolean => {}
            None => varying.push(place),
        }
    }
    let projector =
        Arc::new(Projector { exprs, schema, varying, fixed_bytes, step: step.shared()? });
    let project = move |batch: RecordBatch| {
        let (projector, mut rest) = (Arc::clone(&projector), Some(batch));
        stream::iter(std::iter::from_fn(move || {
            let batch = rest.take()?;
            let (all, count) = (batch.num_rows(), projector.next_rows());
            if all <= count {
                return Some(projector.project(&batch));
            }
            rest = Some(batch.slice(count, all - count));
            Some(projector.project(&batch.slice(0, count)))
        }))
    };
    Ok(projection.input().execute(partition, context)?.map_ok(project).try_flatten().boxed())
}

impl Projector {
    fn next_rows(&self) -> usize {
        let rows = match self.step.load(Relaxed) {
            _ if self.varying.is_empty() => rows_per_batch(self.fixed_bytes),
            0 => TRIAL_ROWS,
            learnt => learnt,
        };
        // Some inputs have a few more rows than the usual, and are not worth cutting.
        if rows == BATCH_ROWS { usize::MAX } else { rows }
    }

    fn project(&self, batch: &RecordBatch) -> Result<RecordBatch> {
        let rows = batch.num_rows();
        let columns = self
            .exprs
            .iter()
            .map(|projected| projected.expr.evaluate(batch)?.into_array_of_size(rows));
        let columns = columns.collect::<Result<Vec<_>>>()?;
        if rows > 0 && !self.varying.is_empty() {
            let bytes: usize =
                self.varying.iter().map(|place| bytes_of(&columns[*place], 0..rows)).sum();
            let trusted = self.step.load(Relaxed).max(rows * GROWTH);
            self.step.store(rows_per_batch(self.fixed_bytes + bytes / rows).min(trusted), Relaxed);
        }
        with_columns(Arc::clone(&self.schema), columns, rows)
    }
}
