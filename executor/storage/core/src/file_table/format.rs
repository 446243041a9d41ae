//! What a table of files asks of its files' format.

use crate::files::ahead::{Extent, Need};
use std::fmt::Debug;
use std::ops::Range;
use std::sync::Arc;

use arrow::datatypes::{Field, FieldRef, Schema};
use datafusion_common::Result;
use firesteel_functions::Shape;
use firesteel_settings::Settings;

use super::Survey;
use crate::Options;
use crate::files::{Access, DataFile, OpenFile};
use crate::options::OptionRules;
use crate::scan::pruning::{ColumnTest, Knowledge};
use crate::scan::rows::Needed;
use crate::scan::window::SplitReader;
use crate::write::Encoding;

/// A format of single files. [`PlainFiles`](super::PlainFiles) makes tables of folders of them.
pub trait FileFormat: Send + Sync {
    /// Its usual name, in lower case.
    fn name(&self) -> &'static str;

    /// Whether `name`, in lower case, means this format.
    fn is_named(&self, name: &str) -> bool;

    /// What becomes of each option that a program may give.
    fn option_rules(&self) -> OptionRules;

    /// Refuses a column that the format cannot hold.
    fn check_types(&self, columns: &[FieldRef]) -> Result<()>;

    /// Whether files with no record in them are a table with no columns, and not an error.
    fn allows_blank_files(&self) -> bool;

    /// Takes its options, and gives how to read the files and the columns that they have.
    fn survey(&self, survey: Survey) -> Result<(Arc<dyn Decoding>, Vec<Field>)>;

    /// Takes its options, and gives how to write files with these columns.
    fn encoding(
        &self,
        columns: &Schema,
        shape: &Shape,
        options: &mut Options,
        settings: &Settings,
    ) -> Result<Box<dyn Encoding>>;
}

/// How a table's files are read. It travels to the executors.
#[typetag::serde]
pub trait Decoding: Send + Sync + Debug {
    /// Whether a range of the file's bytes can be read alone.
    fn can_cut(&self, file: &DataFile) -> bool;

    /// A guess, for planning.
    fn bytes_per_row(&self) -> u64;

    /// A guess from the file's size, for planning.
    fn guess_rows(&self, file: &DataFile) -> u64;

    /// Whether its files have row groups with statistics, and are read by column. The ranges that it
    /// is given then count rows, not bytes.
    fn has_row_groups(&self) -> bool;

    /// Reads the files' footers, if it has row groups. Leaves out the files that `access` pardons.
    fn row_groups(
        &self,
        files: &mut Vec<DataFile>,
        access: &Access,
    ) -> Result<Option<Box<dyn RowGroups>>>;

    /// The same decoding, but for reading of these columns only the struct fields that they have
    /// here. `None` if the format cannot leave the others unread.
    fn only_fields(&self, columns: Vec<Field>) -> Option<Arc<dyn Decoding>>;

    /// On an executor: the bytes that reading a range is known to take before the file is opened.
    /// `planned` is what [`RowGroups::ranges`] has said of that.
    fn extents(&self, file: &DataFile, range: Range<u64>, planned: Vec<Extent>) -> Vec<Extent>;

    /// Starts reading a range of a file, which holds the first `width` columns of the table.
    fn reader(
        &self,
        file: Arc<OpenFile>,
        range: Range<u64>,
        table: (&Schema, usize),
        needed: &Needed,
    ) -> Result<Box<dyn SplitReader>>;
}

/// What the footers of a table's files say of their row groups, which it lists in one order.
pub trait RowGroups: Send + Sync {
    /// The file and the row count of each.
    fn sizes(&self) -> Vec<(usize, u64)>;

    /// What is known of a column's values in each.
    fn knowledge(&self, column: &Field) -> Knowledge;

    /// A range for each that may have rows to give, weighed by the columns that are read.
    fn ranges(&self, read: &GroupsToRead) -> Result<Vec<FileRange>>;

    /// About how many bytes a column of values that vary in size holds in all.
    fn decoded_bytes(&self, column: &Field) -> u64;

    /// Columns are found by name, so this refuses a file in which their ids would find others.
    fn check_ids(&self, columns: &[FieldRef]) -> Result<()>;
}

/// What a scan wants of a table's row groups.
pub struct GroupsToRead<'a> {
    /// The table's files.
    pub files: &'a [DataFile],
    /// How they are reached.
    pub access: &'a Access,
    /// For each row group, whether its statistics leave it.
    pub survives: &'a [bool],
    /// The columns that are read.
    pub columns: &'a [(FieldRef, Need)],
    /// Filters on some of them, for indexes to judge.
    pub tests: &'a [ColumnTest],
}

/// The rows of a file whose footer the driver has not read: however many it has.
pub const ALL_ROWS: Range<u64> = 0..u64::MAX;

/// A part of one file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FileRange {
    /// The file's place in its list.
    pub file: usize,
    /// Rows if the file has row groups, or else bytes.
    pub range: Range<u64>,
    /// How much reading it takes.
    pub bytes: u64,
    /// For row groups in an object store: the bytes that are read.
    pub extents: Vec<Extent>,
}

impl FileRange {
    /// The file in ranges of at most `step` bytes, or else whole.
    pub fn cut(
        index: usize,
        file: &DataFile,
        step: Option<u64>,
    ) -> impl Iterator<Item = Self> + use<> {
        let (size, step) = (file.size, step.unwrap_or(file.size).max(1));
        (0..size).step_by(step as usize).map(move |start| {
            let end = size.min(start + step);
            Self { file: index, range: start..end, bytes: end - start, extents: Vec::new() }
        })
    }
}
