//! The map side of a shuffle: rows become blocks, each bound for one reduce partition.

mod partitioner;

use arrow::array::RecordBatch;
use datafusion_common::Result;
use datafusion_execution::SendableRecordBatchStream;
use firesteel_worker::{Block, Task};
use futures::TryStreamExt;

use crate::BATCH_ROWS;
use crate::block::{self, Encoder, Place, used_bytes};
use crate::engine::external;
use crate::hash::hash_rows;
use partitioner::Placer;
pub use partitioner::{Partitioner, Repartition, SortKey};

/// Rows wait in memory until they make full blocks, or take this many bytes.
const MAX_BUFFERED_BYTES: usize = 16 << 20;
/// How much a waiting row costs beyond its values.
const PLACE_BYTES: usize = size_of::<Place>();

pub(crate) async fn write(
    mut rows: SendableRecordBatchStream,
    how: &Repartition,
    task: &mut Task,
) -> Result<()> {
    let mut placer = Placer::new(how, &rows.schema(), task.partition())?;
    let mut waiting = Waiting::new(how.reduces as usize);
    task.row_checksum = how.checksums_rows.then_some(0);
    while let Some(batch) = rows.try_next().await? {
        if let Some(sum) = &mut task.row_checksum {
            // Rows without columns all hash to zero, and must still count.
            let hashes = hash_rows(batch.columns(), batch.num_rows())?.into_iter();
            *sum = hashes.fold(*sum, |sum, hash| sum.wrapping_add(hash | 1));
        }
        if how.reduces == 1 && waiting.rows == 0 && batch.num_rows() >= BATCH_ROWS / 2 {
            let (rows, data) = (batch.num_rows() as u64, block::encode(&batch)?);
            task.write_blocks(vec![Block { reduce: 0, rows, data }]).map_err(external)?;
            continue;
        }
        waiting.add(&placer.place(&batch)?, batch);
        if waiting.is_full() {
            task.write_blocks(waiting.take_blocks()?).map_err(external)?;
        }
    }
    task.write_blocks(waiting.take_blocks()?).map_err(external)
}

/// Batches, and for each reduce partition the batch and row numbers that go there.
struct Waiting {
    batches: Vec<RecordBatch>,
    places: Vec<Vec<Place>>,
    rows: usize,
    bytes: usize,
}

impl Waiting {
    fn new(reduces: usize) -> Self {
        Self { batches: Vec::new(), places: vec![Vec::new(); reduces], rows: 0, bytes: 0 }
    }

    fn add(&mut self, reduces: &[u32], batch: RecordBatch) {
        for (row, reduce) in reduces.iter().enumerate() {
            self.places[*reduce as usize].push((self.batches.len(), row));
        }
        self.rows += batch.num_rows();
        self.bytes += used_bytes(&batch) + PLACE_BYTES * batch.num_rows();
        self.batches.push(batch);
    }

    fn is_full(&self) -> bool {
        self.bytes >= MAX_BUFFERED_BYTES || self.rows >= self.places.len() * BATCH_ROWS * 3 / 4
    }

    fn take_blocks(&mut self) -> Result<Vec<Block>> {
        let batches = std::mem::take(&mut self.batches);
        (self.rows, self.bytes) = (0, 0);
        if batches.is_empty() {
            return Ok(Vec::new());
        }
        let (encoder, mut blocks) = (Encoder::new(&batches), Vec::new());
        for (reduce, places) in (0..).zip(&mut self.places) {
            for places in places.chunks(2 * BATCH_ROWS) {
                blocks.push(Block {
                    reduce,
                    rows: places.len() as u64,
                    data: encoder.encode(places)?,
                });
            }
            places.clear();
        }
        Ok(blocks)
    }
}
