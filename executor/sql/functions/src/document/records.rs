//! What the readers and writers of CSV and JSON files share with the functions for such text.

use arrow::array::{ArrayRef, RecordBatch, StructArray};
use arrow::datatypes::Fields;
use datafusion_common::Result;

use super::csv_text::RowWriter;
pub use super::csv_text::{Cells, Dialect};
pub use super::json_rows::{JsonInference, JsonRows, json_spans, settle_json};
pub use super::json_text::SYNTAX_OPTIONS as JSON_SYNTAX;
pub use super::options::Options;
use super::printer::Printer;

/// Appends each row to `out` as a JSON object, followed by `ending`.
pub fn write_json(
    batch: &RecordBatch,
    options: &Options,
    ending: &str,
    out: &mut String,
) -> Result<()> {
    let rows: ArrayRef = std::sync::Arc::new(StructArray::from(batch.clone()));
    let printer = Printer::new(&rows, options)?;
    for row in 0..batch.num_rows() {
        printer.json(row, out);
        *out += ending;
    }
    Ok(())
}

/// Appends the columns' names to `out` as a line of CSV, without a line ending.
pub fn write_csv_header(fields: &Fields, options: &Options, out: &mut String) -> Result<()> {
    let dialect = Dialect::of(options, true)?;
    fields
        .iter()
        .enumerate()
        .for_each(|(place, field)| dialect.write(place, Some(field.name()), out));
    Ok(())
}

/// Appends each row to `out` as a line of CSV, followed by `ending`.
pub fn write_csv(
    batch: &RecordBatch,
    options: &Options,
    ending: &str,
    out: &mut String,
) -> Result<()> {
    let mut rows = RowWriter::new(batch.columns(), options)?;
    for row in 0..batch.num_rows() {
        let start = out.len();
        rows.write(row, out);
        // A reader would skip an empty line.
        out.extend([if out.len() == start { "\"\"" } else { "" }, ending]);
    }
    Ok(())
}
