//! Chooses, in each task, between a hash join and a sort-merge join.
//!
//! DataFusion's hash join cannot spill, and no estimate is safe from skew. So a task first reads its
//! build side against the memory pool, and sorts both sides if that does not fit.

use arrow::array::BooleanArray;
use arrow::buffer::NullBuffer;
use arrow::compute::{filter_record_batch, not};
use datafusion_common::NullEquality;
use firesteel_stage::Batches;
use futures::SinkExt;
use futures::channel::mpsc;
use std::sync::Arc;

use arrow::compute::SortOptions;
use arrow::datatypes::SchemaRef;
use datafusion_common::{Result, internal_datafusion_err};
use datafusion_execution::TaskContext;
use datafusion_execution::memory_pool::MemoryConsumer;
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
) -> Result<Batches> {
    let join = as_hash_join(&*plan)?;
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
        return hashed(join, build, probe, context);
    }
    // A merge holds all the rows of one key, so those that can match nothing go another way.
    let (build, build_nulls) = divert_null_keys(&plan, 0, build, &context);
    let (probe, probe_nulls) = divert_null_keys(&plan, 1, probe, &context);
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
    // This drops the merge at its end, and with it any input that it has not read.
    let merged = stream::iter([merge?.execute(0, context)?]).flatten();
    Ok(stream::select(merged, stream::select(build_nulls, probe_nulls)).boxed())
}

/// The same join of other rows, with the build side in a hash table.
fn hashed(
    join: &HashJoinExec,
    build: Batches,
    probe: Batches,
    context: Arc<TaskContext>,
) -> Result<Batches> {
    let sides = vec![replay(join.left().schema(), build), replay(join.right().schema(), probe)];
    Ok(join.builder().reset_state().with_new_children(sides)?.build_exec()?.execute(0, context)?)
}

/// Splits the rows of one `side` of a hash join into those whose keys may match, and what the join
/// gives for the others. Both must be polled, since each waits for the other.
fn divert_null_keys(
    plan: &Arc<dyn ExecutionPlan>,
    side: usize,
    rows: Batches,
    context: &Arc<TaskContext>,
) -> (Batches, Batches) {
    let join = plan.downcast_ref::<HashJoinExec>();
    let join = join.filter(|join| join.null_equality() == NullEquality::NullEqualsNothing);
    let Some(join) = join else { return (rows, stream::empty().boxed()) };
    let keys: Arc<[_]> =
        join.on().iter().map(|pair| Arc::clone([&pair.0, &pair.1][side])).collect();
    let (sender, diverted) = mpsc::channel(1);
    let kept = rows.and_then(move |batch| {
        let (keys, mut sender) = (Arc::clone(&keys), sender.clone());
        async move {
            let mut nulls = None;
            for key in keys.iter() {
                let values = key.evaluate(&batch)?.into_array(batch.num_rows())?;
                nulls = NullBuffer::union(nulls.as_ref(), values.logical_nulls().as_ref());
            }
            let Some(valid) = nulls.filter(|nulls| nulls.null_count() > 0) else {
                return Ok(batch);
            };
            let valid = BooleanArray::from(valid.into_inner());
            // Nobody receives once the join's reader has gone.
            let _ = sender.send(filter_record_batch(&batch, &not(&valid)?)?).await;
            Ok(filter_record_batch(&batch, &valid)?)
        }
    });
    let (plan, context) = (Arc::clone(plan), Arc::clone(context));
    let unmatched = diverted.map(move |batch| {
        let (rows, none) = (stream::iter([Ok(batch)]).boxed(), stream::empty().boxed());
        let (build, probe) = if side == 0 { (rows, none) } else { (none, rows) };
        hashed(as_hash_join(&*plan)?, build, probe, Arc::clone(&context))
    });
    (kept.boxed(), unmatched.try_flatten().boxed())
}

fn as_hash_join(plan: &dyn ExecutionPlan) -> Result<&HashJoinExec> {
    plan.downcast_ref().ok_or_else(|| internal_datafusion_err!("{} is no hash join", plan.name()))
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
