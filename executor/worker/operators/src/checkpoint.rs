//! A checkpoint's files: one for each partition, with its rows as blocks, which keep every type.
//!
//! Each block follows its length and its checksum. Only the run that wrote the files reads them.

use arrow::datatypes::SchemaRef;
use bytes::{Buf, BufMut, Bytes};
use datafusion_common::Result;
use datafusion_execution::SendableRecordBatchStream;
use firesteel_functions::SparkError;
use firesteel_stage::block::{self, Decoder};
use firesteel_stage::{Batches, ReadCheckpoint, external};
use firesteel_storage::raw::{Part, Reader};
use firesteel_worker::Task;
use futures::{StreamExt, TryStreamExt, stream};
use twox_hash::XxHash64;

const HEADER_BYTES: usize = 2 * size_of::<u64>();

/// Stages the task's file by `spec`, a `PartSpec` as JSON. Sends the driver the file's manifest and
/// then its number of rows, in eight bytes, little-endian.
pub(crate) async fn write(
    mut rows: SendableRecordBatchStream,
    spec: &[u8],
    task: &mut Task,
) -> Result<()> {
    let spec = serde_json::from_slice(spec).map_err(external)?;
    let (mut part, mut count) = (Part::create(&spec, task.partition(), task.attempt())?, 0);
    while let Some(batch) = rows.try_next().await? {
        let (block, mut header) = (block::encode(&batch)?, Vec::new());
        header.put_u64_le(block.len() as u64);
        header.put_u64_le(XxHash64::oneshot(0, &block));
        part.write(&header)?;
        part.write(&block)?;
        count += batch.num_rows() as u64;
    }
    task.send(part.finish()?).await.map_err(external)?;
    task.send(count.to_le_bytes().to_vec().into()).await.map_err(external)
}

/// The rows in one partition's file. Fails with `FAILED_READ_FILE` if it is damaged.
pub(crate) fn read(
    checkpoint: &ReadCheckpoint,
    partition: usize,
    schema: SchemaRef,
) -> Result<Batches> {
    let file = checkpoint.file(partition)?;
    let (size, name) = (file.size(), file.name().to_owned());
    let mut reader = Reader::open(file.whole())?;
    let mut next_block = move || -> Result<Option<Bytes>> {
        let damaged = || {
            let message = format!("The file {name} of a checkpoint is damaged.");
            SparkError::new("FAILED_READ_FILE", message).into()
        };
        let mut header = Bytes::from(reader.next(HEADER_BYTES)?);
        if header.is_empty() {
            return Ok(None);
        }
        let (Ok(length), Ok(checksum)) = (header.try_get_u64_le(), header.try_get_u64_le()) else {
            return Err(damaged());
        };
        let block = reader.next(length.min(size) as usize)?;
        if XxHash64::oneshot(0, &block) != checksum {
            return Err(damaged());
        }
        Ok(Some(block.into()))
    };
    let blocks = stream::iter(std::iter::from_fn(move || next_block().transpose()));
    let columns = (0..schema.fields().len()).collect();
    Ok(Decoder::new(schema.clone(), columns, schema).decode_all(blocks.boxed()))
}
