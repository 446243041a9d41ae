//! What a task must know of a table's format.

use std::ops::Range;
use std::sync::Arc;

use arrow::datatypes::Schema;
use datafusion_common::{Result, internal_err};
use serde::{Deserialize, Serialize};

use super::rows::{ByRows, Needed, RowReader};
use super::window::SplitReader;
use crate::files::codec::Codec;
use crate::files::lines::LineFormat;
use crate::files::{DataFile, OpenFile};
use crate::{avro, csv, json, orc, parquet, postgres, text};

const USUAL_ROW_BYTES: u64 = 80;
const USUAL_COMPRESSION: u64 = 4;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Decoding {
    Parquet(parquet::ReadOptions),
    Csv(Box<csv::Layout>),
    Json(Box<json::Layout>),
    Text(LineFormat),
    Avro(avro::ReadOptions),
    Orc(orc::ReadOptions),
    Postgres(Box<postgres::Queries>),
}

impl Decoding {
    /// Whether a range of its bytes can be read alone.
    pub fn can_cut(&self, file: &DataFile) -> bool {
        match self {
            Self::Csv(layout) => layout.lines.can_cut(file),
            Self::Json(layout) => layout.lines.can_cut(file),
            Self::Text(lines) => lines.can_cut(file),
            _ => true,
        }
    }

    pub fn bytes_per_row(&self) -> u64 {
        if let Self::Csv(layout) = self { layout.bytes_per_row } else { USUAL_ROW_BYTES }
    }

    pub fn guess_rows(&self, file: &DataFile) -> u64 {
        let is_packed = matches!(self, Self::Avro(_) | Self::Orc(_))
            || Codec::of_file(file.location.name()) != Codec::None;
        (file.size * if is_packed { USUAL_COMPRESSION } else { 1 }).div_ceil(self.bytes_per_row())
    }

    /// The file holds the first `width` columns of the table.
    pub fn reader(
        &self,
        file: Arc<OpenFile>,
        range: Range<u64>,
        (table, width): (&Schema, usize),
        needed: &Needed,
    ) -> Result<Box<dyn SplitReader>> {
        let rows: Box<dyn RowReader> = match self {
            Self::Parquet(options) => {
                return Ok(Box::new(parquet::Reader::new(
                    file,
                    range,
                    options,
                    table,
                    &needed.places,
                )?));
            }
            Self::Csv(layout) => {
                Box::new(csv::Reader::new(&file, range, layout, &table.fields()[..width], needed)?)
            }
            Self::Json(layout) => {
                Box::new(json::Reader::new(&file, range, layout, &table.fields()[..width], needed)?)
            }
            Self::Text(lines) => Box::new(text::Reader::new(&file, range, lines)?),
            Self::Avro(options) => Box::new(avro::Reader::new(file, range, options, needed)?),
            Self::Orc(options) => {
                Box::new(orc::Reader::new(file, range, options, &table.fields()[..width], needed)?)
            }
            Self::Postgres(_) => return internal_err!("a database has no files"),
        };
        Ok(Box::new(ByRows::new(rows, needed)))
    }
}
