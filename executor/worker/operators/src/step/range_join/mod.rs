//! Joins on ranges, in time that follows the matches and not the product of the sides.
//!
//! The build side is indexed by two inequalities of the condition, and the whole condition is then
//! tested on the pairs that those leave. A build side that does not fit is taken in chunks, each of
//! which meets all the probe rows.

mod bounds;
mod index;
mod output;

use std::sync::Arc;

use arrow::array::{BooleanBufferBuilder, RecordBatch, UInt32Array};
use arrow::buffer::BooleanBuffer;
use arrow::compute::concat_batches;
use datafusion_common::{JoinSide, Result};
use datafusion_execution::TaskContext;
use datafusion_execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion_physical_plan::ExecutionPlan;
use datafusion_physical_plan::joins::NestedLoopJoinExec;
use datafusion_physical_plan::joins::utils::JoinFilter;
use firesteel_stage::block::used_bytes;
use firesteel_stage::{BATCH_ROWS, Batches};
use firesteel_storage::batch::rows_per_batch;
use futures::channel::mpsc;
use futures::{FutureExt, SinkExt, StreamExt, TryStreamExt, stream};
use tokio::sync::OnceCell;

use self::bounds::Bounds;
use self::index::Index;
use self::output::{Output, Pairs};
use super::spool::Spool;
use crate::engine::TaskScope;

/// What the index takes for a row, besides its keys.
const ROW_BYTES: usize = 48;

/// The build side, which a stage's tasks on one executor index once. `None` if it is too large.
pub(super) type SharedBuild = OnceCell<Option<Arc<Chunk>>>;

/// Rows of the build side that fit in memory together.
pub(super) struct Chunk {
    rows: RecordBatch,
    /// Without one, every row is a candidate.
    index: Option<Index>,
    is_last: bool,
    _memory: MemoryReservation,
}

pub(super) struct RangeJoin {
    build: Arc<dyn ExecutionPlan>,
    probe: Arc<dyn ExecutionPlan>,
    filter: JoinFilter,
    bounds: Bounds,
    output: Output,
}

/// Where a join's rows go. It takes the next only once the last has been read.
struct Outlet(mpsc::Sender<RecordBatch>);

impl Outlet {
    async fn send(&mut self, rows: Option<RecordBatch>) {
        if let Some(rows) = rows.filter(|rows| rows.num_rows() > 0) {
            // The receiver is dropped only together with the sender.
            let _ = self.0.send(rows).await;
        }
        // So that the task can be killed.
        tokio::task::coop::consume_budget().await;
    }
}

fn slice_of(bits: &BooleanBufferBuilder, start: usize, length: usize) -> BooleanBuffer {
    BooleanBuffer::collect_bool(length, |row| bits.get_bit(start + row))
}

impl RangeJoin {
    /// `None` unless the join's condition bounds the build side from above and from below.
    pub(super) fn of(plan: &dyn ExecutionPlan) -> Option<Self> {
        let join = plan.downcast_ref::<NestedLoopJoinExec>()?;
        let (build, probe, filter) =
            (Arc::clone(join.left()), Arc::clone(join.right()), join.filter()?.clone());
        Some(Self { build, probe, bounds: Bounds::of(&filter)?, filter, output: Output::of(join) })
    }

    /// Joins one partition of the probe side with the build side, which has only one.
    pub(super) fn batches(
        self,
        shared: Arc<SharedBuild>,
        partition: usize,
        context: Arc<TaskContext>,
    ) -> Batches {
        let (sender, rows) = mpsc::channel(0);
        let work = async move { self.run(&shared, partition, &context, Outlet(sender)).await };
        let failure = work.into_stream().filter_map(async |outcome| outcome.err().map(Err));
        stream::select(rows.map(Ok), failure).boxed()
    }

    async fn run(
        &self,
        shared: &SharedBuild,
        partition: usize,
        context: &Arc<TaskContext>,
        mut out: Outlet,
    ) -> Result<()> {
        let build = || self.build.execute(0, Arc::clone(context)).map(|rows| rows.fuse().boxed());
        let load = async || {
            let first = self.next_chunk(&mut build()?, context).await?;
            Ok::<_, datafusion_common::DataFusionError>(first.is_last.then(|| Arc::new(first)))
        };
        let whole = shared.get_or_try_init(load).await?;
        let probe = self.probe.execute(partition, Arc::clone(context))?;
        let mut matched = BooleanBufferBuilder::new(0);
        if let Some(chunk) = whole {
            return self.pass(chunk, probe, &mut matched, &mut out).await;
        }
        let probe = Spool::write(probe, self.probe.schema(), context, |_| Ok(())).await?;
        let mut unread = build()?;
        loop {
            let chunk = self.next_chunk(&mut unread, context).await?;
            self.pass(&chunk, probe.read()?, &mut matched, &mut out).await?;
            if chunk.is_last {
                return Ok(());
            }
        }
    }

