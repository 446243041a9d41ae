//! How large batches are, and keeping them within a bound on bytes as well as rows.

use std::collections::VecDeque;
use std::ops::Range;

use arrow::array::{Array, AsArray, RecordBatch};
use arrow::compute::BatchCoalescer;
use arrow::datatypes::{DataType, SchemaRef};
use datafusion_common::Result;

/// The most rows in a batch.
pub const BATCH_ROWS: usize = 8192;
/// About the most bytes in a batch, unless it is a single row.
pub const BATCH_BYTES: usize = 8 << 20;
const VIEW_BYTES: usize = 16;

/// How many rows of `row_bytes` each make a batch.
pub fn rows_per_batch(row_bytes: usize) -> usize {
    (BATCH_BYTES / row_bytes.max(1)).clamp(1, BATCH_ROWS)
}

/// About how many bytes the batch's own rows take, whatever buffers it shares with others.
pub fn used_bytes(batch: &RecordBatch) -> usize {
    batch.columns().iter().map(|column| bytes_of(column, 0..column.len())).sum()
}

/// About how many bytes some rows of an array would take as a copy.
pub fn bytes_of(values: &dyn Array, rows: Range<usize>) -> usize {
    let of_views = |views: &[u128]| {
        let lengths = views[rows.clone()].iter().map(|view| *view as u32 as usize);
        VIEW_BYTES * rows.len() + lengths.filter(|length| *length > 12).sum::<usize>()
    };
    let of_lists = |offsets: &[i32], elements: &dyn Array| {
        4 * rows.len()
            + bytes_of(elements, offsets[rows.start] as usize..offsets[rows.end] as usize)
    };
    match values.data_type() {
        DataType::Utf8View => of_views(values.as_string_view().views()),
        DataType::BinaryView => of_views(values.as_binary_view().views()),
        DataType::List(_) => {
            of_lists(values.as_list::<i32>().offsets(), values.as_list::<i32>().values())
        }
        DataType::Map(..) => of_lists(values.as_map().offsets(), values.as_map().entries()),
        DataType::Struct(_) => {
            values.as_struct().columns().iter().map(|field| bytes_of(field, rows.clone())).sum()
        }
        DataType::Boolean => rows.len().div_ceil(8),
        other => match other.primitive_width() {
            Some(width) => width * rows.len(),
            None => values.get_buffer_memory_size() * rows.len() / values.len().max(1),
        },
    }
}

/// Joins small batches into ones of a good size, in order.
pub struct Batcher {
    small: BatchCoalescer,
    small_bytes: usize,
    /// A batch with more rows is passed on as it is, since joining it to others would copy it.
    large_rows: usize,
    ready: VecDeque<RecordBatch>,
}

impl Batcher {
    /// For batches of `schema`. Those with over `large_rows` rows are not joined.
    pub fn new(schema: SchemaRef, large_rows: usize) -> Self {
        // It makes room for that many rows of every column.
        let rows = rows_per_batch(size_of::<u64>() * schema.fields().len());
        Self {
            small: BatchCoalescer::new(schema, rows),
            small_bytes: 0,
            large_rows,
            ready: VecDeque::new(),
        }
    }

    /// That of its batches.
    pub fn schema(&self) -> SchemaRef {
        self.small.schema()
    }

    /// Adds rows.
    pub fn push(&mut self, batch: RecordBatch) -> Result<()> {
        let bytes =
            if batch.num_rows() > self.large_rows { usize::MAX } else { used_bytes(&batch) };
        if bytes > BATCH_BYTES / 4 {
            self.flush()?;
            self.ready.push_back(batch);
            return Ok(());
        }
        self.small_bytes += bytes;
        self.small.push_batch(batch)?;
        if self.small.has_completed_batch() {
            self.small_bytes = bytes;
        }
        self.ready.extend(std::iter::from_fn(|| self.small.next_completed_batch()));
        if self.small_bytes > BATCH_BYTES { self.flush() } else { Ok(()) }
    }

    /// Makes a batch of the rows that wait, however few.
    pub fn flush(&mut self) -> Result<()> {
        self.small.finish_buffered_batch()?;
        self.small_bytes = 0;
        self.ready.extend(self.small.next_completed_batch());
        Ok(())
    }

    /// The next batch, if one is ready.
    pub fn pop(&mut self) -> Option<RecordBatch> {
        self.ready.pop_front()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use arrow::array::{ArrayRef, ListArray, StringViewArray};
    use arrow::datatypes::Int64Type;

    use super::*;

    #[test]
    fn a_slice_counts_only_its_own_elements() {
        let lists = [1, 1000].map(|length| Some(vec![Some(7); length]));
        let lists = ListArray::from_iter_primitive::<Int64Type, _, _>(lists);
        assert_eq!([0, 1].map(|row| bytes_of(&lists.slice(row, 1), 0..1)), [12, 8004]);
    }

    #[test]
    fn long_strings_make_batches_of_few_rows() {
        let text: ArrayRef = Arc::new(StringViewArray::from(vec!["x".repeat(BATCH_BYTES / 8)]));
        let row = RecordBatch::try_from_iter([("text", text)]).unwrap();
        let mut batcher = Batcher::new(row.schema(), 100);
        (0..20).for_each(|_| batcher.push(row.clone()).unwrap());
        batcher.flush().unwrap();
        let sizes: Vec<_> =
            std::iter::from_fn(|| batcher.pop()).map(|batch| batch.num_rows()).collect();
        assert_eq!(sizes, [8, 8, 4]);
    }
}
