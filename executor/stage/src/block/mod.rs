//! Rows as bytes, for shuffles and results. Both ends know the schema, which decides the format.

mod flat;
mod ipc;

use std::slice;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, RecordBatch, RecordBatchOptions, make_array, new_empty_array,
};
use arrow::compute::interleave;
use arrow::datatypes::{DataType, SchemaRef};
use bytes::Bytes;
use datafusion_common::{DataFusionError, Result, internal_datafusion_err};
use firesteel_storage::batch::Batcher;
pub use firesteel_storage::batch::used_bytes;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use itertools::Itertools;

use crate::{BATCH_ROWS, Batches};

/// Blocks are joined until they have this many rows or bytes.
const ENOUGH_ROWS: usize = BATCH_ROWS / 2;
const ENOUGH_BYTES: usize = 4 << 20;

/// The number of a batch, and of a row in it.
pub type RowIndex = (usize, usize);

/// All the rows of `batch` as one block. Refuses a flat column of more than 4 GiB.
pub fn encode(batch: &RecordBatch) -> Result<Bytes> {
    match flat::fits(batch.schema_ref()) {
        true => Encoder::new(slice::from_ref(batch))
            .encode(&(0..batch.num_rows()).map(|row| (0, row)).collect_vec()),
        false => ipc::encode(batch),
    }
}

/// The rows of one block that was written with `schema`. Refuses a malformed block.
pub fn decode(block: &Bytes, schema: &SchemaRef) -> Result<RecordBatch> {
    let columns = (0..schema.fields().len()).collect_vec();
    let mut decoder = Decoder::new(Arc::clone(schema), columns, Arc::clone(schema));
    decoder.push(block)?;
    Ok(decoder.take(true)?.unwrap_or_else(|| RecordBatch::new_empty(Arc::clone(schema))))
}

fn malformed() -> DataFusionError {
    internal_datafusion_err!("a block of rows is malformed")
}

/// Makes blocks of chosen rows from one or more batches.
pub struct Encoder<'a> {
    batches: &'a [RecordBatch],
    flat: Option<Vec<flat::Source>>,
    row_bytes: usize,
}

impl<'a> Encoder<'a> {
    /// Takes one or more batches of the same schema.
    pub fn new(batches: &'a [RecordBatch]) -> Self {
        let arrays = |column| batches.iter().map(|batch| batch.column(column).clone()).collect();
        let flat = (0..batches[0].num_columns()).map(|column| flat::Source::new(arrays(column)));
        let row_bytes = used_bytes(&batches[0]) / batches[0].num_rows().max(1);
        Self { batches, flat: flat.collect(), row_bytes: row_bytes.min(1024) * 9 / 8 }
    }

    /// The rows at `indices`, in that order, as one block.
    pub fn encode(&self, indices: &[RowIndex]) -> Result<Bytes> {
        if let Some(columns) = &self.flat {
            return flat::encode(columns, indices, self.row_bytes);
        }
        let columns = (0..self.batches[0].num_columns()).map(|column| {
            let arrays = self.batches.iter().map(|batch| batch.column(column).as_ref());
            interleave(&arrays.collect_vec(), indices)
        });
        ipc::encode(&with_columns(self.batches[0].schema(), columns.try_collect()?, indices.len())?)
    }
}

/// Turns blocks into batches of a good size, in order.
pub struct Decoder(Format);

enum Format {
    Flat(flat::Decoder),
    Ipc { written: SchemaRef, columns: Vec<usize>, batches: Batcher },
}

impl Decoder {
    /// Reads `columns`, in ascending order, of blocks that were written with the schema `written`.
    /// `output` is the schema of those columns.
    pub fn new(written: SchemaRef, columns: Vec<usize>, output: SchemaRef) -> Self {
        if flat::fits(&written) {
            return Self(Format::Flat(flat::Decoder::new(output, &columns)));
        }
        let batches = Batcher::new(output, BATCH_ROWS / 8);
        Self(Format::Ipc { written, columns, batches })
    }

    /// The rows of all `blocks`.
    pub fn decode_all(self, blocks: BoxStream<'static, Result<Bytes>>) -> Batches {
        let batches =
            stream::try_unfold((blocks.fuse(), self), async |(mut blocks, mut decoder)| {
                loop {
                    let batch = decoder.take(blocks.is_done())?;
                    if batch.is_some() || blocks.is_done() {
                        return Ok(batch.map(|batch| (batch, (blocks, decoder))));
                    }
                    if let Some(block) = blocks.try_next().await? {
                        decoder.push(&block)?;
                    }
                }
            });
        batches.boxed()
    }

    fn push(&mut self, block: &Bytes) -> Result<()> {
        match &mut self.0 {
            Format::Flat(decoder) => decoder.push(block).ok_or_else(malformed),
            Format::Ipc { written, columns, batches } => {
                let (_, columns, rows) = ipc::decode(block, written, columns)?.into_parts();
                batches.push(with_columns(batches.schema(), columns, rows)?)
            }
        }
    }

