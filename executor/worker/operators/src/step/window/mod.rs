//! Window functions over runs of whole partitions.
//!
//! DataFusion's operators pay for each partition and box each value. Here the common functions take
//! one loop over many partitions, and the rest are DataFusion's, one partition at a time.

mod aggregates;
mod chunk;
mod held;
mod large;
mod positions;

use datafusion_execution::memory_pool::{MemoryConsumer, MemoryReservation};
use std::future;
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

/// The functions' work takes several times their rows, so these get only a part of a task's share.
const CHUNKS_PER_SHARE: usize = 8;

struct Windows {
    /// One of DataFusion's two operators.
    plan: Arc<dyn ExecutionPlan>,
    functions: Vec<Arc<dyn WindowExpr>>,
    context: Arc<TaskContext>,
    unread: Batches,
    /// The start of a partition whose end has not been seen.
    open: Option<RecordBatch>,
    /// A partition that is larger is streamed or goes to disk.
    max_open_bytes: usize,
    memory: MemoryReservation,
}

pub(super) fn batches(
    plan: Arc<dyn ExecutionPlan>,
    partition: usize,
    context: Arc<TaskContext>,
) -> Result<Batches> {
    let functions = if let Some(window) = plan.downcast_ref::<BoundedWindowAggExec>() {
        window.window_expr().to_vec()
    } else if let Some(window) = plan.downcast_ref::<WindowAggExec>() {
        window.window_expr().to_vec()
    } else {
        return internal_err!("{} is no window operator", plan.name());
    };
    let max_open_bytes = TaskScope::of(&context)?.hash_table_share / CHUNKS_PER_SHARE;
    let memory = MemoryConsumer::new("window").register(context.memory_pool());
    let unread = plan.children()[0].execute(partition, Arc::clone(&context))?.fuse().boxed();
    let windows = Windows { plan, functions, context, unread, open: None, max_open_bytes, memory };
    Ok(stream::try_unfold(windows, Windows::next).try_flatten().boxed())
}

impl Windows {
    async fn next(mut self) -> Result<Option<(Batches, Self)>> {
        let mut whole = Vec::from_iter(self.open.take());
        self.memory.free();
        while let Some(batch) = self.next_of_partition(whole.last().cloned()).await? {
            // The rows, and their copy in one batch.
            self.memory.grow(2 * used_bytes(&batch));
            whole.push(batch);
            if self.open.is_none() && self.memory.size() > 2 * self.max_open_bytes {
                let rows = match self.plan.is::<BoundedWindowAggExec>() {
                    true => self.stream_rest(whole)?,
                    false => self.through_disk(whole).await?,
                };
                return Ok(Some((rows, self)));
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

    /// The next rows, up to the start of the last partition among them, which then stays `open`.
    /// `None` once there is such a start. `before` has the rows before them.
    async fn next_of_partition(
        &mut self,
        before: Option<RecordBatch>,
    ) -> Result<Option<RecordBatch>> {
        while self.open.is_none()
            && let Some(batch) = self.unread.try_next().await?
        {
            if batch.num_rows() > 0 {
                let start = starts(&*self.functions[0], before.as_ref(), &batch)?.pop();
                self.open = start.map(|start| batch.slice(start, batch.num_rows() - start));
                return Ok(Some(batch.slice(0, start.unwrap_or(batch.num_rows()))));
            }
        }
        Ok(None)
    }

    /// Leaves these rows and all later ones to DataFusion's operator, which holds only a few.
    fn stream_rest(&mut self, first: Vec<RecordBatch>) -> Result<Batches> {
        let unread = std::mem::replace(&mut self.unread, stream::empty().boxed());
        let rest = stream::iter(first).map(Ok).chain(unread).boxed();
        let order = self.plan.children()[0].properties().eq_properties.clone();
        let plan = replace_children_if_necessary(
            Arc::clone(&self.plan),
            vec![replay_ordered(order, rest)],
        )?;
        Ok(plan.execute(0, Arc::clone(&self.context))?)
    }

    /// The partition that starts with the rows `first`.
    async fn through_disk(&mut self, first: Vec<RecordBatch>) -> Result<Batches> {
        let (window, last) = (&*self.functions[0], first.last().cloned());
        let rest = stream::try_unfold((&mut self.unread, last), async |(unread, last)| {
            let Some(last) = last else { return Ok(None) };
            let mut filled = unread.try_filter(|batch| future::ready(batch.num_rows() > 0));
            let Some(batch) = filled.try_next().await? else { return Ok(None) };
            let Some(&end) = starts(window, Some(&last), &batch)?.first() else {
                return Ok(Some((batch.clone(), (unread, Some(batch)))));
            };
            let later = stream::iter([Ok(batch.slice(end, batch.num_rows() - end))]);
            *unread = later.chain(std::mem::replace(unread, stream::empty().boxed())).boxed();
            Ok(Some((batch.slice(0, end), (unread, None))))
        });
        let rows = stream::iter(first).map(Ok).chain(rest).boxed();
        self.memory.free();
        large::batches(&self.plan, &self.functions, rows, &self.context).await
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

/// Where partitions start in `batch`, if they follow other rows. Neither batch is empty.
fn starts(
    window: &dyn WindowExpr,
    before: Option<&RecordBatch>,
    batch: &RecordBatch,
) -> Result<Vec<usize>> {
    let mut starts =
        chunk::partitions(window, batch)?.into_iter().map(|run| run.start).collect_vec();
    let edge = before.filter(|_| !window.partition_by().is_empty());
    let edge = edge.map(|before| [before.slice(before.num_rows() - 1, 1), batch.slice(0, 1)]);
    let edge = edge.map(|rows| concat_batches(batch.schema_ref(), &rows)).transpose()?;
    if edge
        .map(|edge| chunk::partitions(window, &edge))
        .transpose()?
        .is_none_or(|runs| runs.len() == 1)
    {
        starts.remove(0);
    }
    Ok(starts)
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
