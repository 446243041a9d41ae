//! A statement's rows as text, printed in the frame of Spark's `show`.

use std::borrow::Cow;
use std::io::{BufWriter, Write};

use arrow::array::{Array, RecordBatch, StringViewArray};
use arrow::datatypes::Schema;
use firesteel_functions::{Zone, text};
use firesteel_sql::{Result, SqlError};
use itertools::Itertools;
use unicode_width::UnicodeWidthStr;

const MIN_WIDTH: usize = 3;
/// A wider cell sticks out of its column, so that it does not pad every other row.
const MAX_WIDTH: usize = 1000;

pub struct Table {
    names: Vec<String>,
    /// Runs of rows, each by column.
    chunks: Vec<Vec<StringViewArray>>,
    align_left: bool,
}

impl Table {
    pub(crate) fn of_rows(schema: &Schema, batches: &[RecordBatch], zone: Zone) -> Result<Self> {
        let names = schema.fields().iter().map(|field| field.name().clone()).collect();
        let cells =
            |batch: &RecordBatch| batch.columns().iter().map(|own| text::show(own, zone)).collect();
        Ok(Self { names, chunks: batches.iter().map(cells).try_collect()?, align_left: false })
    }

    pub(crate) fn of_text<T: AsRef<str>, const N: usize>(
        names: [&str; N],
        rows: impl Iterator<Item = [T; N]>,
    ) -> Self {
        let rows = rows.collect_vec();
        let column = |at: usize| StringViewArray::from_iter_values(rows.iter().map(|row| &row[at]));
        let names = names.map(str::to_owned).to_vec();
        Self { names, chunks: vec![(0..N).map(column).collect()], align_left: false }
    }

    pub(crate) fn of_lines(name: &str, text: &str) -> Self {
        Self { align_left: true, ..Self::of_text([name], text.lines().map(|line| [line])) }
    }

    pub fn names(&self) -> &[String] {
        &self.names
    }

    pub fn rows(&self) -> impl Iterator<Item = Vec<&str>> {
        self.chunks.iter().flat_map(|columns| {
            let rows = 0..columns.first().map_or(0, Array::len);
            rows.map(|row| columns.iter().map(|column| column.value(row)).collect())
        })
    }

    pub fn print(&self, output: &mut impl Write) -> Result<()> {
        let header = || self.names.iter().map(String::as_str).collect_vec();
        let mut widths = vec![MIN_WIDTH; self.names.len()];
        for row in self.rows().chain([header()]) {
            for (width, cell) in widths.iter_mut().zip(row) {
                *width = escaped(cell).width().clamp(*width, MAX_WIDTH);
            }
        }
        let rule = || format!("+{}+", widths.iter().map(|width| "-".repeat(*width)).join("+"));
        let line = |row: Vec<&str>| {
            let mut cells = row.into_iter().map(escaped).zip(&widths).map(|(cell, width)| {
                let padding = " ".repeat(width.saturating_sub(cell.width()));
                if self.align_left { cell.into_owned() + &padding } else { padding + &cell }
            });
            format!("|{}|", cells.join("|"))
        };
        let mut lines = [rule(), line(header()), rule()]
            .into_iter()
            .chain(self.rows().map(line))
            .chain([rule()]);
        let mut output = BufWriter::new(output);
        let printed =
            lines.try_for_each(|line| writeln!(output, "{line}")).and_then(|()| output.flush());
        printed.map_err(|cause| SqlError::plain(format!("Cannot print the table: {cause}")))
    }
}

/// A value must not break its row, or steer the terminal that shows the log.
fn escaped(cell: &str) -> Cow<'_, str> {
    if !cell.contains(char::is_control) {
        return cell.into();
    }
    let shown = |next: char| {
        if next.is_control() { next.escape_default().to_string() } else { next.into() }
    };
    cell.chars().map(shown).collect()
}