    async fn next_chunk(&self, unread: &mut Batches, context: &TaskContext) -> Result<Chunk> {
        let memory = MemoryConsumer::new("range join build side").register(context.memory_pool());
        let (share, mut batches, mut is_last) =
            (TaskScope::of(context)?.hash_table_share, Vec::new(), false);
        while !is_last && memory.size() < share {
            let batch = unread.try_next().await?;
            // The rows, their copy in one batch or their keys, and the index.
            memory.grow(
                batch
                    .as_ref()
                    .map_or(0, |batch| 2 * used_bytes(batch) + ROW_BYTES * batch.num_rows()),
            );
            is_last = batch.is_none();
            batches.extend(batch);
        }
        let rows = concat_batches(&self.build.schema(), &std::mem::take(&mut batches))?;
        let index = self
            .bounds
            .values(JoinSide::Left, &rows)
            .map(|values| Index::new(&values))
            .transpose()?;
        Ok(Chunk { rows, index, is_last, _memory: memory })
    }

    /// Joins a chunk with all the probe rows. `matched` says which of those have matched any chunk.
    async fn pass(
        &self,
        chunk: &Chunk,
        mut probe: Batches,
        matched: &mut BooleanBufferBuilder,
        out: &mut Outlet,
    ) -> Result<()> {
        let (count, mut before) = (chunk.rows.num_rows(), 0);
        let mut build_matched = BooleanBufferBuilder::new(count);
        build_matched.append_n(count, false);
        let row_bytes = |rows: &RecordBatch| used_bytes(rows) / rows.num_rows().max(1);
        let build_row_bytes = row_bytes(&chunk.rows);
        while let Some(rows) = probe.try_next().await? {
            matched.resize(matched.len().max(before + rows.num_rows()));
            let most = rows_per_batch(build_row_bytes + row_bytes(&rows));
            let mut candidates = self.candidates(chunk, &rows)?;
            loop {
                let (build, probe): (Vec<_>, Vec<_>) = candidates.by_ref().take(most).unzip();
                if build.is_empty() {
                    break;
                }
                let pairs = Pairs {
                    rows: [&chunk.rows, &rows],
                    places: [build, probe].map(UInt32Array::from),
                };
                let pairs = pairs.matching(&self.filter)?;
                pairs.places[0]
                    .values()
                    .iter()
                    .for_each(|row| build_matched.set_bit(*row as usize, true));
                pairs.places[1]
                    .values()
                    .iter()
                    .for_each(|row| matched.set_bit(before + *row as usize, true));
                out.send(self.output.has_pairs().then(|| self.output.pairs(&pairs)).transpose()?)
                    .await;
            }
            if chunk.is_last {
                let matched = slice_of(matched, before, rows.num_rows());
                out.send(self.output.singles(JoinSide::Right, &rows, matched)?).await;
            }
            before += rows.num_rows();
        }
        let build_matched = build_matched.finish();
        for start in (0..count).step_by(BATCH_ROWS) {
            let length = BATCH_ROWS.min(count - start);
            let (rows, matched) =
                (chunk.rows.slice(start, length), build_matched.slice(start, length));
            out.send(self.output.singles(JoinSide::Left, &rows, matched)?).await;
        }
        Ok(())
    }

    /// The places of each build row and probe row that may match, by probe row.
    fn candidates<'a>(
        &self,
        chunk: &'a Chunk,
        rows: &RecordBatch,
    ) -> Result<Box<dyn Iterator<Item = (u32, u32)> + Send + 'a>> {
        let Some((index, values)) =
            chunk.index.as_ref().zip(self.bounds.values(JoinSide::Right, rows))
        else {
            let (build, probe) = (0..chunk.rows.num_rows() as u32, 0..rows.num_rows() as u32);
            return Ok(Box::new(
                probe.flat_map(move |probe| build.clone().map(move |build| (build, probe))),
            ));
        };
        let searches = (0..).zip(index.searches(&values)?);
        Ok(Box::new(searches.flat_map(move |(probe, mut search)| {
            std::iter::from_fn(move || Some((index.next(&mut search)?, probe)))
        })))
    }
}
