//! Reading row groups window by window. A column is not touched until a window needs it.

use firesteel_storage::batch::rows_per_batch;
use firesteel_storage::file_table::ALL_ROWS;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::new_null_array;
use arrow::datatypes::{DataType, Schema};
use arrow::error::ArrowError;
use datafusion_common::Result;
use firesteel_functions::{interchange, types};
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, RowGroups, RowSelection};
use parquet::arrow::{ProjectionMask, parquet_to_arrow_field_levels};
use parquet::errors::ParquetError;
use parquet::schema::types::SchemaDescriptor;

use super::chunk::RowGroup;
use super::footer::Footer;
use super::keys::{KeyReader, holds_only_keys};
use super::options::ReadOptions;
use super::types::{with_text, without_text};
use crate::conform::conform;
use firesteel_storage::files::OpenFile;
use firesteel_storage::nested::with_leaves;
use firesteel_storage::scan::window::{Column, SplitReader, WINDOW_ROWS};

/// Over a gap of more windows, a new decoder that skips pages is cheaper than decoding what lies between.
const MAX_DECODED_GAP: usize = 3;

pub struct Reader {
    group: RowGroup,
    /// The rows of the file that are read.
    split: Range<u64>,
    next_group: usize,
    /// The current window within `group`.
    rows: Range<usize>,
    /// By place in the table.
    columns: Vec<ColumnReader>,
}

struct ColumnReader {
    /// Its place in the file, unless the file lacks it or the scan does not need it.
    source: Option<usize>,
    /// The column chunks that are read for it.
    leaves: Vec<usize>,
    wanted: DataType,
    /// The same with the ids by which the fields within it are found, if it has such.
    sought: Option<DataType>,
    /// Whether its strings are decoded as bytes, since some have proved not to be UTF-8.
    has_bad_text: bool,
    decoder: Option<Decoder>,
}

enum Decoder {
    Keys(KeyReader),
    /// The `parquet` crate's decoder, for every other encoding and for nested types.
    General {
        batches: ParquetRecordBatchReader,
        next_row: usize,
    },
}

impl Reader {
    pub fn new(
        file: Arc<OpenFile>,
        split: Range<u64>,
        options: &ReadOptions,
        table: &Schema,
        needed: &[usize],
    ) -> Result<Self> {
        let footer = Footer::of(&file)?;
        let row_count = footer.first_rows.last().copied().unwrap_or(0);
        let split = if split == ALL_ROWS { 0..row_count } else { split };
        if split.end > row_count {
            return Err(file.error("it has changed since it was listed"));
        }
        let unread = |wanted: DataType| ColumnReader {
            source: None,
            leaves: Vec::new(),
            wanted,
            sought: None,
            has_bad_text: false,
            decoder: None,
        };
        let mut columns: Vec<_> =
            table.fields().iter().map(|field| unread(field.data_type().clone())).collect();
        for &index in needed {
            let (column, field) = (&mut columns[index], table.field(index));
            column.source = options.find(&footer, field)?;
            column.leaves = options.leaves(&footer, field)?;
            column.sought = Some(options.sought(field).data_type().clone())
                .filter(|sought| *sought != column.wanted);
        }
        let next_group = footer.first_rows[1..].partition_point(|end| *end <= split.start);
        let group = RowGroup {
            times: options.times(&footer),
            file,
            footer,
            index: next_group,
            rows: 0..0,
            window_rows: WINDOW_ROWS,
        };
        Ok(Self { group, split, next_group, rows: 0..0, columns })
    }

    /// Moves to the start of the next row group that the split reaches into, if there is one.
    fn enter_next_group(&mut self) -> bool {
        let (split, starts) = (&self.split, &self.group.footer.first_rows[self.next_group..]);
        let &[first, end, ..] = starts else { return false };
        if first >= split.end {
            return false;
        }
        let within = |row: u64| (row.clamp(first, end) - first) as usize;
        self.group.rows = within(split.start)..within(split.end);
        self.rows = self.group.rows.start..self.group.rows.start;
        self.group.index = self.next_group;
        self.next_group += 1;
        self.columns.iter_mut().for_each(|column| column.decoder = None);
        self.group.file.enter_group(self.group.index as u64);
        self.group.window_rows = rows_per_batch(self.row_bytes());
        true
    }

    /// The number in the file of a row of the current group.
    fn row_in_file(&self, row: usize) -> u64 {
        self.group.footer.first_rows[self.group.index] + row as u64
    }

    /// About what a row of the current group takes once the needed columns are decoded.
    fn row_bytes(&self) -> usize {
        let leaves = self.columns.iter().flat_map(|column| &column.leaves);
        let bytes = leaves.map(|&leaf| {
            let chunk = self.group.facts().column(leaf);
            let stored =
                chunk.unencoded_byte_array_data_bytes().unwrap_or(chunk.uncompressed_size());
            stored.max(chunk.num_values().saturating_mul(8)).max(0) as usize
        });
        bytes.fold(0, usize::saturating_add) / self.group.num_rows().max(1)
    }
}

