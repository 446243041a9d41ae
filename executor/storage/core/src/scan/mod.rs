//! A scan: which parts of which files each task reads.

mod decoding;
mod exec;
mod filter;
pub mod metadata;
pub mod packing;
mod partition;
pub mod predicate;
pub mod pruning;
pub mod rows;
pub mod window;

use std::any::Any;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use bytes::Bytes;
use datafusion_common::{Result, Statistics};
use datafusion_expr::TableSource;
use datafusion_physical_expr::PhysicalExpr;
use firesteel_settings::Settings;
use serde::{Deserialize, Serialize};

pub use decoding::Decoding;
pub use exec::{FileScanExec, ReadProgress};

use crate::error::bad_message;
use crate::files::folders::FolderColumns;
use crate::files::{Access, DataFile};

/// A table that tasks read from storage.
pub trait Scannable {
    /// Estimates, for planning only.
    fn statistics(&self) -> Option<&Statistics>;

    /// Whether reading a partition again is sure to give the same rows in the same order, or to fail.
    fn is_repeatable(&self) -> bool {
        false
    }

    /// Plans reading the columns `projection` of the rows that may pass `filters`.
    fn plan_scan(
        &self,
        projection: &[usize],
        filters: &[Arc<dyn PhysicalExpr>],
        slots: usize,
        settings: &Settings,
    ) -> Result<Scan>;
}

pub fn scannable(table: &dyn TableSource) -> Option<&dyn Scannable> {
    let table = table as &dyn Any;
    let files = table.downcast_ref::<crate::FileTable>().map(|own| own as _);
    files.or_else(|| table.downcast_ref::<crate::postgres::PostgresTable>().map(|own| own as _))
}

/// The plan for reading a table, pruned and cut into partitions.
#[derive(Debug, Serialize, Deserialize)]
pub struct Scan {
    pub(crate) name: String,
    #[serde(with = "crate::schema::as_ipc")]
    pub(crate) schema: SchemaRef,
    pub(crate) projection: Vec<usize>,
    pub(crate) decoding: Decoding,
    pub(crate) access: Access,
    pub(crate) folder_columns: FolderColumns,
    pub(crate) files: Vec<DataFile>,
    pub(crate) partitions: Vec<Vec<Split>>,
    pub(crate) rows: u64,
}

/// A part of one file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Split {
    /// Or for a database, its statement.
    pub file: usize,
    /// Row groups of Parquet, or else bytes.
    pub range: Range<u64>,
    /// How much reading it takes.
    pub bytes: u64,
}

impl Split {
    /// The file in ranges of at most `step` bytes, or else whole.
    pub fn cut(
        index: usize,
        file: &DataFile,
        step: Option<u64>,
    ) -> impl Iterator<Item = Self> + use<> {
        let (size, step) = (file.size, step.unwrap_or(file.size).max(1));
        (0..size).step_by(step as usize).map(move |start| {
            let end = size.min(start + step);
            Self { file: index, range: start..end, bytes: end - start }
        })
    }
}

impl Scan {
    pub fn to_bytes(&self) -> Result<Bytes> {
        Ok(serde_json::to_vec(self).map_err(bad_message)?.into())
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        serde_json::from_slice(bytes).map_err(bad_message)
    }

    /// At least one, even with nothing to read.
    pub fn partitions(&self) -> usize {
        self.partitions.len()
    }

    /// The bytes that each partition reads.
    pub fn input_bytes(&self) -> Vec<u64> {
        self.partitions.iter().map(|splits| splits.iter().map(|split| split.bytes).sum()).collect()
    }

    /// The rows that pruning left, before any is filtered. For CSV, an estimate.
    pub fn rows(&self) -> u64 {
        self.rows
    }

    pub fn table_schema(&self) -> &SchemaRef {
        &self.schema
    }

    pub fn projection(&self) -> &[usize] {
        &self.projection
    }
}

impl fmt::Display for Scan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, files={}, partitions={}", self.name, self.files.len(), self.partitions())
    }
}
