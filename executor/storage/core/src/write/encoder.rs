//! Batches as the bytes of a file, in any format.

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use bytes::Bytes;
use datafusion_common::Result;

/// How a write's files are encoded. It travels to the executors.
#[typetag::serde]
pub trait Encoding: Send + Sync {
    /// The end of each file's name, with its dot.
    fn extension(&self) -> String;

    /// Starts a file with these columns.
    fn encoder(&self, schema: &SchemaRef) -> Result<Encoder>;
}

/// The encoder of one file, of any format.
pub type Encoder = Box<dyn Encode>;

/// Encodes one file. Each method adds to `out` the bytes that are ready.
pub trait Encode: Send {
    /// Takes more rows.
    fn write(&mut self, batch: &RecordBatch, out: &mut Vec<u8>) -> Result<()>;

    /// The bytes of memory that it holds back.
    fn held(&self) -> usize {
        0
    }

    /// Gives up what it holds back, as by ending a row group.
    fn flush(&mut self, _out: &mut Vec<u8>) -> Result<()> {
        Ok(())
    }

    /// Gives the file's statistics, if it keeps any.
    fn finish(self: Box<Self>, out: &mut Vec<u8>) -> Result<Option<Bytes>>;
}
