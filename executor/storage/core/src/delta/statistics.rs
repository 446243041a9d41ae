//! The bounds of a file's values, by which readers of the log skip files.

use arrow::array::{RecordBatch, StructArray};
use arrow::ipc::writer::StreamWriter;
use bytes::Bytes;
use datafusion_common::{DataFusionError, Result};
use delta_kernel::expressions::ColumnName;
use delta_kernel::schema::StructType;
use delta_kernel_default_engine::stats::FileStatsAccumulator;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct StatisticsSpec {
    pub(super) columns: Vec<Vec<String>>,
    pub(super) schema: StructType,
}

impl StatisticsSpec {
    pub fn start(&self) -> Statistics {
        let columns: Vec<_> = self.columns.iter().map(ColumnName::new).collect();
        Statistics(FileStatsAccumulator::new(&columns, &self.schema))
    }
}

pub struct Statistics(FileStatsAccumulator);

fn failure(cause: delta_kernel::KernelError) -> DataFusionError {
    DataFusionError::External(cause.into())
}

impl Statistics {
    pub fn add(&mut self, batch: &RecordBatch) -> Result<()> {
        self.0.merge(batch).map_err(failure)
    }

    /// As an Arrow stream of one row.
    pub fn finish(self) -> Result<Bytes> {
        let row = RecordBatch::from(
            self.0.finish().map_err(failure)?.unwrap_or(StructArray::new_empty_fields(1, None)),
        );
        let mut writer = StreamWriter::try_new(Vec::new(), row.schema_ref())?;
        writer.write(&row)?;
        Ok(writer.into_inner()?.into())
    }
}
