//! Reading a range of a file window by window. Only the columns in use are converted.

use std::ops::Range;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use datafusion_common::{Result, internal_datafusion_err};
use firesteel_functions::types;

use super::Layout;
use super::records::{Fields, Records};
use super::values::convert;
use crate::files::OpenFile;
use crate::scan::window::{Column, SplitReader, WINDOW_ROWS};

const WINDOW_BYTES: usize = 8 << 20;

/// The records of a range of a file that are data, and so not its header.
pub struct Rows {
    pub records: Records,
    pub fields: Fields,
}

impl Rows {
    pub fn new(file: Arc<OpenFile>, mut range: Range<u64>, layout: &Layout) -> Result<Self> {
        let mut fields = Fields::default();
        if layout.header {
            let mut head = Records::new(Arc::clone(&file), 0..file.size, layout)?;
            head.next(&mut fields)?;
            range.start = range.start.max(head.position());
        }
        Ok(Self { records: Records::new(file, range, layout)?, fields })
    }

    /// Moves to the next window, and says whether it has rows.
    pub fn advance(&mut self) -> Result<bool> {
        self.fields.clear();
        while self.fields.rows() < WINDOW_ROWS
            && self.fields.bytes() < WINDOW_BYTES
            && self.records.next(&mut self.fields)?
        {}
        Ok(self.fields.rows() > 0)
    }

    pub fn texts(&self, column: usize) -> impl Iterator<Item = Option<&str>> {
        let null = &self.records.layout.null;
        (0..self.fields.rows())
            .map(move |row| self.fields.get(row, column).filter(|own| own != null))
    }
}

pub struct Reader {
    rows: Rows,
    range: Range<u64>,
    table: SchemaRef,
    /// How many of the table's columns are in the file.
    width: usize,
}

impl Reader {
    pub fn new(
        file: Arc<OpenFile>,
        range: Range<u64>,
        layout: &Layout,
        table: &SchemaRef,
        width: usize,
    ) -> Result<Self> {
        let rows = Rows::new(file, range.clone(), layout)?;
        Ok(Self { rows, range, table: Arc::clone(table), width })
    }
}

impl SplitReader for Reader {
    fn advance(&mut self) -> Result<Option<usize>> {
        let has_rows = self.rows.advance()?;
        let Rows { records, fields } = &self.rows;
        if records.layout.fail_fast
            && let Some(row) = (0..fields.rows()).find(|&row| fields.width(row) != self.width)
        {
            let problem = format!("has {} fields, not {}", fields.width(row), self.width);
            return Err(records.error(fields.offset(row), problem));
        }
        Ok(has_rows.then_some(fields.rows()))
    }

    fn column(&mut self, index: usize) -> Result<Column> {
        let (field, Rows { records, fields }) = (self.table.field(index), &self.rows);
        let values = convert(self.rows.texts(index), field.data_type(), records.layout.zone)
            .ok_or_else(|| internal_datafusion_err!("CSV cannot hold {field}"))?;
        if records.layout.fail_fast {
            let mut texts = self.rows.texts(index).enumerate();
            if let Some((row, text)) =
                texts.find(|(row, own)| own.is_some() && values.is_null(*row))
            {
                let (name, to) = (field.name(), types::name(field.data_type()));
                let text = text.unwrap_or_default();
                let problem = format!("has '{text:.100}' in the {to} column `{name}`");
                return Err(records.error(fields.offset(row), problem));
            }
        }
        Ok(Column::Plain(values))
    }

    fn progress(&self) -> f64 {
        let read = self.rows.records.position().saturating_sub(self.range.start);
        (read as f64 / (self.range.end - self.range.start) as f64).min(1.0)
    }
}
