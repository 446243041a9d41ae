//! Plans the reading of each row group: which of its rows, and in an object store which bytes.

use std::ops::Range;
use std::sync::Arc;

use datafusion_common::Result;
use firesteel_settings::{KIB, MIB};
use firesteel_storage::file_table::{FileRange, GroupsToRead};
use firesteel_storage::files::OpenFile;
use firesteel_storage::files::ahead::{Extent, Need};
use firesteel_storage::store::pending::in_parallel;
use itertools::Itertools;
use parquet::file::metadata::{ColumnChunkMetaData, RowGroupMetaData};

use super::chunk::byte_range;
use super::footer::Footer;
use super::indexes::{Indexes, Placed, column_index_range};
use super::keys::holds_only_keys;
use super::options::ReadOptions;

/// Reading this little of a row group costs no more than asking its indexes.
const MIN_INDEXED_BYTES: u64 = 256 * KIB;
/// The driver asks the indexes of at most so many row groups for one scan.
const MAX_INDEXED_GROUPS: usize = 256;
/// A column with a smaller dictionary has few values, which most pages are likely to hold.
const FEW_VALUES_BYTES: i64 = 64 << 10;
const MAX_BLOOM_FILTER_BYTES: u64 = 4 * MIB;

/// A row group that its statistics have not ruled out.
struct Candidate<'a> {
    file: usize,
    index: usize,
    footer: &'a Footer,
    leaves: Arc<[(usize, Need)]>,
    /// The tests for which its Bloom filters are worth asking, and its page indexes.
    bloom_tests: Vec<Placed<'a>>,
    page_tests: Vec<Placed<'a>>,
}

/// The ranges of the row groups that are to be read, less what their indexes rule out.
pub fn plan(
    footers: &[Arc<Footer>],
    options: &ReadOptions,
    read: &GroupsToRead,
) -> Result<Vec<FileRange>> {
    let candidates = candidates(footers, options, read)?;
    let has_tests = |group: &&Candidate| group.bloom_tests.len() + group.page_tests.len() > 0;
    let indexed = candidates.iter().filter(has_tests).collect_vec();
    if indexed.len() > MAX_INDEXED_GROUPS {
        return Ok(candidates.iter().map(Candidate::whole).collect());
    }
    let narrowed = in_parallel(&indexed, read.access.lanes(read.files)?, |group| -> Result<_> {
        // The task that reads a file reports what is wrong with it, or passes it over.
        Ok(match OpenFile::open(&read.files[group.file], &read.access.storage) {
            Ok(file) => group.narrow(file, options),
            Err(_) => Some(group.whole()),
        })
    })?;
    let mut narrowed = narrowed.into_iter();
    let range = |group| if has_tests(&group) { narrowed.next()? } else { Some(group.whole()) };
    Ok(candidates.iter().filter_map(range).collect())
}

fn candidates<'a>(
    footers: &'a [Arc<Footer>],
    options: &ReadOptions,
    read: &'a GroupsToRead,
) -> Result<Vec<Candidate<'a>>> {
    // Statistics that rule out most row groups show that the rows are in order.
    let survivors = read.survives.iter().filter(|survives| **survives).count();
    let is_in_order = 2 * survivors <= read.survives.len();
    let (mut survives, mut found) = (read.survives.iter(), Vec::new());
    for (file, footer) in footers.iter().enumerate() {
        let (mut leaves, mut tests) = (Vec::new(), Vec::new());
        for (column, need) in read.columns {
            leaves.extend(options.leaves(footer, column)?.into_iter().map(|leaf| (leaf, *need)));
        }
        for test in read.tests {
            let place = options.find(footer, &test.column)?;
            let place = place.filter(|place| !footer.fields[*place].data_type().is_nested());
            tests.extend(place.map(|place| (test, place)));
        }
        let leaves: Arc<[_]> = leaves.into();
        let groups = 0..footer.metadata.num_row_groups();
        for index in groups.filter(|_| survives.next() == Some(&true)) {
            let (leaves, (bloom_tests, page_tests)) = (Arc::clone(&leaves), Default::default());
            let mut group = Candidate { file, index, footer, leaves, bloom_tests, page_tests };
            group.choose_tests(&tests, is_in_order);
            found.push(group);
        }
    }
    Ok(found)
}

