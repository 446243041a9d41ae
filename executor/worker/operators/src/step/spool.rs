//! Rows that wait on disk, and can be read any number of times.

use futures::stream::BoxStream;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use datafusion_common::Result;
use datafusion_execution::TaskContext;
use datafusion_execution::spill_file::SpillFile;
use datafusion_physical_plan::SpillManager;
use datafusion_physical_plan::metrics::{ExecutionPlanMetricsSet, SpillMetrics};
use firesteel_stage::Batches;
use futures::{StreamExt, TryStreamExt, stream};

pub(crate) struct Spool {
    spills: SpillManager,
    /// `None` if there are no rows.
    file: Option<Arc<dyn SpillFile>>,
}

impl Spool {
    /// Writes all of `batches`, each of which `inspect` sees first.
    pub(super) async fn write(
        mut batches: BoxStream<'_, Result<RecordBatch>>,
        schema: SchemaRef,
        context: &TaskContext,
        mut inspect: impl FnMut(&RecordBatch) -> Result<()>,
    ) -> Result<Self> {
        let metrics = SpillMetrics::new(&ExecutionPlanMetricsSet::new(), 0);
        let spills = SpillManager::new(context.runtime_env(), metrics, schema);
        let mut writer = spills.create_in_progress_file("keeping rows")?;
        while let Some(batch) = batches.try_next().await? {
            if batch.num_rows() > 0 {
                inspect(&batch)?;
                writer.append_batch(&batch)?;
            }
            // So that the task can be killed.
            tokio::task::coop::consume_budget().await;
        }
        Ok(Self { file: writer.finish()?, spills })
    }

    /// The batches as they were written, but for the empty ones.
    pub(super) fn read(&self) -> Result<Batches> {
        let Some(file) = self.file.clone() else { return Ok(stream::empty().boxed()) };
        Ok(self.spills.read_spill_as_stream_unbuffered(file, None)?)
    }
}
