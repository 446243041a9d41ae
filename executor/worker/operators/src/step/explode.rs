//! Gives a row for each element of some arrays, in batches that stay small however wide the rows are.

use std::ops::Range;

use arrow::array::{Array, AsArray, RecordBatch, UInt32Array, UInt32Builder};
use arrow::compute::take;
use arrow::datatypes::SchemaRef;
use datafusion_common::Result;
use datafusion_execution::SendableRecordBatchStream;
use firesteel_stage::block::with_columns;
use firesteel_stage::{BATCH_ROWS, Batches, Explode};
use firesteel_storage::batch::{BATCH_BYTES, bytes_of};
use futures::{StreamExt, TryStreamExt, stream};
use itertools::Itertools;

pub(super) fn batches(
    explode: &Explode,
    input: SendableRecordBatchStream,
    schema: SchemaRef,
) -> Batches {
    let (arrays, keeps_empty) =
        (explode.arrays.iter().map(|place| *place as usize).collect_vec(), explode.keeps_empty);
    let explode = move |batch| {
        let (arrays, schema) = (arrays.clone(), schema.clone());
        stream::iter(Exploded { batch, arrays, keeps_empty, schema, row: 0, position: 0 })
    };
    input.map_ok(explode).try_flatten().boxed()
}

struct Exploded {
    batch: RecordBatch,
    arrays: Vec<usize>,
    keeps_empty: bool,
    schema: SchemaRef,
    /// The next row, and the next position in its arrays.
    row: usize,
    position: usize,
}

impl Exploded {
    /// Where a row's elements lie among those of a column.
    fn elements(&self, column: usize, row: usize) -> Range<usize> {
        let lists = self.batch.column(column).as_list::<i32>();
        let offsets = lists.offsets();
        if lists.is_null(row) { 0..0 } else { offsets[row] as usize..offsets[row + 1] as usize }
    }

    /// The rows of the next batch, each with the positions that it gives.
    fn next_runs(&mut self) -> Vec<(usize, Range<usize>)> {
        let columns = self.batch.columns().iter().enumerate();
        let repeated = columns.filter(|(place, _)| !self.arrays.contains(place));
        let (fixed, varying): (Vec<_>, Vec<_>) = repeated.partition_map(|(_, column)| {
            column
                .data_type()
                .primitive_width()
                .map_or(itertools::Either::Right(column), itertools::Either::Left)
        });
        let fixed: usize = fixed.into_iter().sum();
        let (mut runs, mut rows, mut bytes) = (Vec::new(), 0, 0);
        while self.row < self.batch.num_rows() && rows < BATCH_ROWS && bytes < BATCH_BYTES {
            let row = self.row;
            let longest = self.arrays.iter().map(|column| self.elements(*column, row).len()).max();
            let length = longest.unwrap_or(0).max(self.keeps_empty.into());
            let row_bytes =
                fixed + varying.iter().map(|column| bytes_of(column, row..row + 1)).sum::<usize>();
            let room = (BATCH_ROWS - rows).min((BATCH_BYTES - bytes).div_ceil(row_bytes.max(1)));
            let run = self.position..length.min(self.position + room);
            (rows, bytes) = (rows + run.len(), bytes + run.len() * row_bytes);
            (self.row, self.position) =
                if run.end == length { (row + 1, 0) } else { (row, run.end) };
            runs.extend((!run.is_empty()).then_some((row, run)));
        }
        runs
    }

    fn batch_of(&self, runs: &[(usize, Range<usize>)]) -> Result<RecordBatch> {
        let rows = runs.iter().flat_map(|(row, run)| std::iter::repeat_n(*row as u32, run.len()));
        let rows = UInt32Array::from(rows.collect_vec());
        let columns = self.batch.columns().iter().enumerate().map(|(place, column)| {
            if !self.arrays.contains(&place) {
                return take(column, &rows, None);
            }
            let mut picked = UInt32Builder::with_capacity(rows.len());
            for (row, run) in runs {
                let elements = self.elements(place, *row).skip(run.start).take(run.len());
                let missing = run.len() - elements.len();
                elements.for_each(|element| picked.append_value(element as u32));
                picked.append_nulls(missing);
            }
            take(column.as_list::<i32>().values(), &picked.finish(), None)
        });
        with_columns(self.schema.clone(), columns.try_collect()?, rows.len())
    }
}

impl Iterator for Exploded {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        let runs = self.next_runs();
        (!runs.is_empty()).then(|| self.batch_of(&runs))
    }
}
