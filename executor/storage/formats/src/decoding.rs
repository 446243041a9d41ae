//! What a task must know of a table's format.

use firesteel_storage::file_table::{self, RowGroups};
use firesteel_storage::files::ahead::{Extent, Need};
use std::ops::Range;
use std::sync::Arc;

use arrow::datatypes::{Field, Schema};
use datafusion_common::Result;
use serde::{Deserialize, Serialize};

use crate::{avro, csv, json, orc, parquet, text};
use firesteel_storage::files::codec::Codec;
use firesteel_storage::files::lines::LineFormat;
use firesteel_storage::files::{Access, DataFile, OpenFile};
use firesteel_storage::scan::rows::{ByRows, Needed, RowReader};
use firesteel_storage::scan::window::SplitReader;

const USUAL_ROW_BYTES: u64 = 80;
const USUAL_COMPRESSION: u64 = 4;
/// Enough for most headers, tails and records.
const GLANCE_BYTES: u64 = 128 << 10;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Decoding {
    Parquet(parquet::ReadOptions),
    Csv(Box<csv::Layout>),
    Json(Box<json::Layout>),
    Text(LineFormat),
    Avro(avro::ReadOptions),
    Orc(orc::ReadOptions),
}

#[typetag::serde(name = "files")]
impl file_table::Decoding for Decoding {
    fn has_row_groups(&self) -> bool {
        matches!(self, Self::Parquet(_))
    }

    fn row_groups(
        &self,
        files: &mut Vec<DataFile>,
        access: &Access,
    ) -> Result<Option<Box<dyn RowGroups>>> {
        let Self::Parquet(options) = self else { return Ok(None) };
        let footers;
        (*files, footers) = parquet::Footers::read(files, access, options)?;
        Ok(Some(Box::new(footers)))
    }

    fn only_fields(&self, columns: Vec<Field>) -> Option<Arc<dyn file_table::Decoding>> {
        let Self::Parquet(options) = self else { return None };
        Some(Arc::new(Self::Parquet(options.only_fields(columns))))
    }

    fn can_cut(&self, file: &DataFile) -> bool {
        match self {
            Self::Csv(layout) => layout.lines.can_cut(file),
            Self::Json(layout) => layout.lines.can_cut(file),
            Self::Text(lines) => lines.can_cut(file),
            _ => true,
        }
    }

    fn bytes_per_row(&self) -> u64 {
        if let Self::Csv(layout) = self { layout.bytes_per_row } else { USUAL_ROW_BYTES }
    }

    fn guess_rows(&self, file: &DataFile) -> u64 {
        let is_packed = matches!(self, Self::Avro(_) | Self::Orc(_))
            || Codec::of_file(file.location.name()) != Codec::None;
        (file.size * if is_packed { USUAL_COMPRESSION } else { 1 }).div_ceil(self.bytes_per_row())
    }

    fn extents(&self, file: &DataFile, range: Range<u64>, planned: Vec<Extent>) -> Vec<Extent> {
        let extent = |range: Range<u64>| Extent { group: 0, range, need: Need::Once };
        let tail = extent(file.size.saturating_sub(GLANCE_BYTES)..file.size);
        match self {
            Self::Parquet(_) => parquet::without_known_footer(file, planned),
            Self::Orc(_) => vec![tail],
            // A reader looks at the file's header, and for the end of the record at the range's end.
            _ => {
                let head = (range.start > 0).then(|| extent(0..GLANCE_BYTES.min(range.start)));
                let beyond = extent(range.end..range.end + GLANCE_BYTES);
                let mark = matches!(self, Self::Avro(_)) && range.end == file.size;
                let mark = mark.then(|| extent(file.size - 16..file.size));
                head.into_iter().chain(mark).chain([beyond, extent(range)]).collect()
            }
        }
    }

    fn reader(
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
        };
        Ok(Box::new(ByRows::new(rows, needed)))
    }
}
