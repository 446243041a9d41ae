//! The sorted runs of a sort that does not fit in memory, and their merge.
//!
//! Only neighbouring runs are merged and the earlier one wins a tie, so equal rows keep their order.

use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use datafusion_common::Result;
use datafusion_execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion_execution::{SendableRecordBatchStream, TaskContext};
use datafusion_physical_expr::LexOrdering;
use datafusion_physical_plan::SpillManager;
use datafusion_physical_plan::metrics::{BaselineMetrics, ExecutionPlanMetricsSet, SpillMetrics};
use datafusion_physical_plan::sorts::streaming_merge::{SortedSpillFile, StreamingMergeBuilder};
use firesteel_stage::Batches;
use futures::TryStreamExt;
use itertools::Itertools;

use super::spill::{holding, with_private_pool};
use crate::engine::TaskScope;

/// For each run, a merge holds about this many batches: the current one, the last, and their keys.
const BATCHES_PER_RUN: usize = 4;
/// The most runs that are merged at once, each an open file.
const MAX_FAN_IN: usize = 64;

pub(super) struct Runs {
    spills: SpillManager,
    files: Vec<SortedSpillFile>,
    /// The rows in a batch of the merge, which is few if some run has wide rows.
    batch_rows: usize,
}

impl Runs {
    pub(super) fn new(schema: SchemaRef, context: &TaskContext) -> Self {
        let metrics = SpillMetrics::new(&ExecutionPlanMetricsSet::new(), 0);
        let spills = SpillManager::new(context.runtime_env(), metrics, schema);
        Self { spills, files: Vec::new(), batch_rows: context.session_config().batch_size() }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    /// Writes sorted rows to disk as the next run. They come in batches of `batch_rows`.
    pub(super) async fn push(&mut self, mut sorted: Batches, batch_rows: usize) -> Result<()> {
        let mut writer = self.spills.create_in_progress_file("sorting")?;
        let mut largest = 0;
        while let Some(batch) = sorted.try_next().await? {
            largest = largest.max(writer.append_batch(&batch)?);
            // So that the task can be killed.
            tokio::task::coop::consume_budget().await;
        }
        let run = |file| SortedSpillFile { file, max_record_batch_memory: largest };
        self.files.extend(writer.finish()?.map(run));
        self.batch_rows = self.batch_rows.min(batch_rows);
        Ok(())
    }

    /// All rows in order. `memory` is resized to what the merge takes, and held while it is read.
    pub(super) async fn merge(
        mut self,
        order: &LexOrdering,
        memory: MemoryReservation,
        context: &Arc<TaskContext>,
    ) -> Result<Batches> {
        let largest = self.files.iter().map(|run| run.max_record_batch_memory).max().unwrap_or(0);
        let run_bytes = BATCHES_PER_RUN * largest.max(1);
        // The other side of a sort-merge join, and the operators above, need the other half.
        let fan_in =
            (TaskScope::of(context)?.hash_table_share / 2 / run_bytes).clamp(2, MAX_FAN_IN);
        memory.resize(run_bytes * fan_in.min(self.files.len()));
        while self.files.len() > fan_in {
            let mut runs = std::mem::take(&mut self.files).into_iter();
            while runs.len() > 0 {
                let neighbours = runs.by_ref().take(fan_in).collect();
                let merged = self.merged(neighbours, order, context)?;
                self.push(merged, self.batch_rows).await?;
            }
        }
        let runs = std::mem::take(&mut self.files);
        Ok(holding(self.merged(runs, order, context)?, memory))
    }

    fn merged(
        &self,
        runs: Vec<SortedSpillFile>,
        order: &LexOrdering,
        context: &TaskContext,
    ) -> Result<SendableRecordBatchStream> {
        let read =
            |run: SortedSpillFile| self.spills.read_spill_as_stream_unbuffered(run.file, None);
        // Its memory has been reserved as a whole, so that it cannot fail halfway.
        let unlimited = with_private_pool(context, usize::MAX);
        StreamingMergeBuilder::new()
            .with_streams(runs.into_iter().map(read).try_collect()?)
            .with_schema(Arc::clone(self.spills.schema()))
            .with_expressions(order)
            .with_metrics(BaselineMetrics::new(&ExecutionPlanMetricsSet::new(), 0))
            .with_batch_size(self.batch_rows)
            .with_reservation(MemoryConsumer::new("merge").register(unlimited.memory_pool()))
            .with_round_robin_tie_breaker(false)
            .build()
    }
}
