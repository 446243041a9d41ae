//! What the driver asks of a table, whatever its format.
//!
//! A [`TableFormat`] loads a [`Snapshot`] to read, and begins a [`TableWrite`] to write. The driver
//! plans `INSERT`, `MERGE`, `UPDATE` and `DELETE` from those alone.

mod snapshot;
mod write;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use arrow::datatypes::{FieldRef, Fields};
use datafusion_common::Result;
use firesteel_errors::SparkError;
use firesteel_settings::Settings;

pub use snapshot::{HistoryEntry, Rows, Snapshot};
pub use write::{
    CommitRequest, RewrittenFiles, RowOperation, TableWrite, WRITE_CONFLICT, WriteIntent,
    WriteRequest,
};

use crate::error::refusal;
use crate::{Location, Options, Storage};

/// Where a table lies, and what the program or the catalog says of it.
#[derive(Clone, Default)]
pub struct TableSpec {
    /// Files, folders or patterns. A table in a database has none.
    pub paths: Vec<String>,
    /// By their names in lower case.
    pub options: BTreeMap<String, String>,
    /// If unset, the table itself gives its columns.
    pub columns: Option<Fields>,
    /// For a table of the catalog: its partition columns, which it has even with no files.
    pub partitioned_by: Option<Vec<String>>,
    /// If set, the only partition folders that count.
    pub partitions: Option<BTreeSet<String>>,
    /// A reader's own condition for each partition, in the source's language.
    pub predicates: Vec<String>,
    /// Where values are looked at, if the columns must be inferred from many.
    pub executors: Option<Arc<dyn crate::file_table::Executors>>,
}

impl TableSpec {
    /// The options, ready to be taken one by one.
    pub fn parse_options(&self) -> Options {
        self.options.iter().collect()
    }

    /// The path. Refuses none, and several.
    pub fn only_path(&self) -> Result<&str> {
        only_path(&self.paths)
    }
}

/// The one path of a table that cannot have several.
pub fn only_path(paths: &[String]) -> Result<&str> {
    match paths {
        [path] => Ok(path),
        _ => Err(refusal("INVALID_OPTIONS", format!("This takes one path, not {}.", paths.len()))),
    }
}

/// What a format's tables can do. The default is plain files.
#[derive(Debug, Clone, Copy, Default)]
pub struct Capabilities {
    /// A table knows its own columns and partitions, and settles conflicts between its writers.
    /// Otherwise the catalog keeps those, and a write commits under the catalog's lock.
    pub keeps_definition: bool,
    /// A table lies in another system, not in a folder. It is never managed.
    pub is_remote: bool,
    /// Each commit makes a version. A query reads the latest, whoever wrote it, and replacing a
    /// table adds a version to it.
    pub is_versioned: bool,
    /// A write finds columns by name and may add some, as [`TableWrite::columns`] says.
    pub evolves_columns: bool,
    /// [`Snapshot::begin_rewrite`] works, and so `MERGE`, `UPDATE`, `DELETE` and `REPLACE WHERE` do.
    pub changes_rows: bool,
}

/// Something whose change may change a table's rows.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Resource {
    /// A file, a folder, or for a reader a pattern.
    Path(Location),
    /// Something with a name in another system.
    Named {
        /// The system's address.
        system: String,
        /// The words of the name or, for a reader, of its query, in lower case.
        words: Vec<String>,
    },
}

impl Resource {
    /// Whether a reader of this may see a write to `written`.
    pub fn is_changed_by(&self, written: &Self) -> bool {
        match (self, written) {
            (Self::Path(read), Self::Path(written)) => read.overlaps(written),
            (Self::Named { system, words }, Self::Named { system: other, words: name }) => {
                system == other && name.last().is_some_and(|table| words.contains(table))
            }
            _ => false,
        }
    }
}

