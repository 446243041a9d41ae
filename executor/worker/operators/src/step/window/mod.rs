//! Window functions over runs of whole partitions.
//!
//! DataFusion's operators pay for each partition and box each value. Here the common functions take
//! one loop over many partitions, and the rest are DataFusion's, one partition at a time.

mod aggregates;
mod chunk;
mod positions;

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::compute::{concat, concat_batches};
use datafusion_common::{Result, internal_err};
use datafusion_execution::TaskContext;
use datafusion_physical_plan::execution_plan::replace_children_if_necessary;
use datafusion_physical_plan::windows::{BoundedWindowAggExec, WindowAggExec};
use datafusion_physical_plan::{ExecutionPlan, WindowExpr};
use firesteel_stage::block::{used_bytes, with_columns};
use firesteel_stage::{BATCH_ROWS, Batches};
use futures::{StreamExt, TryStreamExt, stream};
use itertools::Itertools;

use super::replay::replay_ordered;
use crate::engine::TaskScope;
use chunk::Chunk;

struct Windows {
    /// One of DataFusion's two operators.
    plan: Arc<dyn ExecutionPlan>,
    functions: Vec<Arc<dyn WindowExpr>>,
    context: Arc<TaskContext>,
    unread: Batches,
    /// The start of a partition whose end has not been seen.
    open: Vec<RecordBatch>,
    /// A partition that is larger goes to DataFusion's operator, if that need not hold it.
    max_open_bytes: usize,
}

pub(super) fn batches(
    plan: Arc<dyn ExecutionPlan>,
    partition: usize,
    context: Arc<TaskContext>,
) -> Result<Batches> {
    let (functions, max_open_bytes) =
        if let Some(window) = plan.downcast_ref::<BoundedWindowAggExec>() {
            (window.window_expr().to_vec(), TaskScope::of(&context)?.hash_table_share / 8)
        } else if let Some(window) = plan.downcast_ref::<WindowAggExec>() {
            (window.window_expr().to_vec(), usize::MAX)
        } else {
            return internal_err!("{} is no window operator", plan.name());
        };
    let unread = plan.children()[0].execute(partition, Arc::clone(&context))?.fuse().boxed();
    let windows = Windows { plan, functions, context, unread, open: Vec::new(), max_open_bytes };
    Ok(stream::try_unfold(windows, Windows::next).try_flatten().boxed())
}

impl Windows {
    async fn next(mut self) -> Result<Option<(Batches, Self)>> {
        let (mut whole, mut bytes) = (std::mem::take(&mut self.open), 0);
        while let Some(batch) = self.unread.try_next().await? {
            if batch.num_rows() == 0 {
                continue;
            }
            if let Some(start) = self.last_start(whole.last(), &batch)? {
                whole.push(batch.slice(0, start));
                self.open.push(batch.slice(start, batch.num_rows() - start));
                break;
            }
            bytes += used_bytes(&batch);
            whole.push(batch);
            if bytes > self.max_open_bytes {
                let unread = std::mem::replace(&mut self.unread, stream::empty().boxed());
                let rest = stream::iter(whole).map(Ok).chain(unread).boxed();
                let order = self.plan.children()[0].properties().eq_properties.clone();
                let input = vec![replay_ordered(order, rest)];
                let plan = replace_children_if_necessary(Arc::clone(&self.plan), input)?;
                return Ok(Some((plan.execute(0, Arc::clone(&self.context))?, self)));
            }
        }
        let rows = concat_batches(&self.plan.children()[0].schema(), &whole)?;
        if rows.num_rows() == 0 {
            return Ok(None);
        }
        drop(whole);
        let rows = self.evaluate(rows)?;
        let all = rows.num_rows();
        let piece = move |start| Ok(rows.slice(start, (2 * BATCH_ROWS).min(all - start)));
        Ok(Some((stream::iter((0..all).step_by(2 * BATCH_ROWS).map(piece)).boxed(), self)))
    }

    /// Where the last partition starts, if it follows another in `batch`. Neither batch is empty.
    fn last_start(
        &self,
        before: Option<&RecordBatch>,
        batch: &RecordBatch,
    ) -> Result<Option<usize>> {
        let window = &*self.functions[0];
        let partitions = chunk::partitions(window, batch)?;
        if let [_, .., last] = &partitions[..] {
            return Ok(Some(last.start));
        }
        let Some(before) = before.filter(|_| !window.partition_by().is_empty()) else {
            return Ok(None);
        };
        let edge = [before.slice(before.num_rows() - 1, 1), batch.slice(0, 1)];
        let edge = concat_batches(&self.plan.children()[0].schema(), &edge)?;
        Ok((chunk::partitions(window, &edge)?.len() > 1).then_some(0))
    }

    fn evaluate(&self, rows: RecordBatch) -> Result<RecordBatch> {
        let chunk = Chunk::new(&*self.functions[0], rows)?;
        let mut columns = chunk.rows.columns().to_vec();
        for function in &self.functions {
            columns.push(evaluate(&**function, &chunk)?);
        }
        with_columns(self.plan.schema(), columns, chunk.rows.num_rows())
    }
}

fn evaluate(function: &dyn WindowExpr, chunk: &Chunk) -> Result<ArrayRef> {
    for quick in [positions::evaluate, aggregates::evaluate] {
        if let Some(values) = quick(function, chunk)? {
            return Ok(values);
        }
    }
    let each = chunk.partitions.iter().map(|partition| function.evaluate(&chunk.slice(partition)));
    let each: Vec<_> = each.try_collect()?;
    Ok(concat(&each.iter().map(AsRef::as_ref).collect_vec())?)
}
