//! A row group's Bloom filters and page indexes, which rule out rows that its statistics leave.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::UInt64Array;
use arrow::datatypes::DataType;
use datafusion_common::ScalarValue;
use firesteel_storage::files::OpenFile;
use firesteel_storage::files::ahead::{Extent, Need};
use firesteel_storage::scan::pruning::ColumnTest;
use itertools::Itertools;
use parquet::basic::Type as Physical;
use parquet::bloom_filter::Sbbf;
use parquet::file::metadata::page_index::PageIndexProvider;
use parquet::file::metadata::{ColumnChunkMetaData, RowGroupMetaData};
use parquet::file::page_index::column_index::ColumnIndexMetaData;
use parquet::file::page_index::index_reader::{decode_column_index, decode_offset_index};
use parquet::file::page_index::offset_index::{OffsetIndexMetaData, PageLocation};

use super::chunk::{ChunkBytes, byte_range};
use super::footer::Footer;
use super::options::ReadOptions;
use super::statistics;

/// One row group. An index that is absent or unreadable rules out nothing.
pub struct Indexes<'a> {
    pub file: Arc<OpenFile>,
    pub footer: &'a Footer,
    pub group: &'a RowGroupMetaData,
    pub options: &'a ReadOptions,
}

/// A test, and the place in a file of the flat column that it reads.
pub type Placed<'a> = (&'a ColumnTest, usize);

impl Indexes<'_> {
    fn chunk(&self, place: usize) -> &ColumnChunkMetaData {
        self.group.column(self.footer.leaves[place].start)
    }

    /// Whether the column's Bloom filter has none of the values that the test allows.
    pub fn lacks_values(&self, (test, place): Placed) -> bool {
        let (chunk, stored) = (self.chunk(place), self.footer.fields[place].data_type());
        let bytes = ChunkBytes::new(Arc::clone(&self.file), 0..self.file.size());
        let (Some(values), Ok(Some(filter))) =
            (&test.values, Sbbf::read_from_column_chunk(chunk, &bytes))
        else {
            return false;
        };
        !values.iter().any(|value| may_hold(&filter, chunk.column_type(), stored, value))
    }

    /// From the first row to the last of the pages that may pass the tests. The offset indexes of
    /// the `leaves` are fetched beside theirs.
    pub fn rows_left(&self, tests: &[Placed], leaves: &[(usize, Need)]) -> Range<u64> {
        let bounds = tests.iter().filter_map(|(_, place)| column_index_range(self.chunk(*place)));
        let offsets =
            leaves.iter().filter_map(|(leaf, _)| offset_index_range(self.group.column(*leaf)));
        let ranges = bounds.chain(offsets).map(|range| (range, Need::Always));
        self.file.expect(Extent::of_group(0, ranges));
        let all = 0..self.group.num_rows() as u64;
        let each = tests.iter().filter_map(|test| self.rows_left_by(*test));
        each.fold(all, |left, more| left.start.max(more.start)..left.end.min(more.end))
    }

    fn rows_left_by(&self, (test, place): Placed) -> Option<Range<u64>> {
        let chunk = self.chunk(place);
        let bounds = self.file.read(column_index_range(chunk)?).ok()?;
        let bounds = OneIndex(decode_column_index(&bounds, chunk.column_type()).ok()?);
        let locations = page_locations(&self.file, self.group, chunk)?;
        let pages = page_rows(&locations, self.group).collect_vec();
        if bounds.0.num_pages() != pages.len() as u64 {
            return None;
        }
        let known = statistics::of_pages(self.footer, &test.column, self.options, &bounds).ok()?;
        let sizes = UInt64Array::from_iter_values(pages.iter().map(|rows| rows.end - rows.start));
        let survives = test.survivors(known, &sizes).ok()?;
        let left = pages.into_iter().zip(survives).filter(|(_, survives)| *survives);
        let left = left.map(|(rows, _)| rows).reduce(|first, last| first.start..last.end);
        Some(left.unwrap_or_default())
    }

    /// The bytes that reading some `rows` of a leaf takes: its offset index, its dictionary and
    /// their pages. `None` if it has no such index.
    pub fn bytes_of_rows(&self, leaf: usize, rows: &Range<u64>) -> Option<[Range<u64>; 3]> {
        let chunk = self.group.column(leaf);
        let locations = page_locations(&self.file, self.group, chunk)?;
        let pages = locations.iter().zip(page_rows(&locations, self.group));
        let wanted = pages.filter(|(_, held)| held.start < rows.end && rows.start < held.end);
        let bytes = wanted.map(|(page, _)| page.offset as u64..page_end(page) as u64);
        let dictionary = byte_range(chunk).ok()?.start..locations.first()?.offset as u64;
        let pages = bytes.reduce(|first, last| first.start..last.end)?;
        Some([offset_index_range(chunk)?, dictionary, pages])
    }
}

