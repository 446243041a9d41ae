//! The parts of a table that a scan can skip or take: row groups, or whole files.

use std::sync::{Arc, OnceLock};

use arrow::array::{Array, ArrayRef, UInt32Array, UInt64Array};
use arrow::compute::{SortOptions, sort_limit, take};
use datafusion_common::stats::Precision;
use datafusion_common::{ColumnStatistics, Result, ScalarValue, Statistics};
use datafusion_physical_expr::PhysicalExpr;
use firesteel_settings::Settings;

use super::opener::FileOpener;
use super::{ALL_ROWS, FileRange, FileTable, GroupsToRead, RowGroups};
use crate::files::ahead::Need;
use crate::files::{DataFile, SMALL_FILE};
use crate::scan::predicate::columns_read;
use crate::scan::pruning::{ColumnTest, Knowledge, survivors};
use crate::scan::{Scan, ScanHeader, Split, packing};

/// What a value that varies in size takes in memory beside its own bytes.
const VIEW_BYTES: u64 = 16;

/// Of the small files in an object store, the driver reads the footers of so many.
const SAMPLED_FILES: usize = 64;

/// How many of the last `files`, which are the smallest, are planned without their footers. Such a
/// footer costs a request, as reading all of its file does.
fn unopened_count(table: &FileTable, files: &[DataFile]) -> usize {
    let is_small = |file: &&DataFile| file.size <= SMALL_FILE && file.location.bucket().is_some();
    match table.decoding.has_row_groups() && table.field_ids.is_none() {
        true => files.iter().rev().take_while(is_small).count().saturating_sub(SAMPLED_FILES),
        false => 0,
    }
}

pub struct Parts {
    /// Without those that the program has chosen to pass over.
    files: Vec<DataFile>,
    footers: Option<Box<dyn RowGroups>>,
    /// How many parts the footers tell of. Each later one is a whole file, whose rows are a guess.
    opened_parts: usize,
    rows: UInt64Array,
    /// By column, and within that by part.
    knowledge: Vec<OnceLock<Knowledge>>,
    statistics: OnceLock<Statistics>,
}

impl Parts {
    pub fn of(table: &FileTable) -> Result<Self> {
        // Spark reads larger files first, and programs that show a few rows get them in its order.
        let mut files = table.files.to_vec();
        files.sort_by_key(|file| std::cmp::Reverse(file.size));
        let mut unopened = files.split_off(files.len() - unopened_count(table, &files));
        let footers = table.decoding.row_groups(&mut files, &table.access)?;
        if let (Some(footers), Some(stored)) = (&footers, &table.field_ids) {
            footers.check_ids(stored)?;
        }
        let mut parts: Vec<_> = match &footers {
            Some(footers) => footers.sizes(),
            None => files.iter().map(|file| table.decoding.guess_rows(file)).enumerate().collect(),
        };
        let (opened_parts, opened_bytes) =
            (parts.len(), files.iter().map(|file| file.size).sum::<u64>());
        let rows_per_byte =
            parts.iter().map(|(_, rows)| *rows as f64).sum::<f64>() / opened_bytes.max(1) as f64;
        let guess = |file: &DataFile| (file.size as f64 * rows_per_byte) as u64 + 1;
        parts.extend((files.len()..).zip(unopened.iter().map(guess)));
        files.append(&mut unopened);
        let part_files = UInt32Array::from_iter_values(parts.iter().map(|(file, _)| *file as u32));
        let rows = UInt64Array::from_iter_values(parts.iter().map(|(_, rows)| *rows));
        let mut knowledge = vec![OnceLock::new(); table.schema.fields().len()];
        for (index, values) in table.folder_columns.values(&table.schema, &files)? {
            knowledge[index] = Knowledge::Constant(take(&values, &part_files, None)?).into();
        }
        knowledge[table.columns().len()] = Knowledge::Nothing.into();
        Ok(Self { files, footers, opened_parts, rows, knowledge, statistics: OnceLock::new() })
    }

