//! Reading row groups window by window. A column is not touched until a window needs it.

use firesteel_storage::batch::rows_per_batch;
use firesteel_storage::file_table::ALL_ROW_GROUPS;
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
    groups: Range<usize>,
    /// The current window within `group`.
    rows: Range<usize>,
    /// By place in the table.
    columns: Vec<ColumnReader>,
}

struct ColumnReader {
    /// Its place in the file, unless the file lacks it or the scan does not need it.
    source: Option<usize>,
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
        groups: Range<u64>,
        options: &ReadOptions,
        table: &Schema,
        needed: &[usize],
    ) -> Result<Self> {
        let footer = Footer::of(&file)?;
        let groups = match groups == ALL_ROW_GROUPS {
            true => 0..footer.metadata.num_row_groups(),
            false => groups.start as usize..groups.end as usize,
        };
        if groups.end > footer.metadata.num_row_groups() {
            return Err(file.error("it has changed since it was listed"));
        }
        let unread = |wanted: DataType| ColumnReader {
            source: None,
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
            column.sought = Some(options.sought(field).data_type().clone())
                .filter(|sought| *sought != column.wanted);
        }
        let group = RowGroup {
            times: options.times(&footer),
            file,
            footer,
            index: groups.start,
            window_rows: WINDOW_ROWS,
        };
        Ok(Self { group, groups, rows: 0..0, columns })
    }
}

impl Reader {
    /// About what a row of the current group takes once the needed columns are decoded.
    fn row_bytes(&self) -> usize {
        let sources = self.columns.iter().filter_map(|column| column.source);
        let leaves = sources.flat_map(|source| self.group.footer.leaves[source].clone());
        let bytes = leaves.map(|leaf| {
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
        let earlier = &self.group.footer.metadata.row_groups()[..self.group.index];
        Some(
            earlier.iter().map(|group| group.num_rows() as u64).sum::<u64>()
                + self.rows.start as u64,
        )
    }

    fn advance(&mut self) -> Result<Option<usize>> {
        while self.group.index < self.groups.end {
            let start = self.rows.end;
            if start == 0 {
                self.group.file.enter_group(self.group.index as u64);
                self.group.window_rows = rows_per_batch(self.row_bytes());
            }
            self.rows = start..self.group.num_rows().min(start + self.group.window_rows);
            if !self.rows.is_empty() {
                return Ok(Some(self.rows.len()));
            }
            self.group.index += 1;
            self.rows = 0..0;
            self.columns.iter_mut().for_each(|column| column.decoder = None);
        }
        Ok(None)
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
        let within = match self.rows.end {
            0 => 0.0,
            rows => rows as f64 / self.group.num_rows() as f64,
        };
        ((self.group.index - self.groups.start) as f64 + within) / self.groups.len().max(1) as f64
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
                Decoder::general(group, source, rows.start, self.has_bad_text)?
            }
            Some(decoder) => decoder,
            None if self.has_bad_text => Decoder::general(group, source, rows.start, true)?,
            None => Decoder::open(group, source, &self.wanted, rows.start)?,
        };
        match self.decoder.insert(decoder) {
            Decoder::Keys(keys) => match keys.read(rows.clone())? {
                Some(column) => Ok(column),
                None => {
                    self.decoder =
                        Some(Decoder::general(group, source, rows.start, self.has_bad_text)?);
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
}

impl Decoder {
    fn open(
        group: &RowGroup,
        source: usize,
        wanted: &DataType,
        first_row: usize,
    ) -> Result<Self, ParquetError> {
        let (field, leaf) = (&group.footer.fields[source], group.footer.leaves[source].start);
        if !field.data_type().is_nested()
            && holds_only_keys(group.facts().column(leaf))
            && let Some(keys) = KeyReader::open(group, leaf, field, wanted)?
        {
            return Ok(Self::Keys(keys));
        }
        Self::general(group, source, first_row, false)
    }

    /// With `as_bytes`, it gives bytes where the column has strings.
    fn general(
        group: &RowGroup,
        source: usize,
        first_row: usize,
        as_bytes: bool,
    ) -> Result<Self, ParquetError> {
        let Footer { metadata, fields, leaves, .. } = group.footer.as_ref();
        let schema = metadata.file_metadata().schema_descr();
        let mask = ProjectionMask::leaves(schema, leaves[source].clone());
        let levels = if as_bytes {
            let bytes =
                |leaf: &DataType| if *leaf == types::STRING { types::BINARY } else { leaf.clone() };
            let row = with_leaves(&DataType::Struct(fields.clone()), &bytes);
            let schema = SchemaDescriptor::new(without_text(&schema.root_schema_ptr())?);
            parquet_to_arrow_field_levels(&schema, mask, Some(&types::parts(&row).into()))?
        } else {
            parquet_to_arrow_field_levels(schema, mask, Some(fields))?
        };
        let rest = std::iter::once(first_row..group.num_rows());
        let rest = RowSelection::from_consecutive_ranges(rest, group.num_rows());
        let batches = ParquetRecordBatchReader::try_new_with_row_groups(
            &levels,
            group,
            group.window_rows.min(group.num_rows()),
            Some(rest),
        )?;
        Ok(Self::General { batches, next_row: first_row })
    }
}
