//! A DataFrame of strings, read as CSV or JSON.

use std::collections::BTreeMap;
use std::io::Write;

use arrow::array::AsArray;
use arrow::compute::concat_batches;
use arrow::datatypes::{DataType, Fields};
use firesteel_functions::{Shape, types};
use firesteel_sql::plan::LocalTable;
use firesteel_sql::tree::{DataSource, Relation};
use firesteel_sql::{Frame, Result, SparkError};

use super::plain_fields;
use crate::{Run, positional, source};
use firesteel_catalog::TableMetadata;
use firesteel_storage::scan::read_here;

impl Run<'_> {
    /// Reads a column of strings as the lines of a file. They pass through the driver.
    pub fn parse_lines(
        &self,
        lines: &Frame,
        format: &str,
        options: BTreeMap<String, String>,
        schema: Option<Fields>,
    ) -> Result<Relation> {
        if lines.columns().next().is_none_or(|(_, data_type, _)| *data_type != types::STRING) {
            return Err(SparkError::new(
                "DATAFRAME_INPUT_NOT_STRING_TYPE",
                "The first column must hold strings.",
            ));
        }
        let mut file = tempfile::NamedTempFile::new().map_err(SparkError::plain)?;
        for batch in self.collect(lines)? {
            // A JSON document may have line breaks of its own.
            let ending = if format == "json" { "\u{1e}" } else { "\n" };
            let text: String = batch
                .column(0)
                .as_string_view()
                .iter()
                .flatten()
                .flat_map(|line| [line, ending])
                .collect();
            file.write_all(text.as_bytes()).map_err(SparkError::plain)?;
        }
        let mut files = DataSource {
            format: format.to_owned(),
            paths: vec![file.path().to_string_lossy().into()],
            options,
        };
        if format == "json" {
            files.options.extend(
                [("linesep", "\u{1e}"), ("multiline", "false")]
                    .map(|(name, value)| (name.into(), value.into())),
            );
        }
        let table = self.snapshot(&TableMetadata::of(files, schema))?;
        let columns = plain_fields(&table.columns()?);
        let batches =
            self.wait(read_here(&*table.rows()?.source, columns.len(), self.settings()))?;
        let row = DataType::Struct(columns);
        let rows = concat_batches(&positional(&row), &batches).map_err(SparkError::plain)?;
        Ok(source(LocalTable(rows), (row, Shape::default())))
    }
}
