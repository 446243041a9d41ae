//! Tables: what the catalog knows of them, and their making, reading and changing.

mod alter;
mod conform;
mod create;
mod delta;
mod drop;
mod handle;
mod held;
mod insert;
mod lines;
mod location;
mod merge;
mod partitions;
mod read;
mod save;
mod show;

use std::collections::{BTreeMap, BTreeSet};

use arrow::datatypes::{DataType, Field, Fields};
use firesteel_functions::{Shape, types};
use firesteel_sql::tree::Files;
use firesteel_sql::{Result, SparkError};
use firesteel_storage::Format;

pub(crate) use handle::TableHandle;
pub(crate) use location::path_table;
pub(crate) use read::tables_of;
pub use save::Save;

use crate::Run;

/// How often a statement may run, if other writers keep changing what it relies on.
const MAX_RUNS: usize = 20;
/// The condition of a write that found its table's entry changed, and so published nothing.
const TABLE_CHANGED: &str = "CONCURRENT_TABLE_CHANGE";

/// What is known of a table, or of the source that a view or a DataFrame reads.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct TableMetadata {
    /// Tells a table of the catalog from an earlier one of its name.
    pub id: Option<String>,
    /// Counts its changes, so that other applications know when to list its files again.
    pub revision: u64,
    /// With no path, and unless it is in a database, the executors hold its rows.
    pub files: Files,
    /// Unset where the source itself says.
    pub columns: Option<Fields>,
    /// Unset where the source itself says.
    pub partitioned_by: Option<Vec<String>>,
    /// If set, the only partition folders that count, by their paths within the table.
    pub partitions: Option<BTreeSet<String>>,
    pub properties: BTreeMap<String, String>,
    pub comment: Option<String>,
    /// Whether dropping it removes its rows.
    pub is_managed: bool,
    pub held: held::HeldRows,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    /// Its rows are only on the executors.
    Held,
    Files,
    Delta,
    Database,
}

fn kind_of(files: &Files) -> Kind {
    match files.format.as_str() {
        "delta" => Kind::Delta,
        format if firesteel_storage::postgres::is_named(format) => Kind::Database,
        _ => Kind::Files,
    }
}

/// Whether two names, such as `avro` and `com.databricks.spark.avro`, mean one format.
fn same_format(left: &str, right: &str) -> bool {
    left == right || Format::named(left).is_ok_and(|it| Format::named(right).ok() == Some(it))
}

impl TableMetadata {
    /// A source that is no table of the catalog.
    pub fn of(files: Files, columns: Option<Fields>) -> Self {
        Self { files, columns, ..Self::default() }
    }

    pub fn kind(&self) -> Kind {
        if self.is_held() { Kind::Held } else { kind_of(&self.files) }
    }

    pub fn is_held(&self) -> bool {
        self.is_managed && self.files.paths.is_empty()
    }

    /// Whether both are one table of the catalog, however it has been altered in between.
    pub fn is_same(&self, other: &Self) -> bool {
        self.id == other.id && self.files.paths == other.files.paths
    }

    /// The entry that follows this one, before any other change.
    fn revised(&self) -> Self {
        Self { revision: self.revision + 1, ..self.clone() }
    }

    pub fn partition_columns(&self) -> &[String] {
        self.partitioned_by.as_deref().unwrap_or_default()
    }
}

/// A table's row, from fields whose `nullable` flags and comments mean what they say.
fn declared_row(fields: &Fields) -> (DataType, Shape) {
    let row = DataType::Struct(fields.clone());
    (types::plain(&row), Shape::declared(&Field::new("", row, false)))
}

fn plain_fields(fields: &Fields) -> Fields {
    types::parts(&declared_row(fields).0).into()
}

fn table_changed(table: impl std::fmt::Display) -> SparkError {
    let message =
        format!("{table} was created, replaced, renamed or dropped meanwhile. Try again.");
    SparkError::new(TABLE_CHANGED, message)
}

impl Run<'_> {
    /// Runs `write` again, from the catalog as it is then, each time that it fails with `condition`.
    fn retrying<T>(&self, condition: &str, mut write: impl FnMut() -> Result<T>) -> Result<T> {
        for _ in 1..MAX_RUNS {
            match write() {
                Err(error) if error.condition.as_deref() == Some(condition) => {
                    tracing::info!("writing again: {error}");
                    self.loaded.lock().clear();
                }
                outcome => return outcome,
            }
        }
        write()
    }
}