/// A kind of table that programs name in `USING` or `format(…)`. Every method may block.
pub trait TableFormat: Send + Sync {
    /// Its usual name, in lower case.
    fn name(&self) -> &'static str;

    /// Whether `name`, in lower case, means this format.
    fn is_named(&self, name: &str) -> bool {
        name == self.name()
    }

    /// What its tables can do.
    fn capabilities(&self) -> Capabilities;

    /// The table as it is now, or as the options choose. Refuses one that does not exist.
    fn load(&self, table: &TableSpec, settings: &Settings) -> Result<Arc<dyn Snapshot>>;

    /// Whether the options fix one version of a versioned table.
    fn travels_in_time(&self, _table: &TableSpec) -> bool {
        false
    }

    /// Starts a write, which creates the table if there is none. `None` if the mode or the
    /// transaction says that there is nothing to do.
    fn begin_write(
        &self,
        request: WriteRequest,
        settings: &Settings,
    ) -> Result<Option<Box<dyn TableWrite>>>;

    /// For a format that keeps definitions: starts a write with no tasks that creates or replaces
    /// the table. `None` if the table that is there will do; it is refused if that has other columns.
    fn begin_create(
        &self,
        _request: WriteRequest,
        _settings: &Settings,
    ) -> Result<Option<Box<dyn TableWrite>>> {
        Ok(None)
    }

    /// Whether the settings let every `MERGE` add the source's columns, as `WITH SCHEMA EVOLUTION` does.
    fn evolves_in_merge(&self, _settings: &Settings) -> Result<bool> {
        Ok(false)
    }

    /// Refuses a column that the format cannot store, before a table is given it.
    fn check_columns(&self, _columns: &[FieldRef]) -> Result<()> {
        Ok(())
    }

    /// Refuses a write of another format into `folder`, if that would harm a table of this one.
    fn check_foreign_write(&self, _storage: &Storage, _folder: &Location) -> Result<()> {
        Ok(())
    }

    /// Whether an overwrite with these options changes some of a table and keeps its definition.
    fn overwrites_in_part(&self, _options: &BTreeMap<String, String>) -> bool {
        false
    }

    /// The options, in lower case, that belong to one write and so not to the table that it creates.
    fn options_of_one_write(&self) -> &'static [&'static str] {
        &[]
    }

    /// What a read of the table depends on, and a write to it changes.
    fn resources(&self, table: &TableSpec) -> Vec<Resource> {
        table
            .paths
            .iter()
            .filter_map(|path| Location::parse(path).ok())
            .map(Resource::Path)
            .collect()
    }

    /// The condition that this format's users know in place of one of the driver's, if it has one.
    fn condition(&self, _usual: &str) -> Option<&'static str> {
        None
    }
}

/// The formats that an application knows.
#[derive(Clone, Default)]
pub struct TableFormats(Vec<Arc<dyn TableFormat>>);

impl Extend<Arc<dyn TableFormat>> for TableFormats {
    fn extend<I: IntoIterator<Item = Arc<dyn TableFormat>>>(&mut self, formats: I) {
        self.0.extend(formats);
    }
}

impl TableFormats {
    /// The format of `USING name`, in any case. An unknown name is refused with the known ones.
    pub fn named(&self, name: &str) -> Result<&Arc<dyn TableFormat>, SparkError> {
        let lower = name.to_lowercase();
        self.iter().find(|format| format.is_named(&lower)).ok_or_else(|| {
            let names: Vec<_> = self.iter().map(|format| format.name()).collect();
            let (others, last) = names.split_at(names.len().saturating_sub(1));
            let known = format!("{} or {}", others.join(", "), last.concat());
            let message = format!("The data source '{name}' is not supported. Use {known}.");
            SparkError::new("DATA_SOURCE_NOT_FOUND", message)
        })
    }

    /// In the order of their registration.
    pub fn iter(&self) -> impl Iterator<Item = &Arc<dyn TableFormat>> {
        self.0.iter()
    }
}
