//! A statement's rows as text, in the frames of Spark's `show`.

use std::borrow::Cow;
use std::io::{BufWriter, Write};
use std::iter::once;

use arrow::array::{Array, RecordBatch, StringViewArray};
use firesteel_functions::{Shape, Zone, text};
use firesteel_sql::{Result, SparkError};
use itertools::Itertools;

const MIN_WIDTH: usize = 3;
/// In a script's output a wider cell sticks out of its column, so that it does not pad every other row.
const MAX_WIDTH: usize = 1000;

/// Rows as text, ready to be printed as `show()` does.
pub struct Table {
    names: Vec<String>,
    /// Runs of rows, each by column.
    chunks: Vec<Vec<StringViewArray>>,
    rows: usize,
    align_left: bool,
}

/// How a [`Table`] is drawn.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    /// With a line for each row.
    Grid,
    /// With a line for each cell.
    Vertical,
    /// For a notebook.
    Html,
}

impl Table {
    pub(crate) fn of_rows(
        names: Vec<String>,
        shapes: &[&Shape],
        batches: &[RecordBatch],
        zone: Zone,
    ) -> Result<Self> {
        let cells = |batch: &RecordBatch| {
            let columns = batch.columns().iter().zip(shapes);
            columns.map(|(column, shape)| text::show_column(column, shape, zone)).collect()
        };
        let rows = batches.iter().map(RecordBatch::num_rows).sum();
        Ok(Self {
            names,
            chunks: batches.iter().map(cells).try_collect()?,
            rows,
            align_left: false,
        })
    }

    pub(crate) fn of_lines(name: &str, text: &str) -> Self {
        let lines = StringViewArray::from_iter_values(text.lines());
        Self {
            names: vec![name.to_owned()],
            rows: lines.len(),
            chunks: vec![vec![lines]],
            align_left: true,
        }
    }

    /// The cells of each row.
    pub fn rows(&self) -> impl Iterator<Item = Vec<&str>> + Clone {
        let with_cells = self.chunks.iter().flat_map(|columns| {
            let rows = 0..columns.first().map_or(0, Array::len);
            rows.map(|row| columns.iter().map(|column| column.value(row)).collect())
        });
        with_cells.pad_using(self.rows, |_| Vec::new())
    }

    fn header(&self) -> Vec<Cow<'_, str>> {
        self.names.iter().map(|name| escaped(name)).collect()
    }

    /// Writes the table as a grid.
    pub fn print(&self, output: &mut impl Write) -> Result<()> {
        let rows = self.rows().map(|row| row.into_iter().map(escaped).collect());
        let mut output = BufWriter::new(output);
        let printed = grid(self.header(), rows, MAX_WIDTH, self.align_left)
            .try_for_each(|line| writeln!(output, "{line}"));
        printed
            .and_then(|()| output.flush())
            .map_err(|cause| SparkError::plain(format!("Cannot print the table: {cause}")))
    }

    /// At most `most` rows. A `width` of 0 leaves cells whole.
    pub fn text(&self, layout: Layout, most: usize, width: usize) -> String {
        let rows = self
            .rows()
            .take(most)
            .map(|row| row.into_iter().map(|cell| shortened(escaped(cell), width)).collect());
        let body = match layout {
            Layout::Grid => {
                grid(self.header(), rows, usize::MAX, width == 0).map(|line| line + "\n").collect()
            }
            Layout::Vertical if self.rows == 0 => "(0 rows)".to_owned(),
            Layout::Vertical => vertical(&self.header(), rows),
            Layout::Html => html(self.header(), rows),
        };
        match (self.rows > most, if most == 1 { "row" } else { "rows" }) {
            (true, noun) => format!(
                "{body}only showing top {most} {noun}{}",
                if layout == Layout::Html { "\n" } else { "" }
            ),
            _ => body,
        }
    }
}

type Row<'a> = Vec<Cow<'a, str>>;

