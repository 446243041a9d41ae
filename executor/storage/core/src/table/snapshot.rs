//! A table at one moment.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use arrow::datatypes::Fields;
use bytes::Bytes;
use datafusion_common::Result;
use firesteel_errors::SparkError;
use firesteel_settings::Settings;

use super::{RowOperation, TableWrite};
use crate::ScanSource;
use crate::file_table::Framing;

/// A table as one load found it. Later writes do not change what it says.
pub trait Snapshot: Send + Sync {
    /// The table's columns in order, with the nullability and the metadata that it declares.
    fn columns(&self) -> Result<Fields>;

    /// The names of the partition columns, in order.
    fn partition_columns(&self) -> Vec<String> {
        Vec::new()
    }

    /// What scans read. It may take long, as for a list of files, so the driver keeps the answer.
    fn rows(&self) -> Result<Rows>;

    /// The spec of a [`LineParser`](crate::file_table::LineParser) that reads lines as this table
    /// reads its files.
    fn line_parser(&self, _framing: Framing) -> Result<Bytes> {
        Err(lacks("reading a DataFrame of lines"))
    }

    /// Of a versioned table: a text that is equal for two snapshots only if their rows are.
    fn version(&self) -> Option<String> {
        None
    }

    /// The partitions that have rows, as paths such as `year=2024/month=1`.
    fn partitions(&self) -> Result<BTreeSet<String>> {
        Ok(BTreeSet::new())
    }

    /// The table's properties, if it keeps them itself.
    fn properties(&self) -> Option<BTreeMap<String, String>> {
        None
    }

    /// Of a versioned table: its commits up to this one, the latest first.
    fn history(&self) -> Result<Vec<HistoryEntry>> {
        Err(lacks("DESCRIBE HISTORY"))
    }

    /// For a format that keeps definitions: commits the table with `columns`, which are the present
    /// ones and then new ones. Fails with [`WRITE_CONFLICT`](super::WRITE_CONFLICT) if another
    /// writer has changed them meanwhile.
    fn add_columns(&self, _columns: Fields, _settings: &Settings) -> Result<()> {
        Err(lacks("ALTER TABLE … ADD COLUMNS"))
    }

    /// Starts a write whose commit replaces some of this snapshot's files. Its tasks give
    /// `columns`, which are the present ones and then any new ones.
    fn begin_rewrite(
        &self,
        _columns: Fields,
        _operation: RowOperation,
        _settings: &Settings,
    ) -> Result<Box<dyn TableWrite>> {
        Err(lacks("MERGE, UPDATE and DELETE"))
    }
}

fn lacks(statement: &str) -> datafusion_common::DataFusionError {
    let message = format!("The table's format does not support {statement}.");
    SparkError::new("UNSUPPORTED_FEATURE.TABLE_OPERATION", message).into()
}

/// A source, and how its columns make a table's.
#[derive(Clone)]
pub struct Rows {
    /// If the table's rows can change, its last column is a struct with the `file_path` and the
    /// `row_index` of each row.
    pub source: Arc<dyn ScanSource>,
    /// For each of the table's columns, the place of the source's, which is cast to its type.
    /// `None` if the source starts with the table's columns as they are.
    pub places: Option<Vec<usize>>,
}

impl Rows {
    /// Only those with these values of `file_path`.
    pub fn only_files(&self, paths: &HashSet<String>) -> Result<Self> {
        Ok(Self { source: self.source.only_files(paths)?, places: self.places.clone() })
    }
}

/// One commit of a versioned table.
pub struct HistoryEntry {
    /// The version that it made.
    pub version: u64,
    /// Its time, in milliseconds since 1970.
    pub millis: Option<i64>,
    /// Such as `MERGE`.
    pub operation: Option<String>,
}
