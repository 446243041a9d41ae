//! The bounds of a file's values, by which readers of the log skip files.

use arrow::array::{RecordBatch, StructArray};
use arrow::datatypes::SchemaRef;
use arrow::ipc::writer::StreamWriter;
use bytes::Bytes;
use datafusion_common::{DataFusionError, Result};
use delta_kernel::expressions::ColumnName;
use delta_kernel::schema::StructType;
use delta_kernel_default_engine::stats::FileStatsAccumulator;
use firesteel_formats::ParquetEncoding;
use firesteel_storage::write::{Encode, Encoder, Encoding};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct StatisticsSpec {
    pub(super) columns: Vec<Vec<String>>,
    pub(super) schema: StructType,
}

/// Parquet files, each of which gives its statistics as it ends.
#[derive(Serialize, Deserialize)]
pub struct WithStatistics {
    pub parquet: ParquetEncoding,
    pub statistics: StatisticsSpec,
}

#[typetag::serde(name = "delta")]
impl Encoding for WithStatistics {
    fn extension(&self) -> String {
        self.parquet.extension()
    }

    fn encoder(&self, schema: &SchemaRef) -> Result<Encoder> {
        let columns: Vec<_> = self.statistics.columns.iter().map(ColumnName::new).collect();
        let bounds = FileStatsAccumulator::new(&columns, &self.statistics.schema);
        Ok(Box::new(Writer { file: self.parquet.encoder(schema)?, bounds }))
    }
}

struct Writer {
    file: Encoder,
    bounds: FileStatsAccumulator,
}

fn failure(cause: delta_kernel::KernelError) -> DataFusionError {
    DataFusionError::External(cause.into())
}

impl Encode for Writer {
    fn write(&mut self, batch: &RecordBatch, out: &mut Vec<u8>) -> Result<()> {
        self.bounds.merge(batch).map_err(failure)?;
        self.file.write(batch, out)
    }

    fn held(&self) -> usize {
        self.file.held()
    }

    fn flush(&mut self, out: &mut Vec<u8>) -> Result<()> {
        self.file.flush(out)
    }

    /// The statistics are an Arrow stream of one row.
    fn finish(self: Box<Self>, out: &mut Vec<u8>) -> Result<Option<Bytes>> {
        self.file.finish(out)?;
        let bounds = self.bounds.finish().map_err(failure)?;
        let row = RecordBatch::from(bounds.unwrap_or(StructArray::new_empty_fields(1, None)));
        let mut writer = StreamWriter::try_new(Vec::new(), row.schema_ref())?;
        writer.write(&row)?;
        Ok(Some(writer.into_inner()?.into()))
    }
}