    /// The next batch if it is large enough, or if no more blocks will come.
    fn take(&mut self, has_ended: bool) -> Result<Option<RecordBatch>> {
        match &mut self.0 {
            Format::Flat(decoder) => {
                let is_enough = decoder.rows >= ENOUGH_ROWS || decoder.bytes >= ENOUGH_BYTES;
                (is_enough || has_ended && decoder.rows > 0).then(|| decoder.finish()).transpose()
            }
            Format::Ipc { batches, .. } => {
                if has_ended {
                    batches.flush()?;
                }
                Ok(batches.pop())
            }
        }
    }
}

/// A batch that keeps its row count when it has no columns.
pub fn with_columns(schema: SchemaRef, columns: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch> {
    let options = RecordBatchOptions::new().with_row_count(Some(rows));
    Ok(RecordBatch::try_new_with_options(schema, columns, &options)?)
}

/// The same rows, without the bytes of strings that only other slices of the batch use.
pub fn compacted(batch: &RecordBatch) -> Result<RecordBatch> {
    let columns = batch.columns().iter().map(compact).collect::<Result<_>>()?;
    with_columns(batch.schema(), columns, batch.num_rows())
}

/// Drops the bytes that no view refers to. IPC would write every buffer whole.
fn compact(array: &ArrayRef) -> Result<ArrayRef> {
    Ok(match array.data_type() {
        other if array.is_empty() => new_empty_array(other),
        DataType::Utf8View => Arc::new(array.as_string_view().gc()),
        DataType::BinaryView => Arc::new(array.as_binary_view().gc()),
        nested if nested.is_nested() => {
            let data = array.to_data();
            let children = data.child_data().iter();
            let children = children.map(|child| Ok(compact(&make_array(child.clone()))?.to_data()));
            let children = children.collect::<Result<_>>()?;
            make_array(data.into_builder().child_data(children).build()?)
        }
        _ => Arc::clone(array),
    })
}

#[cfg(test)]
mod tests {
    use arrow::array::{BooleanArray, Decimal128Array, Int8Array, ListArray, StringViewArray};
    use arrow::compute::{concat_batches, interleave_record_batch};
    use arrow::datatypes::{Int32Type, Schema};

    use super::*;

    /// One of each format.
    fn samples() -> [RecordBatch; 2] {
        let some = |gap: i32| (0..1000).map(move |row| (row % gap > 0).then_some(row));
        let text =
            some(7).map(|row| row.map(|row| format!("{}{row}", "é".repeat(row as usize % 9))));
        let lists = some(11).map(|row| row.map(|row| [Some(row)]));
        let columns: [(_, ArrayRef); _] = [
            ("small", Arc::new(Int8Array::from_iter_values((0..1000).map(|row| row as i8)))),
            ("text", Arc::new(StringViewArray::from_iter(text))),
            (
                "flag",
                Arc::new(BooleanArray::from_iter(some(5).map(|row| row.map(|row| row % 3 > 0)))),
            ),
            ("money", Arc::new(Decimal128Array::from_iter(some(2).map(|row| row.map(i128::from))))),
            ("list", Arc::new(ListArray::from_iter_primitive::<Int32Type, _, _>(lists))),
        ];
        [4, 5].map(|count| RecordBatch::try_from_iter(columns[..count].to_vec()).unwrap())
    }

    #[test]
    fn a_slice_carries_only_its_own_strings() {
        for slice in samples().map(|batch| batch.slice(501, 3)) {
            let block = encode(&slice).unwrap();
            assert!(block.len() < 1000, "{} bytes", block.len());
            assert_eq!(decode(&block, &slice.schema()).unwrap(), slice);
        }
    }

    #[test]
    fn chosen_rows_of_unaligned_blocks_are_joined_and_read_in_part() {
        for whole in samples() {
            let batches = [whole.slice(3, 400), whole.slice(555, 400)];
            let indices = (0..700).map(|n| (n % 2, n * 37 % 400)).collect_vec();
            let expected = interleave_record_batch(&[&batches[0], &batches[1]], &indices).unwrap();
            let expected = expected.project(&[1, 2]).unwrap();
            let mut decoder = Decoder::new(whole.schema(), vec![1, 2], expected.schema());
            for indices in indices.chunks(13) {
                let block = Encoder::new(&batches).encode(indices).unwrap();
                decoder.push(&Bytes::from([&[0], &block[..]].concat()).slice(1..)).unwrap();
            }
            let read = std::iter::from_fn(|| decoder.take(true).unwrap()).collect_vec();
            assert_eq!(concat_batches(&expected.schema(), &read).unwrap(), expected);
        }
    }

    #[test]
    fn rows_without_columns_are_counted() {
        let batch = with_columns(Arc::new(Schema::empty()), vec![], 42).unwrap();
        assert_eq!(decode(&encode(&batch).unwrap(), &batch.schema()).unwrap().num_rows(), 42);
    }

    #[test]
    fn a_cut_block_is_an_error() {
        for batch in samples() {
            let block = encode(&batch).unwrap();
            for length in [0, 3, 100, block.len() - 1] {
                assert!(decode(&block.slice(..length), &batch.schema()).is_err());
            }
        }
    }
}
