//! The map side of a shuffle: rows become blocks, each bound for one reduce partition.

mod partitioner;

use arrow::array::RecordBatch;
use arrow::compute::interleave;
use datafusion_common::Result;
use datafusion_execution::SendableRecordBatchStream;
use firesteel_worker::{Block, Task};
use futures::TryStreamExt;

use crate::BATCH_ROWS;
use crate::block::{self, used_bytes, with_columns};
use crate::engine::external;
use partitioner::Placer;
pub use partitioner::{Partitioner, Repartition, SortKey};

/// Rows wait in memory until they make full blocks, or take this many bytes.
const MAX_BUFFERED_BYTES: usize = 16 << 20;
/// How much a waiting row costs beyond its values.
const PLACE_BYTES: usize = size_of::<(usize, usize)>();

pub(crate) async fn write(
    mut rows: SendableRecordBatchStream,
    how: &Repartition,
    task: &mut Task,
) -> Result<()> {
    let mut placer = Placer::new(how, &rows.schema(), task.partition())?;
    let mut waiting = Waiting::new(how.reduces as usize);
    while let Some(batch) = rows.try_next().await? {
        if how.reduces == 1 && waiting.rows == 0 && batch.num_rows() >= BATCH_ROWS / 2 {
            task.write_blocks(vec![to_block(0, &batch)?]).map_err(external)?;
            continue;
        }
        waiting.add(&placer.place(&batch)?, batch);
        if waiting.is_full() {
            task.write_blocks(waiting.take_blocks()?).map_err(external)?;
        }
    }
    task.write_blocks(waiting.take_blocks()?).map_err(external)
}

fn to_block(reduce: usize, batch: &RecordBatch) -> Result<Block> {
    Ok(Block { reduce: reduce as u32, rows: batch.num_rows() as u64, data: block::encode(batch)? })
}

/// Batches, and for each reduce partition the batch and row numbers that go there.
struct Waiting {
    batches: Vec<RecordBatch>,
    places: Vec<Vec<(usize, usize)>>,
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
        let Some(schema) = batches.first().map(RecordBatch::schema) else { return Ok(Vec::new()) };
        let columns: Vec<Vec<_>> = (0..schema.fields().len())
            .map(|column| batches.iter().map(|batch| batch.column(column).as_ref()).collect())
            .collect();
        let mut blocks = Vec::new();
        for (reduce, places) in self.places.iter_mut().enumerate() {
            for places in places.chunks(2 * BATCH_ROWS) {
                let gathered = columns.iter().map(|arrays| interleave(arrays, places));
                let gathered = gathered.collect::<Result<_, _>>()?;
                blocks.push(to_block(
                    reduce,
                    &with_columns(schema.clone(), gathered, places.len())?,
                )?);
            }
            places.clear();
        }
        Ok(blocks)
    }
}
