//! The map side of a shuffle: rows become blocks, each bound for one reduce partition.

use arrow::array::RecordBatch;
use datafusion_common::Result;
use datafusion_execution::SendableRecordBatchStream;
use firesteel_stage::block::{self, Encoder, RowIndex, used_bytes};
use firesteel_stage::hash::hash_rows;
use firesteel_stage::{BATCH_ROWS, Repartition, external};
use firesteel_worker::{Block, Task};
use futures::TryStreamExt;

use super::partitioner::Router;

/// Rows wait in memory until they make full blocks, or take this many bytes.
const MAX_BUFFERED_BYTES: usize = 16 << 20;
/// How much a waiting row costs beyond its values.
const INDEX_BYTES: usize = size_of::<RowIndex>();

/// Writes all `rows` as the task's map output.
pub(crate) async fn write(
    mut rows: SendableRecordBatchStream,
    how: &Repartition,
    task: &mut Task,
) -> Result<()> {
    let mut router = Router::new(how, &rows.schema(), task.partition())?;
    let mut buffer = Buffer::new(how.reduces as usize);
    task.row_checksum = how.checksums_rows.then_some(0);
    while let Some(batch) = rows.try_next().await? {
        if let Some(sum) = &mut task.row_checksum {
            // Rows without columns all hash to zero, and must still count.
            let hashes = hash_rows(batch.columns(), batch.num_rows())?.into_iter();
            *sum = hashes.fold(*sum, |sum, hash| sum.wrapping_add(hash | 1));
        }
        if how.reduces == 1 && buffer.rows == 0 && batch.num_rows() >= BATCH_ROWS / 2 {
            let (rows, data) = (batch.num_rows() as u64, block::encode(&batch)?);
            task.write_blocks(vec![Block { reduce: 0, rows, data }]).map_err(external)?;
            continue;
        }
        buffer.add(&router.route(&batch)?, batch);
        if buffer.is_full() {
            task.write_blocks(buffer.take_blocks()?).map_err(external)?;
        }
    }
    task.write_blocks(buffer.take_blocks()?).map_err(external)
}

/// Batches, and for each reduce partition the batch and row numbers that go there.
struct Buffer {
    batches: Vec<RecordBatch>,
    indices: Vec<Vec<RowIndex>>,
    rows: usize,
    bytes: usize,
}

impl Buffer {
    fn new(reduces: usize) -> Self {
        Self { batches: Vec::new(), indices: vec![Vec::new(); reduces], rows: 0, bytes: 0 }
    }

    fn add(&mut self, reduces: &[u32], batch: RecordBatch) {
        for (row, reduce) in reduces.iter().enumerate() {
            self.indices[*reduce as usize].push((self.batches.len(), row));
        }
        self.rows += batch.num_rows();
        self.bytes += used_bytes(&batch) + INDEX_BYTES * batch.num_rows();
        self.batches.push(batch);
    }

    fn is_full(&self) -> bool {
        self.bytes >= MAX_BUFFERED_BYTES || self.rows >= self.indices.len() * BATCH_ROWS * 3 / 4
    }

    fn take_blocks(&mut self) -> Result<Vec<Block>> {
        let batches = std::mem::take(&mut self.batches);
        (self.rows, self.bytes) = (0, 0);
        if batches.is_empty() {
            return Ok(Vec::new());
        }
        let (encoder, mut blocks) = (Encoder::new(&batches), Vec::new());
        for (reduce, indices) in (0..).zip(&mut self.indices) {
            for indices in indices.chunks(2 * BATCH_ROWS) {
                blocks.push(Block {
                    reduce,
                    rows: indices.len() as u64,
                    data: encoder.encode(indices)?,
                });
            }
            indices.clear();
        }
        Ok(blocks)
    }
}
