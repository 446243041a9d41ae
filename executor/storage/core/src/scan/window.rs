//! A few thousand rows of a file, whose columns are decoded only when and where they are needed.

use std::ops::Range;
use std::sync::Arc;
use std::task::{Context, Poll};

use arrow::array::{Array, ArrayRef, UInt32Array};
use arrow::compute::take;
use datafusion_common::Result;

use crate::files::DataFile;

/// The most rows in a window, and about as many as a scan puts in a batch.
pub const WINDOW_ROWS: usize = crate::batch::BATCH_ROWS;

/// One format's reader of one split.
pub trait SplitReader: Send {
    /// Moves to the next window and counts its rows, unless the split has ended.
    fn advance(&mut self) -> Result<Option<usize>>;

    /// A column of the window, by its place in the table. Each is asked for at most once.
    fn column(&mut self, index: usize) -> Result<Column>;

    /// The share of the split that has been read, from 0 to 1.
    fn progress(&self) -> f64;

    /// The number within its file of the window's first row, if the format knows it.
    fn first_row(&self) -> Option<u64> {
        None
    }

    /// Polled before each `advance`, which then does not have to wait.
    fn poll_ready(&mut self, _: &mut Context) -> Poll<()> {
        Poll::Ready(())
    }
}

/// The distinct values of a column in a stretch of rows that spans many windows.
pub struct Dictionary {
    /// What keys point to.
    pub values: ArrayRef,
    /// How many rows share it, which says whether work on its values pays.
    pub rows: usize,
}

/// A column's values in one window.
#[derive(Clone)]
pub enum Column {
    /// A value for each row.
    Plain(ArrayRef),
    /// Under a null key lies the dictionary's length. Every other key is less.
    Coded {
        /// The values.
        dictionary: Arc<Dictionary>,
        /// For each row, the place of its value.
        keys: UInt32Array,
    },
}

/// Ascending row numbers within a window, or `None` for all of its rows.
pub type Selection = Option<UInt32Array>;

impl Dictionary {
    /// The dictionary of a column that has one value throughout a file.
    pub fn constant(value: ArrayRef) -> Arc<Self> {
        Arc::new(Self { values: value, rows: usize::MAX })
    }
}

impl Column {
    /// So many rows of the value of a [`Dictionary::constant`].
    pub fn constant(dictionary: &Arc<Dictionary>, rows: usize) -> Self {
        Self::Coded { dictionary: Arc::clone(dictionary), keys: vec![0; rows].into() }
    }

    /// The values in the selected rows.
    pub fn values(&self, selection: &Selection) -> Result<ArrayRef> {
        let pick = |array: &dyn Array, rows: &dyn Array| take(array, rows, None);
        Ok(match (self, selection) {
            (Self::Plain(values), None) => Arc::clone(values),
            (Self::Plain(values), Some(rows)) => pick(values, rows)?,
            (Self::Coded { dictionary, keys }, None) => pick(&dictionary.values, keys)?,
            (Self::Coded { dictionary, keys }, Some(rows)) => {
                pick(&dictionary.values, &pick(keys, rows)?)?
            }
        })
    }
}

/// A split's current window, with the columns that have been asked for so far.
pub struct Window {
    /// Decodes the columns that the file holds.
    pub reader: Box<dyn SplitReader>,
    /// The file and its bytes that the table's last column describes, if it has files.
    origin: Option<(DataFile, Range<u64>)>,
    /// The columns that come from folder names, by their place in the table.
    constants: Vec<Option<Arc<Dictionary>>>,
    columns: Vec<Option<Column>>,
    rows: usize,
}

impl Window {
    /// A window before the split's first rows. `constants` has a place for each of the table's
    /// columns.
    pub fn new(
        reader: Box<dyn SplitReader>,
        constants: Vec<Option<Arc<Dictionary>>>,
        origin: Option<(DataFile, Range<u64>)>,
    ) -> Self {
        Self { reader, origin, columns: vec![None; constants.len()], constants, rows: 0 }
    }

    /// Moves on, and says whether there are more rows.
    pub fn advance(&mut self) -> Result<bool> {
        self.columns.fill(None);
        let rows = self.reader.advance()?;
        self.rows = rows.unwrap_or(0);
        Ok(rows.is_some())
    }

    /// The share of the split that has been read, from 0 to 1.
    pub fn progress(&self) -> f64 {
        self.reader.progress()
    }

    /// The rows that have not been deleted.
    pub fn living(&self) -> Selection {
        let (deleted, first) = (&self.origin.as_ref()?.0.deleted, self.reader.first_row()?);
        let is_living = |row: &u32| {
            let row = first + u64::from(*row);
            deleted
                .get(deleted.partition_point(|(_, end)| *end <= row))
                .is_none_or(|(start, _)| row < *start)
        };
        (!deleted.is_empty())
            .then(|| UInt32Array::from_iter_values((0..self.rows as u32).filter(is_living)))
    }

    /// How many rows are selected.
    pub fn count(&self, selection: &Selection) -> usize {
        selection.as_ref().map_or(self.rows, Array::len)
    }

    /// The columns at these places in the table. Each is decoded once.
    pub fn columns(&mut self, indices: &[usize]) -> Result<Vec<Column>> {
        indices.iter().map(|&index| self.column(index)).collect()
    }

    fn column(&mut self, index: usize) -> Result<Column> {
        let column = match (&self.columns[index], &self.constants[index]) {
            (Some(column), _) => return Ok(column.clone()),
            (None, Some(constant)) => Column::constant(constant, self.rows),
            _ if let Some((file, bytes)) =
                self.origin.as_ref().filter(|_| index + 1 == self.columns.len()) =>
            {
                Column::Plain(super::metadata::column(
                    file,
                    bytes,
                    self.reader.first_row(),
                    self.rows,
                )?)
            }
            (None, None) => self.reader.column(index)?,
        };
        Ok(self.columns[index].insert(column).clone())
    }
}
