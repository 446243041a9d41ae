//! Formats that are decoded row by row, and so give all the columns of a window together.

use arrow::array::ArrayRef;
use arrow::datatypes::{Fields, Schema};
use datafusion_common::{Result, internal_datafusion_err};

use super::window::{Column, SplitReader};

/// The columns that a scan needs of a table.
#[derive(Clone)]
pub struct Needed {
    /// Their places in the table, ascending.
    pub places: Vec<usize>,
    /// Their names and types, in that order.
    pub fields: Fields,
}

impl Needed {
    /// The columns of `table` at these ascending places.
    pub fn new(table: &Schema, places: Vec<usize>) -> Result<Self> {
        Ok(Self { fields: table.project(&places)?.fields, places })
    }
}

/// A count of rows, and their needed columns.
pub type Rows = (usize, Vec<ArrayRef>);

/// One format's reader of one split, which gives all the needed columns at once.
pub trait RowReader: Send {
    /// `None` at the end of the split.
    fn next(&mut self) -> Result<Option<Rows>>;

    /// The share of the split that has been read, from 0 to 1.
    fn progress(&self) -> f64 {
        0.0
    }

    /// Whether `next` would not have to wait.
    fn poll_ready(&mut self, _: &mut std::task::Context) -> std::task::Poll<()> {
        std::task::Poll::Ready(())
    }
}

/// A [`RowReader`] as a [`SplitReader`].
pub struct ByRows {
    reader: Box<dyn RowReader>,
    places: Vec<usize>,
    columns: Vec<ArrayRef>,
}

impl ByRows {
    /// `reader` must give the `needed` columns.
    pub fn new(reader: Box<dyn RowReader>, needed: &Needed) -> Self {
        Self { reader, places: needed.places.clone(), columns: Vec::new() }
    }
}

impl SplitReader for ByRows {
    fn advance(&mut self) -> Result<Option<usize>> {
        let Some((rows, columns)) = self.reader.next()? else { return Ok(None) };
        self.columns = columns;
        Ok(Some(rows))
    }

    fn column(&mut self, index: usize) -> Result<Column> {
        let place = self.places.binary_search(&index);
        let place =
            place.map_err(|_| internal_datafusion_err!("a scan did not ask for column {index}"))?;
        Ok(Column::Plain(self.columns[place].clone()))
    }

    fn progress(&self) -> f64 {
        self.reader.progress()
    }

    fn poll_ready(&mut self, context: &mut std::task::Context) -> std::task::Poll<()> {
        self.reader.poll_ready(context)
    }
}