impl SplitReader for Reader {
    fn first_row(&self) -> Option<u64> {
        Some(self.row_in_file(self.rows.start))
    }

    fn advance(&mut self) -> Result<Option<usize>> {
        while self.rows.end == self.group.rows.end {
            if !self.enter_next_group() {
                return Ok(None);
            }
        }
        let start = self.rows.end;
        self.rows = start..self.group.rows.end.min(start + self.group.window_rows);
        Ok(Some(self.rows.len()))
    }

    fn column(&mut self, index: usize) -> Result<Column> {
        let (group, column) = (&self.group, &mut self.columns[index]);
        let values = column.read(group, self.rows.clone()).or_else(|cause| {
            (column.has_bad_text, column.decoder) = (true, None);
            column.read(group, self.rows.clone()).map_err(|_| cause)
        });
        values.map_err(|cause| group.file.error_of(&cause))
    }

    fn progress(&self) -> f64 {
        let Range { start, end } = self.split;
        self.row_in_file(self.rows.end).saturating_sub(start) as f64 / (end - start).max(1) as f64
    }
}

impl ColumnReader {
    fn read(&mut self, group: &RowGroup, rows: Range<usize>) -> Result<Column, ParquetError> {
        let Some(source) = self.source else {
            return Ok(Column::Plain(new_null_array(&self.wanted, rows.len())));
        };
        let decoder = match self.decoder.take() {
            Some(Decoder::General { next_row, .. })
                if rows.start > next_row + MAX_DECODED_GAP * group.window_rows =>
            {
                self.general(group, source, rows.start)?
            }
            Some(decoder) => decoder,
            None => self.open(group, source, rows.start)?,
        };
        match self.decoder.insert(decoder) {
            Decoder::Keys(keys) => match keys.read(rows.clone())? {
                Some(column) => Ok(column),
                None => {
                    self.decoder = Some(self.general(group, source, rows.start)?);
                    self.read(group, rows)
                }
            },
            Decoder::General { batches, next_row } => {
                let mut batch = None;
                while *next_row < rows.end {
                    batch = batches.next().transpose()?;
                    *next_row += group.window_rows;
                }
                let batch = batch.filter(|batch| batch.num_rows() == rows.len());
                let short = || ParquetError::EOF("a column has too few rows".to_owned());
                let mut values = Arc::clone(batch.ok_or_else(short)?.column(0));
                if self.has_bad_text {
                    values = with_text(&values, group.footer.fields[source].data_type())?;
                }
                Ok(Column::Plain(match &self.sought {
                    None => conform(&values, &self.wanted, &group.times)?,
                    Some(sought) => {
                        let found = conform(&values, sought, &group.times)?;
                        interchange::convert(&found, &self.wanted).map_err(ArrowError::from)?
                    }
                }))
            }
        }
    }

    fn open(
        &self,
        group: &RowGroup,
        source: usize,
        first_row: usize,
    ) -> Result<Decoder, ParquetError> {
        let (field, leaf) = (&group.footer.fields[source], group.footer.leaves[source].start);
        if !field.data_type().is_nested()
            && !self.has_bad_text
            && holds_only_keys(group.facts().column(leaf))
            && let Some(keys) = KeyReader::open(group, leaf, field, &self.wanted)?
        {
            return Ok(Decoder::Keys(keys));
        }
        self.general(group, source, first_row)
    }

    /// For a column with bad text, it gives every leaf, and bytes in place of strings.
    fn general(
        &self,
        group: &RowGroup,
        source: usize,
        first_row: usize,
    ) -> Result<Decoder, ParquetError> {
        let Footer { metadata, fields, leaves, .. } = group.footer.as_ref();
        let schema = metadata.file_metadata().schema_descr();
        let levels = if self.has_bad_text {
            let mask = ProjectionMask::leaves(schema, leaves[source].clone());
            let bytes =
                |leaf: &DataType| if *leaf == types::STRING { types::BINARY } else { leaf.clone() };
            let row = with_leaves(&DataType::Struct(fields.clone()), &bytes);
            let schema = SchemaDescriptor::new(without_text(&schema.root_schema_ptr())?);
            parquet_to_arrow_field_levels(&schema, mask, Some(&types::parts(&row).into()))?
        } else {
            let mask = ProjectionMask::leaves(schema, self.leaves.iter().copied());
            parquet_to_arrow_field_levels(schema, mask, Some(fields))?
        };
        let rest = std::iter::once(first_row..group.rows.end);
        let rest = RowSelection::from_consecutive_ranges(rest, group.num_rows());
        let batches = ParquetRecordBatchReader::try_new_with_row_groups(
            &levels,
            group,
            group.window_rows.min(group.num_rows()),
            Some(rest),
        )?;
        Ok(Decoder::General { batches, next_row: first_row })
    }
}