fn has_few_values(chunk: &ColumnChunkMetaData) -> bool {
    let is_short = |start| chunk.data_page_offset().saturating_sub(start) < FEW_VALUES_BYTES;
    holds_only_keys(chunk) && chunk.dictionary_page_offset().is_none_or(is_short)
}

impl<'a> Candidate<'a> {
    fn metadata(&self) -> &'a RowGroupMetaData {
        self.footer.metadata.row_group(self.index)
    }

    fn stored_bytes(&self) -> u64 {
        let size = |leaf| self.metadata().column(leaf).compressed_size().max(0) as u64;
        self.leaves.iter().map(|(leaf, _)| size(*leaf)).fold(0, u64::saturating_add)
    }

    fn choose_tests(&mut self, tests: &[Placed<'a>], is_in_order: bool) {
        let bytes = self.stored_bytes();
        for &(test, place) in tests.iter().filter(|_| bytes >= MIN_INDEXED_BYTES) {
            let chunk = self.metadata().column(self.footer.leaves[place].start);
            let is_lookup = test.values.is_some();
            let filter_bytes = chunk.bloom_filter_length().unwrap_or(0) as u64;
            if is_lookup
                && chunk.bloom_filter_offset().is_some()
                && filter_bytes <= MAX_BLOOM_FILTER_BYTES.min(bytes / 2)
            {
                self.bloom_tests.push((test, place));
            }
            if column_index_range(chunk).is_some()
                && (is_in_order || is_lookup && !has_few_values(chunk))
            {
                self.page_tests.push((test, place));
            }
        }
    }

    fn whole(&self) -> FileRange {
        let chunks = self.leaves.iter().filter_map(|(leaf, need)| {
            Some((byte_range(self.metadata().column(*leaf)).ok()?, *need))
        });
        self.range(0..self.metadata().num_rows() as u64, self.stored_bytes(), chunks)
    }

    /// `None` if its indexes leave no row.
    fn narrow(&self, file: Arc<OpenFile>, options: &ReadOptions) -> Option<FileRange> {
        let indexes = Indexes { file, footer: self.footer, group: self.metadata(), options };
        if self.bloom_tests.iter().any(|test| indexes.lacks_values(*test)) {
            return None;
        }
        if self.page_tests.is_empty() {
            return Some(self.whole());
        }
        let rows = indexes.rows_left(&self.page_tests, &self.leaves);
        if rows.is_empty() {
            return None;
        }
        if rows.end - rows.start == self.metadata().num_rows() as u64 {
            return Some(self.whole());
        }
        let each = self.leaves.iter().map(|(leaf, need)| {
            Some(indexes.bytes_of_rows(*leaf, &rows)?.map(|bytes| (bytes, *need)))
        });
        let Some(each) = each.collect::<Option<Vec<_>>>() else { return Some(self.whole()) };
        let ranges = each.into_iter().flatten().filter(|(bytes, _)| !bytes.is_empty());
        let bytes = ranges.clone().map(|(bytes, _)| bytes.end - bytes.start).sum();
        Some(self.range(rows, bytes, ranges))
    }

    /// `rows` count from the group's first.
    fn range(
        &self,
        rows: Range<u64>,
        bytes: u64,
        ranges: impl Iterator<Item = (Range<u64>, Need)>,
    ) -> FileRange {
        let (group, first) = (self.index as u64, self.footer.first_rows[self.index]);
        let mut extents = Vec::new();
        if self.footer.location.bucket().is_some() {
            extents.push(Extent { group, range: self.footer.range.clone(), need: Need::Once });
            extents.extend(Extent::of_group(group, ranges));
        }
        // A row costs time however well it is compressed.
        let bytes = bytes.max(rows.end - rows.start);
        FileRange { file: self.file, range: first + rows.start..first + rows.end, bytes, extents }
    }
}
