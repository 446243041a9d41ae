//! Runs a nested-loop join as if the task's partition were its only one.
//!
//! Once DataFusion's operator spills, its partitions wait for each other at every chunk of the build
//! side. Here most of them run later or on other executors, so each task gets an operator of its own.

use std::sync::Arc;

use arrow::array::RecordBatch;
use datafusion_common::{Result, internal_err};
use datafusion_execution::TaskContext;
use datafusion_execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion_physical_plan::ExecutionPlan;
use datafusion_physical_plan::execution_plan::replace_children_if_necessary;
use firesteel_stage::Batches;
use futures::{StreamExt, TryStreamExt, stream};
use tokio::sync::OnceCell;

use super::replay::replay;
use super::spill::{holding, with_private_pool};
use crate::engine::TaskScope;

/// The build side, which a stage's tasks on one executor read once. `None` if it is too large to
/// keep, so that each task reads it anew.
pub(super) type SharedBuild = OnceCell<Option<(Vec<RecordBatch>, MemoryReservation)>>;

/// Runs `join`, whose first input is the build side and has one partition.
pub(super) async fn start(
    join: Arc<dyn ExecutionPlan>,
    shared: Arc<SharedBuild>,
    partition: usize,
    context: Arc<TaskContext>,
) -> Result<Batches> {
    let inputs: Vec<_> = join.children().into_iter().cloned().collect();
    let [build, probe] = inputs.as_slice() else {
        return internal_err!("{} is no join", join.name());
    };
    let share = TaskScope::of(&context)?.hash_table_share;
    let chunk = MemoryConsumer::new("nested loop chunk").register(context.memory_pool());
    let (rows, limit) = match shared.get_or_try_init(|| load(build, share, &context)).await? {
        // The pool has counted these rows already.
        Some((rows, _)) => (stream::iter(rows.clone()).map(Ok).boxed(), usize::MAX),
        None => {
            chunk.grow(share);
            (build.execute(0, Arc::clone(&context))?.boxed(), share)
        }
    };
    let probe_rows = probe.execute(partition, Arc::clone(&context))?;
    let inputs = vec![replay(build.schema(), rows), replay(probe.schema(), probe_rows)];
    let joined = replace_children_if_necessary(join, inputs)?
        .reset_state()?
        .execute(0, with_private_pool(&context, limit))?;
    Ok(holding(joined, chunk))
}

async fn load(
    build: &Arc<dyn ExecutionPlan>,
    limit: usize,
    context: &Arc<TaskContext>,
) -> Result<Option<(Vec<RecordBatch>, MemoryReservation)>> {
    let memory = MemoryConsumer::new("nested loop build side").register(context.memory_pool());
    let (mut unread, mut rows) = (build.execute(0, Arc::clone(context))?, Vec::new());
    while let Some(batch) = unread.try_next().await? {
        let bytes = batch.get_array_memory_size();
        if memory.size() + bytes > limit || memory.try_grow(bytes).is_err() {
            return Ok(None);
        }
        rows.push(batch);
    }
    Ok(Some((rows, memory)))
}