/// Where each data page of a chunk lies, if it has an offset index that fits it.
pub fn page_locations(
    file: &OpenFile,
    group: &RowGroupMetaData,
    chunk: &ColumnChunkMetaData,
) -> Option<Vec<PageLocation>> {
    let index = file.read(offset_index_range(chunk)?).ok()?;
    let (pages, bytes) =
        (decode_offset_index(&index).ok()?.page_locations, byte_range(chunk).ok()?);
    let (first, last) = (pages.first()?, pages.last()?);
    let is_in_order = |(page, next): (&PageLocation, &PageLocation)| {
        page_end(page) <= next.offset && page.first_row_index < next.first_row_index
    };
    let fits = first.first_row_index == 0
        && last.first_row_index < group.num_rows()
        && first.offset >= bytes.start as i64
        && page_end(last) <= bytes.end as i64
        && pages.iter().all(|page| page.compressed_page_size > 0)
        && pages.iter().tuple_windows().all(is_in_order);
    fits.then_some(pages)
}

fn page_end(page: &PageLocation) -> i64 {
    page.offset.saturating_add(page.compressed_page_size.into())
}

fn page_rows(pages: &[PageLocation], group: &RowGroupMetaData) -> impl Iterator<Item = Range<u64>> {
    let starts = pages.iter().map(|page| page.first_row_index).chain([group.num_rows()]);
    starts.tuple_windows().map(|(start, end)| start as u64..end as u64)
}

/// Where the least and greatest values of a chunk's pages lie.
pub fn column_index_range(chunk: &ColumnChunkMetaData) -> Option<Range<u64>> {
    span(chunk.column_index_offset()?, chunk.column_index_length()?)
}

fn offset_index_range(chunk: &ColumnChunkMetaData) -> Option<Range<u64>> {
    span(chunk.offset_index_offset()?, chunk.offset_index_length()?)
}

fn span(offset: i64, length: i32) -> Option<Range<u64>> {
    let start = u64::try_from(offset).ok()?;
    Some(start..start + u64::try_from(length).ok()?)
}

/// A filter knows values as they are stored, so it judges only those that reading leaves unchanged.
fn may_hold(filter: &Sbbf, physical: Physical, stored: &DataType, value: &ScalarValue) -> bool {
    let number = match value {
        ScalarValue::Int8(number) => number.map(i64::from),
        ScalarValue::Int16(number) => number.map(i64::from),
        ScalarValue::Int32(number) => number.map(i64::from),
        ScalarValue::Int64(number) => *number,
        _ => None,
    };
    match (physical, number.filter(|_| stored.is_signed_integer()), value) {
        (Physical::INT32, Some(number), _) => {
            i32::try_from(number).is_ok_and(|number| filter.check(&number))
        }
        (Physical::INT64, Some(number), _) => filter.check(&number),
        (Physical::BYTE_ARRAY, _, ScalarValue::Utf8View(Some(text))) => {
            text.contains(char::REPLACEMENT_CHARACTER) || filter.check(text.as_str())
        }
        _ => true,
    }
}

/// One chunk's column index, whichever is asked for.
#[derive(Debug)]
struct OneIndex(ColumnIndexMetaData);

impl PageIndexProvider for OneIndex {
    fn has_offset_indexes(&self) -> bool {
        false
    }

    fn has_column_indexes(&self) -> bool {
        true
    }

    fn column_index(&self, _: usize, _: usize) -> Option<&ColumnIndexMetaData> {
        Some(&self.0)
    }

    fn offset_index(&self, _: usize, _: usize) -> Option<&OffsetIndexMetaData> {
        None
    }

    fn as_any(&self) -> &dyn Any {
        self
    }
}
