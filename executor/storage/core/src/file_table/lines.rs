//! Reading a column of strings as the lines of a file, a batch at a time.

use std::sync::Arc;

use arrow::array::{AsArray, RecordBatch, RecordBatchOptions};
use arrow::datatypes::{Schema, SchemaRef};
use bytes::Bytes;
use datafusion_common::Result;
use serde::{Deserialize, Serialize};

use super::{Decoding, FileTable};
use crate::error::bad_message;
use crate::files::OpenFile;
use crate::scan::rows::Needed;

/// How a batch of lines becomes a file.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Framing {
    /// What ends each line.
    pub ending: char,
    /// The line that names the columns. As in Spark, no line that equals it is a record.
    pub header: Option<String>,
}

impl Framing {
    /// The text of a file with these lines.
    pub fn text_of<'a>(&'a self, lines: impl Iterator<Item = &'a str>) -> String {
        let header = self.header.as_deref();
        let mut text = String::new();
        for line in header.into_iter().chain(lines.filter(|line| Some(*line) != header)) {
            text.push_str(line);
            text.push(self.ending);
        }
        text
    }

    pub(super) fn file_of(&self, batch: &RecordBatch) -> Arc<OpenFile> {
        OpenFile::in_memory(self.text_of(batch.column(0).as_string_view().iter().flatten()).into())
    }
}

/// Turns lines into the rows of a table.
#[derive(Serialize, Deserialize)]
pub struct LineParser {
    decoding: Arc<dyn Decoding>,
    framing: Framing,
    #[serde(with = "crate::schema::as_ipc")]
    table: SchemaRef,
}

impl LineParser {
    /// The spec of a parser that reads lines as `table` reads its files.
    pub(super) fn spec(table: &FileTable, framing: Framing) -> Result<Bytes> {
        let (decoding, table) = (Arc::clone(&table.decoding), Schema::new(table.columns()).into());
        Ok(serde_json::to_vec(&Self { decoding, framing, table }).map_err(bad_message)?.into())
    }

    /// The parser that [`Snapshot::line_parser`](crate::table::Snapshot::line_parser) has described.
    pub fn new(spec: &[u8]) -> Result<Self> {
        serde_json::from_slice(spec).map_err(bad_message)
    }

    /// The rows of the lines in the batch's first column, under the names of `schema`.
    pub fn parse(&self, lines: &RecordBatch, schema: &SchemaRef) -> Result<Vec<RecordBatch>> {
        let (file, width) = (self.framing.file_of(lines), self.table.fields().len());
        let (range, needed) = (0..file.size(), Needed::new(&self.table, (0..width).collect())?);
        let mut reader = self.decoding.reader(file, range, (&self.table, width), &needed)?;
        let mut batches = Vec::new();
        while let Some(rows) = reader.advance()? {
            let columns = (0..width).map(|place| reader.column(place)?.values(&None));
            batches.push(RecordBatch::try_new_with_options(
                Arc::clone(schema),
                columns.collect::<Result<_>>()?,
                &RecordBatchOptions::new().with_row_count(Some(rows)),
            )?);
        }
        Ok(batches)
    }
}
