//! Lets an operator spill rows of any width.
//!
//! A sort or an aggregate spills whole batches and must hold several to merge them, so it fails if
//! batches of the usual number of rows are large beside the pool. Wide rows get smaller batches.

use std::sync::Arc;

use arrow::array::RecordBatch;
use datafusion_common::{Result, internal_datafusion_err};
use datafusion_execution::TaskContext;
use datafusion_execution::memory_pool::{GreedyMemoryPool, MemoryReservation};
use datafusion_execution::runtime_env::RuntimeEnv;
use datafusion_physical_plan::execution_plan::{ExecutionPlan, replace_children_if_necessary};
use datafusion_physical_plan::sorts::sort::SortExec;
use firesteel_stage::block::{compacted, used_bytes};
use firesteel_stage::{BATCH_ROWS, Batches};
use futures::{StreamExt, TryStreamExt, stream};

use super::replay::replay;
use super::sort::sorted;
use crate::engine::{TaskScope, task_context};

/// How many batches fit in a task's share of memory.
const BATCHES_PER_SHARE: usize = 32;

/// Runs `plan`, an operator with one input.
pub(super) async fn start(
    plan: Arc<dyn ExecutionPlan>,
    partition: usize,
    context: Arc<TaskContext>,
) -> Result<Batches> {
    let input = plan.children().pop().ok_or_else(|| internal_datafusion_err!("no input"))?;
    let batches = input.execute(partition, Arc::clone(&context))?;
    let (batches, context) = fit(batches, context).await?;
    if let Some(sort) = plan.downcast_ref::<SortExec>() {
        return sorted(batches, input.schema(), sort.expr().clone(), context).await;
    }
    let input = replay(input.schema(), batches);
    Ok(replace_children_if_necessary(plan, vec![input])?.execute(0, context)?)
}

/// The rows in batches that are small enough, and a context in which operators make such batches.
pub(super) async fn fit(
    batches: Batches,
    context: Arc<TaskContext>,
) -> Result<(Batches, Arc<TaskContext>)> {
    let bytes = batch_bytes(&context)?;
    let mut batches = batches.fuse();
    let first = batches.try_next().await?;
    let rows = first.as_ref().map_or(BATCH_ROWS, |first| rows_within(first, bytes));
    let context = match rows < context.session_config().batch_size() {
        true => Arc::new(task_context(
            context.session_config().clone().with_batch_size(rows),
            context.runtime_env(),
        )),
        false => context,
    };
    let pieces = stream::iter(first.map(Ok)).chain(batches).map_ok(move |batch| cut(batch, bytes));
    Ok((pieces.try_flatten().boxed(), context))
}

/// The most that a batch which may be spilled should take.
pub(super) fn batch_bytes(context: &TaskContext) -> Result<usize> {
    Ok(TaskScope::of(context)?.hash_table_share / BATCHES_PER_SHARE)
}

/// A context whose operators may take `limit` bytes, which the caller has reserved for them.
pub(super) fn with_private_pool(context: &TaskContext, limit: usize) -> Arc<TaskContext> {
    let memory_pool = Arc::new(GreedyMemoryPool::new(limit));
    let runtime = RuntimeEnv { memory_pool, ..RuntimeEnv::clone(&context.runtime_env()) };
    Arc::new(task_context(context.session_config().clone(), Arc::new(runtime)))
}

/// The same batches, which keep `memory` reserved until they are dropped.
pub(super) fn holding(batches: Batches, memory: MemoryReservation) -> Batches {
    let hold = move |batch| {
        let _held = &memory;
        batch
    };
    batches.map(hold).boxed()
}

/// How many rows like the batch's take `bytes`. At least one.
pub(super) fn rows_within(batch: &RecordBatch, bytes: usize) -> usize {
    (bytes * batch.num_rows().max(1) / used_bytes(batch).max(1)).max(1)
}

/// An operator is charged for all the buffers that a batch shares, so a piece gets its own.
fn cut(batch: RecordBatch, bytes: usize) -> Batches {
    if batch.get_array_memory_size() <= 2 * bytes {
        return stream::iter([Ok(batch)]).boxed();
    }
    let (all, rows) = (batch.num_rows(), rows_within(&batch, bytes));
    let piece = move |start| compacted(&batch.slice(start, rows.min(all - start)));
    stream::iter((0..all).step_by(rows).map(piece)).boxed()
}
