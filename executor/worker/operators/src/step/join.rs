//! Chooses, in each task, between a hash join and a sort-merge join.
//!
//! DataFusion's hash join cannot spill, and no estimate is safe from skew. So a task first reads its
//! build side against the memory pool, and sorts both sides if that does not fit.

use std::sync::Arc;

use arrow::compute::SortOptions;
use arrow::datatypes::SchemaRef;
use datafusion_common::{Result, internal_datafusion_err};
use datafusion_execution::memory_pool::MemoryConsumer;
use datafusion_execution::{SendableRecordBatchStream, TaskContext};
use datafusion_physical_expr::{LexOrdering, PhysicalExpr, PhysicalSortExpr};
use datafusion_physical_plan::ExecutionPlan;
use datafusion_physical_plan::joins::{HashJoinExec, SortMergeJoinExec};
use firesteel_stage::block::used_bytes;
use firesteel_stage::hash_table_bytes;
use futures::{StreamExt, TryStreamExt, stream};

use super::replay::replay;
use super::sort::sorted;
use super::spill::fit;
use crate::engine::TaskScope;

pub(super) async fn start(
    plan: Arc<dyn ExecutionPlan>,
    partition: usize,
    context: Arc<TaskContext>,
) -> Result<SendableRecordBatchStream> {
    let join = plan.downcast_ref::<HashJoinExec>();
    let join = join.ok_or_else(|| internal_datafusion_err!("{} is no hash join", plan.name()))?;
    let share = TaskScope::of(&context)?.hash_table_share;
    let reservation = MemoryConsumer::new("join build side").register(context.memory_pool());
    let mut unread = join.left().execute(partition, Arc::clone(&context))?.fuse();
    let (mut read, mut fits) = (Vec::new(), true);
    while fits && let Some(batch) = unread.try_next().await? {
        let cost = hash_table_bytes(batch.num_rows(), used_bytes(&batch));
        fits = reservation.size() + cost <= share && reservation.try_grow(cost).is_ok();
        read.push(Ok(batch));
    }
    let build = stream::iter(read).chain(unread).boxed();
    let probe = join.right().execute(partition, Arc::clone(&context))?;
    let (left, right) = (join.left().schema(), join.right().schema());
    if fits {
        let sides = vec![replay(left, build), replay(right, probe)];
        return join
            .builder()
            .reset_state()
            .with_new_children(sides)?
            .build_exec()?
            .execute(0, context);
    }
    let (build, context) = fit(build, context).await?;
    let (probe, context) = fit(probe, context).await?;
    let sorted_by = |keys: Vec<Arc<dyn PhysicalExpr>>, schema: SchemaRef, rows| {
        let rows = match LexOrdering::new(keys.into_iter().map(PhysicalSortExpr::new_default)) {
            Some(order) => {
                let sorting = sorted(rows, Arc::clone(&schema), order, Arc::clone(&context));
                stream::once(sorting).try_flatten().boxed()
            }
            None => rows,
        };
        replay(schema, rows)
    };
    let (left_keys, right_keys) = join.on().iter().cloned().unzip();
    let merge = merge(join, sorted_by(left_keys, left, build), sorted_by(right_keys, right, probe));
    merge?.execute(0, context)
}

/// The same join, of inputs that are sorted by its keys.
fn merge(
    join: &HashJoinExec,
    left: Arc<dyn ExecutionPlan>,
    right: Arc<dyn ExecutionPlan>,
) -> Result<Arc<dyn ExecutionPlan>> {
    let merge = SortMergeJoinExec::try_new(
        left,
        right,
        join.on().to_vec(),
        join.filter().cloned(),
        *join.join_type(),
        vec![SortOptions::default(); join.on().len()],
        join.null_equality(),
    )?;
    Ok(Arc::new(merge.with_projection(join.projection.as_deref().map(<[usize]>::to_vec))?))
}
