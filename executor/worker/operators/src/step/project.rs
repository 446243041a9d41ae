//! Runs a projection without DataFusion's metrics, which cost more than a short task's work and stay
//! in the stage's plan for every task.

use std::sync::Arc;

use arrow::array::RecordBatch;
use datafusion_common::Result;
use datafusion_execution::TaskContext;
use datafusion_physical_plan::ExecutionPlan;
use datafusion_physical_plan::projection::ProjectionExec;
use firesteel_stage::Batches;
use firesteel_stage::block::with_columns;
use futures::StreamExt;

/// Runs one partition of `plan`. An operator other than a projection runs as it is.
pub(super) fn execute(
    plan: &dyn ExecutionPlan,
    partition: usize,
    context: Arc<TaskContext>,
) -> Result<Batches> {
    let Some(projection) = plan.downcast_ref::<ProjectionExec>() else {
        return Ok(plan.execute(partition, context)?);
    };
    let (exprs, schema) = (projection.projection_expr().clone(), plan.schema());
    let project = move |batch: Result<RecordBatch>| {
        let batch = batch?;
        let columns = exprs
            .iter()
            .map(|projected| projected.expr.evaluate(&batch)?.into_array_of_size(batch.num_rows()));
        with_columns(Arc::clone(&schema), columns.collect::<Result<_>>()?, batch.num_rows())
    };
    Ok(projection.input().execute(partition, context)?.map(project).boxed())
}