    pub fn plan_scan(
        &self,
        table: &FileTable,
        projection: &[usize],
        filters: &[Arc<dyn PhysicalExpr>],
        slots: usize,
        settings: &Settings,
    ) -> Result<Scan> {
        let mut known = vec![Knowledge::Nothing; self.knowledge.len()];
        for index in columns_read(&[], filters) {
            known[index] = self.knowledge(table, index).clone();
        }
        let survives = survivors(filters, &table.schema, &known, &self.rows)?;
        let parts = (0..survives.len()).filter(|part| survives[*part]);
        let rows = parts.clone().map(|part| self.rows.value(part)).sum();
        let splits: Vec<_> = match &self.footers {
            Some(footers) => {
                self.row_ranges(footers.as_ref(), table, projection, filters, &survives)?
            }
            None => {
                let bytes: u64 = parts.clone().map(|file| self.files[file].size).sum();
                let step = bytes.div_ceil(packing::partition_count(
                    bytes,
                    parts.clone().count(),
                    slots,
                    settings,
                )?);
                let cut = |index: usize| {
                    let file = &self.files[index];
                    FileRange::cut(index, file, table.decoding.can_cut(file).then_some(step))
                };
                parts.flat_map(cut).collect()
            }
        };
        let files = splits.chunk_by(|left, right| left.file == right.file).count();
        let bytes = splits.iter().map(|split| split.bytes).sum();
        let count = packing::partition_count(bytes, files, slots, settings)?;
        let describe = |part: FileRange| {
            Split::new(&(&self.files[part.file], part.range, part.extents), part.bytes)
        };
        let partitions = packing::pack(splits, count).into_iter();
        let partitions = partitions.map(|ranges| ranges.into_iter().map(describe).collect());
        let opener = FileOpener {
            decoding: Arc::clone(&table.decoding),
            access: table.access.clone(),
            folder_columns: table.folder_columns.clone(),
            is_remote: self.files.iter().any(|file| file.location.bucket().is_some()),
        };
        let header = ScanHeader {
            name: format!("{}, files={files}", table.name),
            schema: Arc::clone(&table.schema),
            projection: projection.to_vec(),
            rows,
            opener: Box::new(opener),
        };
        Ok(Scan::new(header, partitions.collect::<Result<_>>()?))
    }

    /// What is to be read of the row groups and the unopened files that statistics have left.
    fn row_ranges(
        &self,
        footers: &dyn RowGroups,
        table: &FileTable,
        projection: &[usize],
        filters: &[Arc<dyn PhysicalExpr>],
        survives: &[bool],
    ) -> Result<Vec<FileRange>> {
        let is_stored = |index: &usize| table.folder_columns.is_in_files(*index);
        let tested = columns_read(&[], filters);
        let column = |index: usize| {
            let is_sure = tested.is_empty() || tested.contains(&index);
            let need = if is_sure { Need::Always } else { Need::IfRowsPass };
            (Arc::clone(&table.schema.fields()[index]), need)
        };
        let read = columns_read(projection, filters).into_iter().filter(is_stored);
        let (survives, unopened) = survives.split_at(self.opened_parts);
        let mut ranges = footers.ranges(&GroupsToRead {
            files: &self.files,
            access: &table.access,
            survives,
            columns: &read.map(column).collect::<Vec<_>>(),
            tests: &ColumnTest::among(filters, &table.schema, is_stored)?,
        })?;
        let unopened = (self.files.len() - unopened.len()..).zip(unopened);
        ranges.extend(unopened.filter(|(_, survives)| **survives).map(|(file, _)| FileRange {
            file,
            range: ALL_ROWS,
            bytes: self.files[file].size,
            extents: Vec::new(),
        }));
        Ok(ranges)
    }

    pub fn statistics(&self, table: &FileTable) -> &Statistics {
        self.statistics.get_or_init(|| {
            let rows: u64 = self.rows.values().iter().sum();
            let columns =
                (0..self.knowledge.len()).map(|index| self.column_statistics(table, index, rows));
            Statistics {
                num_rows: Precision::Inexact(rows as usize),
                total_byte_size: Precision::Absent,
                column_statistics: columns.collect(),
            }
        })
    }

    fn column_statistics(&self, table: &FileTable, index: usize, rows: u64) -> ColumnStatistics {
        let (field, mut statistics) = (table.schema.field(index), ColumnStatistics::new_unknown());
        let bytes = match (field.data_type().primitive_width(), &self.footers) {
            (Some(width), _) => {
                let known = self.knowledge(table, index);
                let is_whole =
                    self.opened_parts == self.rows.len() || matches!(known, Knowledge::Constant(_));
                if let Some((min, max)) = known.bounds().filter(|_| is_whole) {
                    (statistics.min_value, statistics.max_value) =
                        (first(min, false), first(max, true));
                }
                width as u64 * rows
            }
            (None, Some(footers)) => {
                let opened: u64 = self.rows.values()[..self.opened_parts].iter().sum();
                let per_row = footers.decoded_bytes(field) as f64 / opened.max(1) as f64;
                (per_row * rows as f64) as u64 + VIEW_BYTES * rows
            }
            (None, None) => {
                (table.decoding.bytes_per_row() / self.knowledge.len() as u64 + VIEW_BYTES) * rows
            }
        };
        statistics.with_byte_size(Precision::Inexact(bytes as usize))
    }

    fn knowledge(&self, table: &FileTable, index: usize) -> &Knowledge {
        let column = table.schema.field(index);
        let unopened = self.rows.len() - self.opened_parts;
        let of_footers = || self.footers.as_ref()?.knowledge(column).with_unknown(unopened).ok();
        self.knowledge[index].get_or_init(|| of_footers().unwrap_or(Knowledge::Nothing))
    }
}

fn first(values: &ArrayRef, descending: bool) -> Precision<ScalarValue> {
    let sorted = sort_limit(values, Some(SortOptions { descending, nulls_first: false }), Some(1));
    let known = sorted.ok().filter(|sorted| !sorted.is_empty() && sorted.is_valid(0));
    known
        .and_then(|values| ScalarValue::try_from_array(&values, 0).ok())
        .map_or(Precision::Absent, Precision::Inexact)
}