fn grid<'a>(
    header: Row<'a>,
    rows: impl Iterator<Item = Row<'a>> + Clone,
    max_width: usize,
    align_left: bool,
) -> impl Iterator<Item = String> {
    let mut widths = vec![MIN_WIDTH; header.len()];
    for row in rows.clone().chain([header.clone()]) {
        widths
            .iter_mut()
            .zip(row)
            .for_each(|(widest, cell)| *widest = width(&cell).clamp(*widest, max_width));
    }
    let rule = format!("+{}+", widths.iter().map(|width| "-".repeat(*width)).join("+"));
    let line = move |row: Row| {
        format!(
            "|{}|",
            row.iter().zip(&widths).map(|(cell, to)| padded(cell, *to, align_left)).join("|")
        )
    };
    [rule.clone(), line(header), rule.clone()].into_iter().chain(rows.map(line)).chain([rule])
}

fn vertical<'a>(header: &Row, rows: impl Iterator<Item = Row<'a>> + Clone) -> String {
    let names = header.iter().map(|name| width(name)).fold(MIN_WIDTH, usize::max);
    let values = rows.clone().flatten().map(|cell| width(&cell)).fold(MIN_WIDTH, usize::max);
    let record = |(number, row): (usize, Row)| {
        let lines = header.iter().zip(row).map(|(name, cell)| {
            format!(" {} | {} \n", padded(name, names, true), padded(&cell, values, true))
        });
        // A width in a format cannot pass 65,535.
        let title = format!("-RECORD {number}");
        let rule = "-".repeat((names + values + 5).saturating_sub(title.len()));
        format!("{title}{rule}\n{}", lines.collect::<String>())
    };
    rows.enumerate().map(record).collect()
}

fn html<'a>(header: Row<'a>, rows: impl Iterator<Item = Row<'a>>) -> String {
    let inert = |cell: &str| {
        cell.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
    };
    let lines = once(("th", header)).chain(rows.map(|row| ("td", row)));
    let lines = lines.map(|(tag, row)| {
        format!(
            "<tr>{}</tr>\n",
            row.iter().map(|cell| format!("<{tag}>{}</{tag}>", inert(cell))).join("")
        )
    });
    format!("<table border='1'>\n{}</table>\n", lines.collect::<String>())
}

fn padded(cell: &str, to: usize, align_left: bool) -> String {
    let padding = " ".repeat(to.saturating_sub(width(cell)));
    if align_left { cell.to_owned() + &padding } else { padding + cell }
}

/// Spark counts UTF-16 units, and the characters of East Asian scripts twice.
fn width(cell: &str) -> usize {
    let is_wide = |next| matches!(next as u32, 0x1100..=0x115f | 0x2e80..=0xa4cf | 0xac00..=0xd7a3 | 0xf900..=0xfaff | 0xfe10..=0xfe19 | 0xfe30..=0xfe6f | 0xff00..=0xff60 | 0xffe0..=0xffe6);
    cell.chars().map(|next| next.len_utf16() + usize::from(is_wide(next))).sum()
}

fn shortened(cell: Cow<'_, str>, most: usize) -> Cow<'_, str> {
    let units = cell.encode_utf16();
    if most == 0 || units.clone().count() <= most {
        return cell;
    }
    let dots = if most < 4 { "" } else { "..." };
    (char::decode_utf16(units.take(most - dots.len()))
        .map(|decoded| decoded.unwrap_or('?'))
        .collect::<String>()
        + dots)
        .into()
}

/// A value must not break its row, or steer the terminal that shows the log.
fn escaped(cell: &str) -> Cow<'_, str> {
    if !cell.contains(char::is_control) {
        return cell.into();
    }
    let shown = |next: char| match "\x07\x08\x0b\x0c".find(next) {
        Some(index) => format!("\\{}", &"abvf"[index..=index]),
        None if matches!(next, '\t' | '\n' | '\r' | '\x1b' | '\u{9b}') => {
            next.escape_default().to_string()
        }
        None => next.into(),
    };
    cell.chars().map(shown).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_is_as_wide_as_its_longest_value() {
        let text = Table::of_lines("name", &"x".repeat(70_000)).text(Layout::Vertical, 1, 0);
        assert!(text.starts_with("-RECORD 0---"));
        assert_eq!(text.lines().map(str::len).collect_vec(), [70_009, 70_009]);
    }
}
